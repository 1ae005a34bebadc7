//! The file of known findings.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::known::{Known, Severity};
use super::list::List;
use super::shape::Identity;
use crate::Error;
use crate::reading::after_marks;

const FORMAT: u32 = 1;

/// The findings that do not fail a run, by the name of their file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline(BTreeMap<String, Known>);

#[derive(Deserialize)]
#[serde(expecting = "an object with `format` and `known`")]
struct Header {
    format: serde_json::Value,
}

#[derive(Deserialize)]
struct Body<'a> {
    known: Vec<Entry<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an entry, as an object")]
struct Entry<'a> {
    file: Cow<'a, str>,
    #[serde(flatten)]
    identity: Cow<'a, Identity>,
    #[serde(flatten)]
    severity: Severity,
    count: usize,
}

impl Baseline {
    /// Reads what [`write`](Self::write) wrote, in any layout and order.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = &text[after_marks(text)..];
        // The version comes first: another one's entries may not parse.
        let Header { format } = serde_json::from_str(text).map_err(malformed)?;
        if format != FORMAT {
            let format = format.to_string();
            return Err(Error::new(format!(
                "this baseline has format {format:.40}, and this version of wavesched reads only format {FORMAT}"
            )));
        }
        let mut baseline = Self::default();
        for entry in serde_json::from_str::<Body>(text).map_err(malformed)?.known {
            let known = baseline.0.entry(entry.file.into_owned()).or_default();
            known.insert(entry.identity.into_owned(), entry.severity, entry.count);
        }
        Ok(baseline)
    }

    /// Writes it as JSON, sorted, with an entry on each line.
    pub fn write<W: Write>(&self, out: W) -> io::Result<W> {
        let mut list = List::open(out, &format!(r#"{{"format": {FORMAT}, "known": "#))?;
        for (file, known) in &self.0 {
            for (identity, severity, count) in known.entries() {
                list.push(&Entry { file: file.into(), identity: Cow::Borrowed(identity), severity, count })?;
            }
        }
        list.close("}")
    }

    /// The names of the files that it has entries for.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A copy of a file's entries.
    pub fn of(&self, file: &str) -> Known {
        self.0.get(file).cloned().unwrap_or_default()
    }

    /// Replaces a file's entries.
    pub fn set(&mut self, file: &str, known: Known) {
        if known.entries().next().is_some() {
            self.0.insert(file.into(), known);
        } else {
            self.0.remove(file);
        }
    }
}

fn malformed(error: serde_json::Error) -> Error {
    let (line, column, message) = (error.line(), error.column(), error.to_string());
    let cause = message.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&message);
    let counted = |number| u32::try_from(number).ok().filter(|&number| number > 0);
    Error { line: counted(line), column: counted(column), cause: format!("this is not a baseline: {cause}") }
}

//! The JSON report on several files or code objects.

use std::io::{self, Write};

use serde::Serialize;

use super::list::List;
use super::subject::{ObjectName, Subject, Verdict};
use super::tally::Counts;

/// Writes a run's report as its subjects come.
pub struct JsonLog<W>(List<W>);

#[derive(Serialize)]
struct Input<'a> {
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a ObjectName>,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

impl<W: Write> JsonLog<W> {
    /// Begins the report.
    pub fn new(out: W) -> io::Result<Self> {
        List::open(out, r#"{"format": 1, "inputs": "#).map(Self)
    }

    /// Adds a subject, with every finding.
    pub fn add(&mut self, subject: &Subject, verdict: &Verdict) -> io::Result<()> {
        self.0.push(&Input { file: subject.file(), object: subject.object.as_ref(), verdict })
    }

    /// Ends it with the run's sums.
    pub fn finish(self, counts: &Counts) -> io::Result<W> {
        self.0.close(&format!(r#", "summary": {}}}"#, serde_json::to_string(counts)?))
    }
}

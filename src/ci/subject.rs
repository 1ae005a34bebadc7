//! One thing that a run looks at, and what became of it.

use std::path::{self, Path, PathBuf};
use std::{fs, io};

use serde::Serialize;

use crate::Error;
use crate::padding::{Finding, Report};

/// A file, or a code object in one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    /// As the user named it; `None` for standard input.
    pub path: Option<PathBuf>,
    /// `None` for text, and for a file that is refused whole.
    pub object: Option<ObjectName>,
}

/// Which code object of a binary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ObjectName {
    /// Tells it from the file's others; `None` if it is the file itself.
    pub name: Option<String>,
    /// LLVM's name for its CPU.
    pub cpu: String,
}

/// What became of a [`Subject`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Verdict {
    /// It was checked.
    Checked(Checked),
    /// It could not be read or decoded, which fails the run.
    Refused(Refusal),
    /// It is for another CPU than the code objects that were checked beside it.
    PassedOver(Refusal),
}

/// A report, with the findings that a baseline knows set apart.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Checked {
    /// Its findings are those that count.
    #[serde(flatten)]
    pub report: Report,
    /// The findings that the baseline knows.
    pub baselined: Vec<Finding>,
}

/// Why something was not checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// What is wrong.
    pub cause: String,
}

impl Subject {
    /// The file's name, for people.
    pub fn file(&self) -> String {
        self.path.as_ref().map_or("<stdin>".into(), |path| path.display().to_string())
    }

    /// The code object's CPU.
    pub fn cpu(&self) -> Option<&str> {
        self.object.as_ref().map(|object| object.cpu.as_str())
    }
}

impl Refusal {
    /// One that no line is at fault for.
    pub fn new(cause: impl ToString) -> Self {
        Self { line: None, column: None, cause: cause.to_string() }
    }
}

impl From<Error> for Refusal {
    fn from(Error { line, column, cause }: Error) -> Self {
        Self { line, column, cause }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

impl From<Report> for Checked {
    fn from(report: Report) -> Self {
        Self { report, baselined: Vec::new() }
    }
}

/// The way from `folder` to `file`, however the two are spelled. A file that is a link keeps its own name, as
/// `libk.so` should when the version that it leads to changes.
pub fn relative_path(file: &Path, folder: &Path) -> PathBuf {
    let absolute = |path: &Path| path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into());
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let file = absolute(file);
    let file = match (file.parent(), file.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => real(&file),
    };
    pathdiff::diff_paths(&file, real(&absolute(folder))).unwrap_or(file)
}

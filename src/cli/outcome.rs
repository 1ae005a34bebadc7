//! How a command ends.

use std::fmt::Display;
use std::path::Path;

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It found what the user asked it to fail on.
    Findings,
}

/// A finished message, for exit status 2.
pub struct Failure(pub String);

impl Failure {
    pub fn about(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: error: {cause}", path.display()))
    }
}

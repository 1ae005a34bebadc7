//! Why input was refused.

/// Bad input, with its place and cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", line.map_or(String::new(), |line| format!("line {line}: ")))]
#[non_exhaustive]
pub struct Error {
    /// Counted from 1; `None` if no one line is at fault.
    pub line: Option<u32>,
    /// Counted from 1.
    pub column: Option<u32>,
    /// What is wrong, and what would be right.
    pub cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self { line: None, column: None, cause: cause.to_string() }
    }

    pub(crate) fn at(line: u32, cause: impl ToString) -> Self {
        Self { line: Some(line), ..Self::new(cause) }
    }
}

impl From<crate::mir::ParseError> for Error {
    fn from(error: crate::mir::ParseError) -> Self {
        Self { line: Some(error.line), column: Some(error.column), cause: error.cause.to_string() }
    }
}

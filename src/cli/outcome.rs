//! How a command ends.

use std::fmt::Display;
use std::path::Path;

use wavesched::ci::Refusal;

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It found what the user asked it to fail on.
    Findings,
    /// It refused some of its inputs, and has said which.
    Refused,
}

/// A finished message, for exit status 2.
pub struct Failure(pub String);

impl Failure {
    pub fn about(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::at(path, &Refusal::new(cause))
    }

    /// With the line and the column, where they are known.
    pub fn at(path: impl AsRef<Path>, refusal: &Refusal) -> Self {
        let cause: Vec<_> = refusal.cause.lines().map(printable).collect();
        Self(format!("{}: error: {}", place(path.as_ref(), refusal.line, refusal.column), cause.join("\n")))
    }
}

pub fn place(name: &Path, line: Option<u32>, column: Option<u32>) -> String {
    let numbers = [line, column].into_iter().flatten();
    numbers.fold(printable(name.display()), |place, number| format!("{place}:{number}"))
}

/// With an escape for each character that a terminal would obey: the controls, and those that reorder text.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for letter in text.to_string().chars() {
        let reorders = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || letter.is_control() && letter != '\t' {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

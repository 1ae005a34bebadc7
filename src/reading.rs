//! What the readers of MIR and of assembly share.

/// A bound on what a reader takes. As an error, it has been passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the limit is {most} {what}")]
pub struct Limit {
    pub most: usize,
    pub what: &'static str,
}

impl Limit {
    pub fn check(self, count: usize) -> Result<(), Self> {
        if count <= self.most { Ok(()) } else { Err(self) }
    }
}

/// Where the text starts, after its byte-order mark. A file that has been converted twice has two.
pub fn after_marks(text: &str) -> usize {
    text.len() - text.trim_start_matches('\u{feff}').len()
}

/// A piece of the input that is short enough for a message, and cannot steer a terminal.
pub fn excerpt(word: &str) -> String {
    word[..word.floor_char_boundary(80)].escape_debug().collect()
}

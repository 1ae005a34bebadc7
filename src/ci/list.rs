//! A JSON array that is written as its items come.

use std::io::{self, Write};

use serde::Serialize;

/// Has an item on each line, which reads well in a diff.
pub(super) struct List<W> {
    out: W,
    is_empty: bool,
}

impl<W: Write> List<W> {
    /// `before` is the text up to the array.
    pub fn open(mut out: W, before: &str) -> io::Result<Self> {
        write!(out, "{before}[")?;
        Ok(Self { out, is_empty: true })
    }

    pub fn push(&mut self, item: &impl Serialize) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"\n" } else { b",\n" })?;
        Ok(serde_json::to_writer(&mut self.out, item)?)
    }

    /// `after` is the rest of the text.
    pub fn close(mut self, after: &str) -> io::Result<W> {
        writeln!(self.out, "\n]{after}")?;
        self.out.flush()?;
        Ok(self.out)
    }
}

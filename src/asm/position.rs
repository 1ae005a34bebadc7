//! Where an instruction stands in its file.

use std::ops::Range;

use crate::ir::Origin;

/// Where an instruction stands.
#[derive(Clone, Debug)]
pub(super) struct TextPosition {
    /// In the text that was read: llvm-mc's output, if it was run.
    pub span: Range<usize>,
    /// The statement of the user's own text that made it.
    pub marker: Marker,
    /// Where that statement starts. The marker is at the use of a macro instead, for its first instruction.
    pub statement: usize,
    /// The line that used the macro or repetition, if that statement is inside one.
    pub used_at: Option<u32>,
    /// The instruction that padding written at the marker would stand before.
    pub site: Origin,
    /// What a listing states.
    pub address: Option<u64>,
}

/// The start of a statement in the user's text.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marker {
    pub offset: usize,
    pub line: u32,
    /// Inside a macro or a repetition, so it may run any number of times.
    pub nested: bool,
}

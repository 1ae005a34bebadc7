//! A MIR file that has been read.

use std::sync::OnceLock;

use super::layout::{self, FunctionText, Offset};
use super::llvm_ir::{IrDocument, Metadata};
use super::write;
use crate::ir::{Function, Origin, SourceLocation};

/// A MIR file.
pub struct Module<'a> {
    /// In the file's order. Passes may change what is in the blocks, but not which functions and blocks exist.
    pub functions: Vec<Function>,
    text: &'a str,
    pub(super) layouts: Vec<FunctionText<'a>>,
    pub(super) ir: IrDocument<'a>,
    /// With the place of its first use, in that order.
    pub(super) unknown_opcodes: Vec<(&'a str, usize)>,
    newlines: OnceLock<Vec<Offset>>,
}

impl<'a> Module<'a> {
    pub(super) fn empty(text: &'a str) -> Self {
        Self {
            functions: Vec::new(),
            text,
            layouts: Vec::new(),
            ir: IrDocument::default(),
            unknown_opcodes: Vec::new(),
            newlines: OnceLock::new(),
        }
    }

    /// The file, with the changes that were made to [`functions`](Self::functions): instructions moved,
    /// removed, repeated or new; `undef`, `dead` and `killed`; virtual registers; and the occupancy.
    pub fn write(&self) -> String {
        write::write(self.text, &self.functions, &self.layouts)
    }

    /// An instruction as it was written, without indentation, comment, or the rest of its bundle.
    pub fn text_of(&self, function: usize, origin: Origin) -> &'a str {
        let place = &self.layouts[function].instructions[origin];
        &self.text[layout::span(place.start, place.end)]
    }

    /// The line that an instruction was read from, counted from 1.
    pub fn line_of(&self, function: usize, origin: Origin) -> u32 {
        self.line_at(self.layouts[function].instructions[origin].start)
    }

    /// The line of a function's `name:`.
    pub fn line_of_function(&self, function: usize) -> u32 {
        self.line_at(self.layouts[function].start)
    }

    fn line_at(&self, at: Offset) -> u32 {
        let find = || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(layout::offset).collect();
        self.newlines.get_or_init(find).partition_point(|&newline| newline < at) as u32 + 1
    }

    /// Where an instruction came from: the innermost frame that lies in the kernel's own file, so that a
    /// wrapper inlined from a header does not hide its caller.
    pub fn source_location(&self, function: usize, origin: Origin) -> Option<SourceLocation> {
        let frames = self.source_frames(function, origin);
        let outermost = frames.last()?;
        frames.iter().find(|frame| frame.file == outermost.file).cloned()
    }

    /// Where an instruction came from, then each call that it was inlined at. Empty without debug information.
    pub(super) fn source_frames(&self, function: usize, origin: Origin) -> Vec<SourceLocation> {
        let location = self.text_of(function, origin).rsplit_once("debug-location ");
        let metadata = Metadata { document: &self.ir, own: &self.layouts[function].metadata };
        location.map_or_else(Vec::new, |(_, node)| metadata.frames(node.trim_ascii_start()))
    }

    /// Each opcode that the models lack, once, with the line where it first stands.
    pub fn unknown_opcodes(&self) -> impl Iterator<Item = (&'a str, u32)> {
        self.unknown_opcodes.iter().map(|&(name, at)| (name, self.line_at(layout::offset(at))))
    }
}

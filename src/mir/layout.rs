//! Where each part of a function stands in the text, and what it said when it was read. The writer needs
//! nothing else to find what a pass changed.

use std::ops::Range;

use index_vec::IndexVec;

use crate::ir::{BlockId, OperandFlags, Origin, VirtualId};

/// A byte offset. The limit on a file's size makes it fit.
pub(super) type Offset = u32;

pub(super) fn offset(at: usize) -> Offset {
    at as Offset
}

pub(super) fn span(start: Offset, end: Offset) -> Range<usize> {
    start as usize..end as usize
}

/// A register operand: `implicit killed %7.sub0:vreg_64`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mention {
    pub start: Offset,
    /// The `%` or the `$`.
    pub sigil: Offset,
    pub end: Offset,
    /// Its index among the instruction's operands.
    pub operand: u32,
    pub id: Option<VirtualId>,
    pub flags: OperandFlags,
    /// Whether it states the register's class.
    pub has_class: bool,
}

/// An instruction, or one member of a bundle, with the comments that go with it.
#[derive(Clone, Debug)]
pub(super) struct InstructionText {
    /// The start of the comment lines above it, or else of its own line.
    pub lead: Offset,
    pub start: Offset,
    pub end: Offset,
    /// The end of its line.
    pub next: Offset,
    /// Its part of [`FunctionText::mentions`].
    pub mentions: Range<u32>,
    /// If it opens a bundle: everything from its last member to the end of the line of `}`.
    pub closing: Option<Range<Offset>>,
}

/// The instructions of a block. Its label, and the comments above the first and below the last, are outside.
#[derive(Clone, Debug)]
pub(super) struct BlockText {
    pub start: Offset,
    pub end: Offset,
    pub origins: Range<usize>,
    /// The blanks before its instructions.
    pub indent: Range<Offset>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RegisterText<'a> {
    /// Without the `%`.
    pub name: &'a str,
    pub class: &'a str,
    /// Whether `registers:` gives the class, so that no mention has to.
    pub declared: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct FunctionText<'a> {
    /// The line of `name:`.
    pub start: Offset,
    /// The number after `occupancy:`, and its value.
    pub occupancy: Option<(Range<usize>, u32)>,
    pub blocks: IndexVec<BlockId, BlockText>,
    pub instructions: IndexVec<Origin, InstructionText>,
    pub mentions: Vec<Mention>,
    pub registers: IndexVec<VirtualId, RegisterText<'a>>,
    /// No register has this number or a later one, but for those with huge numbers.
    pub unused_number: u32,
    /// Those huge numbers, sorted.
    pub huge_numbers: Vec<u32>,
    /// Its own `machineMetadataNodes`, by number.
    pub metadata: Vec<(u32, &'a str)>,
}

impl FunctionText<'_> {
    pub fn mentions_of(&self, origin: Origin) -> &[Mention] {
        let mentions = &self.instructions[origin].mentions;
        &self.mentions[span(mentions.start, mentions.end)]
    }
}

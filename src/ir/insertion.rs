//! Waits and padding that are to be put into finished code.

use super::{Instruction, Issued, Origin};
use crate::isa::Opcode;

/// A place between two instructions that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    Before(Origin),
    /// In a statement of inline assembly, at this offset of its template.
    Inside(Origin, usize),
    /// After the instruction and the rest of its bundle, and before any label that follows.
    After(Origin),
}

impl Site {
    pub fn before(instruction: &Instruction) -> Self {
        Self::Before(origin_of(instruction))
    }

    pub fn after(instruction: &Instruction) -> Self {
        Self::After(origin_of(instruction))
    }

    /// The instruction that it is named by.
    pub fn origin(self) -> Origin {
        let (Self::Before(origin) | Self::Inside(origin, _) | Self::After(origin)) = self;
        origin
    }

    /// Before `inner`, which is one of the instructions of `statement`.
    pub fn inside(statement: &Instruction, inner: &Instruction) -> Self {
        let offset = statement.inline_code().map_or(0, |code| code.offsets[origin_of(inner).index()]);
        if offset == 0 { Self::before(statement) } else { Self::Inside(origin_of(statement), offset) }
    }
}

impl Issued<'_> {
    /// Directly before it.
    pub fn site(self) -> Site {
        match self.member.inline_asm {
            Some(_) => Site::inside(self.member, self.instruction),
            None => Site::before(self.member),
        }
    }
}

fn origin_of(instruction: &Instruction) -> Origin {
    instruction.origin.expect("it was read")
}

/// A wait or a no-op, and its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Insertion {
    pub site: Site,
    pub opcode: Opcode,
    pub immediate: Option<i64>,
}

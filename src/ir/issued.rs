//! The instructions that the hardware issues for a bundle or for inline assembly.

use super::{Block, Function, InlineCode, Instruction};
use crate::isa::Opcode;

/// One instruction of the hardware.
#[derive(Clone, Copy)]
pub struct Issued<'f> {
    pub instruction: &'f Instruction,
    /// The same, or the statement of inline assembly that it stands in.
    pub member: &'f Instruction,
}

impl Block {
    /// All that the hardware issues for it, in order.
    pub fn issued(&self) -> Vec<Issued<'_>> {
        let mut all = Vec::with_capacity(self.instructions.len());
        for head in &self.instructions {
            head.for_each_issued(|instruction, member| {
                all.extend(
                    (instruction.opcode != Some(Opcode::BUNDLE)).then_some(Issued { instruction, member }),
                );
            });
        }
        all
    }
}

impl InlineCode {
    /// In the order of the text.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.functions.iter().flat_map(Function::instructions).flat_map(Instruction::members)
    }
}

impl Instruction {
    /// The code of inline assembly that has been read.
    pub fn inline_code(&self) -> Option<&InlineCode> {
        self.inline_asm.as_ref()?.code.as_deref()
    }

    /// Visits what the hardware issues for it: its bundle's members, with the instructions of inline assembly in
    /// place of the statement. Each comes with the member that it is, or stands in.
    #[inline]
    pub fn for_each_issued<'a>(&'a self, mut visit: impl FnMut(&'a Self, &'a Self)) {
        for member in self.members() {
            match member.inline_code() {
                Some(code) => code.instructions().for_each(|inner| visit(inner, member)),
                None => visit(member, member),
            }
        }
    }

    /// Whether anything that the hardware issues for it passes the test.
    #[inline]
    pub fn issues_any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.for_each_issued(|issued, _| found |= test(issued));
        found
    }
}

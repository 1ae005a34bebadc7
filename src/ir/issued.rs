//! The instructions that the hardware issues for a bundle or for inline assembly.

use super::{Function, InlineCode, Instruction};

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

//! How much the reader takes. Each limit is far above real use, and together they keep it under 1 GB.

use std::ops::Range;

use super::error::{Cause, Fault, Result};

#[derive(Clone, Copy)]
pub(super) struct Limit {
    most: usize,
    what: &'static str,
}

pub(super) const FILE_BYTES: Limit = Limit { most: 128 << 20, what: "bytes in a file" };
pub(super) const LINE_BYTES: Limit = Limit { most: 1 << 20, what: "bytes in a line of machine code" };
pub(super) const IR_LINES: Limit = Limit { most: 2_000_000, what: "lines of LLVM IR" };
pub(super) const FUNCTIONS: Limit = Limit { most: 100_000, what: "functions in a file" };
pub(super) const INSTRUCTIONS: Limit = Limit { most: 1_000_000, what: "instructions and blocks in a file" };
pub(super) const OPERANDS: Limit = Limit { most: 6_000_000, what: "operands in a file" };
pub(super) const REGISTERS: Limit = Limit { most: 2_000_000, what: "virtual registers in a function" };

impl Limit {
    pub fn check(self, count: usize, span: Range<usize>) -> Result<()> {
        if count <= self.most {
            return Ok(());
        }
        Err(Fault::new(span, Cause::Limit { most: self.most, what: self.what }))
    }
}

/// How much of the limits for a whole file has been used.
#[derive(Default)]
pub(super) struct Usage {
    pub instructions: usize,
    pub operands: usize,
}

impl Usage {
    pub fn check(&self, span: Range<usize>) -> Result<()> {
        INSTRUCTIONS.check(self.instructions, span.clone())?;
        OPERANDS.check(self.operands, span)
    }
}

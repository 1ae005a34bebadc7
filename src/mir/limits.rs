//! How much the reader takes. Each limit is far above real use, and together they keep it under 1 GB.

use std::ops::Range;

use super::error::{Cause, Fault, Result};
use crate::reading::Limit;

pub(super) const FILE_BYTES: Limit = Limit { most: 128 << 20, what: "bytes in a file" };
pub(super) const LINE_BYTES: Limit = Limit { most: 1 << 20, what: "bytes in a line of machine code" };
pub(super) const IR_LINES: Limit = Limit { most: 2_000_000, what: "lines of LLVM IR" };
pub(super) const FUNCTIONS: Limit = Limit { most: 100_000, what: "functions in a file" };
pub(super) const INSTRUCTIONS: Limit = Limit { most: 1_000_000, what: "instructions and blocks in a file" };
pub(super) const OPERANDS: Limit = Limit { most: 6_000_000, what: "operands in a file" };
pub(super) const REGISTERS: Limit = Limit { most: 2_000_000, what: "virtual registers in a function" };

/// Blames `span` if `count` is over the limit.
pub(super) fn check(limit: Limit, count: usize, span: Range<usize>) -> Result<()> {
    limit.check(count).map_err(|limit| Fault::new(span, Cause::Limit(limit)))
}

/// How much of the limits for a whole file has been used.
#[derive(Default)]
pub(super) struct Usage {
    pub instructions: usize,
    pub operands: usize,
}

impl Usage {
    pub fn check(&self, span: Range<usize>) -> Result<()> {
        check(INSTRUCTIONS, self.instructions, span.clone())?;
        check(OPERANDS, self.operands, span)
    }
}

//! How much assembly is read, before or after expansion. Together the limits keep the reader well under 1 GB.

use crate::reading::Limit;

pub(crate) const BYTES: Limit = Limit { most: 128 << 20, what: "bytes of assembly, once it is expanded" };
pub(super) const STATEMENTS: Limit =
    Limit { most: 4_000_000, what: "statements of assembly, once it is expanded" };
pub(crate) const INSTRUCTIONS: Limit = Limit { most: 1_000_000, what: "instructions and labels" };
pub(super) const INSTRUCTION_BYTES: Limit = Limit { most: 1 << 20, what: "bytes in an instruction" };

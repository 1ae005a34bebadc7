//! What is known about the memory that an instruction touches.

/// One memory operand.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryAccess {}

/// The tables that a function's memory operands refer to.
#[derive(Clone, Debug, Default)]
pub struct AliasFacts {}

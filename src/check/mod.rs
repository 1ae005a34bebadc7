//! The checker: accepts a scheduled function only if it computes what the input did.
//!
//! It reads the two functions and the models, and shares no code with the dependence graph or the search. Dominators and the
//! blocks between two come from `ir`, whose tests hold them to their definitions.
//!
//! # The argument
//!
//! [`matching`] pairs each instruction of the output with an equal one of the input. It *stayed* if it is in
//! the same block and writes the same registers. Otherwise it *moved*: it was sunk, or it is a copy.
//!
//! Suppose that nothing moved, and that a block starts in the same state in both functions. [`values`] shows
//! that each read of each half of a register sees the same writer. [`order`] shows that each load follows the
//! same stores that may touch its bytes, and that whatever else can be observed happens in the same order. So,
//! by induction on the input's order, every instruction has the same inputs and results. The last writer of each
//! half and byte is the same too, so the block ends in the same state, and the next one starts in it.
//!
//! Now let the only writer of a register move from P to Q. [`moves`] shows that it has no effect but its result,
//! that P dominates Q, and that nothing on a path from P to Q changes what it reads. So at Q it computes what it
//! last computed at P. It also shows that Q dominates each reader. A path from P to a reader that avoided Q would
//! extend to one from the entry, so there is none, and every reader gets the value of the latest pass through P.
//!
//! All that holds for one wave whose every access is awaited. [`completion`] shows that the waits which other waves
//! and inline assembly count on are still there.
//!
//! The work is linear in the function, plus the pairs of memory accesses that changed places, plus the code that
//! each moved instruction passed.

pub(crate) mod arithmetic;
mod completion;
mod halves;
mod matching;
mod moves;
mod order;
#[cfg(test)]
mod tests;
mod values;
mod violation;

pub use violation::{Fault, Violation};

use crate::ir::Function;
use crate::isa::Cpu;

/// Verifies that `after` is a legal schedule of `before`. Instructions are matched by their origin.
pub fn function(before: &Function, after: &Function, cpu: Cpu) -> Result<(), Vec<Violation>> {
    let matching = matching::Matching::new(before, after)?;
    let mut violations = Vec::new();
    order::check(&matching, &mut violations);
    values::check(&matching, &mut violations);
    moves::check(&matching, &mut violations);
    completion::check(&matching, cpu, &mut violations);
    if violations.is_empty() { Ok(()) } else { Err(violations) }
}

//! Where regions begin and end, and what is in them.

use std::ops::Range;

use crate::ir::Instruction;

/// Whether the instruction is a node of its region, or a boundary: whether it is ordered and timed at all.
pub fn takes_part(instruction: &Instruction) -> bool {
    !instruction.is_debug() && !instruction.is_hint()
}

/// The runs of a block's instructions that hold no boundary.
pub fn spans(instructions: &[Instruction]) -> Vec<Range<usize>> {
    let mut start = 0;
    let runs = instructions.split(Instruction::is_boundary).map(|run| {
        start += run.len() + 1;
        start - run.len() - 1..start - 1
    });
    runs.filter(|span| instructions[span.clone()].iter().any(|instruction| !instruction.is_debug())).collect()
}

//! The functions that are not scheduled: those with too large a region, and those that are already padded.
//!
//! Both limits on size are many times the largest real kernel, and keep the search under 1 GB.

use super::spans::{spans, takes_part};
use crate::ir::{Function, Instruction};
use crate::isa::Opcode;
use crate::pipeline::MOST_NODES;
use crate::report::{Warning, readable_name};

const MOST_INSTRUCTIONS: usize = 30_000;
const MOST_GROUPS: usize = 10_000;
const _: () = assert!(MOST_INSTRUCTIONS <= MOST_NODES);

/// Refuses the first region of `function` that is over a limit.
pub fn check(function: &Function) -> Result<(), Warning> {
    let large = function.blocks.iter().map(|block| &block.instructions).filter(|all| all.len() > MOST_GROUPS);
    for region in large.flat_map(|all| spans(all).into_iter().map(|span| &all[span])) {
        let instructions = region.iter().filter(|one| takes_part(one)).count();
        let groups = region.iter().filter(|one| one.is_hint()).count();
        for (count, most, what) in
            [(instructions, MOST_INSTRUCTIONS, "instructions"), (groups, MOST_GROUPS, "groups")]
        {
            if count > most {
                let message = format!(
                    "this region has {count} {what}, and the limit is {most}; a sched_barrier(0) would split it"
                );
                return Err(Warning::about(region[0].origin, message));
            }
        }
    }
    Ok(())
}

/// In allocated code, a wait or a nop protects whatever happens to follow it, and no dependence says so.
pub fn check_unpadded(function: &Function) -> Result<(), Warning> {
    if !function.registers.is_empty() {
        return Ok(());
    }
    let protects = |opcode: Opcode| opcode == Opcode::S_NOP || opcode.is_wait() && !opcode.is_soft_wait();
    let mut instructions =
        function.blocks.iter().flat_map(|block| &block.instructions).flat_map(Instruction::members);
    instructions.find(|one| one.opcode.is_some_and(protects)).map_or(Ok(()), |wait| {
        let message = format!(
            "`{}` already has its waits or padding, so it stays as it came",
            readable_name(&function.name)
        );
        Err(Warning::about(wait.origin, message))
    })
}

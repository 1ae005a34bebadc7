//! The waits that the cycle model sees, and those that it foresees.

use super::parameters::Parameters;
use crate::ir::Instruction;
use crate::isa::{Counter, Cpu, Opcode, Waits};

/// What a wait, or inline assembly with waits in it, waits for; `None` for any other instruction.
pub fn explicit_waits(instruction: &Instruction, cpu: Cpu) -> Option<Waits> {
    let Some(code) = instruction.inline_code() else { return instruction.waits(cpu) };
    code.instructions()
        .filter_map(|inner| inner.waits(cpu))
        .reduce(|all, more| all.into_iter().chain(more).collect())
}

/// The counters that a later pass will drain before a fence or a barrier.
pub fn drained_by<'a>(instruction: &Instruction, parameters: &'a Parameters) -> &'a [Counter] {
    // LLVM's SyncScope ids: 0 is one thread. The ids of wavefront scopes vary with the module.
    match instruction.opcode {
        Some(Opcode::ATOMIC_FENCE) if instruction.immediate(1) != Some(0) => &parameters.fence_waits_for,
        Some(Opcode::S_BARRIER) => &parameters.barrier_waits_for,
        _ => &[],
    }
}

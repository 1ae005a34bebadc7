//! Waits just before a loop for the loads that its first trip needs anyway.
//!
//! A wait inside a loop has one count for every trip. LLVM picks the count that is right on entry too, so a load
//! still in flight from the code before makes every later trip wait for its own newest accesses. With nothing in
//! flight on entry, each wait is as late as the steady state allows. A wait never changes a result, and LLVM drops
//! these "soft" ones where nothing is in flight.

use super::traces::{Trace, traces};
use crate::ir::{Function, Instruction, Operand};
use crate::isa::{Cpu, Generation, Opcode, OpcodeFlags};

/// gfx9's `s_waitcnt` operands.
const LGKMCNT_0: i64 = 0xc07f;
const VMCNT_0_LGKMCNT_0: i64 = 0x0070;

pub fn add(function: &mut Function, cpu: Cpu) {
    let predecessors = function.predecessors();
    for trace in traces(function).iter().filter(|trace| trace.is_loop) {
        let outside = predecessors[trace.blocks[0]].iter().filter(|block| !trace.blocks.contains(block));
        for &entry in outside {
            let awaits_memory = needs_last_load(function, trace, &function.blocks[entry].instructions);
            let instructions = &mut function.blocks[entry].instructions;
            let end = instructions
                .iter()
                .position(|one| one.is(OpcodeFlags::TERMINATOR))
                .unwrap_or(instructions.len());
            instructions.splice(end..end, waits(cpu, awaits_memory));
        }
    }
}

/// Whether the loop reads the result of the last memory access before it. If not, that access is a store or a
/// prefetch for later code, which the first trip has no need to wait for.
fn needs_last_load(function: &Function, trace: &Trace, before: &[Instruction]) -> bool {
    let Some(last) = before.iter().rfind(|one| one.is(OpcodeFlags::VMEM)) else { return false };
    let reads =
        || trace.steps(function).flat_map(|(.., one)| one.all_registers()).filter(|operand| operand.reads());
    let mut results = last.all_registers().filter(|operand| operand.is_def());
    !last.is(OpcodeFlags::LDS_DMA)
        && results.any(|result| reads().any(|read| read.register.overlaps(result.register)))
}

fn waits(cpu: Cpu, awaits_memory: bool) -> Vec<Instruction> {
    let wait = |opcode, count| Instruction {
        opcode: Some(opcode),
        operands: vec![Operand::Immediate(count)],
        ..Instruction::default()
    };
    if cpu.generation() < Generation::Gfx1200 {
        return vec![wait(Opcode::S_WAITCNT_SOFT, if awaits_memory { VMCNT_0_LGKMCNT_0 } else { LGKMCNT_0 })];
    }
    let memory = awaits_memory.then_some(Opcode::S_WAIT_LOADCNT_SOFT);
    [Opcode::S_WAIT_DSCNT_SOFT, Opcode::S_WAIT_KMCNT_SOFT]
        .into_iter()
        .chain(memory)
        .map(|opcode| wait(opcode, 0))
        .collect()
}

//! The counters by which a wave awaits memory, and which instructions wait on them.

use serde::Deserialize;
use smallvec::{SmallVec, smallvec};

use super::parameters::Parameters;
use super::step::Kind;
use crate::ir::Instruction;
use crate::isa::{Cpu, Generation, Opcode, OpcodeFlags};

/// A counter of accesses in flight. Accesses on one counter complete in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counter {
    /// LDS accesses; on gfx9 also scalar loads.
    Lds,
    /// Vector loads; on gfx9 also stores.
    Load,
    Store,
    Scalar,
    Async,
    Tensor,
}

impl Counter {
    pub const COUNT: usize = 6;
}

pub fn counter_of(instruction: &Instruction, kind: Kind, cpu: Cpu) -> Option<Counter> {
    let opcode = instruction.opcode?;
    let split = cpu.generation() >= Generation::Gfx1200;
    Some(match kind {
        Kind::Lds => Counter::Lds,
        Kind::Scalar if split && opcode.is(OpcodeFlags::SMRD) => Counter::Scalar,
        Kind::Scalar if opcode.is(OpcodeFlags::SMRD) => Counter::Lds,
        Kind::Memory if split && opcode.name().starts_with("TENSOR") => Counter::Tensor,
        Kind::Memory if split && opcode.name().contains("ASYNC") => Counter::Async,
        Kind::Memory if split && opcode.def_count() == 0 && opcode.is(OpcodeFlags::MAY_STORE) => {
            Counter::Store
        }
        Kind::Memory => Counter::Load,
        _ => return None,
    })
}

/// Counters, each with how many accesses may still be in flight.
pub type Waits = SmallVec<[(Counter, usize); 3]>;

/// What a wait instruction waits for; `None` for any other instruction.
pub fn explicit_waits(instruction: &Instruction) -> Option<Waits> {
    if let Some(assembly) = &instruction.inline_asm {
        return inline_waits(&assembly.text);
    }
    if instruction.opcode == Some(Opcode::WAIT_ASYNCMARK) {
        return Some(Waits::new());
    }
    let opcode = instruction.opcode.filter(|opcode| opcode.is(OpcodeFlags::SOPP))?;
    let name = opcode.name().strip_prefix("S_WAIT")?;
    let count = instruction.immediate(0)? as usize;
    let field = |first_bit: u32, bits: u32| count >> first_bit & ((1 << bits) - 1);
    // gfx9 keeps the two high bits of `vmcnt` apart from the rest. gfx12 packs two counts into one wait.
    let (vmcnt, lgkmcnt) = (field(0, 4) | field(14, 2) << 4, field(8, 4));
    let (memory, lds) = (field(8, 6), field(0, 6));
    Some(match name.trim_end_matches("_soft") {
        "CNT" => smallvec![(Counter::Load, vmcnt), (Counter::Lds, lgkmcnt)],
        "_LOADCNT" => smallvec![(Counter::Load, count)],
        "_STORECNT" => smallvec![(Counter::Store, count)],
        "_DSCNT" => smallvec![(Counter::Lds, count)],
        "_KMCNT" => smallvec![(Counter::Scalar, count)],
        "_ASYNCCNT" => smallvec![(Counter::Async, count)],
        "_TENSORCNT" => smallvec![(Counter::Tensor, count)],
        "_LOADCNT_DSCNT" => smallvec![(Counter::Load, memory), (Counter::Lds, lds)],
        "_STORECNT_DSCNT" => smallvec![(Counter::Store, memory), (Counter::Lds, lds)],
        _ => return None,
    })
}

/// Authors who place their own gfx9 waits do it in inline assembly.
fn inline_waits(text: &str) -> Option<Waits> {
    let count = |(counter, name): (Counter, &str)| {
        Some((counter, text.split_once(name)?.1.split_once(')')?.0.parse().ok()?))
    };
    let waits: Waits =
        [(Counter::Load, "vmcnt("), (Counter::Lds, "lgkmcnt(")].into_iter().filter_map(count).collect();
    Some(waits).filter(|waits| !waits.is_empty())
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

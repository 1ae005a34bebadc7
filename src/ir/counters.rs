//! What one instruction does to the wait counters. None of this looks into bundles or inline assembly.

use super::{Instruction, Register};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags, Waits};

/// What an access does to LDS, where other waves can see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LdsEffect {
    Read,
    Write,
    /// A transfer from memory, which lands when it will.
    Fill,
    /// A transfer to memory.
    Drain,
}

impl Instruction {
    /// The counters that it raises.
    #[inline]
    pub fn counters(&self, cpu: Cpu) -> &'static [Counter] {
        self.opcode.map_or(&[], |opcode| opcode.counters(cpu))
    }

    /// What it waits for; `None` if it is not a wait on counters.
    #[inline]
    pub fn waits(&self, cpu: Cpu) -> Option<Waits> {
        self.opcode?.waits(self.immediate(0), cpu)
    }

    /// Whether other waves may go on once a wave has come to it.
    #[inline]
    pub fn signals_barrier(&self) -> bool {
        self.opcode.is_some_and(Opcode::signals_barrier)
    }

    /// The register that an access loads.
    pub fn loaded(&self) -> Option<Register> {
        self.opcode.filter(|opcode| opcode.def_count() > 0)?;
        self.registers().next().filter(|result| result.is_def()).map(|result| result.register)
    }

    pub fn lds_effect(&self) -> Option<LdsEffect> {
        let flags = self.own_flags();
        if flags.contains(OpcodeFlags::LDS_DMA) {
            Some(if self.opcode?.name().contains("STORE") { LdsEffect::Drain } else { LdsEffect::Fill })
        } else if flags.contains(OpcodeFlags::DS | OpcodeFlags::MAY_STORE) {
            Some(LdsEffect::Write)
        } else {
            flags.contains(OpcodeFlags::DS | OpcodeFlags::MAY_LOAD).then_some(LdsEffect::Read)
        }
    }
}

/// [`Instruction::releases_lds`], from a fence's ordering as LLVM numbers it, the name of its scope, and the address
/// spaces that it is confined to, if any.
pub fn releases_lds(ordering: i64, scope: &str, spaces: &[&str]) -> bool {
    const RELEASE: i64 = 5;
    ordering >= RELEASE
        && matches!(scope, "" | "agent" | "cluster" | "workgroup")
        && (spaces.is_empty() || spaces.contains(&"local"))
}

//! What one instruction does to the wait counters. None of this looks into bundles or inline assembly.

use super::{Instruction, Operand, Register};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags, OperandName, PhysicalRegister, Waits};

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

    /// Whether such an access completes before all later ones of its counter, of which the same is true.
    #[inline]
    pub fn completes_in_order(&self, cpu: Cpu) -> bool {
        self.opcode.is_some_and(|opcode| opcode.completes_in_order(cpu)) && !self.is_gds()
    }

    /// Whether it goes to the global data share, and not to LDS.
    #[inline]
    pub fn is_gds(&self) -> bool {
        let flags = self.own_flags();
        flags.contains(OpcodeFlags::GWS)
            || flags.contains(OpcodeFlags::DS)
                && self.operand(OperandName::Gds).is_some_and(|gds| *gds != Operand::Immediate(0))
    }

    /// Whether it is a wait with a count for `expcnt`, which is not followed.
    pub fn waits_for_exports(&self, cpu: Cpu) -> bool {
        let fields = self
            .opcode
            .and_then(|opcode| opcode.wait_format(Some(cpu)))
            .map_or(&[][..], |format| format.fields);
        fields.iter().any(|field| {
            field.name == "expcnt" && field.count(self.immediate(0).unwrap_or(-1)) < field.most()
        })
    }

    /// Whether it is a return or a tail call.
    pub fn leaves_function(&self) -> bool {
        matches!(self.opcode, Some(Opcode::S_SETPC_B64_RETURN | Opcode::SI_RETURN))
            || self.own_flags().contains(OpcodeFlags::CALL | OpcodeFlags::TERMINATOR)
    }

    /// Whether it returns as the calling convention has it.
    pub fn is_return(&self) -> bool {
        let link = Register::Physical(PhysicalRegister::RETURN_ADDRESS);
        self.opcode == Some(Opcode::SI_RETURN)
            || self.opcode == Some(Opcode::S_SETPC_B64_RETURN)
                && self.registers().next().is_some_and(|own| own.register == link)
    }

    /// Whether it reaches registers by an index, or makes later instructions do so.
    pub fn indexes_registers(&self) -> bool {
        self.opcode.is_some_and(|opcode| {
            opcode == Opcode::S_SET_GPR_IDX_ON || opcode.name()[1..].starts_with("_MOVREL")
        })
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

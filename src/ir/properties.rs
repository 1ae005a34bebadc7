//! What an instruction does, as LLVM would answer: bundles and inline assembly included.

#[cfg(test)]
mod tests;

use super::{Instruction, Operand, OperandFlags, Register, RegisterOperand};
use crate::isa::{Bank, Cpu, Opcode, OpcodeFlags, OpcodeTiming, OperandName, PhysicalRegister, class};

/// Matrix formats below this are 8 bits wide.
const FIRST_NARROW_FORMAT: i64 = 2;
/// What must be assumed of an opcode that the models lack.
const UNKNOWN: OpcodeFlags =
    OpcodeFlags::MAY_LOAD.union(OpcodeFlags::MAY_STORE).union(OpcodeFlags::SIDE_EFFECTS);

impl Instruction {
    /// Its own flags, without those of the rest of its bundle.
    #[inline]
    pub fn own_flags(&self) -> OpcodeFlags {
        let mut flags = self.opcode.map_or(UNKNOWN, Opcode::flags);
        if let Some(asm) = &self.inline_asm {
            flags.set(OpcodeFlags::MAY_LOAD, asm.may_load);
            flags.set(OpcodeFlags::MAY_STORE, asm.may_store);
            flags.set(OpcodeFlags::SIDE_EFFECTS, asm.side_effects);
        }
        if self.no_fp_exception {
            flags.remove(OpcodeFlags::FP_EXCEPTION);
        }
        flags
    }

    /// The flags of all the bundle's members together. A bundle is meta only if they all are.
    #[inline]
    pub fn flags(&self) -> OpcodeFlags {
        const OF_ALL: OpcodeFlags = OpcodeFlags::META.union(OpcodeFlags::DEBUG).union(OpcodeFlags::REMAT);
        let members = self.bundled.iter().map(Self::own_flags);
        members.fold(self.own_flags(), |all, member| ((all | member) - OF_ALL) | (all & member))
    }

    /// Whether it has any of these flags.
    #[inline]
    pub fn is(&self, flags: OpcodeFlags) -> bool {
        self.flags().intersects(flags)
    }

    /// Whether it may read memory.
    pub fn may_load(&self) -> bool {
        self.is(OpcodeFlags::MAY_LOAD)
    }

    /// Whether it may write memory.
    pub fn may_store(&self) -> bool {
        self.is(OpcodeFlags::MAY_STORE)
    }

    /// Whether it has effects that its operands do not show.
    pub fn has_side_effects(&self) -> bool {
        self.is(OpcodeFlags::SIDE_EFFECTS)
    }

    /// Whether it is a debug value or label.
    #[inline]
    pub fn is_debug(&self) -> bool {
        self.bundled.is_empty() && self.opcode.is_some_and(|opcode| opcode.is(OpcodeFlags::DEBUG))
    }

    /// Whether it only asks for a pipeline: `SCHED_GROUP_BARRIER` or `IGLP_OPT`.
    pub fn is_hint(&self) -> bool {
        matches!(self.opcode, Some(Opcode::SCHED_GROUP_BARRIER | Opcode::IGLP_OPT)) && self.bundled.is_empty()
    }

    /// Whether it ends a scheduling region: it stays where it is, and nothing passes it.
    pub fn is_boundary(&self) -> bool {
        self.members().any(Self::is_own_boundary)
    }

    fn is_own_boundary(&self) -> bool {
        match self.opcode {
            None
            | Some(
                Opcode::PHI
                | Opcode::INLINEASM_BR
                | Opcode::S_SETREG_B32
                | Opcode::S_SETREG_IMM32_B32
                | Opcode::S_SETPRIO
                | Opcode::S_SETPRIO_INC_WG
                | Opcode::S_SET_GPR_IDX_ON
                | Opcode::S_SET_GPR_IDX_OFF
                | Opcode::S_SET_GPR_IDX_MODE,
            ) => true,
            Some(Opcode::SCHED_BARRIER) => self.immediate(0).is_none_or(|mask| mask == 0),
            Some(opcode) => {
                // Copies and the like do not name EXEC, though they depend on it.
                let exec = Register::Physical(PhysicalRegister::EXEC);
                opcode.is(OpcodeFlags::TERMINATOR | OpcodeFlags::POSITION | OpcodeFlags::CALL)
                    || self.registers().any(|operand| operand.is_def() && operand.register.overlaps(exec))
            }
        }
    }

    /// The [`class`] bits that it answers to. A bundle answers to those that all its members share.
    pub fn classes(&self) -> u32 {
        if self.bundled.is_empty() {
            return self.own_classes();
        }
        let members =
            self.members().filter(|member| member.opcode != Some(Opcode::BUNDLE) && !member.is_debug());
        members.map(Self::own_classes).reduce(|all, member| all & member).unwrap_or(0)
    }

    fn own_classes(&self) -> u32 {
        if self.inline_asm.is_some() { self.inline_asm_classes() } else { class::of(self.own_flags()) }
    }

    /// LLVM 24 does not read the text of inline assembly: it guesses from the operands. Up to 22 it has no class.
    fn inline_asm_classes(&self) -> u32 {
        let any = |test: fn(RegisterOperand, Bank, u32) -> bool| {
            self.registers()
                .any(|operand| test(operand, operand.register.bank(), 16 * operand.register.halves()))
        };
        let vector = any(|_, bank, _| matches!(bank, Bank::Vgpr | Bank::AnyVector));
        let scalar = any(|_, bank, _| matches!(bank, Bank::Sgpr | Bank::Special));
        let matrix = any(|_, bank, bits| matches!(bank, Bank::Agpr | Bank::AnyVector) || bits > 128);
        let lds_address = any(|operand, bank, bits| {
            matches!(bank, Bank::Vgpr | Bank::AnyVector) && bits == 32 && !operand.is_def()
        });
        let wide_result = any(|operand, _, bits| operand.is_def() && bits > 64);
        let (read, write) = if lds_address {
            (class::DS | class::DS_READ, class::DS | class::DS_WRITE)
        } else {
            (class::VMEM | class::VMEM_READ, class::VMEM | class::VMEM_WRITE)
        };
        let arithmetic = !self.may_load() && !self.may_store();
        let guesses = [
            (arithmetic && vector && !matrix, class::ALU | class::VALU),
            (arithmetic && scalar && !vector, class::ALU | class::SALU),
            (matrix, class::MFMA),
            (vector && self.may_load(), read),
            (vector && self.may_store(), write),
            (wide_result, class::DS | class::DS_READ),
        ];
        guesses.iter().filter(|guess| guess.0).fold(0, |all, guess| all | guess.1)
    }

    /// An explicit operand by name, whichever version of LLVM laid the operands out.
    pub fn operand(&self, name: OperandName) -> Option<&Operand> {
        self.operands.get(self.operand_index(name)?)
    }

    /// Where an explicit operand stands, whichever version of LLVM laid the operands out.
    pub fn operand_index(&self, name: OperandName) -> Option<usize> {
        let is_implicit = |operand: &&Operand| matches!(operand, Operand::Register(register) if register.flags.contains(OperandFlags::IMPLICIT));
        let explicit = self.operands.len() - self.operands.iter().rev().take_while(is_implicit).count();
        self.opcode?.operand_index_among(explicit, name)
    }

    /// Its cost in LLVM's model. The members of a bundle issue one after another.
    pub fn timing(&self, cpu: Cpu) -> OpcodeTiming {
        self.bundled.iter().map(|member| member.own_timing(cpu)).fold(self.own_timing(cpu), |all, member| {
            let longer = if member.busy >= all.busy { member } else { all };
            OpcodeTiming {
                latency: all.latency.max(u16::from(all.micro_ops) + member.latency),
                micro_ops: all.micro_ops.saturating_add(member.micro_ops),
                unit: longer.unit,
                busy: if all.unit == member.unit {
                    all.busy.saturating_add(member.busy)
                } else {
                    longer.busy
                },
            }
        })
    }

    /// Its own cost, without the rest of its bundle.
    pub(crate) fn own_timing(&self, cpu: Cpu) -> OpcodeTiming {
        let opcode = match self.opcode {
            Some(Opcode::COPY)
                if self.registers().next().is_some_and(|to| to.register.bank() == Bank::Sgpr) =>
            {
                Opcode::S_MOV_B32
            }
            Some(Opcode::COPY) | None => Opcode::V_MOV_B32_E32,
            Some(opcode) => opcode,
        };
        let is_narrow = |names: [OperandName; 2]| {
            names
                .into_iter()
                .all(|name| matches!(self.operand(name), Some(Operand::Immediate(FIRST_NARROW_FORMAT..))))
        };
        let narrow = opcode.is(OpcodeFlags::MATRIX)
            && (is_narrow([OperandName::Cbsz, OperandName::Blgp])
                || is_narrow([OperandName::MatrixAFmt, OperandName::MatrixBFmt]));
        cpu.timing(opcode, narrow)
    }
}

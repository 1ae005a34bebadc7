//! Describes an instruction in the words that rules use: its classes, and the role and kind of each register.

use super::class::{Class, OperandTags, RegisterKind, Role};
use super::table::{RowSet, listed_class};
use crate::ir::{Instruction, Operand, OperandFlags, Register, RegisterOperand};
use crate::isa::immediate::{
    DST_SEL_DWORD, HARDWARE_REGISTER_MASK, MODE, OP_SEL, OP_SEL_HIGH, TRAPSTS, covers_vskip,
};
use crate::isa::{Bank, Cpu, Features, Opcode, OpcodeFlags, OperandName, PhysicalRegister};

/// An instruction as the rules of one CPU see it. Make it once, with [`super::Rules::profile`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Profile {
    /// The rows that it may be the producer of.
    pub(super) produces: RowSet,
    /// The rows that it may be the consumer of.
    pub(super) consumes: RowSet,
    pub(super) class: Class,
    /// Its column in a row's waits.
    pub(super) passes: u8,
    /// One more than the index of each operand in [`NAMED`]; 0 if it has none.
    named: [u8; NAMED.len()],
}

const NAMED: [(OperandName, Role); 5] = [
    (OperandName::Src0, Role::SRC0),
    (OperandName::Src1, Role::SRC1),
    (OperandName::Src2, Role::SRC2),
    (OperandName::Vdst, Role::VDST),
    (OperandName::Vdata, Role::VDATA),
];

impl Profile {
    /// Everything but the rows, and the tags of all its operands.
    pub(super) fn classify(cpu: Cpu, instruction: &Instruction, opcode: Opcode) -> (Self, OperandTags) {
        let mut class = flagged_class(cpu, opcode) | listed_class(opcode.name());
        class |= operand_class(instruction, opcode, class);
        let matrix = opcode.is(OpcodeFlags::MATRIX);
        let passes = if matrix { instruction.own_timing(cpu).latency.clamp(2, 16) } else { 2 };
        let profile = Self {
            class,
            passes: passes.next_power_of_two().ilog2() as u8 - 1,
            named: NAMED.map(|(name, _)| instruction.operand_index(name).map_or(0, |index| index as u8 + 1)),
            ..Self::default()
        };
        let tags = registers(instruction).map(|(index, operand)| profile.tags(index, operand).0);
        (profile, OperandTags(tags.fold(OperandTags::NO_OPERAND.0, |all, tags| all | tags)))
    }

    /// The tags of the operand at this index.
    #[inline]
    pub(super) fn tags(&self, index: usize, operand: RegisterOperand) -> OperandTags {
        let mut roles = match (operand.is_def(), operand.flags.contains(OperandFlags::IMPLICIT)) {
            (true, true) => Role::WRITE,
            (true, false) => Role::WRITE | Role::RESULT,
            (false, true) => Role::READ,
            (false, false) => Role::READ | Role::SOURCE | Role::NOT_SRC2,
        };
        for (&place, (_, role)) in self.named.iter().zip(NAMED) {
            roles.set(role, usize::from(place) == index + 1);
        }
        if roles.contains(Role::SRC2) {
            roles.remove(Role::NOT_SRC2);
        }
        OperandTags::of(roles, kind(operand.register))
    }
}

/// An instruction's register operands, with their indices.
pub(super) fn registers(instruction: &Instruction) -> impl Iterator<Item = (usize, RegisterOperand)> {
    instruction.operands.iter().enumerate().filter_map(|(index, operand)| match operand {
        Operand::Register(register) => Some((index, *register)),
        _ => None,
    })
}

/// The number of the register that an `s_setreg` or an `s_getreg` names.
pub(super) fn hardware_register(instruction: &Instruction) -> Option<i64> {
    Some(immediate(instruction, OperandName::Simm16)? & HARDWARE_REGISTER_MASK)
}

#[inline]
fn kind(register: Register) -> RegisterKind {
    match (register.bank(), register) {
        (Bank::Vgpr, _) => RegisterKind::VGPR,
        (Bank::Agpr, _) => RegisterKind::AGPR,
        (Bank::AnyVector, _) => RegisterKind::VECTOR,
        (_, Register::Physical(register)) if register.overlaps(PhysicalRegister::EXEC) => RegisterKind::EXEC,
        (_, Register::Physical(register)) if register.overlaps(PhysicalRegister::VCC) => RegisterKind::VCC,
        (_, Register::Physical(register)) if register.overlaps(PhysicalRegister::M0) => RegisterKind::M0,
        _ => RegisterKind::OTHER_SCALAR,
    }
}

fn flagged_class(cpu: Cpu, opcode: Opcode) -> Class {
    use OpcodeFlags as Flags;
    const BY_FLAG: [(Flags, Class); 14] = [
        (Flags::SALU, Class::SALU),
        (Flags::VALU, Class::VALU),
        (Flags::SMRD, Class::SMEM),
        (Flags::VMEM, Class::VMEM),
        (Flags::DS, Class::DS),
        (Flags::EXP, Class::EXP),
        (Flags::DPP, Class::DPP),
        (Flags::TRANS, Class::TRANS),
        (Flags::DOT, Class::DOT),
        (Flags::WMMA, Class::WMMA),
        (Flags::SWMMAC, Class::SWMMAC),
        (Flags::WMMA_XDL, Class::XDL),
        (Flags::CALL, Class::LEAVES_FUNCTION),
        (Flags::GWS.union(Flags::VINTRP), Class::READS_M0_EARLY),
    ];
    let flags = opcode.flags();
    let mut class = Class::ANY;
    for (flag, flagged) in BY_FLAG {
        if flags.intersects(flag) {
            class |= flagged;
        }
    }
    class.set(Class::VALU_COMPARE, flags.contains(Flags::VALU | Flags::COMPARE));
    if class.contains(Class::VALU | Class::VMEM) {
        class |= Class::READS_M0_EARLY;
        class.set(Class::BUFFER_TO_LDS, flags.contains(Flags::MUBUF) && opcode.name().contains("LOAD"));
    }
    if flags.contains(Flags::MAI | Flags::MATRIX) {
        let xdl = flags.contains(Flags::GFX940_XDL) || !cpu.has(Features::SGEMM);
        let single = if xdl { Class::XDL } else { Class::SGEMM };
        class |= Class::MFMA | if flags.contains(Flags::DGEMM) { Class::DGEMM } else { single };
    }
    class
}

/// The classes that depend on operands.
fn operand_class(instruction: &Instruction, opcode: Opcode, class: Class) -> Class {
    let register = |name| match instruction.operand(name)? {
        Operand::Register(operand) => Some(operand.register),
        _ => None,
    };
    let mut found = Class::empty();
    if class.contains(Class::VALU) {
        found |= forwarding_class(instruction, opcode, class);
        for operand in instruction.registers() {
            found |= match operand.register {
                Register::Physical(PhysicalRegister::LDS_DIRECT) => Class::READS_M0_EARLY,
                Register::Physical(PhysicalRegister::VCCZ) => Class::READS_VCCZ,
                Register::Physical(PhysicalRegister::EXECZ) => Class::READS_EXECZ,
                _ => Class::empty(),
            };
        }
    }
    if class.contains(Class::VMEM) && opcode.is(OpcodeFlags::MAY_STORE) && !opcode.is(OpcodeFlags::IMAGE) {
        let wide = register(OperandName::Vdata).is_some_and(|data| data.halves() > 4);
        let class = register(OperandName::Soffset).map_or(Class::WIDE_STORE, |_| Class::WIDE_STORE_SOFFSET);
        found.set(class, wide);
    }
    if class.contains(Class::DS) {
        found
            .set(Class::READS_M0_EARLY, immediate(instruction, OperandName::Gds).is_some_and(|gds| gds != 0));
    }
    if class.contains(Class::SETREG) {
        found.set(Class::SETS_TRAPSTS, hardware_register(instruction) == Some(TRAPSTS));
        found.set(Class::SETS_VSKIP, immediate(instruction, OperandName::Simm16).is_some_and(covers_vskip));
    }
    if class.contains(Class::GETREG) {
        found.set(Class::GETS_MODE, hardware_register(instruction) == Some(MODE));
    }
    found
}

fn forwarding_class(instruction: &Instruction, opcode: Opcode, class: Class) -> Class {
    if opcode.is(OpcodeFlags::SDWA) {
        let part = immediate(instruction, OperandName::DstSel).is_some_and(|part| part != DST_SEL_DWORD);
        return if part { Class::PARTIAL_WRITE } else { Class::empty() };
    }
    let selects = |name, bit| immediate(instruction, name).is_some_and(|modifiers| modifiers & bit != 0);
    if !opcode.is(OpcodeFlags::VOP3) || instruction.operand_index(OperandName::OpSel).is_none() {
        Class::empty()
    } else if selects(OperandName::Src0Modifiers, OP_SEL_HIGH) {
        if opcode.is(OpcodeFlags::VOP3P) { Class::PACKED_HIGH } else { Class::PARTIAL_WRITE }
    } else if class.contains(Class::BYTE_CONVERT) && selects(OperandName::Src2Modifiers, OP_SEL) {
        Class::PARTIAL_WRITE
    } else {
        Class::empty()
    }
}

fn immediate(instruction: &Instruction, name: OperandName) -> Option<i64> {
    instruction.immediate(instruction.operand_index(name)?)
}

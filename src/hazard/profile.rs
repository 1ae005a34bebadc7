//! Describes an instruction in the words that rules use: its classes, and the role and kind of each register.

use super::table::listed_class;
use crate::ir::{Instruction, Operand, OperandFlags, Register, RegisterOperand};
use crate::isa::immediate::{DST_SEL_DWORD, HARDWARE_REGISTER_MASK, OP_SEL, OP_SEL_HIGH, TRAPSTS};
use crate::isa::{Bank, Cpu, Features, Opcode, OpcodeFlags, OperandName, PhysicalRegister};

bitflags::bitflags! {
    /// What an instruction is. Those from `ACCVGPR_READ` on are lists of opcodes in the model.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Class: u64 {
        const ANY = 1;
        const SALU = 1 << 1;
        /// As in LLVM, matrix instructions and loads to LDS are among them.
        const VALU = 1 << 2;
        const SMEM = 1 << 3;
        const VMEM = 1 << 4;
        const DS = 1 << 5;
        const EXP = 1 << 6;
        const DPP = 1 << 7;
        const TRANS = 1 << 8;
        const DOT = 1 << 9;
        const VALU_COMPARE = 1 << 10;
        /// Any MFMA or SMFMAC. Each is also one of the next three.
        const MFMA = 1 << 11;
        /// Before gfx942, every MFMA but DGEMM. On gfx1250, the WMMAs that co-execute.
        const XDL = 1 << 12;
        const SGEMM = 1 << 13;
        const DGEMM = 1 << 14;
        const WMMA = 1 << 15;
        const SWMMAC = 1 << 16;
        /// Writes part of its result register, by `dst_sel` or `op_sel`.
        const PARTIAL_WRITE = 1 << 17;
        /// A packed instruction with `op_sel_hi` on src0, which LLVM takes for a partial write.
        const PACKED_HIGH = 1 << 18;
        /// Stores more than 64 bits; for a buffer, without an SGPR offset.
        const WIDE_STORE = 1 << 19;
        const SETS_TRAPSTS = 1 << 20;
        const ACCVGPR_READ = 1 << 21;
        const ACCVGPR_WRITE = 1 << 22;
        const DIV_FMAS = 1 << 23;
        const FMA_F64 = 1 << 24;
        const SHIFT_64 = 1 << 25;
        const READLANE = 1 << 26;
        const READFIRSTLANE = 1 << 27;
        const WRITELANE = 1 << 28;
        const PERMLANE_SWAP = 1 << 29;
        const SETREG = 1 << 30;
        const GETREG = 1 << 31;
        const RFE = 1 << 32;
        const BYTE_CONVERT = 1 << 33;
        const FP4_CONVERT = 1 << 34;
        /// Besides its list: GDS, global wave sync, interpolation, `lds_direct` and loads to LDS.
        const READS_M0_EARLY = 1 << 35;
        /// Besides its list: calls.
        const LEAVES_FUNCTION = 1 << 36;
        /// A buffer store of more than 64 bits with an SGPR offset.
        const WIDE_STORE_SOFFSET = 1 << 37;
    }

    /// What an operand is to its instruction. It has several roles at once.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Role: u16 {
        const WRITE = 1;
        /// An explicit write.
        const RESULT = 1 << 1;
        const READ = 1 << 2;
        /// An explicit read.
        const SOURCE = 1 << 3;
        /// An explicit read other than src2.
        const NOT_SRC2 = 1 << 4;
        const SRC0 = 1 << 5;
        const SRC1 = 1 << 6;
        const SRC2 = 1 << 7;
        const VDST = 1 << 8;
        const VDATA = 1 << 9;
    }

    /// The kind of a register.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Kind: u8 {
        const VGPR = 1;
        const AGPR = 1 << 1;
        const EXEC = 1 << 2;
        const VCC = 1 << 3;
        const M0 = 1 << 4;
        const OTHER_SCALAR = 1 << 5;
        const VECTOR = Self::VGPR.bits() | Self::AGPR.bits();
        const SCALAR = !Self::VECTOR.bits() & ((1 << KINDS) - 1);
    }
}

const KINDS: u32 = 6;

/// A set of pairs of a role and a kind, so that one AND tells whether an instruction has a fitting operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tags(u64);

impl Tags {
    /// What every instruction has, and what a side that names no role asks for.
    const NO_OPERAND: Self = Self(1 << 63);

    /// Each of these roles with each of these kinds.
    #[inline]
    pub const fn of(roles: Role, kinds: Kind) -> Self {
        if roles.is_empty() {
            return Self::NO_OPERAND;
        }
        let (mut tags, mut roles) = (0, roles.bits());
        while roles != 0 {
            tags |= (kinds.bits() as u64) << (KINDS * roles.trailing_zeros());
            roles &= roles - 1;
        }
        Self(tags)
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// An instruction as the rules of one CPU see it. Make it once, with [`super::Rules::profile`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Profile {
    /// The rows that it may be the producer of.
    pub(super) produces: u64,
    /// The rows that it may be the consumer of.
    pub(super) consumes: u64,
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
    pub(super) fn classify(cpu: Cpu, instruction: &Instruction, opcode: Opcode) -> (Self, Tags) {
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
        (profile, Tags(tags.fold(Tags::NO_OPERAND.0, |all, tags| all | tags)))
    }

    /// The tags of the operand at this index.
    #[inline]
    pub(super) fn tags(&self, index: usize, operand: RegisterOperand) -> Tags {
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
        Tags::of(roles, kind(operand.register))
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
fn kind(register: Register) -> Kind {
    match (register.bank(), register) {
        (Bank::Vgpr, _) => Kind::VGPR,
        (Bank::Agpr, _) => Kind::AGPR,
        (Bank::AnyVector, _) => Kind::VECTOR,
        (_, Register::Physical(register)) if register.overlaps(PhysicalRegister::EXEC) => Kind::EXEC,
        (_, Register::Physical(register)) if register.overlaps(PhysicalRegister::VCC) => Kind::VCC,
        (_, Register::Physical(register)) if register.overlaps(PhysicalRegister::M0) => Kind::M0,
        _ => Kind::OTHER_SCALAR,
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
        let direct = Register::Physical(PhysicalRegister::LDS_DIRECT);
        found.set(Class::READS_M0_EARLY, register(OperandName::Src0) == Some(direct));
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

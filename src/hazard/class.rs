//! The classes of instructions and operands that the rules speak of.

bitflags::bitflags! {
    /// What an instruction is. Some are lists of opcodes in the model, and profile.rs gives the others.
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
        const SETVSKIP = 1 << 38;
        const SELECT = 1 << 39;
        const CARRY_IN = 1 << 40;
        const HALF_CONVERT = 1 << 41;
        const BUFFER_TO_LDS = 1 << 42;
        const SETS_VSKIP = 1 << 43;
        const GETS_MODE = 1 << 44;
        /// A VALU instruction that has the flag as a source.
        const READS_VCCZ = 1 << 45;
        const READS_EXECZ = 1 << 46;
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
    pub(super) struct RegisterKind: u8 {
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
pub(super) struct OperandTags(pub u64);

impl OperandTags {
    /// What every instruction has, and what a side that names no role asks for.
    pub const NO_OPERAND: Self = Self(1 << 63);

    /// Each of these roles with each of these kinds.
    #[inline]
    pub const fn of(roles: Role, kinds: RegisterKind) -> Self {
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

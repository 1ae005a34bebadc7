//! Operands. Each says all that there is to know about its register, so an instruction stands alone.

use super::{BlockId, VirtualId};
use crate::isa::{Bank, Lanes, PhysicalRegister};

/// A register, or part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// A register before allocation.
    Virtual {
        /// Which one.
        id: VirtualId,
        /// The bank of its class.
        bank: Bank,
        /// The halves named: all that the class has, unless there is a subregister index.
        lanes: Lanes,
    },
    /// A hardware register.
    Physical(PhysicalRegister),
}

impl Register {
    /// The file that it lives in.
    pub fn bank(self) -> Bank {
        match self {
            Self::Virtual { bank, .. } => bank,
            Self::Physical(register) => register.bank,
        }
    }

    /// Which virtual register it is, if it is one.
    pub fn virtual_id(self) -> Option<VirtualId> {
        match self {
            Self::Virtual { id, .. } => Some(id),
            Self::Physical(_) => None,
        }
    }

    /// How many 16-bit halves it covers.
    pub fn halves(self) -> u32 {
        match self {
            Self::Virtual { lanes, .. } => lanes.count_ones(),
            Self::Physical(register) => register.halves.into(),
        }
    }

    /// Whether the two share a half.
    pub fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Physical(a), Self::Physical(b)) => a.overlaps(b),
            (Self::Virtual { id, lanes, .. }, Self::Virtual { id: other, lanes: theirs, .. }) => {
                id == other && lanes & theirs != 0
            }
            _ => false,
        }
    }
}

bitflags::bitflags! {
    /// How an instruction uses a register. The names are MIR's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OperandFlags: u8 {
        /// Written; without it, read.
        const DEF = 1;
        /// Not among the opcode's listed operands.
        const IMPLICIT = 1 << 1;
        /// On a read: the value does not matter. On a partial write: the other lanes hold nothing.
        const UNDEF = 1 << 2;
        /// Nothing reads this write.
        const DEAD = 1 << 3;
        /// The last read of its value.
        const KILLED = 1 << 4;
        /// Written before the inputs are read, so it cannot share a register with them.
        const EARLY_CLOBBER = 1 << 5;
        /// Reads a value written inside the same bundle.
        const INTERNAL = 1 << 6;
        /// Names a virtual register through a subregister index.
        const SUBREGISTER = 1 << 7;
    }
}

/// A register, and how it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterOperand {
    /// What is named.
    pub register: Register,
    /// How it is used.
    pub flags: OperandFlags,
}

impl RegisterOperand {
    /// Whether it writes the register.
    pub fn is_def(self) -> bool {
        self.flags.contains(OperandFlags::DEF)
    }

    /// Whether it needs a value that an earlier instruction wrote.
    pub fn reads(self) -> bool {
        !self.flags.intersects(OperandFlags::DEF | OperandFlags::UNDEF | OperandFlags::INTERNAL)
    }

    /// Whether it writes part of a virtual register, and has no `undef` to say that the rest holds nothing.
    pub fn keeps_other_lanes(self) -> bool {
        self.flags.contains(OperandFlags::DEF | OperandFlags::SUBREGISTER)
            && !self.flags.contains(OperandFlags::UNDEF)
    }
}

/// One operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A register.
    Register(RegisterOperand),
    /// An integer.
    Immediate(i64),
    /// A branch target.
    Block(BlockId),
    /// Anything that no pass looks into: `$noreg`, a symbol, a frame index, a register mask, metadata.
    Other,
}

//! The unit of time, and the units that instructions compete for.

use crate::ir::Instruction;
use crate::isa::{Bank, Opcode, OpcodeFlags};

/// A time in issue cycles: 4 clocks on gfx9, 1 on gfx12.
pub type Cycle = i32;

/// What an instruction competes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Emits no code.
    #[default]
    Free,
    /// Scalar arithmetic, scalar loads, waits and branches.
    Scalar,
    Lds,
    /// Vector memory.
    Memory,
    Valu,
    /// Packed f32 arithmetic, which some CPUs cannot overlap with a matrix instruction.
    Packed,
    Matrix,
}

impl Unit {
    pub const COUNT: usize = 7;

    pub(super) fn of(instruction: &Instruction) -> Self {
        let Some(opcode) = instruction.opcode else { return Self::Scalar };
        let is = |flags| opcode.is(flags);
        match opcode {
            Opcode::COPY if writes_vector(instruction) => Self::Valu,
            Opcode::BUNDLE | Opcode::ATOMIC_FENCE => Self::Free,
            _ if is(OpcodeFlags::META | OpcodeFlags::DEBUG) => Self::Free,
            _ if is(OpcodeFlags::MATRIX) => Self::Matrix,
            _ if is(OpcodeFlags::VMEM | OpcodeFlags::LDS_DMA) => Self::Memory,
            _ if is(OpcodeFlags::DS) => Self::Lds,
            _ if is(OpcodeFlags::VOP3P) && is_packed_f32(opcode.name()) => Self::Packed,
            _ if is(OpcodeFlags::VALU) => Self::Valu,
            _ => Self::Scalar,
        }
    }
}

fn writes_vector(instruction: &Instruction) -> bool {
    let result = instruction.registers().next();
    result.is_some_and(|result| !matches!(result.register.bank(), Bank::Sgpr | Bank::Special))
}

fn is_packed_f32(name: &str) -> bool {
    name.starts_with("V_PK_") && name.contains("_F32")
}

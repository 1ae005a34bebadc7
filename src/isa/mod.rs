//! Facts about the hardware: opcodes, registers and CPUs.

mod opcode;
mod register;

pub use opcode::Opcode;
pub use register::{Bank, Lanes, PhysicalRegister};

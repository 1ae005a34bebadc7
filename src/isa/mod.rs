//! Facts about the hardware: opcodes, registers and CPUs. They are compiled in from models/.

pub mod class;
mod counter;
mod cpu;
mod flags;
pub mod immediate;
mod latency;
mod occupancy;
mod opcode;
mod register;
mod register_class;
#[cfg(test)]
mod tests;

pub use class::barred_classes;
pub use counter::{Counter, WaitField, Waits, encode_waits};
pub use cpu::{Cpu, Features, Generation, UnknownCpu};
pub use flags::OpcodeFlags;
pub use latency::OpcodeTiming;
pub use occupancy::RegisterCount;
pub use opcode::{Opcode, OperandName};
pub use register::{Bank, Lanes, PhysicalRegister};
pub use register_class::{register_class, subregister};

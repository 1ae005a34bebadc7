//! An instruction scheduler for AMD GPU kernels.

mod asm;
mod check;
pub mod driver;
mod error;
pub mod explain;
mod ffi;
mod function;
mod graph;
pub mod hazard;
mod ilp;
mod ir;
mod isa;
mod mir;
mod options;
mod order;
mod pipeline;
mod pressure;
mod region;
pub mod report;
mod target;
mod text;
mod timing;

pub use error::Error;
pub use ir::{AddressSpace, MemoryAccess};
pub use isa::{Cpu, Generation, UnknownCpu, class};
pub use options::{Objective, Options, Progress, Strategy};
pub use pipeline::{Effort, Method, Solver};
pub use region::{InstructionBuilder, Region, RegionBuilder, Schedule, Slot, VirtualRegister, solve, solve_with};
pub use text::{Scheduled, schedule};

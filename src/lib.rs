//! An instruction scheduler for AMD GPU kernels. It fills the pipeline that `sched_group_barrier` asks for, proves
//! how good the result is, and says why when a request cannot be met.
//!
//! ```
//! let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
//! let regions = wavesched::Region::from_mir(&mir)?;
//! let hot = regions.iter().find(|region| region.is_loop()).unwrap();
//!
//! let schedule = wavesched::solve(hot, "gfx942".parse()?);
//! println!("{} slots filled, {} empty; no order fills more than {}", schedule.filled, schedule.cost, schedule.bound);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | order one region | [`solve`] or [`solve_with`], on a [`Region`] from MIR or from a [`RegionBuilder`] |
//! | schedule a MIR file | [`schedule`] |
//! | compile LLVM IR through llc | [`driver`] |
//! | add or check wait states | [`padding`] |
//! | keep a baseline of findings, or write SARIF | [`ci`] |
//! | learn why slots stay empty | [`explain`] |
//!
//! Cycles are modelled: nothing has been measured on a GPU.

mod asm;
mod binary;
mod check;
pub mod ci;
pub mod driver;
mod error;
pub mod explain;
mod export;
mod ffi;
mod findings;
mod graph;
mod guard;
mod hazard;
mod ilp;
mod ir;
mod isa;
mod mir;
mod options;
mod order;
pub mod padding;
mod pipeline;
mod pressure;
mod reading;
mod region;
pub mod report;
mod schedule;
mod target;
mod text;
mod timing;
mod wait;

pub use error::Error;
pub use export::{ExportedProgram, export};
pub use ir::{AddressSpace, MemoryAccess};
pub use isa::{Cpu, Generation, UnknownCpu, class};
pub use options::{Objective, Options, Progress, Strategy};
pub use pipeline::{Effort, Method, Solver};
pub use region::{
    InstructionBuilder, Region, RegionBuilder, Schedule, Slot, VirtualRegister, solve, solve_with,
};
pub use text::{Scheduled, schedule};

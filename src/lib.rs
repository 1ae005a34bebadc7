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
pub mod report;
mod target;
mod text;
mod timing;

pub use error::Error;
pub use isa::{Cpu, Generation, UnknownCpu};
pub use options::{Objective, Options, Progress, Strategy};
pub use pipeline::{Effort, Method, Solver};
pub use text::{Scheduled, schedule};

//! An instruction scheduler for AMD GPU kernels.

mod asm;
mod check;
pub mod driver;
pub mod explain;
mod ffi;
mod function;
mod graph;
pub mod hazard;
mod ilp;
mod ir;
mod isa;
mod mir;
mod order;
mod pipeline;
mod pressure;
pub mod report;
mod timing;

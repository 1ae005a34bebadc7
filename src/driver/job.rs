//! What a compile is to make, and from which tools.

use super::llc::Llc;
use super::{Emit, Reference};
use crate::isa::Cpu;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub llc: &'a Llc,
    pub cpu: Cpu,
    pub emit: Emit,
    pub reference: Reference,
    pub ignore_pressure: bool,
}

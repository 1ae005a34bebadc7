//! What LLVM's scheduling models say about each opcode, in their own units: 4 cycles on gfx9, 1 on gfx12.

use super::{Cpu, Generation, Opcode};

/// An execution unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Resource {
    /// Scalar arithmetic.
    Salu,
    /// Vector arithmetic.
    Valu,
    /// Transcendentals, where they have a unit of their own.
    Trans,
    /// MFMA and WMMA.
    Matrix,
    /// LDS and scalar memory.
    Lgkm,
    /// Vector memory.
    Vmem,
    /// Branches and barriers.
    Branch,
    /// Exports.
    Export,
}

/// The cost of one opcode on one CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpcodeTiming {
    /// From its issue until its results can be read.
    pub latency: u16,
    /// The issue cycles that it takes.
    pub micro_ops: u8,
    /// The unit that it holds longest.
    pub unit: Option<Resource>,
    /// How long it holds that unit.
    pub busy: u8,
}

const GENERATIONS: usize = Generation::Gfx1250 as usize + 1;
static TIMINGS: &[[[OpcodeTiming; 2]; GENERATIONS]] = &include!(concat!(env!("OUT_DIR"), "/latencies.rs"));

impl Cpu {
    /// The opcode's cost. `narrow_formats` says that an F8F6F4 matrix instruction has no 8-bit input.
    pub(crate) fn timing(self, opcode: Opcode, narrow_formats: bool) -> OpcodeTiming {
        TIMINGS[opcode.timing_class()][self.generation() as usize][usize::from(narrow_formats)]
    }
}

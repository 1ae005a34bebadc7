//! Loads `models/timing.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::step::{Kind, Slot};
use crate::isa::Counter;
use crate::isa::Cpu;

/// Figures for accesses of up to 4, 8 and 16 bytes a lane.
type ByWidth = [Slot; 3];

/// What the model adds to LLVM's scheduling tables for one CPU.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    names: Vec<String>,
    pub(super) lds: Option<Queue>,
    pub(super) memory: Option<Queue>,
    #[serde(default)]
    pub(super) matrix_reads_early: u8,
    pub(super) fence_waits_for: Vec<Counter>,
    #[serde(default)]
    pub(super) barrier_waits_for: Vec<Counter>,
    #[serde(default)]
    shadows: Vec<ShadowRow>,
    /// Time the code as llvm-mca does: an `s_nop` takes one slot, and no wait or padding is foreseen.
    #[serde(skip)]
    pub(super) as_llvm_mca: bool,
}

/// A queue in front of the LDS or of memory.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    pub latency: Option<ByWidth>,
    pub write_issue: Option<ByWidth>,
    pub interval: ByWidth,
    pub depth: Slot,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ShadowRow {
    #[serde(default)]
    name: String,
    passes: Option<Slot>,
    slots: String,
}

/// For each kind of instruction, a bit for each slot after a matrix instruction's issue that refuses it.
pub(super) type Shadow = [u32; Kind::COUNT];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    cpu: Vec<Parameters>,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::from_str(include_str!("../../models/timing.toml")).expect("a test reads the model")
});

impl Parameters {
    pub fn of(cpu: Cpu) -> &'static Self {
        let row = FILE.cpu.iter().find(|row| row.names.iter().any(|name| name == cpu.name()));
        row.expect("a test finds every CPU in the model")
    }

    /// LLVM's tables alone.
    #[cfg(test)]
    pub fn llvm(cpu: Cpu) -> Self {
        Self { as_llvm_mca: true, matrix_reads_early: Self::of(cpu).matrix_reads_early, ..Self::default() }
    }

    pub(super) fn shadow(&self, opcode: &str, passes: Slot) -> Shadow {
        let fits =
            |row: &&ShadowRow| row.passes.is_none_or(|own| own == passes) && opcode.contains(&row.name);
        let mut shadow = Shadow::default();
        for (slot, letter) in self.shadows.iter().find(fits).map_or("", |row| &row.slots).bytes().enumerate()
        {
            let refused: &[Kind] = match letter {
                b'0' => &[Kind::Scalar, Kind::Lds, Kind::Memory, Kind::Valu, Kind::Packed],
                b's' => &[Kind::Lds, Kind::Memory, Kind::Valu, Kind::Packed],
                b'E' | b'V' => &[Kind::Valu, Kind::Packed],
                b'u' => &[Kind::Packed],
                _ => &[],
            };
            refused.iter().for_each(|&kind| shadow[kind as usize] |= 1 << slot);
        }
        shadow
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cpu_has_one_well_formed_row() {
        for cpu in Cpu::all() {
            assert_eq!(
                FILE.cpu.iter().flat_map(|row| &row.names).filter(|name| *name == cpu.name()).count(),
                1
            );
            for row in &Parameters::of(cpu).shadows {
                assert!(row.slots.len() < 32 && row.slots.bytes().all(|letter| b"0sEVuI".contains(&letter)));
            }
        }
    }
}

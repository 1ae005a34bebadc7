//! Loads `models/timing.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::unit::{Cycle, Unit};
use crate::isa::{Counter, Cpu};

/// Figures for accesses of up to 4, 8 and 16 bytes a lane.
type ByWidth = [Cycle; 3];

/// What the model adds to LLVM's scheduling tables for one CPU.
#[derive(Debug, Deserialize)]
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
}

/// A queue in front of the LDS or of memory.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Queue {
    pub latency: Option<ByWidth>,
    pub write_issue: Option<ByWidth>,
    pub interval: ByWidth,
    pub depth: Cycle,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ShadowRow {
    #[serde(default)]
    name: String,
    passes: Option<Cycle>,
    cycles: String,
}

/// For each kind of instruction, a bit for each cycle after a matrix instruction's issue that refuses it.
pub(super) type Shadow = [u32; Unit::COUNT];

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

    pub(super) fn shadow(&self, opcode: &str, passes: Cycle) -> Shadow {
        let fits =
            |row: &&ShadowRow| row.passes.is_none_or(|own| own == passes) && opcode.contains(&row.name);
        let mut shadow = Shadow::default();
        for (cycle, letter) in
            self.shadows.iter().find(fits).map_or("", |row| &row.cycles).bytes().enumerate()
        {
            let refused: &[Unit] = match letter {
                b'0' => &[Unit::Scalar, Unit::Lds, Unit::Memory, Unit::Valu, Unit::Packed],
                b's' => &[Unit::Lds, Unit::Memory, Unit::Valu, Unit::Packed],
                b'E' | b'V' => &[Unit::Valu, Unit::Packed],
                b'u' => &[Unit::Packed],
                _ => &[],
            };
            refused.iter().for_each(|&unit| shadow[unit as usize] |= 1 << cycle);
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
                assert!(
                    row.cycles.len() < 32 && row.cycles.bytes().all(|letter| b"0sEVuI".contains(&letter))
                );
            }
        }
    }
}

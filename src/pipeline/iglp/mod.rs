//! The pipelines that `IGLP_OPT` asks for.
//!
//! The patterns are those of LLVM's AMDGPUIGroupLP.cpp, stated so that an order can be scored: which instruction
//! may take a slot is fixed beforehand, and no pattern asks for more of a kind than the region has. A pattern with
//! slots to spare would be filled just as well by an order that interleaves nothing.

mod exp;
mod region;
mod single_wave;
#[cfg(test)]
mod tests;

use super::Pipeline;
use crate::graph::Graph;
use crate::ir::Instruction;
use crate::isa::{Cpu, Features, class};
use region::{Pattern, Region};

/// Why an `IGLP_OPT` asks for nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsuited {
    #[error("IGLP_OPT {0} is not a strategy: the ids are 0 to 3")]
    UnknownId(i64),
    #[error("IGLP_OPT {id} ({}) does not suit this region: it has no {lacks}", NAMES[*id])]
    Lacks { id: usize, lacks: &'static str },
}

const NAMES: [&str; 4] = ["small GEMM", "single-wave GEMM", "exp interleaving", "simple exp interleaving"];

/// The pipelines of strategy `id`. `instructions[n]` is node `n` of the graph.
pub fn iglp_pipelines(
    id: i64,
    instructions: &[&Instruction],
    graph: &Graph,
    cpu: Cpu,
) -> Result<Vec<Pipeline>, Unsuited> {
    let id = usize::try_from(id).ok().filter(|&id| id < NAMES.len()).ok_or(Unsuited::UnknownId(id))?;
    let region = Region::new(instructions, graph);
    let patterns = match id {
        _ if region.all(class::MFMA).is_empty() => Err(if cpu.has(Features::MFMA) { "MFMA" } else { "WMMA" }),
        0 | 1 if region.all(class::DS).is_empty() => Err("LDS access"),
        2 | 3 if region.all(class::TRANS).is_empty() => Err("transcendental"),
        0 => alternate(&region, class::DS, 2).ok_or("LDS access that may precede a matrix instruction"),
        1 => Ok(single_wave::patterns(&region)),
        2 => exp::patterns(&region),
        _ => {
            alternate(&region, class::TRANS, 1).ok_or("transcendental that may precede a matrix instruction")
        }
    };
    let patterns = patterns.map_err(|lacks| Unsuited::Lacks { id, lacks })?;
    let pipelines =
        (0..).zip(patterns).map(|(sync_id, pattern)| Pipeline { sync_id, groups: pattern.groups });
    Ok(pipelines.filter(|pipeline| !pipeline.groups.is_empty()).collect())
}

/// `size` instructions of a class, then a matrix instruction, for as long as both last.
fn alternate(region: &Region, mask: u32, size: usize) -> Option<Vec<Pattern>> {
    let (fillers, matrices) = (region.all(mask), region.all(class::MFMA));
    // Of those that must precede or follow all of the other kind, only the first or the last round can use any.
    let (early_fillers, free_fillers, _) = region.split_around(&fillers, &matrices);
    let (_, free_matrices, late_matrices) = region.split_around(&matrices, &fillers);
    let mut fillers = region.supply(mask, &fillers).at_most(free_fillers + early_fillers.min(size));
    let mut matrices = region.supply(class::MFMA, &matrices).at_most(free_matrices + late_matrices.min(1));
    let mut pattern = Pattern::default();
    while fillers.left() > 0 && matrices.left() > 0 {
        pattern.ask(&mut fillers, size);
        pattern.ask(&mut matrices, 1);
    }
    (!pattern.groups.is_empty()).then(|| vec![pattern])
}

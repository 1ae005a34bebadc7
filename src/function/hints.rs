//! Reads the pipelines that a region's hints ask for.

use super::regions::takes_part;
use crate::graph::Graph;
use crate::ir::Instruction;
use crate::isa::{Cpu, Opcode};
use crate::pipeline::{self, Barrier, Pipeline};
use crate::report::Warning;

/// `region` is all that lies between two boundaries, and `nodes` the part of it that `graph` orders.
pub fn pipelines(
    region: &[Instruction],
    nodes: &[&Instruction],
    graph: &Graph,
    cpu: Cpu,
) -> (Vec<Pipeline>, Vec<Warning>) {
    let barriers = barriers(region);
    let has = |opcode| move |instruction: &&Instruction| instruction.opcode == Some(opcode);
    // As in LLVM, the last IGLP_OPT counts, and a barrier of either kind overrides it.
    let mut warnings = Vec::new();
    if let Some(request) = region.iter().rfind(has(Opcode::IGLP_OPT)) {
        let id = request.immediate(0).unwrap_or(0);
        let outcome = if barriers.is_empty() && !region.iter().any(|one| has(Opcode::SCHED_BARRIER)(&one)) {
            pipeline::iglp_pipelines(id, nodes, graph, cpu).map_err(|unsuited| unsuited.to_string())
        } else {
            Err(format!("IGLP_OPT {id} is overridden by the region's SCHED_BARRIER or SCHED_GROUP_BARRIER"))
        };
        match outcome {
            Ok(pipelines) => return (pipelines, warnings),
            Err(reason) => warnings.push(Warning::about(request.origin, reason)),
        }
    }
    let classes: Vec<u32> = nodes.iter().map(|instruction| instruction.classes()).collect();
    (pipeline::from_barriers(&classes, &barriers), warnings)
}

/// The region's `SCHED_GROUP_BARRIER`s, in order.
pub fn barriers(region: &[Instruction]) -> Vec<Barrier> {
    let (mut barriers, mut above) = (Vec::new(), 0);
    for instruction in region {
        above += usize::from(takes_part(instruction));
        if instruction.opcode == Some(Opcode::SCHED_GROUP_BARRIER) {
            let [mask, size, sync_id] = [0, 1, 2].map(|index| instruction.immediate(index).unwrap_or(0));
            // LLVM reads both as 32 bits without a sign.
            barriers.push(Barrier { above, mask: mask as u32, size: size as u32, sync_id });
        }
    }
    barriers
}

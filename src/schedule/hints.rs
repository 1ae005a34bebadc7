//! Reads the pipelines that a region's hints ask for.

use super::spans::{spans, takes_part};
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
    // As in LLVM, the last IGLP_OPT counts. A barrier of either kind overrides it, here even one above it.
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

/// Moves each region's group barriers to its end, if each has something to take already. Instruction selection
/// can leave work below them that the source had above, and LLVM's second scheduler fills slots with that too.
pub fn lower_groups(instructions: &mut [Instruction]) {
    let is_group = |instruction: &Instruction| instruction.opcode == Some(Opcode::SCHED_GROUP_BARRIER);
    for span in spans(instructions) {
        let region = &mut instructions[span];
        let mut above = 0;
        let is_served = |instruction: &Instruction| {
            above |= instruction.classes();
            !is_group(instruction) || instruction.immediate(0).is_some_and(|mask| mask as u32 & above != 0)
        };
        if region.iter().any(is_group) && region.iter().all(is_served) {
            region.sort_by_key(is_group);
        }
    }
}

#[cfg(test)]
#[test]
fn groups_are_lowered_unless_one_has_nothing_above_it() {
    let lowered = |mask: u32| {
        let (scalar, group) = ("$sgpr0 = S_MOV_B32 0", format!("SCHED_GROUP_BARRIER {mask}, 2, 0"));
        let text = format!(
            "---\nname: f\nbody: |\n  bb.0:\n    {scalar}\n    {group}\n    {scalar}\n    S_ENDPGM 0\n...\n"
        );
        let mut block = crate::mir::Module::parse(&text).unwrap().functions.remove(0).blocks.raw.remove(0);
        lower_groups(&mut block.instructions);
        barriers(&block.instructions)[0].above
    };
    assert_eq!([lowered(crate::class::SALU), lowered(crate::class::VALU)], [2, 1]);
}

//! Cuts a function into scheduling regions, and states each as a problem.

use std::ops::Range;

use rayon::prelude::*;

use super::spans::{spans, takes_part};
use super::{completion, fixed, hints};
use crate::graph::{self, Dependence, Edge, NodeId};
use crate::ir::{BlockId, Function, Instruction};
use crate::isa::Cpu;
use crate::order::Problem;
use crate::pressure::{Liveness, Pressure, Values};
use crate::report::Warning;

/// The instructions between two scheduling boundaries.
pub struct Region {
    pub block: BlockId,
    /// Its place in the block, hints and debug values included.
    pub span: Range<usize>,
    /// By node: its index in the block.
    pub nodes: Vec<usize>,
    pub problem: Problem,
    pub warnings: Vec<Warning>,
}

impl Region {
    pub fn instruction<'a>(&self, function: &'a Function, node: NodeId) -> &'a Instruction {
        &function.blocks[self.block].instructions[self.nodes[node.index()]]
    }
}

/// Every region, in layout order, and the most that is live at any boundary.
pub fn regions(function: &Function, cpu: Cpu) -> (Vec<Region>, Pressure) {
    regions_with(function, &Liveness::new(function), cpu)
}

pub(super) fn regions_with(function: &Function, liveness: &Liveness, cpu: Cpu) -> (Vec<Region>, Pressure) {
    let blocks = function.blocks.indices().collect::<Vec<_>>().into_par_iter();
    let orders = completion::orders(function, cpu);
    let found: Vec<_> =
        blocks.map(|block| regions_of(function, block, liveness, &orders[block], cpu)).collect();
    let at_boundaries = found.iter().map(|found| found.1).fold(Pressure::default(), Pressure::max);
    (found.into_iter().flat_map(|found| found.0).collect(), at_boundaries)
}

fn regions_of(
    function: &Function,
    block: BlockId,
    liveness: &Liveness,
    orders: &[(usize, usize)],
    cpu: Cpu,
) -> (Vec<Region>, Pressure) {
    let instructions = &function.blocks[block].instructions;
    let mut live = liveness.after(function, block);
    let (mut regions, mut at_boundaries, mut below) = (Vec::new(), live.pressure(), instructions.len());
    for span in spans(instructions).into_iter().rev() {
        for boundary in instructions[span.end..below].iter().rev() {
            live.step_back(boundary);
            at_boundaries = at_boundaries.max(live.pressure());
        }
        below = span.start;
        let nodes: Vec<usize> = span.clone().filter(|&index| takes_part(&instructions[index])).collect();
        let members: Vec<&Instruction> = nodes.iter().map(|&index| &instructions[index]).collect();
        let node = |index| nodes.binary_search(index).ok().map(NodeId::from_usize);
        let within = &orders[orders.partition_point(|pair| pair.0 < span.start)
            ..orders.partition_point(|pair| pair.0 < span.end)];
        let edges = within.iter().filter_map(|(from, to)| {
            Some(Edge { from: node(from)?, to: node(to)?, kind: Dependence::Completion })
        });
        let graph = graph::build(function, &members, edges.chain(fixed::edges(function, &members)).collect());
        let (pipelines, warnings) = hints::pipelines(&instructions[span.clone()], &members, &graph, cpu);
        let values = Values::new(&members, &mut live);
        regions.push(Region { block, span, nodes, problem: Problem { graph, pipelines, values }, warnings });
    }
    regions.reverse();
    (regions, at_boundaries)
}

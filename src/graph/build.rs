//! Builds a region's graph from its three kinds of order.

use super::edges::Edges;
use super::{Edge, Graph, barriers, memory, registers};
use crate::ir::{Function, Instruction};

/// The orders that these instructions must keep. Node i is `instructions[i]`.
///
/// They are one region without its debug values, `SCHED_GROUP_BARRIER`s and `IGLP_OPT`s. Every direct
/// dependence through a register is an edge. One through memory or a barrier may be a path instead.
/// `edges` are orders that the caller knows of.
pub fn build(function: &Function, instructions: &[&Instruction], mut edges: Vec<Edge>) -> Graph {
    edges.reserve(4 * instructions.len());
    let mut edges = Edges(edges);
    registers::add_edges(instructions, &mut edges);
    memory::add_edges(function, instructions, &mut edges);
    barriers::add_edges(instructions, &mut edges);
    Graph::new(instructions.len(), edges.0)
}

//! The edges of a graph that is being built.

use super::{Dependence, Edge, NodeId};
use crate::ir::Instruction;

pub(super) struct Edges(pub Vec<Edge>);

impl Edges {
    pub fn add(&mut self, from: NodeId, to: NodeId, kind: Dependence) {
        if from != to {
            self.0.push(Edge { from, to, kind });
        }
    }
}

/// Each instruction with its node.
pub(super) fn nodes<'i>(instructions: &[&'i Instruction]) -> impl Iterator<Item = (NodeId, &'i Instruction)> {
    instructions.iter().enumerate().map(|(index, instruction)| (NodeId::from_usize(index), *instruction))
}

//! One region, as the search sees it.

use crate::graph::{Graph, NodeId};
use crate::pipeline::Pipeline;
use crate::pressure::Values;

/// What must stay in order, what is asked for, and what takes registers.
pub struct Problem {
    pub graph: Graph,
    pub pipelines: Vec<Pipeline>,
    pub values: Values,
}

impl Problem {
    pub fn input_order(&self) -> Vec<NodeId> {
        self.graph.nodes().collect()
    }

    /// The slots that the pipelines ask for.
    pub fn asked(&self) -> u64 {
        self.pipelines.iter().flat_map(|pipeline| &pipeline.groups).map(|group| u64::from(group.size)).sum()
    }
}

/// For each node, its place in `order`.
pub fn positions(order: &[NodeId]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    for (position, node) in order.iter().enumerate() {
        positions[node.index()] = position as u32;
    }
    positions
}

//! The questions that patterns ask about a region, and the means to write a pattern down.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use crate::graph::{Dependence, Graph, NodeId};
use crate::ir::Instruction;
use crate::isa::Opcode;
use crate::pipeline::Group;

pub struct Region<'a> {
    instructions: &'a [&'a Instruction],
    pub graph: &'a Graph,
    classes: IndexVec<NodeId, u32>,
    /// For each node, all that must precede it.
    ancestors: IndexVec<NodeId, FixedBitSet>,
}

impl<'a> Region<'a> {
    pub fn new(instructions: &'a [&'a Instruction], graph: &'a Graph) -> Self {
        let mut ancestors: IndexVec<NodeId, FixedBitSet> = IndexVec::with_capacity(graph.len());
        for node in graph.nodes() {
            let mut all = FixedBitSet::with_capacity(graph.len());
            for &predecessor in graph.predecessors(node).iter().rev() {
                if !all.put(predecessor.index()) {
                    all.union_with(&ancestors[predecessor]);
                }
            }
            ancestors.push(all);
        }
        Self {
            instructions,
            graph,
            classes: instructions.iter().map(|each| each.classes()).collect(),
            ancestors,
        }
    }

    pub fn instruction(&self, node: NodeId) -> &'a Instruction {
        self.instructions[node.index()]
    }

    /// Whether its opcode's name starts this way, which covers every encoding of an operation.
    pub fn is_named(&self, node: NodeId, prefix: &str) -> bool {
        self.instruction(node).opcode.map(Opcode::name).is_some_and(|name| name.starts_with(prefix))
    }

    pub fn is(&self, node: NodeId, mask: u32) -> bool {
        self.classes[node] & mask != 0
    }

    /// The nodes that answer to a mask, in input order.
    pub fn all(&self, mask: u32) -> Vec<NodeId> {
        self.graph.nodes().filter(|&node| self.is(node, mask)).collect()
    }

    /// The nodes whose results this one reads.
    pub fn inputs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.graph.edges_into(node).filter(|edge| edge.kind == Dependence::Data).map(|edge| edge.from)
    }

    pub fn must_precede(&self, earlier: NodeId, later: NodeId) -> bool {
        self.ancestors[later][earlier.index()]
    }

    /// How many of `nodes` must precede all of `others`, need not precede or follow them all, and must follow them all.
    pub fn split_around(&self, nodes: &[NodeId], others: &[NodeId]) -> (usize, usize, usize) {
        let early =
            nodes.iter().filter(|&&node| others.iter().all(|&other| self.must_precede(node, other))).count();
        let late =
            nodes.iter().filter(|&&node| others.iter().all(|&other| self.must_precede(other, node))).count();
        (early, nodes.len().saturating_sub(early + late), late)
    }

    pub fn supply(&self, mask: u32, nodes: &[NodeId]) -> Supply {
        let mut candidates = FixedBitSet::with_capacity(self.graph.len());
        candidates.extend(nodes.iter().map(|node| node.index()));
        Supply { mask, left: candidates.count_ones(..), candidates }
    }
}

/// Instructions that may stand in for each other, and how many slots are still to be asked for them.
pub struct Supply {
    mask: u32,
    candidates: FixedBitSet,
    left: usize,
}

impl Supply {
    pub fn left(&self) -> usize {
        self.left
    }

    pub fn at_most(self, slots: usize) -> Self {
        Self { left: self.left.min(slots), ..self }
    }
}

/// A pipeline as it is written down.
#[derive(Default)]
pub struct Pattern {
    pub groups: Vec<Group>,
}

impl Pattern {
    /// Asks for `size` slots, or as many as the supply has left.
    pub fn ask(&mut self, supply: &mut Supply, size: usize) {
        let size = size.min(supply.left);
        supply.left -= size;
        match self.groups.last_mut() {
            _ if size == 0 => {}
            Some(last) if last.mask == supply.mask && last.candidates == supply.candidates => {
                last.size += size as u32
            }
            _ => self.groups.push(Group {
                size: size as u32,
                mask: supply.mask,
                candidates: supply.candidates.clone(),
            }),
        }
    }

    /// Asks for an even share of what is left, where `turns` turns remain, this one included.
    pub fn ask_share(&mut self, supply: &mut Supply, turns: usize) {
        self.ask(supply, supply.left.div_ceil(turns));
    }
}

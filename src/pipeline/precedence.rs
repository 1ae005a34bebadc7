//! The orders that a search may choose from, and ways to build one. Every order built here is legal.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::direction::Direction;
use crate::graph::{Graph, NodeId};

/// The graph, and sequences of nodes that have to keep their order as well.
pub struct Precedence<'a> {
    graph: &'a Graph,
    /// For each direction and node, the held nodes just before it.
    held: [Vec<SmallVec<[NodeId; 2]>>; 2],
}

impl<'a> Precedence<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, held: Default::default() }
    }

    pub fn hold(&mut self, sequence: &[NodeId]) {
        self.held.iter_mut().for_each(|held| held.resize(self.graph.len(), Default::default()));
        for pair in sequence.windows(2) {
            self.held[Direction::Forward as usize][pair[1].index()].push(pair[0]);
            self.held[Direction::Backward as usize][pair[0].index()].push(pair[1]);
        }
    }

    /// The nodes that a sweep must place directly before `node`.
    pub fn before(&self, node: NodeId, direction: Direction) -> impl Iterator<Item = NodeId> {
        let edges = match direction {
            Direction::Forward => self.graph.predecessors(node),
            Direction::Backward => self.graph.successors(node),
        };
        let held = self.held[direction as usize].get(node.index()).map_or(&[][..], |nodes| nodes);
        edges.iter().chain(held).copied()
    }

    /// The legal order in which a sweep takes `picks` in turn, each straight after what it still needs.
    /// Otherwise it follows the legal order `reference`. No pick may be needed by an earlier one.
    pub fn pull(&self, picks: &[NodeId], reference: &[NodeId], direction: Direction) -> Vec<NodeId> {
        let mut turn = vec![usize::MAX; reference.len()];
        picks.iter().enumerate().for_each(|(place, node)| turn[node.index()] = place);
        self.sort(turn, reference, direction)
    }

    /// Sorts the legal order `reference` by `turn`, moving up what each node needs along with it.
    pub fn sort(&self, mut turn: Vec<usize>, reference: &[NodeId], direction: Direction) -> Vec<NodeId> {
        let mut order = direction.arrange(reference.to_vec());
        for &node in order.iter().rev() {
            for earlier in self.before(node, direction) {
                turn[earlier.index()] = turn[earlier.index()].min(turn[node.index()]);
            }
        }
        order.sort_by_key(|node| turn[node.index()]);
        direction.arrange(order)
    }

    /// The legal order that always takes the ready node that is first in the input.
    pub fn nearest_input(&self) -> Vec<NodeId> {
        let count = |node| self.before(node, Direction::Forward).count();
        let mut waiting: Vec<usize> = self.graph.nodes().map(count).collect();
        let mut ready: BinaryHeap<_> =
            self.graph.nodes().filter(|node| waiting[node.index()] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse(node)) = ready.pop() {
            order.push(node);
            for later in self.before(node, Direction::Backward) {
                waiting[later.index()] -= 1;
                if waiting[later.index()] == 0 {
                    ready.push(Reverse(later));
                }
            }
        }
        order
    }
}

//! Fits and optima, worked out in the plainest way.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Region;
use crate::graph::NodeId;
use crate::pipeline::{Group, Pipeline};

fn slots(pipeline: &Pipeline) -> Vec<&FixedBitSet> {
    let of = |group: &'_ Group| (group.size as usize).min(group.candidates.count_ones(..));
    pipeline.groups.iter().flat_map(|group| vec![&group.candidates; of(group)]).collect()
}

/// The textbook table's next row.
fn next_row(row: &[u32], slots: &[&FixedBitSet], node: NodeId) -> Vec<u32> {
    let mut next = vec![0];
    for (at, slot) in slots.iter().enumerate() {
        next.push(next[at].max(row[at + 1]).max(row[at] + u32::from(slot.contains(node.index()))));
    }
    next
}

impl Region {
    pub fn plain_fit(&self, order: &[NodeId]) -> u32 {
        let one = |slots: Vec<_>| {
            order.iter().fold(vec![0; slots.len() + 1], |row, &node| next_row(&row, &slots, node))
                [slots.len()]
        };
        self.pipelines.iter().map(slots).map(one).sum()
    }

    pub fn ready(&self, placed: u64) -> impl Iterator<Item = NodeId> {
        let is_placed = move |node: &NodeId| placed >> node.index() & 1 != 0;
        self.graph
            .nodes()
            .filter(move |node| !is_placed(node) && self.graph.predecessors(*node).iter().all(is_placed))
    }

    /// The best fit over every legal order that begins with `order`.
    pub fn brute_force(&self, order: &mut Vec<NodeId>) -> u32 {
        let placed = order.iter().map(|node| 1 << node.index()).sum();
        let ways = self.ready(placed).map(|node| {
            order.push(node);
            (self.brute_force(order), order.pop()).0
        });
        ways.max().unwrap_or_else(|| self.plain_fit(order))
    }

    /// The best fit of a lone pipeline, by the table over every set of nodes that can begin an order.
    pub fn optimum(&self) -> u32 {
        let slots = slots(&self.pipelines[0]);
        let mut rows = FxHashMap::from_iter([(0u64, vec![0; slots.len() + 1])]);
        for _ in self.graph.nodes() {
            for (placed, row) in std::mem::take(&mut rows) {
                for node in self.ready(placed) {
                    let best = rows.entry(placed | 1 << node.index()).or_insert_with(|| row.clone());
                    best.iter_mut()
                        .zip(next_row(&row, &slots, node))
                        .for_each(|(best, new)| *best = new.max(*best));
                }
            }
        }
        rows.values().map(|row| row[slots.len()]).sum()
    }

    pub fn assert_legal(&self, order: &[NodeId]) {
        let mut places = vec![None; self.graph.len()];
        order.iter().enumerate().for_each(|(place, node)| places[node.index()] = Some(place));
        assert!(order.len() == places.len() && places.iter().all(Option::is_some));
        assert!(self.graph.edges().all(|edge| places[edge.from.index()] < places[edge.to.index()]));
    }
}

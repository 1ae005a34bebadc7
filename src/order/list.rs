//! The list scheduler: one pass down a region on the cycle model.

use std::cmp::Reverse;

use super::headroom::Headroom;
use super::problem::{Problem, positions};
use super::slots::Track;
use crate::graph::NodeId;
use crate::pressure::Pressure;
use crate::timing::{Machine, Needs, Slot};

/// How far ahead in the base order one pass looks, and how many ready nodes it weighs for one slot.
const LOOKAHEAD: usize = 768;
const CANDIDATES: usize = 160;

/// What a pass prefers.
#[derive(Clone, Copy, Debug)]
pub struct Temper {
    /// Slots of urgency that one slot of stall outweighs.
    pub stall_cost: Slot,
    /// How many slots ahead of need a node may take new registers.
    pub reach: Slot,
}

/// What one pass starts from.
pub struct Pass<'a> {
    pub problem: &'a Problem,
    /// A legal order within the limit, with the slots to keep.
    pub base: &'a [NodeId],
    pub tracks: Vec<Track<'a>>,
    pub limit: Pressure,
    /// By node; the higher goes first.
    pub urgency: &'a [Slot],
    pub temper: Temper,
    /// Node `n` is step `first + n`.
    pub first: usize,
}

impl Pass<'_> {
    /// `None` if a pool ran dry.
    pub fn run(mut self, machine: &mut Machine) -> Option<Vec<NodeId>> {
        let (graph, base) = (&self.problem.graph, self.base);
        let positions = positions(base);
        let mut headroom = Headroom::new(self.problem, base, &positions, self.limit);
        let mut waiting_for: Vec<u32> =
            graph.nodes().map(|node| graph.predecessors(node).len() as u32).collect();
        let mut needs = vec![Needs::default(); base.len()];
        let mut issued = vec![false; base.len()];
        let mut ready: Vec<NodeId> = Vec::new();
        let (urgency, first) = (self.urgency, self.first);
        let rank = |node: &NodeId| (Reverse(urgency[node.index()]), positions[node.index()]);
        let release = |node: NodeId, ready: &mut Vec<NodeId>, needs: &mut [Needs], machine: &Machine| {
            needs[node.index()] = machine.needs(first + node.index());
            ready.insert(ready.partition_point(|other| rank(other) < rank(&node)), node);
        };
        let (mut order, mut head, mut seen) = (Vec::with_capacity(base.len()), 0, 0);
        while order.len() < base.len() {
            for &node in &base[seen..base.len().min(head + LOOKAHEAD)] {
                if waiting_for[node.index()] == 0 {
                    release(node, &mut ready, &mut needs, machine);
                }
                seen += 1;
            }
            let chosen = self.choose(&ready, &needs, machine, &headroom, head).or_else(|| {
                let fallback = |&index: &usize| (!self.admits(ready[index]), positions[ready[index].index()]);
                let earliest = (0..ready.len()).min_by_key(fallback)?;
                (self.admits(ready[earliest]) || !self.tracks.iter().any(Track::is_pooled))
                    .then_some(earliest)
            })?;
            let node = ready.remove(chosen);
            machine.issue(first + node.index(), &needs[node.index()]);
            headroom.issue(node, head);
            self.tracks.iter_mut().for_each(|track| track.issue(node));
            order.push(node);
            issued[node.index()] = true;
            head += base[head..].iter().take_while(|node| issued[node.index()]).count();
            for &next in graph.successors(node) {
                waiting_for[next.index()] -= 1;
                if waiting_for[next.index()] == 0 && (positions[next.index()] as usize) < seen {
                    release(next, &mut ready, &mut needs, machine);
                }
            }
        }
        Some(order)
    }

    fn admits(&self, node: NodeId) -> bool {
        self.tracks.iter().all(|track| track.admits(node))
    }

    /// The index in `ready` of the allowed node with the best balance of urgency and stall.
    fn choose(
        &self,
        ready: &[NodeId],
        needs: &[Needs],
        machine: &Machine,
        headroom: &Headroom,
        head: usize,
    ) -> Option<usize> {
        let steps = &machine.program.steps[self.first..];
        let (mut best, mut best_merit, mut most_urgent) = (None, Slot::MIN, None);
        for (index, &node) in ready.iter().enumerate().take(CANDIDATES) {
            let (urgency, step) = (self.urgency[node.index()], &steps[node.index()]);
            if urgency <= best_merit {
                break;
            }
            let merit_at = |time: Slot| urgency - (time - machine.now).max(0) * self.temper.stall_cost;
            if merit_at(machine.unit_ready(step) - 1) <= best_merit || !self.admits(node) {
                continue;
            }
            let start = machine.start(step, &needs[node.index()]);
            // The wait itself will take its slot whenever the node issues.
            let merit = merit_at(start.time - start.wait + start.valu_nops);
            let too_early =
                most_urgent.is_some_and(|most| most - urgency > self.temper.reach) && headroom.grows(node);
            if merit > best_merit && !too_early && headroom.allows(node, head) {
                (best, best_merit) = (Some(index), merit);
                most_urgent.get_or_insert(urgency);
            }
        }
        best
    }
}

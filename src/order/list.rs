//! The list scheduler: one pass down a region on the cycle model.

use std::cmp::Reverse;

use super::assignment::Assignment;
use super::headroom::Headroom;
use super::heuristic::Heuristic;
use super::problem::{Problem, positions};
use crate::graph::NodeId;
use crate::pressure::Pressure;
use crate::timing::{Cycle, Machine, Readiness};

/// How far ahead in the base order a pass looks, and how many ready nodes it weighs at once. They keep a pass linear.
/// Halving either makes loops up to 0.5% slower, and doubling gains nothing.
const LOOKAHEAD: usize = 768;
const CANDIDATES: usize = 160;

/// What one pass starts from.
pub struct ListScheduler<'a> {
    pub problem: &'a Problem,
    /// A legal order within the limit, with the slots to keep.
    pub base: &'a [NodeId],
    pub assignments: Vec<Assignment<'a>>,
    pub limit: Pressure,
    /// By node; the higher goes first.
    pub priorities: &'a [Cycle],
    pub heuristic: Heuristic,
    /// Node `n` is step `first + n`.
    pub first: usize,
}

impl ListScheduler<'_> {
    /// `None` if a pool ran dry.
    pub fn run(mut self, machine: &mut Machine) -> Option<Vec<NodeId>> {
        let (graph, base) = (&self.problem.graph, self.base);
        let positions = positions(base);
        let mut headroom = Headroom::new(self.problem, base, &positions, self.limit);
        let mut waiting_for: Vec<u32> =
            graph.nodes().map(|node| graph.predecessors(node).len() as u32).collect();
        let mut readiness = vec![Readiness::default(); base.len()];
        let mut issued = vec![false; base.len()];
        let mut ready: Vec<NodeId> = Vec::new();
        let (priorities, first) = (self.priorities, self.first);
        let rank = |node: &NodeId| (Reverse(priorities[node.index()]), positions[node.index()]);
        let release =
            |node: NodeId, ready: &mut Vec<NodeId>, readiness: &mut [Readiness], machine: &Machine| {
                readiness[node.index()] = machine.wave.readiness(first + node.index());
                ready.insert(ready.partition_point(|other| rank(other) < rank(&node)), node);
            };
        let (mut order, mut head, mut seen) = (Vec::with_capacity(base.len()), 0, 0);
        while order.len() < base.len() {
            for &node in &base[seen..base.len().min(head + LOOKAHEAD)] {
                if waiting_for[node.index()] == 0 {
                    release(node, &mut ready, &mut readiness, machine);
                }
                seen += 1;
            }
            let chosen = self.choose(&ready, &readiness, machine, &headroom, head).or_else(|| {
                let fallback = |&index: &usize| (!self.admits(ready[index]), positions[ready[index].index()]);
                let earliest = (0..ready.len()).min_by_key(fallback)?;
                (self.admits(ready[earliest]) || !self.assignments.iter().any(Assignment::is_pooled))
                    .then_some(earliest)
            })?;
            let node = ready.remove(chosen);
            machine.issue(first + node.index(), &readiness[node.index()]);
            headroom.issue(node, head);
            self.assignments.iter_mut().for_each(|assignment| assignment.issue(node));
            order.push(node);
            issued[node.index()] = true;
            head += base[head..].iter().take_while(|node| issued[node.index()]).count();
            for &next in graph.successors(node) {
                waiting_for[next.index()] -= 1;
                if waiting_for[next.index()] == 0 && (positions[next.index()] as usize) < seen {
                    release(next, &mut ready, &mut readiness, machine);
                }
            }
        }
        Some(order)
    }

    fn admits(&self, node: NodeId) -> bool {
        self.assignments.iter().all(|assignment| assignment.admits(node))
    }

    /// The index in `ready` of the allowed node with the best balance of priority and stall.
    fn choose(
        &self,
        ready: &[NodeId],
        readiness: &[Readiness],
        machine: &Machine,
        headroom: &Headroom,
        head: usize,
    ) -> Option<usize> {
        let steps = &machine.wave.program.steps[self.first..];
        let (mut best, mut best_merit, mut highest) = (None, Cycle::MIN, None);
        for (index, &node) in ready.iter().enumerate().take(CANDIDATES) {
            let (priority, step) = (self.priorities[node.index()], &steps[node.index()]);
            if priority <= best_merit {
                break;
            }
            let merit_at = |time: Cycle| priority - (time - machine.now()).max(0) * self.heuristic.stall_cost;
            if merit_at(machine.units.ready(step) - 1) <= best_merit || !self.admits(node) {
                continue;
            }
            let start = machine.start(step, &readiness[node.index()]);
            // The wait itself will take its cycle whenever the node issues.
            let merit = merit_at(start.time - start.wait + start.valu_nops);
            let too_early =
                highest.is_some_and(|most| most - priority > self.heuristic.lead) && headroom.grows(node);
            if merit > best_merit && !too_early && headroom.allows(node, head) {
                (best, best_merit) = (Some(index), merit);
                highest.get_or_insert(priority);
            }
        }
        best
    }
}

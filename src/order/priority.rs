//! How soon each instruction is needed: the longest chain of cycles from its issue to the region's end.
//!
//! Chains run through dependences, through the pipelines' groups, and through the matrix unit and the queues
//! in the order that the base gives them. Issuing by this measure feeds the busiest unit just in time.

use super::assignment::Assignment;
use super::heuristic::Heuristic;
use super::timer::RegionTimer;
use crate::graph::{Graph, NodeId};
use crate::timing::{Contention, Cycle, Unit};

/// The region's dependences with their delays.
pub struct Delays {
    /// Each node's successors, end to end.
    successors: Vec<(u32, Cycle)>,
    first_successor: Vec<usize>,
    hurries_transfers: bool,
}

impl Delays {
    pub fn new(graph: &Graph, timer: &RegionTimer, hurries_transfers: bool) -> Self {
        let mut first_successor = vec![0];
        graph.nodes().for_each(|node| {
            first_successor.push(first_successor[node.index()] + graph.successors(node).len())
        });
        let mut next = first_successor.clone();
        let mut successors = vec![(0, 0); first_successor[graph.len()]];
        for (from, to, delay) in timer.program().delays(graph, timer.first) {
            successors[next[from]] = (to as u32, delay);
            next[from] += 1;
        }
        Self { successors, first_successor, hurries_transfers }
    }

    /// By node, the cycles that must still follow its issue.
    pub fn priorities(
        &self,
        timer: &RegionTimer,
        base: &[NodeId],
        assignments: &[Assignment],
        heuristic: Heuristic,
    ) -> Vec<Cycle> {
        let steps = timer.steps();
        let mut tails = outward_tails(timer, base);
        if self.hurries_transfers {
            for (tail, step) in tails.iter_mut().zip(steps) {
                if step.is_transfer {
                    *tail = step.latency.max(*tail);
                } else if step.is_wait {
                    *tail = 0;
                }
            }
        }
        let mut unit_tails = [0; Unit::COUNT];
        let mut group_tails = vec![0; assignments.len()];
        let mut issued_later = 0;
        for &node in base.iter().rev() {
            let (index, step) = (node.index(), &steps[node.index()]);
            let successors = &self.successors[self.first_successor[index]..self.first_successor[index + 1]];
            let mut tail = successors
                .iter()
                .map(|&(to, delay)| tails[to as usize] + delay)
                .fold(tails[index], Cycle::max);
            if heuristic.follows_issue {
                issued_later += step.issue;
                tail = tail.max(issued_later);
            }
            for (assignment, &later) in assignments.iter().zip(&group_tails) {
                if assignment.group_of(node).is_some() {
                    tail = tail.max(later + step.issue);
                }
            }
            if heuristic.follows_units
                && (step.unit == Unit::Matrix || heuristic.contention == Contention::Busy)
                && step.busy > 0
            {
                let later = &mut unit_tails[step.unit as usize];
                tail = tail.max(*later + step.busy - step.backlog);
                *later = tail.max(*later + step.busy);
            }
            for (assignment, later) in assignments.iter().zip(&mut group_tails) {
                if assignment.group_of(node).is_some() {
                    *later = tail;
                }
            }
            tails[index] = tail;
        }
        tails
    }
}

/// By node, how long before the region's end it must issue for the code after the region not to wait.
fn outward_tails(timer: &RegionTimer, base: &[NodeId]) -> Vec<Cycle> {
    let (program, first) = (timer.program(), timer.first);
    let mut tails: Vec<Cycle> = program.steps[first..][..base.len()].iter().map(|step| step.issue).collect();
    let next_trip = if timer.closes_loop { base } else { &[] };
    let later = timer.following.iter().map(|&step| (step, false));
    let (mut now, mut matrix_free) = (0, 0);
    for (index, inside) in later.chain(next_trip.iter().map(|node| (first + node.index(), true))) {
        let step = &program.steps[index];
        if step.unit == Unit::Matrix {
            now = now.max(matrix_free);
            matrix_free = now + step.busy;
        }
        for &producer in program.producers(index) {
            let from = producer.from as usize;
            if let Some(tail) = tails.get_mut(from.wrapping_sub(first)).filter(|_| !inside || from >= index) {
                *tail = (*tail).max(program.delay(producer) - now);
            }
        }
        now += step.issue;
    }
    tails
}

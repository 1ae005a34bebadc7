//! How soon each instruction is needed: the longest chain of slots from its issue to the region's end.
//!
//! Chains run through dependences, through the pipelines' groups, and through the matrix unit and the queues
//! in the order that the base gives them. Issuing by this measure feeds the busiest unit just in time.

use super::slots::Track;
use super::surroundings::Surroundings;
use crate::graph::{Graph, NodeId};
use crate::timing::{Contention, Kind, Slot};

/// What besides dependences and groups makes a chain.
#[derive(Clone, Copy, Debug)]
pub struct Chains {
    /// The matrix unit, and with busy queues those too.
    pub units: Option<Contention>,
    /// The issue slots that follow in the base order. This keeps a pass close to its base, and starts each
    /// slow instruction just early enough.
    pub issue: bool,
}

/// The region's dependences with their delays.
pub struct Delays {
    /// Each node's successors, end to end.
    successors: Vec<(u32, Slot)>,
    first_successor: Vec<usize>,
    hurries_transfers: bool,
}

impl Delays {
    pub fn new(graph: &Graph, surroundings: &Surroundings, hurries_transfers: bool) -> Self {
        let mut first_successor = vec![0];
        graph.nodes().for_each(|node| {
            first_successor.push(first_successor[node.index()] + graph.successors(node).len())
        });
        let mut next = first_successor.clone();
        let mut successors = vec![(0, 0); first_successor[graph.len()]];
        for (from, to, delay) in surroundings.program().delays(graph, surroundings.first) {
            successors[next[from]] = (to as u32, delay);
            next[from] += 1;
        }
        Self { successors, first_successor, hurries_transfers }
    }

    /// `(from, to, slots)` for every dependence.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize, Slot)> {
        let rows = self.first_successor.windows(2).map(|row| &self.successors[row[0]..row[1]]).enumerate();
        rows.flat_map(|(from, row)| row.iter().map(move |&(to, delay)| (from, to as usize, delay)))
    }

    /// By node, the slots that must still follow its issue.
    pub fn tails(
        &self,
        surroundings: &Surroundings,
        base: &[NodeId],
        tracks: &[Track],
        Chains { units, issue }: Chains,
    ) -> Vec<Slot> {
        let steps = surroundings.steps();
        let mut tails = outward_tails(surroundings, base);
        if self.hurries_transfers {
            for (tail, step) in tails.iter_mut().zip(steps) {
                if step.is_transfer {
                    *tail = step.latency.max(*tail);
                } else if step.is_wait {
                    *tail = 0;
                }
            }
        }
        let mut unit_tails = [0; Kind::COUNT];
        let mut group_tails = vec![0; tracks.len()];
        let mut issued_later = 0;
        for &node in base.iter().rev() {
            let (index, step) = (node.index(), &steps[node.index()]);
            let successors = &self.successors[self.first_successor[index]..self.first_successor[index + 1]];
            let mut tail = successors
                .iter()
                .map(|&(to, delay)| tails[to as usize] + delay)
                .fold(tails[index], Slot::max);
            if issue {
                issued_later += step.issue;
                tail = tail.max(issued_later);
            }
            for (track, &later) in tracks.iter().zip(&group_tails) {
                if track.group_of(node).is_some() {
                    tail = tail.max(later + step.issue);
                }
            }
            if units.is_some_and(|contention| step.kind == Kind::Matrix || contention == Contention::Busy)
                && step.busy > 0
            {
                let later = &mut unit_tails[step.kind as usize];
                tail = tail.max(*later + step.busy - step.backlog);
                *later = tail.max(*later + step.busy);
            }
            for (track, later) in tracks.iter().zip(&mut group_tails) {
                if track.group_of(node).is_some() {
                    *later = tail;
                }
            }
            tails[index] = tail;
        }
        tails
    }
}

/// By node, how long before the region's end it must issue for the code after the region not to wait.
fn outward_tails(surroundings: &Surroundings, base: &[NodeId]) -> Vec<Slot> {
    let (program, first) = (surroundings.program(), surroundings.first);
    let mut tails: Vec<Slot> = program.steps[first..][..base.len()].iter().map(|step| step.issue).collect();
    let next_trip = if surroundings.closes_loop { base } else { &[] };
    let later = surroundings.following.iter().map(|&step| (step, false));
    let (mut now, mut matrix_free) = (0, 0);
    for (index, inside) in later.chain(next_trip.iter().map(|node| (first + node.index(), true))) {
        let step = &program.steps[index];
        if step.kind == Kind::Matrix {
            now = now.max(matrix_free);
            matrix_free = now + step.busy;
        }
        for &input in program.inputs(index) {
            let from = input.from as usize;
            if let Some(tail) = tails.get_mut(from.wrapping_sub(first)).filter(|_| !inside || from >= index) {
                *tail = (*tail).max(program.delay(input) - now);
            }
        }
        now += step.issue;
    }
    tails
}

//! Orders that need few registers.
//!
//! Two sweeps alternate. Each follows the given order, but takes out of turn any instruction that costs no
//! register there: downwards that hoists last uses, and upwards it sinks definitions to their first use.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use super::problem::Problem;
use crate::graph::NodeId;
use crate::pressure::{Pressure, ValueId};

/// Pairs of sweeps. Twice as many change no order on the corpus or on generated shapes.
const ROUNDS: usize = 2;

/// The order with the lowest peak that the sweeps reach from `start`, which itself wins ties. The `pinned`
/// nodes keep their order among themselves.
pub fn min_pressure(
    problem: &Problem,
    start: Vec<NodeId>,
    pinned: &FixedBitSet,
    limit: Pressure,
) -> Vec<NodeId> {
    let cost = |order: &[NodeId]| problem.values.peak(order).excess(limit);
    let mut best = (cost(&start), start.clone());
    let mut order = start;
    for sweep in 0..2 * ROUNDS {
        if best.0 == 0 {
            break;
        }
        order = PressureSweep::new(problem, pinned, sweep % 2 == 0).run(&order);
        let excess = cost(&order);
        if excess < best.0 {
            best = (excess, order.clone());
        }
    }
    best.1
}

struct PressureSweep<'a> {
    problem: &'a Problem,
    pinned: &'a FixedBitSet,
    upwards: bool,
    /// By node: the neighbours that must be taken first, or `TAKEN`.
    waiting_for: Vec<usize>,
    /// By value: its readers that are not taken.
    unread: IndexVec<ValueId, u32>,
}

const TAKEN: usize = usize::MAX;

impl<'a> PressureSweep<'a> {
    fn new(problem: &'a Problem, pinned: &'a FixedBitSet, upwards: bool) -> Self {
        let graph = &problem.graph;
        let first = |node| if upwards { graph.successors(node) } else { graph.predecessors(node) };
        let waiting_for = graph.nodes().map(|node| first(node).len()).collect();
        Self { problem, pinned, upwards, waiting_for, unread: problem.values.reader_counts() }
    }

    fn run(mut self, order: &[NodeId]) -> Vec<NodeId> {
        let mut turns = order.to_vec();
        if self.upwards {
            turns.reverse();
        }
        let mut taken = Vec::with_capacity(order.len());
        let mut candidates: Vec<NodeId> = turns.iter().rev().copied().collect();
        for node in turns {
            while let Some(candidate) = candidates.pop() {
                if self.is_free(candidate) {
                    self.take(candidate, &mut taken, &mut candidates);
                }
            }
            if self.waiting_for[node.index()] != TAKEN {
                self.take(node, &mut taken, &mut candidates);
            }
        }
        if self.upwards {
            taken.reverse();
        }
        taken
    }

    fn is_free(&self, node: NodeId) -> bool {
        if self.waiting_for[node.index()] != 0 || self.pinned.contains(node.index()) {
            return false;
        }
        let values = &self.problem.values;
        let last_reads = values.read[node].iter().filter(|&&value| {
            self.unread[value] as usize == if self.upwards { values.values[value].readers.len() } else { 1 }
        });
        let ended: i32 = last_reads.map(|&value| values.values[value].size.weight()).sum();
        let growth = values.written[node].weight() - ended;
        if self.upwards { growth >= 0 } else { growth <= 0 }
    }

    /// Takes `node`, and lists those whose turn it may have made free.
    fn take(&mut self, node: NodeId, taken: &mut Vec<NodeId>, candidates: &mut Vec<NodeId>) {
        let Problem { graph, values, .. } = self.problem;
        self.waiting_for[node.index()] = TAKEN;
        taken.push(node);
        for &value in &values.read[node] {
            let (unread, readers) = (&mut self.unread[value], &values.values[value].readers);
            *unread -= 1;
            if *unread as usize == if self.upwards { readers.len() - 1 } else { 1 } {
                candidates.extend(readers);
            }
        }
        for &next in if self.upwards { graph.predecessors(node) } else { graph.successors(node) } {
            self.waiting_for[next.index()] -= 1;
            if self.waiting_for[next.index()] == 0 {
                candidates.push(next);
            }
        }
    }
}

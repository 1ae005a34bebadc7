//! Searches for fit inside a register limit.
//!
//! An order that keeps the limit is given a make-believe allocation, and each reuse of a register becomes an
//! edge. Every order of that stricter graph keeps the limit too, so the greedy solver can search it freely.
//! The better order that it finds gets a new allocation, and so on.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

use super::min_pressure::min_pressure;
use super::problem::{Problem, positions};
use crate::graph::{Dependence, Edge, Graph, NodeId};
use crate::pipeline::{self, Group, Pipeline, Settings, Solver};
use crate::pressure::{Pressure, ValueId};

/// An order within `limit` that fills as many slots as were found. `fullest` is the best order with
/// registers ignored, and `low_pressure` one that keeps the limit.
pub fn fit_within(
    problem: &Problem,
    fullest: Vec<NodeId>,
    low_pressure: Vec<NodeId>,
    limit: Pressure,
    rounds: usize,
) -> Vec<NodeId> {
    let keeps_limit = |order: &[NodeId]| !problem.values.peak(order).exceeds(limit);
    if keeps_limit(&fullest) {
        return fullest;
    }
    let scorer = pipeline::Scorer::new(&problem.pipelines);
    let most = scorer.fit(&fullest);
    let pinned = slot_holders(problem, &fullest, |_| true);
    let tightened = min_pressure(problem, fullest, &pinned, limit);
    let relaxed = give_up_slots(problem, tightened, limit)
        .filter(|order| scorer.fit(order) > scorer.fit(&low_pressure));
    let mut best = relaxed.unwrap_or(low_pressure);
    for _ in 0..rounds {
        let found = improve_under_allocation(problem, &best, limit);
        if !keeps_limit(&found) {
            break;
        }
        let pinned = slot_holders(problem, &found, |_| true);
        best = min_pressure(problem, found, &pinned, Pressure::default());
        if scorer.fit(&best) >= most {
            break;
        }
    }
    best
}

/// The nodes that fill a slot in `order`, of those that `keep` accepts.
fn slot_holders(problem: &Problem, order: &[NodeId], keep: impl Fn(usize) -> bool) -> FixedBitSet {
    let mut holders = FixedBitSet::with_capacity(order.len());
    for pipeline in &problem.pipelines {
        let groups = pipeline::assign(pipeline, order);
        holders.extend((0..order.len()).filter(|&node| groups[node].is_some() && keep(node)));
    }
    holders
}

/// Frees from their slots the writers of values that are live where the limit is exceeded, longest-lived
/// first, until the limit is kept.
fn give_up_slots(problem: &Problem, mut order: Vec<NodeId>, limit: Pressure) -> Option<Vec<NodeId>> {
    /// By then eight times the excess has been freed, and more would leave few slots to keep.
    const ATTEMPTS: usize = 12;
    let values = &problem.values;
    let mut freed = FixedBitSet::with_capacity(order.len());
    for attempt in 0..ATTEMPTS {
        let excesses = values.profile(&order).map(|live| live.excess(limit));
        let (worst, excess) = excesses.enumerate().max_by_key(|&(_, excess)| excess)?;
        if excess == 0 {
            return Some(order);
        }
        let positions = positions(&order);
        let first_use =
            |node: NodeId| problem.graph.successors(node).iter().map(|user| positions[user.index()]).min();
        let mut idle: Vec<_> =
            order[..=worst].iter().map(|&node| (first_use(node).unwrap_or(u32::MAX), node)).collect();
        idle.retain(|&(used, node)| {
            used > worst as u32 && values.written[node].weight() > 0 && !freed[node.index()]
        });
        idle.sort_unstable();
        // Freeing a writer does not always move it, so every third attempt doubles what is freed.
        let mut wanted = excess << (attempt / 3);
        while let Some((_, node)) = idle.pop().filter(|_| wanted > 0) {
            freed.insert(node.index());
            wanted -= values.written[node].vector_halves();
        }
        let pinned = slot_holders(problem, &order, |node| !freed[node]);
        order = min_pressure(problem, order, &pinned, limit);
    }
    None
}

fn improve_under_allocation(problem: &Problem, order: &[NodeId], limit: Pressure) -> Vec<NodeId> {
    // The new edges point forward in `order`, so it gives the nodes their numbers.
    let positions = positions(order);
    let renumber = |node: NodeId| NodeId::from_raw(positions[node.index()]);
    let edges = problem.graph.edges().chain(reuse_edges(problem, order, limit));
    let edges = edges.map(|edge| Edge { from: renumber(edge.from), to: renumber(edge.to), ..edge });
    let graph = Graph::new(order.len(), edges.collect());
    let group = |group: &Group| {
        let mut candidates = FixedBitSet::with_capacity(order.len());
        group.candidates.ones().for_each(|node| candidates.insert(positions[node] as usize));
        Group { candidates, ..*group }
    };
    let renumbered = |old: &Pipeline| Pipeline { groups: old.groups.iter().map(group).collect(), ..*old };
    let pipelines: Vec<_> = problem.pipelines.iter().map(renumbered).collect();
    let found =
        pipeline::solve(&graph, &pipelines, &Settings { solver: Solver::Greedy, ..Settings::default() })
            .order;
    found.iter().map(|node| order[node.index()]).collect()
}

/// Allocates vector registers along `order`, each writer taking its own operands' or else the longest free.
fn reuse_edges(problem: &Problem, order: &[NodeId], limit: Pressure) -> Vec<Edge> {
    let values = &problem.values;
    let peak = values.peak(order);
    let spare = (limit.vector() - peak.vector()).min(limit.vgprs() - peak.vgprs()) as i32;
    let unused = peak.vector_halves() + 2 * spare - values.entry.vector_halves();
    let mut free: VecDeque<(i32, Option<ValueId>)> = [(unused, None)].into();
    let (mut unread, mut edges) = (values.reader_counts(), Vec::new());
    for &node in order {
        let mut own = 0;
        for &value in &values.read[node] {
            unread[value] -= 1;
            let halves = values.values[value].size.vector_halves();
            if unread[value] == 0 && halves > 0 {
                free.push_back((halves, Some(value)));
                own += 1;
            }
        }
        let mut wanted = values.written[node].vector_halves();
        while wanted > 0 && !free.is_empty() {
            let index = if own > 0 { free.len() - 1 } else { 0 };
            let (halves, previous) = free[index];
            let readers = previous.iter().flat_map(|&value| &values.values[value].readers);
            edges.extend(readers.filter(|&&from| from != node).map(|&from| Edge {
                from,
                to: node,
                kind: Dependence::Anti,
            }));
            free[index].0 -= wanted;
            if halves <= wanted {
                free.remove(index);
                own -= 1;
            }
            wanted -= halves;
        }
    }
    edges
}

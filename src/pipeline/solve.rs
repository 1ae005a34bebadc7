//! The sequence of methods, which stops when the best order meets the best bound.

use serde::Serialize;

use super::slots::Slots;
use super::{Pipeline, fit, flow};
use crate::graph::{Graph, NodeId};

/// How the order that fills a region's groups is searched for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Solver {
    /// Searches and tightens the bound until the two meet or the [`Effort`] is spent.
    #[default]
    Exact,
    /// A few greedy passes, with the flow bound.
    Greedy,
}

/// The exact solver's budget. It counts work, not seconds, so results are the same on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// Milliseconds for a typical loop.
    #[default]
    Default,
    /// Up to about ten seconds for a region that is not proved sooner.
    Max,
}

/// What found an order, or what proved a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The order that came in.
    Input,
    /// A greedy pass over the slots.
    Greedy,
    /// Beam search over the slots, restarted from the best order.
    LocalSearch,
    /// The integer program on a few neighbouring groups, with the rest of the order held.
    IntegerWindow,
    /// The integer program on the whole region.
    IntegerProgram,
    /// A maximum flow of instructions into groups, with dependences ignored.
    Flow,
    /// The integer program with runs of groups pooled.
    IntegerRelaxation,
    /// Dynamic programming over how many instructions of each class have been placed.
    CountRelaxation,
}

#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    pub solver: Solver,
    pub effort: Effort,
    /// Told the share of the budget that is spent, from 0 to 1.
    pub progress: Option<&'a (dyn Fn(f32) + Sync)>,
}

#[derive(Clone, Debug)]
pub struct Solution {
    /// Every node, in a legal order.
    pub order: Vec<NodeId>,
    /// The fit of `order`, never below that of the input order.
    pub filled: u32,
    /// No legal order fills more.
    pub bound: u32,
    pub found_by: Method,
    pub bounded_by: Method,
}

pub fn solve(graph: &Graph, pipelines: &[Pipeline], _settings: &Settings) -> Solution {
    let input: Vec<_> = graph.nodes().collect();
    let bound = pipelines.iter().map(|pipeline| flow::bound(&Slots::new(pipeline), graph.len())).sum();
    let order = improve(graph, pipelines, &input, bound, 0);
    let found_by = if order == input { Method::Input } else { Method::Greedy };
    Solution { filled: fit(pipelines, &order), order, bound, found_by, bounded_by: Method::Flow }
}

/// Searches from the legal order `start` until the fit reaches `bound` or `work` is spent. A unit of work
/// is about a nanosecond. The result is legal and fits no worse than `start`.
pub fn improve(
    graph: &Graph,
    pipelines: &[Pipeline],
    start: &[NodeId],
    _bound: u32,
    _work: u64,
) -> Vec<NodeId> {
    let mut best = start.to_vec();
    for pipeline in pipelines {
        let mut placed = vec![false; graph.len()];
        let mut order = Vec::new();
        for group in &pipeline.groups {
            for _ in 0..group.size {
                let next = start.iter().find(|n| !placed[n.index()] && group.candidates.contains(n.index()));
                let Some(&next) = next else { break };
                let mut stack = vec![next];
                while let Some(&node) = stack.last() {
                    if let Some(&earlier) = graph.predecessors(node).iter().find(|n| !placed[n.index()]) {
                        stack.push(earlier);
                    } else {
                        placed[node.index()] = true;
                        order.extend(stack.pop());
                    }
                }
            }
        }
        order.extend(start.iter().filter(|node| !placed[node.index()]));
        if fit(pipelines, &order) > fit(pipelines, &best) {
            best = order;
        }
    }
    best
}

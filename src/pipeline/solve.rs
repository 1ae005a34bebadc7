//! The sequence of methods, which stops when the best order meets the best bound.

use serde::Serialize;

use super::exact::Exact;
use super::families::Count;
use super::search::{FIRST_BEAM, Scored, Search};
use super::track::Track;
use super::{Pipeline, flow};
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

/// The most nodes in a graph that is given to the solver.
pub const MOST_NODES: usize = Count::MAX as usize;
/// The greedy passes take far less, unless a huge region has hundreds of sync ids.
const GREEDY_WORK: u64 = 300_000_000;
const MAX_WORK: u64 = 5_000_000_000;

/// How the order that fills a region's groups is searched for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Solver {
    /// Searches and tightens the bound until the two meet or the effort is spent.
    #[default]
    Exact,
    /// A few greedy passes, with the flow bound.
    Greedy,
}

/// The budget of the searches. It counts work, not seconds, so results are the same on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Effort {
    /// Milliseconds for a typical loop.
    #[default]
    Default,
    /// Seconds for a typical loop, and never a worse result than the default.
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
    /// An integer program with the middle groups pooled, or the count relaxation tightened by integer programs.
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

/// The fullest order found, and a bound on the fit of every order.
pub fn solve(graph: &Graph, pipelines: &[Pipeline], settings: &Settings) -> Solution {
    let tracks = tracks(graph, pipelines);
    let bounds: Vec<u32> = tracks.iter().map(|track| flow::bound(&track.slots, graph.len())).collect();
    let mut search = Search::new(graph, &tracks, graph.nodes().collect(), bounds.iter().sum());
    search.greedy(&mut Budget::new(GREEDY_WORK, None));
    let mut bounded_by = Method::Flow;
    if settings.solver == Solver::Exact {
        let usual = usual_work(graph.len() as u64);
        let work = match settings.effort {
            Effort::Default => usual,
            Effort::Max => usual + MAX_WORK,
        };
        let mut exact = Exact::new(&mut search, &bounds);
        exact.run(usual, &mut Budget::new(work, settings.progress));
        bounded_by = exact.bounded_by;
    }
    let (bound, found_by) = (search.bound, search.found_by);
    let Scored { order, filled } = search.finish();
    Solution { order, filled, bound, found_by, bounded_by }
}

/// Searches from the legal order `start` until the fit reaches `bound` or `work` is spent. A unit of work is
/// about a nanosecond, and one greedy pass takes about 400 a node. A pass that has begun is finished. The
/// result is legal and fits no worse than `start`.
pub fn improve(
    graph: &Graph,
    pipelines: &[Pipeline],
    start: &[NodeId],
    bound: u32,
    work: u64,
) -> Vec<NodeId> {
    let tracks = tracks(graph, pipelines);
    if tracks.is_empty() {
        return start.to_vec();
    }
    let mut search = Search::new(graph, &tracks, start.to_vec(), bound);
    let budget = &mut Budget::new(work, None);
    search.greedy(budget);
    search.beam(FIRST_BEAM, false, budget);
    search.follow_families(FIRST_BEAM, budget);
    search.wander(budget);
    search.finish().order
}

/// The default budget. The last term pays for the closures, and counts only in regions of many thousand nodes.
fn usual_work(nodes: u64) -> u64 {
    15_000_000 + 14_000 * nodes + 3 * nodes * nodes
}

/// The pipelines that have a slot to fill.
pub(super) fn tracks<'a>(graph: &Graph, pipelines: &'a [Pipeline]) -> Vec<Track<'a>> {
    assert!(graph.len() <= MOST_NODES, "the limit on regions keeps every count within `Count`");
    let all = pipelines.iter().map(|pipeline| Track::new(pipeline, graph.len()));
    all.filter(|track| !track.slots.stages.is_empty()).collect()
}

//! The sequence of methods, which stops when the best order meets the best bound.

use super::families::Count;
use super::method::Method;
use super::program::{self, IntegerProgram};
use super::search::{FitSearch, ScoredOrder};
use super::slots::Slots;
use super::split::SplitPipeline;
use super::{Pipeline, exact, flow};
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

/// The most nodes in a graph that is given to the solver.
pub const MOST_NODES: usize = Count::MAX as usize;
/// The greedy passes take far less, unless a huge region has hundreds of sync ids.
const GREEDY_WORK: u64 = 300_000_000;
/// What `--effort max` adds, and what `--solver ilp` has by default: the seconds that a user will wait for one region.
const MAX_WORK: u64 = 5_000_000_000;
const PROGRAM_WORK: u64 = 2_000_000_000;

/// How the order that fills a region's groups is searched for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Solver {
    /// Searches and tightens the bound until the two meet or the effort is spent.
    #[default]
    Exact,
    /// A few greedy passes, with the flow bound.
    Greedy,
    /// The whole integer program alone, where it is small enough, with the greedy order as its fallback.
    Ilp,
}

/// The budget of the searches. It counts work, not seconds, so results are the same on every machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Effort {
    /// Milliseconds for a typical loop.
    #[default]
    Default,
    /// Seconds for a typical loop, and never a worse result than the default.
    Max,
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
    /// [`Solver::Ilp`] was asked for, and was not started.
    pub program_too_large: bool,
}

/// The fullest order found, and a bound on the fit of every order.
pub fn solve(graph: &Graph, pipelines: &[Pipeline], settings: &Settings) -> Solution {
    let pipelines = split(graph, pipelines);
    let bounds: Vec<u32> = pipelines.iter().map(|own| flow::bound(&own.slots, graph.len())).collect();
    let mut search = FitSearch::new(graph, &pipelines, bounds.iter().sum());
    let (usual, is_max) = (usual_work(graph.len() as u64), u64::from(settings.effort == Effort::Max));
    let program_work = PROGRAM_WORK + is_max * 4 * MAX_WORK;
    let program_too_large = settings.solver == Solver::Ilp
        && !pipelines.is_empty()
        && !program::solve(&mut search, &mut Budget::new(program_work, settings.progress));
    search.greedy(&mut Budget::new(GREEDY_WORK, None));
    if settings.solver == Solver::Exact {
        exact::run(
            &mut search,
            &bounds,
            usual,
            &mut Budget::new(usual + is_max * MAX_WORK, settings.progress),
        );
    }
    let FitSearch { bound, found_by, bounded_by, .. } = search;
    let ScoredOrder { order, filled } = search.finish();
    Solution { order, filled, bound, found_by, bounded_by, program_too_large }
}

/// Whether any order could fill a slot.
pub fn has_slots(pipelines: &[Pipeline]) -> bool {
    pipelines.iter().flat_map(|own| &own.groups).any(|group| group.size > 0 && !group.candidates.is_clear())
}

/// The program whose optimum is the best fit, and the sync id of each of its pipelines. `None` if it would have over
/// `most_rows` rows.
pub fn integer_program(
    graph: &Graph,
    pipelines: &[Pipeline],
    most_rows: usize,
) -> Option<(IntegerProgram, Vec<i64>)> {
    let fillable = pipelines.iter().filter(|&own| has_slots(std::slice::from_ref(own)));
    let (slots, sync_ids): (Vec<Slots>, _) = fillable.map(|own| (Slots::new(own), own.sync_id)).unzip();
    let input: Vec<NodeId> = graph.nodes().collect();
    Some((IntegerProgram::new(graph, &slots.iter().collect::<Vec<_>>(), &input, most_rows)?, sync_ids))
}

/// The default budget, which only an unproved region spends. Half of it loses a proof on the corpus, and twice as much
/// gains none there. The last term pays for the closures, and counts only in regions of many thousand nodes.
fn usual_work(nodes: u64) -> u64 {
    15_000_000 + 14_000 * nodes + 3 * nodes * nodes
}

/// The pipelines that have a slot to fill.
pub(super) fn split<'a>(graph: &Graph, pipelines: &'a [Pipeline]) -> Vec<SplitPipeline<'a>> {
    assert!(graph.len() <= MOST_NODES, "the limit on regions keeps every count within `Count`");
    let all = pipelines.iter().map(|pipeline| SplitPipeline::new(pipeline, graph.len()));
    all.filter(|own| !own.slots.groups.is_empty()).collect()
}

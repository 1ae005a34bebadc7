//! The search for the fewest cycles: it runs the list scheduler again and again, each pass starting from an earlier
//! one's order with another heuristic. The random choices are seeded, so the result is repeatable.

use std::cmp::Reverse;

use fastrand::Rng;

use super::assignment::Assignment;
use super::heuristic::Heuristic;
use super::list::ListScheduler;
use super::priority::Delays;
use super::problem::Problem;
use super::timer::RegionTimer;
use crate::graph::NodeId;
use crate::pipeline::{Pipeline, Scorer};
use crate::pressure::Pressure;
use crate::timing::Cycle;

/// From this many passes on, two searches share them on two threads. One search alone finds orders as good, in twice
/// the time; with fewer passes, starting the thread costs more than it saves.
const PASSES_WORTH_SPLITTING: usize = 12;
/// Groups looked at for one with candidates to spare. Pipelines repeat with a period of two to four.
const GROUPS_TRIED: usize = 4;
/// A pass starts from an order that is up to one part in this many slower than the best. Without that the search
/// stalls, and loops are 0.7% slower on generated shapes. Half of it costs 0.5%, and twice as much gains 0.3%
/// and loses a wave.
const TOLERANCE: Cycle = 100;

/// What a search must keep to.
#[derive(Clone, Copy)]
pub struct Constraints {
    pub limit: Pressure,
    pub passes: usize,
    /// `false` ignores the pipelines.
    pub keeps_slots: bool,
    /// Start transfers to LDS as early, and wait for them as late, as the cycles allow. The model's memory
    /// latency is a guess, and with few waves nothing else hides a longer one.
    pub hurries_transfers: bool,
}

/// The fastest order found that needs no more registers and fills no fewer slots than `start`.
pub fn fastest(
    problem: &Problem,
    start: Vec<NodeId>,
    timer: &mut RegionTimer,
    constraints: Constraints,
) -> Vec<NodeId> {
    let pipelines = if constraints.keeps_slots { &problem.pipelines[..] } else { &[] };
    let delays = Delays::new(&problem.graph, timer, constraints.hurries_transfers);
    let search = CycleSearch { problem, pipelines, constraints, scorer: Scorer::new(pipelines), delays };
    let (start, passes) = ((search.cost(&start, timer), start), constraints.passes);
    if passes < PASSES_WORTH_SPLITTING {
        return search.run(start, timer, passes, 0).1;
    }
    let mut twin = timer.clone();
    let (one, other) = rayon::join(
        || search.run(start.clone(), timer, passes / 2, 0),
        || search.run(start.clone(), &mut twin, passes / 2, 1),
    );
    one.min(other).1
}

/// The goals in their order; less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    excess: i32,
    filled: Reverse<u32>,
    cycles: Cycle,
    /// The positions of the transfers, less those of the waits.
    transfer_lateness: i64,
    registers: i32,
}

type Costed = (Cost, Vec<NodeId>);

struct CycleSearch<'a> {
    problem: &'a Problem,
    pipelines: &'a [Pipeline],
    constraints: Constraints,
    scorer: Scorer<'a>,
    delays: Delays,
}

impl CycleSearch<'_> {
    fn cost(&self, order: &[NodeId], timer: &mut RegionTimer) -> Cost {
        let (peak, steps) = (self.problem.values.peak(order), timer.steps());
        let lateness = |(node, position): (&NodeId, i64)| {
            position * (i64::from(steps[node.index()].is_transfer) - i64::from(steps[node.index()].is_wait))
        };
        let hurried = if self.constraints.hurries_transfers { order } else { &[] };
        Cost {
            excess: peak.excess(self.constraints.limit),
            filled: Reverse(self.scorer.fit(order)),
            cycles: timer.cycles(order),
            transfer_lateness: hurried.iter().zip(0..).map(lateness).sum(),
            registers: peak.weight(),
        }
    }

    /// It ends early once half of its passes in a row have saved no cycle.
    fn run(&self, start: Costed, timer: &mut RegionTimer, passes: usize, seed: u64) -> Costed {
        let graph = &self.problem.graph;
        let assign =
            |base: &[NodeId]| self.pipelines.iter().map(|own| Assignment::new(own, graph, base)).collect();
        let (mut best, mut base, mut rng) = (start.clone(), start, Rng::with_seed(seed));
        let mut assignments: Vec<Assignment> = assign(&base.1);
        let (patience, mut last_gain) = (passes / 2 + 2, 0);
        for pass in 0..passes {
            if pass > last_gain + patience {
                break;
            }
            let heuristic = Heuristic::draw(pass, seed, &mut rng);
            let Some(order) = self.pass(&base.1, &assignments, heuristic, timer, &mut rng) else { continue };
            let (cost, cycles) = (self.cost(&order, timer), best.0.cycles);
            if cost <= (Cost { cycles: cycles + cycles / TOLERANCE, transfer_lateness: i64::MAX, ..best.0 }) {
                base = (cost, order);
                assignments = assign(&base.1);
                if cost < best.0 {
                    last_gain = if cost.cycles < cycles { pass } else { last_gain };
                    best = base.clone();
                }
            }
        }
        best
    }

    fn pass(
        &self,
        base: &[NodeId],
        assignments: &[Assignment],
        heuristic: Heuristic,
        timer: &mut RegionTimer,
        rng: &mut Rng,
    ) -> Option<Vec<NodeId>> {
        let (problem, limit) = (self.problem, self.constraints.limit);
        let assignments = assignments.iter().map(|assignment| {
            let groups = rng.usize(..assignment.group_count())..assignment.group_count();
            let like = groups
                .take(if heuristic.pooled { GROUPS_TRIED } else { 0 })
                .find(|&like| assignment.has_spare(like));
            like.map_or_else(|| assignment.clone(), |like| assignment.pooled(&problem.graph, like))
        });
        let assignments: Vec<_> = assignments.collect();
        let mut priorities = self.delays.priorities(timer, base, &assignments, heuristic);
        if heuristic.noise > 0 {
            priorities.iter_mut().for_each(|priority| *priority += rng.i32(0..=heuristic.noise));
        }
        let scheduler = ListScheduler {
            problem,
            base,
            assignments,
            limit,
            priorities: &priorities,
            heuristic,
            first: timer.first,
        };
        scheduler.run(timer.machine(heuristic.contention, base))
    }
}

//! Looks for the fewest cycles by running the list scheduler again and again, each pass starting from an
//! earlier one's order with other preferences. The random choices are seeded, so the result is repeatable.

use std::cmp::Reverse;

use fastrand::Rng;

use super::list::{Pass, Temper};
use super::problem::Problem;
use super::slots::Track;
use super::surroundings::Surroundings;
use super::urgency::Delays;
use crate::graph::NodeId;
use crate::pipeline::{Pipeline, Scorer};
use crate::pressure::Pressure;
use crate::timing::{Contention, Slot};

/// With fewer passes than this, a second thread costs more than it gives.
const PASSES_WORTH_SPLITTING: usize = 12;

/// What a search must keep to.
#[derive(Clone, Copy)]
pub struct Search {
    pub limit: Pressure,
    pub passes: usize,
    /// `false` ignores the pipelines.
    pub keeps_slots: bool,
}

/// The goals in their order; less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    excess: i32,
    filled: Reverse<u32>,
    slots: Slot,
    registers: u32,
}

/// The fastest order found that needs no more registers and fills no fewer slots than `start`.
pub fn fastest(
    problem: &Problem,
    start: Vec<NodeId>,
    surroundings: &mut Surroundings,
    search: Search,
) -> Vec<NodeId> {
    let pipelines = if search.keeps_slots { &problem.pipelines[..] } else { &[] };
    let climber = Climber {
        problem,
        pipelines,
        limit: search.limit,
        scorer: Scorer::new(pipelines),
        delays: Delays::new(&problem.graph, surroundings),
    };
    let start = (climber.cost(&start, surroundings), start);
    if search.passes < PASSES_WORTH_SPLITTING {
        return climber.climb(start, surroundings, search.passes, 0).1;
    }
    let mut twin = surroundings.clone();
    let (one, other) = rayon::join(
        || climber.climb(start.clone(), surroundings, search.passes / 2, 0),
        || climber.climb(start.clone(), &mut twin, search.passes / 2, 1),
    );
    one.min(other).1
}

struct Climber<'a> {
    problem: &'a Problem,
    pipelines: &'a [Pipeline],
    limit: Pressure,
    scorer: Scorer<'a>,
    delays: Delays,
}

type Scored = (Cost, Vec<NodeId>);

impl Climber<'_> {
    fn cost(&self, order: &[NodeId], surroundings: &mut Surroundings) -> Cost {
        let peak = self.problem.values.peak(order);
        let filled = Reverse(self.scorer.fit(order));
        Cost {
            excess: peak.excess(self.limit),
            filled,
            slots: surroundings.slots(order),
            registers: peak.vector(),
        }
    }

    fn climb(&self, start: Scored, surroundings: &mut Surroundings, passes: usize, seed: u64) -> Scored {
        let (graph, pipelines) = (&self.problem.graph, self.pipelines);
        let tracks_of =
            |base: &[NodeId]| pipelines.iter().map(|pipeline| Track::new(pipeline, graph, base)).collect();
        let mut rng = Rng::with_seed(seed);
        let (mut best, mut base) = (start.clone(), start);
        let mut tracks: Vec<Track> = tracks_of(&base.1);
        for pass in 0..passes {
            let (contention, units, temper, noise) = preferences(pass + seed as usize, &mut rng);
            let mut urgency = self.delays.tails(surroundings, &base.1, &tracks, units.then_some(contention));
            if noise > 0 {
                urgency.iter_mut().for_each(|urgency| *urgency += rng.i32(0..=noise));
            }
            let (problem, limit, first) = (self.problem, self.limit, surroundings.first);
            let list = Pass {
                problem,
                base: &base.1,
                tracks: tracks.clone(),
                limit,
                urgency: &urgency,
                temper,
                first,
            };
            let order = list.run(surroundings.machine(contention, &base.1));
            let cost = self.cost(&order, surroundings);
            // A slightly slower order is a fresh place to start from.
            let tolerated = Cost { slots: best.0.slots + best.0.slots / 100, registers: u32::MAX, ..best.0 };
            if cost <= tolerated {
                base = (cost, order);
                tracks = tracks_of(&base.1);
                if cost < best.0 {
                    best = base.clone();
                }
            }
        }
        best
    }
}

/// The first passes take the settings that usually win, and later ones draw theirs.
fn preferences(pass: usize, rng: &mut Rng) -> (Contention, bool, Temper, Slot) {
    let contention = [Contention::Busy, Contention::Quiet][pass % 2];
    if pass < 3 {
        return (contention, true, Temper { stall_cost: 64, reach: [64, 256, 32][pass] }, 0);
    }
    let mut pick = |choices: &[Slot]| choices[rng.usize(..choices.len())];
    let temper = Temper { stall_cost: pick(&[2, 8, 32, 1024, 1024]), reach: pick(&[16, 32, 64, 128, 4096]) };
    (contention, pick(&[0, 1, 1, 1, 1]) == 1, temper, pick(&[0, 0, 2, 4, 8, 16]))
}

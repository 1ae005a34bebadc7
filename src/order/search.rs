//! Looks for the fewest cycles by running the list scheduler again and again, each pass starting from an
//! earlier one's order with other preferences. The random choices are seeded, so the result is repeatable.

use std::cmp::Reverse;

use fastrand::Rng;

use super::list::{Pass, Temper};
use super::problem::Problem;
use super::slots::Track;
use super::surroundings::Surroundings;
use super::urgency::{Chains, Delays};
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
            let wish = Preferences::draw(pass, seed, &mut rng);
            let Some(order) = self.pass(&base.1, &tracks, &wish, surroundings, &mut rng) else {
                if crate::function::tune("DBG", 0) > 0 { eprintln!("{} dry {wish:?}", base.1.len()); }
                continue;
            };
            let cost = self.cost(&order, surroundings);
            if crate::function::tune("DBG", 0) > 0 { eprintln!("{} {} {seed} {pass} {cost:?} {} {wish:?}", if cost < best.0 {"WIN"} else {"-"}, order.len(), best.0.slots); }
            // A slightly slower order is a fresh place to start from.
            let tolerated = Cost { slots: best.0.slots + best.0.slots / crate::function::tune("TOL", 100) as Slot, registers: u32::MAX, ..best.0 };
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

    fn pass(
        &self,
        base: &[NodeId],
        tracks: &[Track],
        wish: &Preferences,
        surroundings: &mut Surroundings,
        rng: &mut Rng,
    ) -> Option<Vec<NodeId>> {
        let Self { problem, limit, .. } = *self;
        let mut loosened = |track: &Track<'_>| {
            let like = rng.usize(..track.group_count());
            let mut likes = (like..track.group_count()).take(if wish.pooled { GROUPS_TRIED } else { 0 });
            likes.find(|&like| track.has_spare(like))
        };
        let tracks = tracks.iter().map(|track| match loosened(track) {
            Some(like) => track.pooled(&problem.graph, like),
            None => track.clone(),
        });
        let tracks: Vec<_> = tracks.collect();
        let mut urgency = self.delays.tails(surroundings, base, &tracks, wish.chains);
        if wish.noise > 0 {
            urgency.iter_mut().for_each(|urgency| *urgency += rng.i32(0..=wish.noise));
        }
        let pass = Pass { problem, base, tracks, limit, urgency: &urgency, temper: wish.temper, first: surroundings.first };
        pass.run(surroundings.machine(wish.contention, base))
    }
}

/// Groups looked at for one with candidates to spare. Pipelines repeat with a short period.
const GROUPS_TRIED: usize = 4;

/// The settings of one pass.
#[derive(Debug)]
struct Preferences {
    contention: Contention,
    chains: Chains,
    temper: Temper,
    pooled: bool,
    /// The most that is added to an urgency at random.
    noise: Slot,
}

impl Preferences {
    /// The first passes take the settings that usually win, and later ones draw theirs.
    fn draw(pass: usize, seed: u64, rng: &mut Rng) -> Self {
        let contention = [Contention::Busy, Contention::Quiet][(pass + seed as usize) % 2];
        if pass < 2 {
            let chains = Chains { units: Some(contention), issue: (pass == 0) == (seed == 0) };
            return Self { contention, chains, temper: Temper { stall_cost: 64, reach: 96 }, pooled: false, noise: 0 };
        }
        let mut pick = |choices: &[Slot]| choices[rng.usize(..choices.len())];
        Self {
            contention,
            chains: Chains { units: (pick(&[0, 1, 1, 1, 1]) == 1).then_some(contention), issue: pick(&[0, 1]) == 1 },
            temper: Temper { stall_cost: pick(&[2, 8, 32, 1024, 1024]), reach: pick(&[16, 32, 64, 128, 4096]) },
            pooled: pick(&[0, 1]) == 1,
            noise: pick(&[0, 0, 2, 4, 8, 16]),
        }
    }
}

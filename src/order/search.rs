//! Looks for the fewest cycles by running the list scheduler again and again, each pass starting from an
//! earlier one's order with other preferences. The random choices are seeded, so the result is repeatable.

use std::cmp::Reverse;

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::frugal::leanest;
use super::list::{Pass, Temper};
use super::problem::Problem;
use super::slots::Track;
use super::surroundings::Surroundings;
use super::urgency::{Chains, Delays};
use crate::graph::NodeId;
use crate::pipeline::{Pipeline, Scorer};
use crate::pressure::Pressure;
use crate::timing::{Contention, Kind, Slot};

/// With fewer passes than this, a second thread costs more than it gives.
const PASSES_WORTH_SPLITTING: usize = 12;

/// What a search must keep to.
#[derive(Clone, Copy)]
pub struct Search {
    pub limit: Pressure,
    pub passes: usize,
    /// `false` ignores the pipelines.
    pub keeps_slots: bool,
    /// Start transfers to LDS as early, and wait for them as late, as the cycles allow. The model's memory
    /// latency is a guess, and with few waves nothing else hides a longer one.
    pub hurries_transfers: bool,
}

/// The goals in their order; less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    excess: i32,
    filled: Reverse<u32>,
    slots: Slot,
    /// The places of the transfers, less those of the waits.
    transfer_lateness: i64,
    registers: i32,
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
        hurries_transfers: search.hurries_transfers,
        scorer: Scorer::new(pipelines),
        delays: Delays::new(&problem.graph, surroundings, search.hurries_transfers),
    };
    let start = (climber.cost(&start, surroundings), start);
    let best = if search.passes < PASSES_WORTH_SPLITTING {
        climber.climb(start, surroundings, search.passes, 0)
    } else {
        let mut twin = surroundings.clone();
        let (one, other) = rayon::join(
            || climber.climb(start.clone(), surroundings, search.passes / 2, 0),
            || climber.climb(start.clone(), &mut twin, search.passes / 2, 1),
        );
        one.min(other)
    };
    climber.tidy(best, surroundings).1
}

struct Climber<'a> {
    problem: &'a Problem,
    pipelines: &'a [Pipeline],
    limit: Pressure,
    hurries_transfers: bool,
    scorer: Scorer<'a>,
    delays: Delays,
}

type Scored = (Cost, Vec<NodeId>);

impl Climber<'_> {
    fn cost(&self, order: &[NodeId], surroundings: &mut Surroundings) -> Cost {
        let peak = self.problem.values.peak(order);
        let steps = surroundings.steps();
        let lateness = |(node, place): (&NodeId, i64)| {
            place * (i64::from(steps[node.index()].is_transfer) - i64::from(steps[node.index()].is_wait))
        };
        Cost {
            excess: peak.excess(self.limit),
            filled: Reverse(self.scorer.fit(order)),
            slots: surroundings.slots(order),
            transfer_lateness: if self.hurries_transfers {
                order.iter().zip(0..).map(lateness).sum()
            } else {
                0
            },
            registers: peak.weight(),
        }
    }

    /// Instructions that emit no code take no time, so the passes leave them wherever they fall.
    fn tidy(&self, best: Scored, surroundings: &mut Surroundings) -> Scored {
        let (steps, nodes) = (surroundings.steps(), 0..best.1.len());
        let is_loose =
            |&node: &usize| steps[node].kind == Kind::Free && self.problem.values.written[node].weight() > 0;
        if !nodes.clone().any(|node| is_loose(&node)) {
            return best;
        }
        let mut pinned = FixedBitSet::with_capacity(nodes.len());
        pinned.extend(nodes.filter(|node| !is_loose(node)));
        let order = leanest(self.problem, best.1.clone(), &pinned, Pressure::default());
        best.min((self.cost(&order, surroundings), order))
    }

    fn climb(&self, start: Scored, surroundings: &mut Surroundings, passes: usize, seed: u64) -> Scored {
        let (graph, pipelines) = (&self.problem.graph, self.pipelines);
        let tracks_of =
            |base: &[NodeId]| pipelines.iter().map(|pipeline| Track::new(pipeline, graph, base)).collect();
        let mut rng = Rng::with_seed(seed);
        let (mut best, mut base) = (start.clone(), start);
        let mut tracks: Vec<Track> = tracks_of(&base.1);
        let (patience, mut last_gain) = (passes * crate::function::tune("PAT", 50) as usize / 100 + 2, 0);
        for pass in 0..passes {
            if pass > last_gain + patience {
                break;
            }
            let wish = Preferences::draw(pass, seed, &mut rng);
            let Some(order) = self.pass(&base.1, &tracks, &wish, surroundings, &mut rng) else {
                continue;
            };
            let cost = self.cost(&order, surroundings);
            // A slightly slower order is a fresh place to start from.
            let tolerated = Cost {
                slots: best.0.slots + best.0.slots / crate::function::tune("TOL", 100) as Slot,
                transfer_lateness: i64::MAX,
                ..best.0
            };
            if cost <= tolerated {
                base = (cost, order);
                tracks = tracks_of(&base.1);
                if cost < best.0 {
                    last_gain = if cost.slots < best.0.slots { pass } else { last_gain };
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
        let pass = Pass {
            problem,
            base,
            tracks,
            limit,
            urgency: &urgency,
            temper: wish.temper,
            first: surroundings.first,
        };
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
            return Self {
                contention,
                chains,
                temper: Temper { stall_cost: 64, reach: 96 },
                pooled: false,
                noise: 0,
            };
        }
        let mut pick = |choices: &[Slot]| choices[rng.usize(..choices.len())];
        Self {
            contention,
            chains: Chains {
                units: (pick(&[0, 1, 1, 1, 1]) == 1).then_some(contention),
                issue: pick(&[0, 1]) == 1,
            },
            temper: Temper {
                stall_cost: pick(&[2, 8, 32, 1024, 1024]),
                reach: pick(&[16, 32, 64, 128, 4096]),
            },
            pooled: pick(&[0, 1]) == 1,
            noise: pick(&[0, 0, 2, 4, 8, 16]),
        }
    }
}

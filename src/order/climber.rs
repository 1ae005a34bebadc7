//! Looks for the fewest cycles by running the list scheduler again and again, each pass starting from an
//! earlier one's order with other preferences. The random choices are seeded, so the result is repeatable.

use std::cmp::Reverse;

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::frugal::leanest;
use super::list::Pass;
use super::preferences::Preferences;
use super::problem::Problem;
use super::search::Search;
use super::slots::Track;
use super::surroundings::Surroundings;
use super::urgency::Delays;
use crate::graph::NodeId;
use crate::pipeline::{Pipeline, Scorer};
use crate::pressure::Pressure;
use crate::timing::{Kind, Slot};

/// Groups looked at for one with candidates to spare. Pipelines repeat with a short period.
const GROUPS_TRIED: usize = 4;

/// The goals in their order; less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    excess: i32,
    filled: Reverse<u32>,
    slots: Slot,
    /// The places of the transfers, less those of the waits.
    transfer_lateness: i64,
    registers: i32,
}

pub struct Climber<'a> {
    problem: &'a Problem,
    pipelines: &'a [Pipeline],
    limit: Pressure,
    hurries_transfers: bool,
    scorer: Scorer<'a>,
    pub delays: Delays,
}

pub type Scored = (Cost, Vec<NodeId>);

impl<'a> Climber<'a> {
    pub fn new(problem: &'a Problem, surroundings: &Surroundings, search: Search) -> Self {
        let Search { limit, keeps_slots, hurries_transfers, .. } = search;
        let pipelines = if keeps_slots { &problem.pipelines[..] } else { &[] };
        let delays = Delays::new(&problem.graph, surroundings, hurries_transfers);
        Self { problem, pipelines, limit, hurries_transfers, scorer: Scorer::new(pipelines), delays }
    }

    pub fn cost(&self, order: &[NodeId], surroundings: &mut Surroundings) -> Cost {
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
    pub fn tidy(&self, best: Scored, surroundings: &mut Surroundings) -> Scored {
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

    pub fn climb(&self, start: Scored, surroundings: &mut Surroundings, passes: usize, seed: u64) -> Scored {
        let (graph, pipelines) = (&self.problem.graph, self.pipelines);
        let tracks_of =
            |base: &[NodeId]| pipelines.iter().map(|pipeline| Track::new(pipeline, graph, base)).collect();
        let mut rng = Rng::with_seed(seed);
        let (mut best, mut base) = (start.clone(), start);
        let mut tracks: Vec<Track> = tracks_of(&base.1);
        let (patience, mut last_gain) = (passes / 2 + 2, 0);
        for pass in 0..passes {
            if pass > last_gain + patience {
                break;
            }
            let wish = Preferences::draw(pass, seed, &mut rng);
            let Some(order) = self.pass(&base.1, &tracks, &wish, surroundings, &mut rng) else {
                continue;
            };
            let cost = self.cost(&order, surroundings);
            // An order up to 1% slower is a fresh place to start from.
            let tolerated =
                Cost { slots: best.0.slots + best.0.slots / 100, transfer_lateness: i64::MAX, ..best.0 };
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
        let mut group_to_pool = |track: &Track<'_>| {
            let like = rng.usize(..track.group_count());
            let mut likes = (like..track.group_count()).take(if wish.pooled { GROUPS_TRIED } else { 0 });
            likes.find(|&like| track.has_spare(like))
        };
        let tracks = tracks.iter().map(|track| match group_to_pool(track) {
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

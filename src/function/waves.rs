//! Finds the register limit under which a function comes out best.
//!
//! The limit counts live registers, but waves follow from allocated ones. So each attempt is given a trial
//! allocation, and one that misses its waves is repeated once under a tighter limit, and then for one wave fewer.

use super::attempt::Attempt;
use super::outline::Outline;
use super::plan::{Filling, Planner, is_clearly_more};
use crate::pressure::{Margin, Pressure};

const MOST_RETRIES: usize = 4;
/// Registers by which a tighter limit overshoots, since the allocator may lose more of the next order.
const OVERSHOOT: u32 = 2;

/// The best attempt found.
pub fn best(planner: &Planner) -> Attempt {
    let goal = &planner.outline.goal;
    let first = planner.attempt(goal.limit, Filling::Search);
    let Some(aim) = goal.waves else { return or_looser(first, planner) };
    let best = retried(first, aim, planner);
    if best.waves.is_some() { or_looser(best, planner) } else { or_frugal(best, planner) }
}

/// The best of `first`, which aimed for `aim` waves, and the retries that it calls for.
fn retried(first: Attempt, mut aim: u32, planner: &Planner) -> Attempt {
    let outline = planner.outline;
    let mut tighter = tighter_limit(&first, aim, outline);
    let mut best = first;
    for _ in 0..MOST_RETRIES {
        let attempt = if let Some(limit) = tighter.take() {
            planner.attempt(limit, Filling::Search)
        } else if should_drop_a_wave(&best, aim, outline) {
            aim -= 1;
            let attempt = planner.attempt(outline.goal.limit_at(aim, &outline.occupancy), Filling::Search);
            tighter = tighter_limit(&attempt, aim, outline);
            attempt
        } else {
            break;
        };
        if attempt.beats(&best, outline) {
            best = attempt;
        }
    }
    best
}

/// The live registers of `attempt`, less what its allocation is over by. `None` if it is sure of its `aim`, or if
/// no order found is that lean.
fn tighter_limit(attempt: &Attempt, aim: u32, outline: &Outline) -> Option<Pressure> {
    if attempt.sure_waves >= Some(aim) {
        return None;
    }
    let (goal, occupancy, need) = (&outline.goal, &outline.occupancy, attempt.need);
    let over =
        (need.allocated - occupancy.limit(aim, need.allocated.agprs(), Margin::Allocated)).vectors_over();
    let limit = goal
        .limit_at(aim, occupancy)
        .with_vectors_at_most(need.live.vector().saturating_sub(over + OVERSHOOT));
    let is_last_resort = aim <= occupancy.least;
    (over > 0 && (is_last_resort || limit.vector() >= goal.peak.vector())).then_some(limit)
}

/// Whether `aim` was missed, or is a wave more than the input had and may cost more cycles than it hides.
fn should_drop_a_wave(best: &Attempt, aim: u32, outline: &Outline) -> bool {
    if aim <= outline.occupancy.least {
        return false;
    }
    // No search comes near the floor on cycles, so half as much again is the most to hope for.
    let hoped_for = best.hot(|region| region.cycles_bound) * 3 / 2;
    let might_pay = hoped_for * u64::from(aim) < best.cycles() * u64::from(aim - 1);
    best.waves < Some(aim) || aim > outline.waves_before() && might_pay
}

/// Where the limit clearly cost slots, tries again without its margins.
fn or_looser(attempt: Attempt, planner: &Planner) -> Attempt {
    let (outline, filled) = (planner.outline, attempt.hot(|region| region.after.filled));
    if !is_clearly_more(filled + attempt.lost_slots(), filled) {
        return attempt;
    }
    let looser =
        planner.attempt(outline.goal.loosest_limit(attempt.waves, &outline.occupancy), Filling::Search);
    // Where VGPRs overflow in any order, the trial allocation cannot tell the two apart.
    let is_better = match outline.goal.waves {
        None => looser.lost_slots() < attempt.lost_slots(),
        Some(_) => looser.beats(&attempt, outline),
    };
    if is_better { looser } else { attempt }
}

/// Gives up the pipelines of an attempt that spills, if that ends the spills.
fn or_frugal(spilling: Attempt, planner: &Planner) -> Attempt {
    let has_pipelines = planner.outline.regions.iter().any(|region| !region.problem.pipelines.is_empty());
    let frugal = has_pipelines.then(|| planner.attempt(Pressure::default(), Filling::Settle));
    frugal.filter(|frugal| frugal.waves.is_some()).unwrap_or(spilling)
}

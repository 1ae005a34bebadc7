//! Finds the register limit under which a function comes out best.
//!
//! The limit counts live registers, but waves follow from allocated ones. So each attempt is given a trial allocation,
//! and what that shows sets the next limit.

use super::analysis::Analysis;
use super::attempt::Attempt;
use super::planner::{Planner, is_clearly_more};
use crate::pressure::{Margin, Pressure};

/// Each is a whole plan of the function. With two, loops of generated shapes are 0.5% slower, and with one 2%.
const MOST_RETRIES: usize = 4;
/// Registers by which a tighter limit overshoots, since the allocator may lose more of the next order. With 0 or 4,
/// loops of generated shapes are 1% slower.
const OVERSHOOT: u32 = 2;

/// The best attempt found.
pub fn best(planner: &Planner) -> Attempt {
    let analysis = planner.analysis;
    let mut best = planner.attempt(analysis.goal.limit);
    let mut aim = analysis.goal.waves;
    let mut tighter = aim.and_then(|aim| tighter_limit(&best, aim, analysis));
    let mut is_loosest = false;
    for retry in 0.. {
        let may_retry = retry < MOST_RETRIES;
        let attempt = if let Some(limit) = tighter.take().filter(|_| may_retry) {
            planner.attempt(limit)
        } else if let Some(aim) =
            aim.as_mut().filter(|aim| may_retry && should_drop_a_wave(&best, **aim, analysis))
        {
            *aim -= 1;
            let attempt = planner.attempt(analysis.goal.limit_at(*aim, &analysis.occupancy));
            tighter = tighter_limit(&attempt, *aim, analysis);
            attempt
        } else if clearly_lost_slots(&best) && !std::mem::replace(&mut is_loosest, true) {
            planner.attempt(analysis.goal.loosest_limit(best.waves, &analysis.occupancy))
        } else {
            break;
        };
        // Where VGPRs overflow in any order, the trial allocation cannot tell two attempts apart.
        if aim.map_or(attempt.lost_slots() < best.lost_slots(), |_| attempt.beats(&best, analysis)) {
            best = attempt;
        }
    }
    best
}

/// The live registers of `attempt`, less what its allocation is over by. `None` if it is sure of its `aim`, or if
/// no order found is that low in pressure.
fn tighter_limit(attempt: &Attempt, aim: u32, analysis: &Analysis) -> Option<Pressure> {
    if attempt.sure_waves >= Some(aim) {
        return None;
    }
    let (goal, occupancy, need) = (&analysis.goal, &analysis.occupancy, attempt.need);
    let over =
        (need.allocated - occupancy.limit(aim, need.allocated.agprs(), Margin::Allocated)).vectors_over();
    let limit = goal
        .limit_at(aim, occupancy)
        .with_vectors_at_most(need.live.vector().saturating_sub(over + OVERSHOOT));
    let is_last_resort = aim <= occupancy.least;
    (over > 0 && (is_last_resort || limit.vector() >= goal.peak.vector())).then_some(limit)
}

/// Whether `aim` was missed, or is a wave more than the input had and may cost more cycles than it hides.
fn should_drop_a_wave(best: &Attempt, aim: u32, analysis: &Analysis) -> bool {
    if aim <= analysis.occupancy.least {
        return false;
    }
    // No search comes near the floor on cycles, so half as much again is the most to hope for.
    let hoped_for = best.hot(|region| region.cycles_bound) * 3 / 2;
    let might_pay = hoped_for * u64::from(aim) < best.cycles() * u64::from(aim - 1);
    best.waves < Some(aim) || aim > analysis.waves_before() && might_pay
}

/// Whether it is worth trying the limit without its margins.
fn clearly_lost_slots(attempt: &Attempt) -> bool {
    let filled = attempt.hot(|region| region.after.filled);
    is_clearly_more(filled + attempt.lost_slots(), filled)
}

//! Finds the register limit under which a function comes out best.
//!
//! The limit counts live registers, but waves follow from allocated ones. So each attempt is given a trial
//! allocation, and one that misses its waves is repeated under a tighter limit, or else for one wave fewer.

use std::cmp::Reverse;

use super::occupancy::Margin;
use super::outline::{Need, Outline};
use super::plan::{Plan, Slots};
use crate::pressure::Pressure;
use crate::report::{FunctionReport, RegionReport};

const MOST_ATTEMPTS: usize = 5;
const ATTEMPTS_FOR_ONE_OCCUPANCY: usize = 2;

/// Every region planned under one limit.
pub struct Attempt {
    pub plans: Vec<Plan>,
    pub need: Need,
    /// `None` if it is foreseen to spill.
    pub waves: Option<u32>,
    /// The waves that it has even if the forecast is a little low.
    sure_waves: Option<u32>,
}

impl Attempt {
    pub fn new(outline: &Outline, limit: Pressure, slots: Slots) -> Self {
        let plans = outline.plans(limit, slots);
        let need = outline.need(plans.iter().map(|plan| &plan.order));
        let Outline { occupancy, .. } = outline;
        Self {
            plans,
            need,
            waves: occupancy.waves(need.allocated),
            sure_waves: occupancy.sure_waves(need.allocated),
        }
    }

    /// The best attempt found.
    pub fn best(outline: &Outline) -> Self {
        let Outline { goal, occupancy, .. } = outline;
        let mut best = Self::new(outline, goal.limit, Slots::Search);
        let kept_waves = occupancy.reached(outline.before.allocated);
        let Some(mut aim) = goal.waves else { return best.or_looser(outline, kept_waves) };
        let (mut last_need, mut last_waves, mut tries) = (best.need, best.sure_waves, 1);
        for _ in 1..MOST_ATTEMPTS {
            let is_met = best.waves >= Some(aim);
            let tighter = (last_waves < Some(aim) && tries < ATTEMPTS_FOR_ONE_OCCUPANCY)
                .then(|| tighter_limit(outline, last_need, aim));
            let limit = match tighter.flatten() {
                Some(limit) => limit,
                None if aim > occupancy.least
                    && (!is_met || aim > kept_waves && best.might_pay_to_drop_a_wave(aim)) =>
                {
                    (aim, tries) = (aim - 1, 0);
                    goal.limit_at(aim, occupancy)
                }
                None => break,
            };
            let attempt = Self::new(outline, limit, Slots::Search);
            (last_need, last_waves, tries) = (attempt.need, attempt.sure_waves, tries + 1);
            if attempt.beats(&best, kept_waves) {
                best = attempt;
            }
        }
        if best.waves.is_some() {
            best = best.or_looser(outline, kept_waves);
        }
        let spills =
            best.waves.is_none() && outline.regions.iter().any(|region| !region.problem.pipelines.is_empty());
        let frugal = spills.then(|| Self::new(outline, Pressure::default(), Slots::Settle));
        frugal.filter(|frugal| frugal.waves.is_some()).unwrap_or(best)
    }

    /// Where the limit cost more than one slot in fifty, tries again without its margins.
    fn or_looser(self, outline: &Outline, kept_waves: u32) -> Self {
        let lost = |region: &RegionReport| {
            region.filled_ignoring_registers.map_or(0, |best| best - region.after.filled)
        };
        if self.hot(lost) * 50 <= self.hot(|region| region.after.filled) {
            return self;
        }
        let looser =
            Self::new(outline, outline.goal.loosest_limit(self.waves, &outline.occupancy), Slots::Search);
        // Where VGPRs overflow in any order, the trial allocation cannot tell the two apart.
        let is_better = match outline.goal.waves {
            None => looser.hot(lost) < self.hot(lost),
            Some(_) => looser.beats(&self, kept_waves),
        };
        if is_better { looser } else { self }
    }

    /// More waves win, and then slots and cycles. But a wave is only worth having for the stalls that it hides:
    /// one beyond the input's `kept_waves` loses if squeezing into its registers slows the loop by more.
    fn beats(&self, other: &Self, kept_waves: u32) -> bool {
        let quality = |one: &Self| {
            let spilled = one.waves.is_none().then(|| one.need.allocated.vector());
            let filled: u32 = one.plans.iter().map(|plan| plan.report.after.filled).sum();
            (spilled, Reverse(one.sure_waves), Reverse(filled), one.cycles())
        };
        match (self.waves, other.waves) {
            (own, theirs) if own == theirs => quality(self) < quality(other),
            (Some(own), Some(theirs)) if own.min(theirs) >= kept_waves => {
                self.cycles() * u64::from(theirs) < other.cycles() * u64::from(own)
            }
            (own, theirs) => own > theirs,
        }
    }

    /// No search comes near the floor on cycles, so half as much again is the most to hope for.
    fn might_pay_to_drop_a_wave(&self, waves: u32) -> bool {
        let hoped_for = self.hot(|region| region.cycles_bound) * 3 / 2;
        hoped_for * u64::from(waves) < self.cycles() * u64::from(waves - 1)
    }

    fn cycles(&self) -> u64 {
        self.hot(|region| region.after.cycles)
    }

    /// The sum of a figure over the innermost loops, or with none over everything.
    fn hot(&self, figure: fn(&RegionReport) -> u32) -> u64 {
        let regions = || self.plans.iter().map(|plan| &plan.report);
        let has_loops = regions().any(|region| region.in_loop);
        regions().filter(|region| region.in_loop == has_loops).map(|region| u64::from(figure(region))).sum()
    }

    pub fn report(&self, outline: &Outline) -> FunctionReport {
        FunctionReport {
            function: outline.function.name.clone(),
            cpu: outline.cpu.name().to_owned(),
            strategy: outline.strategy,
            occupancy: outline.occupancy.reached(self.need.allocated),
            occupancy_before: outline.occupancy.reached(outline.before.allocated),
            registers: self.need.live.into(),
            relocated: 0,
        }
    }
}

/// The live registers of `need`, less what its allocation was over by; `None` if no order found is that lean.
fn tighter_limit(outline: &Outline, need: Need, waves: u32) -> Option<Pressure> {
    let (goal, occupancy) = (&outline.goal, &outline.occupancy);
    let over =
        (need.allocated - occupancy.limit(waves, need.allocated.agprs(), Margin::Allocated)).vectors_over();
    let limit =
        goal.limit_at(waves, occupancy).with_vectors_at_most(need.live.vector().saturating_sub(over + 2));
    let is_last_resort = waves <= occupancy.least;
    (over > 0 && (is_last_resort || limit.vector() >= goal.peak.vector())).then_some(limit)
}

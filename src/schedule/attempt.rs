//! One plan for each region of a function, carried out on a copy, and what makes one such attempt better than another.

use std::cmp::Reverse;

use super::analysis::{Analysis, RegisterUse};
use super::apply::reordered;
use super::goal;
use super::plan::Plan;
use crate::ir::Function;
use crate::options::{Objective, Options};
use crate::pressure::allocated;
use crate::report::{FunctionReport, RegionReport};

pub struct Attempt {
    /// By region.
    pub plans: Vec<Plan>,
    /// The function in the planned orders. The checker has not seen it yet.
    pub scheduled: Function,
    pub need: RegisterUse,
    /// `None` if it is foreseen to spill.
    pub waves: Option<u32>,
    /// The waves that it has even if the forecast is a little low.
    pub sure_waves: Option<u32>,
}

impl Attempt {
    pub fn new(analysis: &Analysis, plans: Vec<Plan>) -> Self {
        let Analysis { function, cpu, regions, occupancy, liveness, .. } = analysis;
        let orders = || plans.iter().map(|plan| &plan.order);
        let scheduled = reordered(function, regions, orders());
        let live = goal::peak(regions, orders(), analysis.at_boundaries);
        let allocated = if analysis.options.ignore_pressure {
            live
        } else {
            allocated(&scheduled, liveness, *cpu).max(live)
        };
        let (waves, sure_waves) = (occupancy.waves(allocated), occupancy.sure_waves(allocated));
        Self { plans, scheduled, need: RegisterUse { live, allocated }, waves, sure_waves }
    }

    /// More waves win, and then slots and cycles. But a wave is only worth having for the stalls that it hides:
    /// one that the input did not have loses if squeezing into its registers slows the loop by more.
    pub fn beats(&self, other: &Self, analysis: &Analysis) -> bool {
        match (self.waves, other.waves) {
            (own, theirs) if own == theirs => self.standing(analysis, 0) < other.standing(analysis, 0),
            (Some(own), Some(theirs)) if own.min(theirs) >= analysis.waves_before() => {
                self.cycles() * u64::from(theirs) < other.cycles() * u64::from(own)
            }
            (own, theirs) => own > theirs,
        }
    }

    /// Whether it is worse by the goals in their strict order: registers, slots, cycles.
    pub fn is_behind(&self, other: &Self, analysis: &Analysis) -> bool {
        // Where every order overflows into AGPRs, all that stay within the goal's limit are alike.
        let tolerated = if analysis.goal.waves.is_none() { analysis.goal.limit.vector() } else { 0 };
        self.standing(analysis, tolerated) > other.standing(analysis, tolerated)
    }

    /// Less is better. Of attempts that spill, one with more than `tolerated` vector registers spills more.
    fn standing(&self, analysis: &Analysis, tolerated: u32) -> impl Ord + use<> {
        let spilling = self.waves.is_none().then(|| self.need.allocated.vector().max(tolerated));
        let registers = (Reverse(self.waves), spilling, Reverse(self.sure_waves));
        let filled: u32 = self.plans.iter().map(|plan| plan.report.after.filled).sum();
        let Options { ignore_pressure, objective, .. } = *analysis.options;
        (
            (!ignore_pressure).then_some(registers),
            (objective == Objective::Hints).then_some(Reverse(filled)),
            self.cycles(),
        )
    }

    pub fn cycles(&self) -> u64 {
        self.hot(|region| region.after.cycles)
    }

    /// The slots that the register limit cost.
    pub fn lost_slots(&self) -> u64 {
        self.hot(|region| region.filled_ignoring_registers.map_or(0, |best| best - region.after.filled))
    }

    /// The sum of a figure over the innermost loops, or with none over everything.
    pub fn hot(&self, figure: fn(&RegionReport) -> u32) -> u64 {
        let regions = || self.plans.iter().map(|plan| &plan.report);
        let has_loops = regions().any(|region| region.in_loop);
        regions().filter(|region| region.in_loop == has_loops).map(|region| u64::from(figure(region))).sum()
    }

    pub fn report(&self, analysis: &Analysis) -> FunctionReport {
        FunctionReport {
            function: analysis.function.name.clone(),
            cpu: analysis.cpu.name().to_owned(),
            strategy: analysis.strategy,
            occupancy: analysis.occupancy.reached(self.need.allocated),
            occupancy_before: analysis.waves_before(),
            registers: self.need.live.into(),
            relocated: 0,
        }
    }
}

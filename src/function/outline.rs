//! A function's regions with their new orders, before anything is moved.

use rayon::prelude::*;

use super::goal::{self, Goal};
use super::occupancy::{Margin, Occupancy};
use super::plan::{Plan, Planner, Task};
use super::regions::{Region, regions};
use super::traces::{Trace, traces};
use crate::ir::Function;
use crate::isa::Cpu;
use crate::options::{Options, Strategy};
use crate::pressure::Pressure;
use crate::report::{FunctionReport, RegionReport};

/// Where in the compiler the function is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Before register allocation.
    Virtual,
    /// After it: the slots that are filled stay filled, and no more are looked for.
    Allocated,
}

/// A function's regions, and the waves that they allow.
pub struct Outline {
    pub regions: Vec<Region>,
    pub goal: Goal,
    pub occupancy: Occupancy,
    pub strategy: Strategy,
    /// The most that is live where no order has a say.
    at_boundaries: Pressure,
}

impl Outline {
    pub fn new(function: &Function, cpu: Cpu, options: &Options) -> Self {
        let (regions, at_boundaries) = regions(function, cpu);
        let occupancy = Occupancy::new(&function.attributes, cpu);
        let strategy = options.strategy.unwrap_or(match function.attributes.strategy.as_deref() {
            Some("coexec") => Strategy::Coexec,
            _ => Strategy::MaxOccupancy,
        });
        let goal = match options.ignore_pressure {
            true => Goal::unlimited(&regions),
            false => Goal::new(&regions, at_boundaries, &occupancy, strategy),
        };
        Self { regions, goal, occupancy, strategy, at_boundaries }
    }

    /// One plan for each region.
    ///
    /// A wave is worth having because it hides stalls. So one that the input did not have is given up again
    /// if squeezing into its registers adds more stalls than it can hide.
    pub fn plans(&self, function: &Function, cpu: Cpu, options: &Options, stage: Stage) -> Vec<Plan> {
        let mut plans = self.plans_within(self.goal.limit, function, cpu, options, stage);
        for waves in (self.goal.input_waves..self.goal.waves.unwrap_or(0)).rev() {
            let is_worth = |cycles: u64| cycles * u64::from(waves + 1) < hot(&plans, |own| own.after.cycles) * u64::from(waves);
            // No search comes near the floor where registers are short.
            if !is_worth(hot(&plans, |own| own.cycles_bound) * 3 / 2) {
                break;
            }
            let roomier = self.plans_within(self.goal.limit_at(waves, &self.occupancy), function, cpu, options, stage);
            if !is_worth(hot(&roomier, |own| own.after.cycles)) {
                break;
            }
            plans = roomier;
        }
        plans
    }

    fn plans_within(&self, limit: Pressure, function: &Function, cpu: Cpu, options: &Options, stage: Stage) -> Vec<Plan> {
        let traces = traces(function);
        let with_pipelines =
            self.regions.iter().filter(|region| !region.problem.pipelines.is_empty()).count();
        let planner = Planner {
            function,
            cpu,
            options: &options.for_part(1.0 / with_pipelines.max(1) as f32),
            limit,
            keeps_fit: stage == Stage::Allocated,
            has_loops: traces.iter().any(|trace| trace.is_loop),
        };
        let plan_trace = |trace: &Trace| {
            let start = |block| self.regions.partition_point(|region| region.block < block);
            let indices: Vec<usize> =
                trace.blocks.iter().flat_map(|&block| start(block)..start(block + 1)).collect();
            let task = |&index: &usize| Task { region: &self.regions[index], lean: &self.goal.lean[index] };
            let plans = planner.plan(trace, &indices.iter().map(task).collect::<Vec<_>>());
            indices.into_iter().zip(plans)
        };
        let mut plans: Vec<_> = traces.par_iter().with_max_len(1).flat_map_iter(plan_trace).collect();
        plans.sort_by_key(|(index, _)| *index);
        plans.into_iter().map(|(_, plan)| plan).collect()
    }

    /// The waves that the input order allows.
    pub fn occupancy_before(&self) -> u32 {
        let inputs: Vec<_> = self.regions.iter().map(|region| region.problem.input_order()).collect();
        self.occupancy.reached(goal::peak(&self.regions, &inputs, self.at_boundaries), Margin::None)
    }

    pub fn report(&self, function: &Function, cpu: Cpu, plans: &[Plan]) -> FunctionReport {
        let orders: Vec<_> = plans.iter().map(|plan| plan.order.clone()).collect();
        let peak = goal::peak(&self.regions, &orders, self.at_boundaries);
        FunctionReport {
            function: function.name.clone(),
            cpu: cpu.name().to_owned(),
            strategy: self.strategy,
            occupancy: self.occupancy.reached(peak, Margin::None),
            occupancy_before: self.occupancy_before(),
            registers: peak.into(),
            relocated: 0,
        }
    }
}

/// The sum of a figure over the innermost loops, or with none over everything.
fn hot(plans: &[Plan], figure: fn(&RegionReport) -> u32) -> u64 {
    let has_loops = plans.iter().any(|plan| plan.report.in_loop);
    plans.iter().filter(|plan| plan.report.in_loop == has_loops).map(|plan| u64::from(figure(&plan.report))).sum()
}

//! A function's regions and its goal, before anything is moved.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::apply::reordered;
use super::goal::{self, Goal};
use super::occupancy::Occupancy;
use super::plan::{Plan, Planner, Slots, Task};
use super::regions::{Region, regions_with};
use super::traces::{Trace, traces};
use crate::graph::NodeId;
use crate::ir::Function;
use crate::isa::Cpu;
use crate::options::{Options, Strategy};
use crate::pipeline::Solution;
use crate::pressure::{Liveness, Pressure, allocated};

/// A function's regions, and the waves that they allow.
pub struct Outline<'a> {
    pub function: &'a Function,
    pub cpu: Cpu,
    pub options: &'a Options,
    pub strategy: Strategy,
    pub regions: Vec<Region>,
    pub occupancy: Occupancy,
    pub goal: Goal,
    /// The registers of the input order.
    pub before: Need,
    pub liveness: Liveness,
    /// The most that is live where no order has a say.
    at_boundaries: Pressure,
    /// By region: its best fit with registers ignored, which holds under any limit.
    solutions: Vec<OnceLock<Solution>>,
}

/// A function's registers in one order.
#[derive(Clone, Copy)]
pub struct Need {
    /// The most that are live at once.
    pub live: Pressure,
    /// What the allocator is foreseen to use; with registers ignored, the same.
    pub allocated: Pressure,
}

impl<'a> Outline<'a> {
    pub fn new(function: &'a Function, cpu: Cpu, options: &'a Options) -> Self {
        let liveness = Liveness::new(function);
        let ((regions, at_boundaries), allocated) = rayon::join(
            || regions_with(function, &liveness, cpu),
            || {
                if options.ignore_pressure {
                    Pressure::default()
                } else {
                    allocated(function, &liveness, cpu)
                }
            },
        );
        let occupancy = Occupancy::new(&function.attributes, cpu);
        let strategy = options.strategy.unwrap_or(match function.attributes.strategy.as_deref() {
            Some("coexec") => Strategy::Coexec,
            _ => Strategy::MaxOccupancy,
        });
        let inputs: Vec<_> = regions.iter().map(|region| region.problem.input_order()).collect();
        let live = goal::peak(&regions, inputs.iter(), at_boundaries);
        let goal = match (options.ignore_pressure, strategy) {
            (true, _) => Goal::unlimited(inputs),
            (_, Strategy::MaxOccupancy) => {
                Goal::new(&regions, inputs, at_boundaries, &occupancy, occupancy.most)
            }
            (_, Strategy::Coexec) => {
                Goal::new(&regions, inputs, at_boundaries, &occupancy, occupancy.reached(live))
            }
        };
        let solutions = regions.iter().map(|_| OnceLock::new()).collect();
        let before = Need { live, allocated: allocated.max(live) };
        Self {
            function,
            cpu,
            options,
            strategy,
            regions,
            occupancy,
            goal,
            before,
            liveness,
            at_boundaries,
            solutions,
        }
    }

    /// One plan for each region.
    pub fn plans(&self, limit: Pressure, slots: Slots) -> Vec<Plan> {
        let Self { function, cpu, strategy, .. } = *self;
        let traces = traces(function);
        let with_pipelines =
            self.regions.iter().filter(|region| !region.problem.pipelines.is_empty()).count();
        let options = &self.options.for_part(1.0 / with_pipelines.max(1) as f32);
        let has_loops = traces.iter().any(|trace| trace.is_loop);
        let planner = Planner { function, cpu, options, strategy, limit, slots, has_loops };
        let plan_trace = |trace: &Trace| {
            let start = |block| self.regions.partition_point(|region| region.block < block);
            let indices: Vec<usize> =
                trace.blocks.iter().flat_map(|&block| start(block)..start(block + 1)).collect();
            let task = |&index: &usize| Task {
                region: &self.regions[index],
                lean: &self.goal.lean[index],
                solution: &self.solutions[index],
            };
            let plans = planner.plan(trace, &indices.iter().map(task).collect::<Vec<_>>());
            indices.into_iter().zip(plans)
        };
        let mut plans: Vec<_> = traces.par_iter().with_max_len(1).flat_map_iter(plan_trace).collect();
        plans.sort_by_key(|(index, _)| *index);
        plans.into_iter().map(|(_, plan)| plan).collect()
    }

    /// The function's registers with its regions in these orders.
    pub fn need<'b>(&self, orders: impl Iterator<Item = &'b Vec<NodeId>> + Clone) -> Need {
        let live = goal::peak(&self.regions, orders.clone(), self.at_boundaries);
        if self.options.ignore_pressure {
            return Need { live, allocated: live };
        }
        let scheduled = reordered(self.function, &self.regions, orders);
        Need { live, allocated: allocated(&scheduled, &self.liveness, self.cpu).max(live) }
    }
}

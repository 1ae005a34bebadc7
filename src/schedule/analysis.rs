//! A function's regions and its goal, before anything is moved.

use super::goal::{self, Goal};
use super::regions::{Region, regions_with};
use crate::ir::Function;
use crate::isa::Cpu;
use crate::options::{Options, Strategy};
use crate::pressure::{Liveness, Occupancy, Pressure, allocated};

/// A function's regions, and the waves that they allow.
pub struct Analysis<'a> {
    pub function: &'a Function,
    pub cpu: Cpu,
    pub options: &'a Options,
    pub strategy: Strategy,
    pub regions: Vec<Region>,
    pub occupancy: Occupancy,
    pub goal: Goal,
    /// The registers of the input order.
    pub before: RegisterUse,
    pub liveness: Liveness,
    /// The most that is live where no order has a say.
    pub at_boundaries: Pressure,
    /// It has been through the solver already. It keeps its slots, and gains only what a greedy pass finds.
    pub is_allocated: bool,
}

/// A function's registers in one order.
#[derive(Clone, Copy)]
pub struct RegisterUse {
    /// The most that are live at once.
    pub live: Pressure,
    /// What the allocator is foreseen to use; with registers ignored, the same.
    pub allocated: Pressure,
}

impl<'a> Analysis<'a> {
    pub fn new(function: &'a Function, cpu: Cpu, options: &'a Options) -> Self {
        let liveness = Liveness::new(function);
        let ((regions, at_boundaries), allocated) = rayon::join(
            || regions_with(function, &liveness, cpu),
            || (!options.ignore_pressure).then(|| allocated(function, &liveness, cpu)),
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
        let before = RegisterUse { live, allocated: allocated.map_or(live, |allocated| allocated.max(live)) };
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
            is_allocated: false,
        }
    }

    /// The waves of the input order.
    pub fn waves_before(&self) -> u32 {
        self.occupancy.reached(self.before.allocated)
    }
}

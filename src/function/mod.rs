//! Schedules a whole function: regions, the occupancy goal, new orders, and the check of the result.

mod apply;
mod flags;
mod goal;
pub mod hints;
mod occupancy;
mod outline;
mod plan;
pub mod regions;
pub mod traces;

pub use occupancy::tune;
pub use outline::{Outline, Stage};
pub use plan::Plan;

use crate::ir::Function;
use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning};

/// Schedules `function` in place. The report's lines are left for the caller to fill in.
pub fn schedule(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    run(function, cpu, options, Stage::Virtual)
}

/// Schedules `function` again after register allocation and before waits and padding are added, to hide the
/// copies and the hazards that allocation brought. It keeps the slots that the hints still in it find filled.
pub fn reschedule(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    run(function, cpu, &Options { ignore_pressure: true, ..options.clone() }, Stage::Allocated)
}

fn run(function: &mut Function, cpu: Cpu, options: &Options, stage: Stage) -> Report {
    let outline = Outline::new(function, cpu, options);
    let plans = outline.plans(function, cpu, options, stage);
    let warnings: Vec<Warning> = outline.regions.iter().flat_map(|region| region.warnings.clone()).collect();
    for (region, plan) in outline.regions.iter().zip(&plans) {
        let order: Vec<_> = plan.order.iter().map(|node| region.nodes[node.index()] - region.span.start).collect();
        apply::reorder(&mut function.blocks[region.block].instructions[region.span.clone()], &order);
    }
    let summary = outline.report(function, cpu, &plans);
    if stage != Stage::Allocated && function.attributes.occupancy.is_some() {
        function.attributes.occupancy = Some(summary.occupancy);
    }
    let regions = plans.into_iter().map(|plan| plan.report).filter(|region| region.instructions > 1 || region.asked > 0);
    Report { functions: vec![summary], regions: regions.collect(), warnings }
}

//! Solves one region.

use rustc_hash::FxHashMap;

use super::Region;
use crate::graph::NodeId;
use crate::ir::{Function, Origin};
use crate::isa::Cpu;
use crate::report::{RegionReport, Report, Warning};
use crate::schedule::regions::regions;
use crate::schedule::spans::takes_part;
use crate::{Options, pipeline, schedule};

/// A legal order of a region, and how good it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Schedule {
    /// The region's instructions, by number, in their new order.
    pub order: Vec<usize>,
    /// The slots that it fills in pipeline order.
    pub filled: u32,
    /// The slots asked for, less those filled.
    pub cost: u64,
    /// No legal order fills more slots.
    pub bound: u32,
    /// It fills `bound` slots, so no order costs less.
    pub proved: bool,
    /// The filled slots, pipeline by pipeline, in order.
    pub slots: Vec<Slot>,
    /// Its cycles and registers beside the input's; `None` for a region with nothing to order.
    pub report: Option<RegionReport>,
    /// What the caller should know.
    pub warnings: Vec<Warning>,
}

/// A filled slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// The pipeline.
    pub sync_id: i64,
    /// The group's place in its pipeline, from 0.
    pub group: u32,
    /// The group's mask, of [`class`](crate::class) bits.
    pub mask: u32,
    /// The number of the instruction that fills it.
    pub instruction: usize,
}

/// Finds the order of `region` that fills most of its pipelines' slots, and among those a fast one.
///
/// The region is solved as if its function had no other, so it aims for the most waves that its own registers
/// allow. One from MIR keeps the orders that waits and barriers elsewhere in its function count on.
/// [`schedule`](crate::schedule) weighs a whole function.
///
/// ```
/// let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
/// for region in wavesched::Region::from_mir(&mir)? {
///     let schedule = wavesched::solve(&region, "gfx942".parse()?);
///     assert_eq!(schedule.order.len(), region.instructions().len());
///     assert!(schedule.filled <= schedule.bound);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve(region: &Region, cpu: Cpu) -> Schedule {
    solve_with(region, cpu, &Options::default())
}

/// [`solve`] with options.
///
/// ```
/// use wavesched::{Options, Region, Solver, solve_with};
///
/// let regions = Region::from_mir(&std::fs::read_to_string("examples/attention.gfx942.mir")?)?;
/// let hot = regions.iter().find(|region| region.is_loop()).unwrap();
/// let exact = Options { ignore_pressure: true, ..Options::default() };
/// let greedy = Options { solver: Solver::Greedy, ..exact.clone() };
/// let cpu = "gfx942".parse()?;
/// assert!(solve_with(hot, cpu, &exact).cost <= solve_with(hot, cpu, &greedy).cost);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve_with(region: &Region, cpu: Cpu, options: &Options) -> Schedule {
    let input = &region.function;
    let cpu = cpu.with_features(input.attributes.features.as_deref().unwrap_or(""));
    let mut scheduled = input.clone();
    let own = || origins(input).flatten();
    let outer = region.context.as_ref().zip(own().next().zip(own().last()));
    let mut report = match outer.map_or(Ok(Vec::new()), |(context, ends)| context.orders(ends.into(), cpu)) {
        Ok(orders) => {
            scheduled.outer_orders = orders;
            schedule::schedule(&mut scheduled, cpu, &Options { no_remat: true, ..options.clone() })
        }
        Err(why) => Report::refusal(why),
    };
    let numbers: FxHashMap<_, usize> = origins(input).zip(0..).collect();
    let order: Vec<usize> = origins(&scheduled).map(|origin| numbers[&origin]).collect();
    let Some(figures) = report.regions.pop() else {
        return Schedule {
            order,
            proved: report.warnings.is_empty(),
            warnings: report.warnings,
            ..Schedule::default()
        };
    };
    Schedule {
        slots: if figures.asked > 0 { slots(input, cpu, &order) } else { Vec::new() },
        order,
        filled: figures.after.filled,
        cost: figures.asked - u64::from(figures.after.filled),
        bound: figures.bound,
        proved: figures.proved,
        report: Some(figures),
        warnings: report.warnings,
    }
}

fn origins(function: &Function) -> impl Iterator<Item = Option<Origin>> {
    function.blocks[0].instructions.iter().filter(|one| takes_part(one)).map(|one| one.origin)
}

fn slots(function: &Function, cpu: Cpu, order: &[usize]) -> Vec<Slot> {
    let nodes: Vec<NodeId> = order.iter().map(|&number| number.into()).collect();
    let mut slots = Vec::new();
    for pipeline in regions(function, cpu).0.iter().flat_map(|region| &region.problem.pipelines) {
        let groups = pipeline::assign(pipeline, &nodes);
        slots.extend(order.iter().filter_map(|&instruction| {
            let group = groups[instruction]?;
            Some(Slot {
                sync_id: pipeline.sync_id,
                group,
                mask: pipeline.groups[group as usize].mask,
                instruction,
            })
        }));
    }
    slots
}

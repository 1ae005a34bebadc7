//! Schedules a whole function: regions, the occupancy goal, moves between blocks, new orders, and the check.

mod apply;
mod commit;
mod flags;
mod goal;
pub mod hints;
mod occupancy;
mod outline;
mod plan;
pub mod regions;
mod relocate;
#[cfg(test)]
mod tests;
pub mod traces;

pub use occupancy::tune;
pub use outline::{Outline, Stage};
pub use plan::Plan;

use crate::ir::{Function, Instruction};
use crate::isa::{Cpu, Opcode};
use crate::options::Options;
use crate::report::{Report, Warning};

/// Schedules `function` in place. The report's lines are left for the caller to fill in.
pub fn schedule(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    if let Some(wait) = counted_wait(function) {
        let message = format!("`{}` already has its waits or padding, so it stays as it came", function.name);
        return Report { warnings: vec![Warning::about(wait.origin, message)], ..Report::default() };
    }
    let outline = Outline::new(function, cpu, options);
    let relocated = (!options.no_remat).then(|| with_moves(function, &outline, cpu, options)).flatten();
    let (mut scheduled, report) =
        relocated.unwrap_or_else(|| in_place(function, &outline, cpu, options, Stage::Virtual));
    if let (Some(occupancy), [own]) = (&mut scheduled.attributes.occupancy, &report.functions[..]) {
        *occupancy = own.occupancy;
    }
    *function = scheduled;
    report
}

/// Schedules `function` again after register allocation and before waits and padding are added, to hide the
/// copies and the hazards that allocation brought. It keeps the slots that the hints still in it find filled.
pub fn reschedule(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    let options = Options { ignore_pressure: true, ..options.clone() };
    let (scheduled, report) =
        in_place(function, &Outline::new(function, cpu, &options), cpu, &options, Stage::Allocated);
    *function = scheduled;
    report
}

/// In allocated code, a wait or a nop protects whatever happens to follow it, and no dependence says so.
fn counted_wait(function: &Function) -> Option<&Instruction> {
    let is_counted = |opcode: Opcode| {
        opcode == Opcode::S_NOP || opcode.name().starts_with("S_WAIT") && !opcode.name().ends_with("_soft")
    };
    let mut instructions =
        function.blocks.iter().flat_map(|block| &block.instructions).flat_map(Instruction::members);
    function.registers.is_empty().then(|| instructions.find(|one| one.opcode.is_some_and(is_counted)))?
}

/// The schedule with instructions sunk or rematerialised; `None` if that gains nothing.
fn with_moves(
    input: &Function,
    unmoved: &Outline,
    cpu: Cpu,
    options: &Options,
) -> Option<(Function, Report)> {
    let (moved, count) = relocate::propose(input, unmoved, cpu)?;
    let outline = Outline::new(&moved, cpu, options);
    if !outline.goal.beats(&unmoved.goal) {
        return None;
    }
    let (scheduled, mut report) = run(input, &moved, &outline, cpu, options, Stage::Virtual)?;
    report.functions[0].relocated = count;
    report.functions[0].occupancy_before = unmoved.occupancy_before();
    Some((scheduled, report))
}

/// The schedule with every instruction in its block.
fn in_place(
    input: &Function,
    outline: &Outline,
    cpu: Cpu,
    options: &Options,
    stage: Stage,
) -> (Function, Report) {
    run(input, input, outline, cpu, options, stage).unwrap_or_else(|| {
        let message =
            format!("the checker rejects `{}` even in its input order, so it stays as it came", input.name);
        (input.clone(), Report { warnings: vec![Warning::about(None, message)], ..Report::default() })
    })
}

fn run(
    input: &Function,
    function: &Function,
    outline: &Outline,
    cpu: Cpu,
    options: &Options,
    stage: Stage,
) -> Option<(Function, Report)> {
    let mut plans = outline.plans(function, cpu, options, stage);
    let mut warnings: Vec<Warning> =
        outline.regions.iter().flat_map(|region| region.warnings.clone()).collect();
    let scheduled = commit::commit(input, function, &outline.regions, &mut plans, &mut warnings)?;
    let functions = vec![outline.report(function, cpu, &plans)];
    let regions = plans
        .into_iter()
        .map(|plan| plan.report)
        .filter(|region| region.instructions > 1 || region.asked > 0);
    Some((scheduled, Report { functions, regions: regions.collect(), warnings }))
}

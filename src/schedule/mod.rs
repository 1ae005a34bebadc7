//! Schedules a whole function: regions, the occupancy goal, moves between blocks, new orders, and the check.

mod analysis;
mod apply;
mod attempt;
mod commit;
pub mod completion;
mod effort;
mod fixed;
mod flags;
mod goal;
pub mod hints;
mod holds;
mod inline;
pub mod limits;
mod m0;
mod plan;
mod planner;
pub mod regions;
mod relocate;
pub mod spans;
pub mod supply;
#[cfg(test)]
mod tests;
pub mod traces;
mod undefined;
mod waves;

pub use analysis::Analysis;
pub use goal::Goal;
pub use inline::Objection;
pub use relocate::propose;

use crate::asm::{self, Assembler};
use crate::ir::{Function, Origin};
use crate::isa::{Cpu, Features};
use crate::options::{Options, Strategy};
use crate::pipeline::Effort;
use crate::report::{Report, Warning};
use attempt::Attempt;
use commit::commit;
use planner::Planner;

/// Settles all that the function's dependences rest on. The warning says what was done about M0.
pub fn prepare(function: &mut Function, cpu: Cpu) -> Result<Option<Warning>, (Option<Origin>, Objection)> {
    inline::read(function, cpu).inspect(|_| undefined::keep_lanes_defined(function))
}

/// Schedules `function` in place. The report's lines are left for the caller to fill in.
pub fn schedule(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    match prepare(function, cpu) {
        Ok(moved_m0) => {
            let mut report = schedule_prepared(function, cpu, options);
            report.warnings.extend(moved_m0);
            report
        }
        Err((origin, objection)) => Report::refusal(Warning::leaving(&function.name, origin, objection)),
    }
}

/// [`schedule`], for a function that has been through [`prepare`].
pub fn schedule_prepared(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    if let Err(refusal) = limits::check(function).and_then(|()| limits::check_unpadded(function)) {
        return Report::refusal(refusal);
    }
    let analysis = Analysis::new(function, cpu, options);
    let relocated = (!options.no_remat).then(|| with_moves(&analysis)).flatten();
    let (mut scheduled, report) = relocated.unwrap_or_else(|| in_place(&analysis, waves::best));
    if let (Some(occupancy), [own]) = (&mut scheduled.attributes.occupancy, &report.functions[..]) {
        *occupancy = own.occupancy;
    }
    *function = scheduled;
    report
}

/// [`schedule`], for a caller that can take new instructions: coexec on gfx1250 then adds the `KILL`s of [`holds`].
pub fn schedule_and_hold(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    let report = schedule(function, cpu, options);
    if cpu.has(Features::WMMA_COEXECUTION)
        && report.functions.iter().any(|own| own.strategy == Strategy::Coexec)
    {
        holds::add(function, cpu);
    }
    report
}

/// Schedules `function` again after register allocation and before waits and padding are added, to hide the
/// copies and the hazards that allocation brought. It keeps the slots that the hints still in it find filled.
pub fn reschedule(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    if let Err(refusal) = limits::check(function) {
        return Report::refusal(refusal);
    }
    // The first step has said so, and its function will not be used.
    if asm::read_inline(function, cpu, &Assembler::default()).is_some() {
        return Report::default();
    }
    function.blocks.iter_mut().for_each(|block| hints::lower_groups(&mut block.instructions));
    let options = Options { ignore_pressure: true, ..options.clone() };
    let analysis = Analysis { is_allocated: true, ..Analysis::new(function, cpu, &options) };
    let (scheduled, report) = in_place(&analysis, |planner| planner.attempt(analysis.goal.limit));
    *function = scheduled;
    report
}

/// The schedule with instructions sunk or rematerialised; `None` if the gain does not come.
fn with_moves(unmoved: &Analysis) -> Option<(Function, Report)> {
    let (moved, count) = relocate::propose(unmoved)?;
    let analysis = Analysis::new(&moved, unmoved.cpu, unmoved.options);
    let attempt = analysis.goal.beats(&unmoved.goal).then(|| waves::best(&Planner::usual(&analysis)))?;
    if unmoved.goal.waves.is_some() && attempt.waves <= unmoved.goal.waves {
        return None;
    }
    let attempt = with_full_effort(attempt, &analysis, waves::best);
    let (scheduled, mut report) = commit(unmoved.function, &analysis, attempt)?;
    report.functions[0].relocated = count;
    report.functions[0].occupancy_before = unmoved.waves_before();
    Some((scheduled, report))
}

/// The schedule with every instruction in its block.
fn in_place(analysis: &Analysis, search: impl Fn(&Planner) -> Attempt) -> (Function, Report) {
    let input = analysis.function;
    let attempt = with_full_effort(search(&Planner::usual(analysis)), analysis, search);
    commit(input, analysis, attempt).unwrap_or_else(|| {
        let warning = Warning::leaving(&input.name, None, "the checker rejects it even in its input order");
        (input.clone(), Report::refusal(warning))
    })
}

/// Where more than the default effort is asked for, repeats the `search` from what that found. The stages are
/// heuristics, and more work in one can leave the next a worse start, so the `usual` result stands if it is better.
fn with_full_effort(usual: Attempt, analysis: &Analysis, search: impl Fn(&Planner) -> Attempt) -> Attempt {
    if analysis.options.effort == Effort::Default {
        return usual;
    }
    let thorough = search(&Planner::new(analysis, analysis.options, &usual.plans));
    let (mut kept, dropped) =
        if thorough.is_behind(&usual, analysis) { (usual, thorough) } else { (thorough, usual) };
    kept.plans.iter_mut().zip(&dropped.plans).for_each(|(kept, dropped)| kept.learn_from(dropped));
    kept
}

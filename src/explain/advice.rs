//! Tries other groups on the function, and advises only those that a whole new schedule filled completely.

use std::collections::BTreeMap;

use super::pattern::Call;
use super::recount;
use super::study::{RegionKey, Study, View};
use crate::ir::{Function, Instruction, Operand, Origin};
use crate::isa::Opcode;
use crate::options::{Objective, Options};
use crate::schedule::limits;

/// How often groups are cut to what was filled, and solved again.
const ATTEMPTS: usize = 4;
/// The share of modelled cycles that is worth giving up one's own pattern for.
const WORTHWHILE: f64 = 0.03;

/// Where advised groups come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The region's own groups, moved to its end.
    Moved,
    /// The region's own pattern, with corrected counts.
    Counts,
    /// The order that [`Objective::Cycles`] finds.
    Cycles,
}

/// Groups to put at the end of a region, in place of its hints. With them no slot stayed empty, and nothing
/// was left over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    /// Where they come from.
    pub basis: Basis,
    /// In program order.
    pub calls: Vec<Call>,
    /// The region's modelled cycles with them.
    pub cycles: u32,
    /// The function's waves with them.
    pub occupancy: u32,
}

type Proposals = BTreeMap<RegionKey, Vec<Call>>;

/// The advice for each region that has any, the author's own pattern first.
pub fn advise(input: &Function, study: &Study, options: &Options) -> BTreeMap<RegionKey, Vec<Advice>> {
    let hinted = Options { objective: Objective::Hints, progress: None, ..options.clone() };
    let (counts, cycles) = rayon::join(
        || {
            if options.objective == Objective::Hints {
                recounted(input, study, &hinted)
            } else {
                BTreeMap::new()
            }
        },
        || settle(input, study, for_cycles(input, study, options), Basis::Cycles, &hinted),
    );
    let mut advice: BTreeMap<_, _> = counts.into_iter().map(|(key, advice)| (key, vec![advice])).collect();
    for (key, faster) in cycles {
        let Some(view) = study.find(key) else { continue };
        let own = advice.entry(key).or_default();
        let as_it_is = view.report().filter(|_| !view.is_unmet() && options.objective == Objective::Hints);
        let to_beat = own.first().map(|counts| counts.cycles).or(as_it_is.map(|report| report.after.cycles));
        if to_beat.is_none_or(|cycles| f64::from(faster.cycles) < f64::from(cycles) * (1.0 - WORTHWHILE)) {
            own.push(faster);
        }
    }
    advice
}

fn calls_of(view: View) -> Vec<Call> {
    let mut calls: Vec<_> = view.barriers().iter().map(Call::of).collect();
    calls.sort_by_key(|call| call.sync_id);
    calls
}

fn recounted(input: &Function, study: &Study, options: &Options) -> BTreeMap<RegionKey, Advice> {
    let unmet = study.views().filter(|&view| !view.region.problem.pipelines.is_empty() && view.is_unmet());
    let proposal = |view: View| {
        let (own, classes) = (calls_of(view), view.classes());
        let rescaled = recount::rescaled(&own, &classes);
        let problem = &view.region.problem;
        let is_cut_off = view
            .barriers()
            .iter()
            .any(|barrier| classes[barrier.above..].iter().any(|own| own & barrier.mask != 0));
        // Where neither counts nor places change, the first attempt would only repeat the study.
        let repeats_study = !own.is_empty() && rescaled == own && !is_cut_off;
        (
            view.key(),
            if repeats_study { recount::trimmed(&problem.pipelines, &classes, view.order) } else { rescaled },
        )
    };
    let mut advice = settle(input, study, unmet.map(proposal).collect(), Basis::Counts, options);
    for (&key, advice) in &mut advice {
        if study.find(key).is_some_and(|view| calls_of(view) == advice.calls) {
            advice.basis = Basis::Moved;
        }
    }
    advice
}

/// The groups of the fastest order: for each region that asks for any, and for every loop if cycles are the
/// objective.
fn for_cycles(input: &Function, study: &Study, options: &Options) -> Proposals {
    let is_objective = options.objective == Objective::Cycles;
    let wants =
        |view: &View| view.report().is_some_and(|report| report.asked > 0 || is_objective && report.in_loop);
    let keys: Vec<_> = study.views().filter(wants).map(View::key).collect();
    let for_cycles = Options { objective: Objective::Cycles, progress: None, ..options.clone() };
    let solved = (!is_objective && !keys.is_empty()).then(|| Study::new(input, study.cpu, &for_cycles));
    let views = keys.into_iter().filter_map(|key| solved.as_ref().unwrap_or(study).find(key));
    views.map(|view| (view.key(), recount::spelled_out(&view.classes(), view.order))).collect()
}

/// Schedules the function with the proposed groups, and cuts them to what it fills until it fills them all.
fn settle(
    input: &Function,
    study: &Study,
    mut proposals: Proposals,
    basis: Basis,
    options: &Options,
) -> BTreeMap<RegionKey, Advice> {
    let mut settled = BTreeMap::new();
    for _ in 0..ATTEMPTS {
        proposals.retain(|_, calls| !calls.is_empty());
        if proposals.len() == settled.len() {
            break;
        }
        let rewritten = with_groups(input, &proposals);
        if limits::check(&rewritten).is_err() {
            break;
        }
        let trial = Study::new(&rewritten, study.cpu, options);
        settled.clear();
        for (&key, calls) in &mut proposals {
            let Some((view, report)) = trial.find(key).and_then(|view| Some((view, view.report()?))) else {
                continue;
            };
            if view.is_unmet() {
                *calls = recount::trimmed(&view.region.problem.pipelines, &view.classes(), view.order);
            } else {
                let (cycles, occupancy) = (report.after.cycles, trial.report.functions[0].occupancy);
                settled.insert(key, Advice { basis, calls: calls.clone(), cycles, occupancy });
            }
        }
    }
    settled
}

/// The function with each of these regions' hints replaced by groups at its end.
fn with_groups(input: &Function, proposals: &Proposals) -> Function {
    let mut function = input.clone();
    let all = input.blocks.iter().flat_map(|block| &block.instructions).flat_map(Instruction::members);
    let mut origin = all.filter_map(|one| one.origin).max().unwrap_or(Origin::new(0));
    let mut barrier = |call: &Call| {
        origin += 1;
        let operands = [call.mask.into(), call.size.into(), call.sync_id].map(Operand::Immediate).into();
        Instruction {
            opcode: Some(Opcode::SCHED_GROUP_BARRIER),
            operands,
            origin: Some(origin),
            ..Default::default()
        }
    };
    for (block, body) in function.blocks.iter_mut_enumerated() {
        let runs = input.blocks[block].instructions.split_inclusive(Instruction::is_boundary);
        body.instructions.clear();
        for (boundaries, run) in runs.enumerate() {
            let Some(calls) = proposals.get(&(block, boundaries)) else {
                body.instructions.extend_from_slice(run);
                continue;
            };
            let (region, boundary) = run.split_at(run.partition_point(|one| !one.is_boundary()));
            body.instructions.extend(region.iter().filter(|one| !one.is_hint()).cloned());
            body.instructions.extend(calls.iter().map(&mut barrier).chain(boundary.iter().cloned()));
        }
    }
    function
}

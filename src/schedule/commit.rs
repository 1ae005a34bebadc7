//! Lets through only what the checker accepts.

use super::analysis::Analysis;
use super::attempt::Attempt;
use super::plan::Plan;
use crate::check::{self, Violation};
use crate::ir::Function;
use crate::report::{Report, Warning};

/// The attempt's function and its report, checked against `input`, from which it may differ by moves between blocks.
/// A region whose order is rejected stays as it came, with a warning. `None` if the moves are at fault.
pub fn commit(input: &Function, analysis: &Analysis, mut attempt: Attempt) -> Option<(Function, Report)> {
    let mut warnings: Vec<_> = analysis.regions.iter().flat_map(|region| region.warnings.clone()).collect();
    while let Err(violations) = check::function(input, &attempt.scheduled, analysis.cpu) {
        let (mut plans, known) = (attempt.plans, warnings.len());
        for violation in &violations {
            for index in suspects(analysis, &plans, violation) {
                plans[index].withdraw();
                let message = format!(
                    "the checker rejected this region's new order, so it stays as it came: {violation}"
                );
                warnings.push(Warning::about(plans[index].report.origin, message));
            }
        }
        if warnings.len() == known {
            return None;
        }
        attempt = Attempt::new(analysis, plans);
    }
    warnings.extend(attempt.plans.iter().filter(|plan| plan.program_too_large).map(|plan| {
        let message = "this region's integer program is too large to solve here, so the greedy order stands; \
                       `wavesched export` writes it for another solver";
        Warning::about(plan.report.origin, message)
    }));
    let functions = vec![attempt.report(analysis)];
    let regions = attempt.plans.into_iter().map(|plan| plan.report);
    let regions = regions.filter(|region| region.is_listed()).collect();
    Some((attempt.scheduled, Report { functions, regions, warnings }))
}

/// The reordered regions that hold an instruction of the violation, or failing that all those of its block.
fn suspects(analysis: &Analysis, plans: &[Plan], violation: &Violation) -> Vec<usize> {
    let Analysis { function, regions, .. } = analysis;
    let in_block =
        |&index: &usize| regions[index].block == violation.block && !plans[index].order.is_sorted();
    let is_named = |&index: &usize| {
        let instructions = &function.blocks[violation.block].instructions[regions[index].span.clone()];
        instructions.iter().filter_map(|one| one.origin).any(|origin| violation.origins.contains(&origin))
    };
    let (named, others): (Vec<_>, Vec<_>) = (0..regions.len()).filter(in_block).partition(is_named);
    if named.is_empty() { others } else { named }
}

//! Applies the plans, and lets through only what the checker accepts.

use super::apply::reordered;
use super::plan::Plan;
use super::regions::Region;
use crate::check::{self, Violation};
use crate::ir::Function;
use crate::report::Warning;

/// `function` in its planned orders, checked against `input`, from which it may differ by moves between blocks.
/// A region whose order is rejected stays as it came, with a warning. `None` if the moves are at fault.
pub fn commit(
    input: &Function,
    function: &Function,
    regions: &[Region],
    plans: &mut [Plan],
    warnings: &mut Vec<Warning>,
) -> Option<Function> {
    loop {
        let scheduled = reordered(function, regions, plans.iter().map(|plan| &plan.order));
        let Err(violations) = check::function(input, &scheduled) else { return Some(scheduled) };
        let mut withdrawn = false;
        for violation in &violations {
            for index in suspects(function, regions, plans, violation) {
                plans[index].withdraw();
                withdrawn = true;
                let message = format!(
                    "the checker rejected this region's new order, so it stays as it came: {violation}"
                );
                warnings.push(Warning::about(plans[index].report.origin, message));
            }
        }
        if !withdrawn {
            return None;
        }
    }
}

/// The reordered regions that hold an instruction of the violation, or failing that all those of its block.
fn suspects(function: &Function, regions: &[Region], plans: &[Plan], violation: &Violation) -> Vec<usize> {
    let in_block =
        |&index: &usize| regions[index].block == violation.block && !plans[index].order.is_sorted();
    let is_named = |&index: &usize| {
        let instructions = &function.blocks[violation.block].instructions[regions[index].span.clone()];
        instructions.iter().filter_map(|one| one.origin).any(|origin| violation.origins.contains(&origin))
    };
    let (named, others): (Vec<_>, Vec<_>) = (0..regions.len()).filter(in_block).partition(is_named);
    if named.is_empty() { others } else { named }
}

//! How large a region may be. Both limits are many times the largest real kernel, and keep the search under 1 GB.

use super::regions::{spans, takes_part};
use crate::ir::Function;
use crate::report::Warning;

const MOST_INSTRUCTIONS: usize = 30_000;
const MOST_GROUPS: usize = 10_000;

/// Refuses the first region of `function` that is over a limit.
pub fn check(function: &Function) -> Result<(), Warning> {
    let large = function.blocks.iter().map(|block| &block.instructions).filter(|all| all.len() > MOST_GROUPS);
    for region in large.flat_map(|all| spans(all).into_iter().map(|span| &all[span])) {
        let instructions = region.iter().filter(|one| takes_part(one)).count();
        let groups = region.iter().filter(|one| one.is_hint()).count();
        for (count, most, what) in
            [(instructions, MOST_INSTRUCTIONS, "instructions"), (groups, MOST_GROUPS, "groups")]
        {
            if count > most {
                let message = format!(
                    "this region has {count} {what}, and the limit is {most}; a sched_barrier(0) would split it"
                );
                return Err(Warning::about(region[0].origin, message));
            }
        }
    }
    Ok(())
}

//! The last look at code that is about to ship, in every route. It runs the checks of `hazards`, adds the waits and
//! the padding that the compiler left out, and replaces the one instruction that neither makes safe.
//! No pass that can undo that runs after it.

mod assembly;
pub mod shift;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use assembly::{ByFunction, Guarded, assembly};

use crate::asm::{self, Lines};
use crate::hazard::{Rule, RuleSet, missing_padding, require_complete, shifts_by_last_vgpr};
use crate::ir::{Function, Insertion, Instruction, Origin, Site};
use crate::isa::{Cpu, OpcodeFlags};
use crate::wait::{self, AtBarrier, Demands, Misaligned, Repair, Traffic};

/// What one finished function lacks.
pub struct Lacks {
    pub insertions: Vec<Insertion>,
    /// What its barriers see once it has them.
    pub at_barriers: Vec<AtBarrier>,
    /// Present if its demands could not be placed, and are left out.
    pub misaligned: Option<Misaligned>,
    /// An error that no insertion cures, and whose instruction could not be replaced.
    pub error: Option<String>,
}

/// The function's inline assembly has been read. With `allowed`, no barrier is to see more than its entry there.
pub fn lacks(function: &Function, cpu: Cpu, demands: &Demands, allowed: Option<&[AtBarrier]>) -> Lacks {
    // LLVM relies on no full counter, and neither does what is added here.
    let rules = RuleSet::default().errors(cpu).with(Rule::COUNTER_OVERFLOW);
    let repair = |demands| wait::repair(function, cpu, rules, demands, allowed);
    let (none, mut misaligned) = (Demands::default(), None);
    let Repair { mut insertions, at_barriers, .. } = repair(demands).unwrap_or_else(|cause| {
        misaligned = Some(cause);
        repair(&none).expect("any code aligns with no demands")
    });
    let has_transfers =
        || function.instructions().any(|one| one.is(OpcodeFlags::LDS_DMA) || one.inline_asm.is_some());
    if require_complete(cpu).is_ok() && (at_barriers.iter().any(|open| !open.is_empty()) || has_transfers()) {
        let races = wait::races(&Traffic::new(function, cpu), rules);
        let cures = races.iter().filter_map(|race| race.cure(cpu));
        insertions.extend(cures.filter(|cure| !insertions.contains(cure)).collect::<Vec<_>>());
    }
    insertions.extend(missing_padding(function, cpu));
    let error = shifts_by_last_vgpr(function, cpu).first().map(|_| {
        "a 64-bit shift that a macro makes takes its amount from the last VGPR, which gives a wrong result".into()
    });
    Lacks { insertions, at_barriers, misaligned, error }
}

/// Machine IR with the insertions made. Those inside inline assembly go into its template.
pub fn with_insertions(function: &Function, insertions: Vec<Insertion>) -> Function {
    let (mut around, mut inside) =
        (BTreeMap::<Site, Vec<Instruction>>::new(), BTreeMap::<Origin, Lines>::new());
    for Insertion { site, opcode, immediate } in insertions {
        match site {
            Site::Inside(statement, offset) => {
                inside
                    .entry(statement)
                    .or_default()
                    .entry(offset)
                    .or_default()
                    .push(asm::spelled(opcode, immediate));
            }
            _ => around.entry(site).or_default().push(Instruction::new(opcode, immediate)),
        }
    }
    let mut repaired = function.clone();
    for block in &mut repaired.blocks {
        for mut head in std::mem::take(&mut block.instructions) {
            let [before, after] = [Site::before(&head), Site::after(&head)].map(|site| around.remove(&site));
            if let (Some(asm), Some(lines)) =
                (&mut head.inline_asm, head.origin.and_then(|own| inside.remove(&own)))
            {
                asm.text = asm::with_lines(&asm.text, lines);
            }
            block
                .instructions
                .extend(before.into_iter().flatten().chain([head]).chain(after.into_iter().flatten()));
        }
    }
    repaired
}

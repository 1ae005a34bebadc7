//! The padding that a compiler's finished code lacks. LLVM takes inline assembly for one opaque instruction, follows
//! only some paths, and learns of each hazard in some release, so what it leaves is right only by luck.

use rustc_hash::FxHashMap;

use super::Rules;
use super::class::Class;
use super::flow::Flow;
use super::pass::Padder;
use super::table::listed_class;
use crate::ir::{Function, Insertion, Instruction, Issued, Origin, Site};
use crate::isa::immediate::nop_counts;
use crate::isa::{Cpu, Opcode};

/// The no-ops that every known rule asks for, in layout order. Inline assembly must have been read.
pub(crate) fn missing_padding(function: &Function, cpu: Cpu) -> Vec<Insertion> {
    // A bundle may count its own bytes, so nothing is put into one.
    let heads: FxHashMap<Origin, Origin> = function
        .instructions()
        .flat_map(|head| head.bundled.iter().filter_map(|member| member.origin.zip(head.origin)))
        .collect();
    let rules = Rules::new(cpu);
    let mut flow = Flow::new(function, &rules, &|origin| *heads.get(&origin).unwrap_or(&origin));
    Padder::new(&mut flow, rules).pad();
    let mut insertions = Vec::new();
    for step in flow.steps.iter().filter(|step| step.padding > 0) {
        let site = match (flow.steps[step.site].instruction, step.instruction) {
            (Some(statement), Some(inner)) if step.statement.is_some() => Site::inside(statement, inner),
            (Some(head), _) => Site::before(head),
            _ => continue,
        };
        if rules.counts_valu() {
            let nop = Insertion { site, opcode: Opcode::V_NOP_E32, immediate: None };
            insertions.extend((0..step.padding).map(|_| nop));
        } else {
            let nop = |count: u32| Insertion { site, opcode: Opcode::S_NOP, immediate: Some(count.into()) };
            insertions.extend(nop_counts(step.padding).map(nop));
        }
    }
    insertions
}

/// The shifts that no padding makes safe.
pub(crate) fn shifts_by_last_vgpr(function: &Function, cpu: Cpu) -> Vec<Issued<'_>> {
    let is_shift = |one: &Instruction| {
        one.opcode.is_some_and(|opcode| listed_class(opcode.name()).contains(Class::SHIFT_64))
    };
    if !function.instructions().any(|one| one.issues_any(is_shift)) {
        return Vec::new();
    }
    let rules = Rules::new(cpu);
    let mut flow = Flow::new(function, &rules, &|origin| origin);
    let hazards = Padder::new(&mut flow, rules).shifts_by_last_vgpr();
    hazards.iter().map(|one| flow.issued(one.consumer)).collect()
}

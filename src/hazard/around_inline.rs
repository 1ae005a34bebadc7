//! The padding that LLVM will not add. Its pass takes inline assembly for one opaque instruction, so whether an
//! instruction in there is far enough from one outside is left to the order, and so to luck.

use rustc_hash::FxHashMap;

use super::Rules;
use super::flow::{Flow, Fragments};
use super::pass::Pass;
use crate::ir::{Function, Instruction, Origin};
use crate::isa::{Cpu, OpcodeFlags};

/// The wait states to put before instructions, in layout order, for the hazards that start or end in inline
/// assembly. `function` is allocated, and has yet to get LLVM's waits and padding, which can only lengthen a gap.
pub(crate) fn around_inline(function: &Function, cpu: Cpu, fragments: &Fragments) -> Vec<(Origin, u32)> {
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    // A bundle may count its own bytes, so nothing is put into one.
    let heads: FxHashMap<Origin, Origin> = instructions
        .flat_map(|head| head.bundled.iter().filter_map(|member| member.origin.zip(head.origin)))
        .collect();
    let rules = Rules::new(cpu);
    let mut flow = Flow::new(function, &rules, fragments, &|origin| *heads.get(&origin).unwrap_or(&origin));
    for step in &mut flow.steps {
        if step.inlined.is_none() && step.instruction.is_some_and(may_vanish) {
            step.wait_states = 0;
        }
    }
    Pass::new(&mut flow, rules).only_inlined().pad();
    flow.padding()
}

/// LLVM merges and drops waits, and drops branches when it lays the blocks out.
fn may_vanish(instruction: &Instruction) -> bool {
    instruction.opcode.is_some_and(|opcode| {
        opcode.is(OpcodeFlags::UNEXPANDED | OpcodeFlags::BRANCH) || opcode.name().starts_with("S_WAIT")
    })
}

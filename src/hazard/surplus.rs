//! Padding that a function has and does not need. Each piece is judged with those before it already cut.

use super::class::Class;
use super::clause::Clause;
use super::pass::{ENDLESS, Padder};
use crate::ir::Instruction;
use crate::isa::OpcodeFlags;

/// The most wait states that any rule asks for, and one for the jump.
const LONGEST_RULE: u8 = 21;

impl Padder<'_, '_> {
    /// Each instruction that `can_go`, its wait states, and how many of them the padded function does not need.
    pub fn surplus(&mut self, can_go: impl Fn(&Instruction) -> bool) -> Vec<(usize, u32, u32)> {
        let (mut surplus, near_calls) = (Vec::new(), self.near_unseen_code(&can_go));
        let mut clause = Clause::new(self.rules);
        for (at, is_near_call) in near_calls.into_iter().enumerate() {
            let step = &mut self.flow.steps[at];
            if step.instruction.is_some_and(&can_go) {
                let length = std::mem::take(&mut step.wait_states);
                let missing = if is_near_call { ENDLESS } else { self.missing_from(at) };
                let needed = missing.max(self.ends_clause(&clause, at).into()).min(length.into()) as u8;
                self.flow.steps[at].wait_states = needed;
                surplus.push((at, length.into(), (length - needed).into()));
            }
            clause.pass(self.flow, at);
        }
        surplus
    }

    /// The steps that are so near a call, a return or a callee's entry that a rule may reach across it.
    fn near_unseen_code(&self, can_go: impl Fn(&Instruction) -> bool) -> Vec<bool> {
        let (steps, forward) = (&self.flow.steps, self.flow.forward_edges());
        let is_exit = |at: &usize| steps[*at].profile.class.contains(Class::LEAVES_FUNCTION);
        let exits: Vec<_> = (0..steps.len()).filter(is_exit).collect();
        let returns =
            exits.iter().any(|&at| steps[at].instruction.is_some_and(|one| !one.is(OpcodeFlags::CALL)));
        let is_entry = |&at: &usize| {
            returns && steps[at].instruction.is_none() && (at == 0 || self.flow.predecessors(at).len() == 0)
        };
        let mut near = vec![false; steps.len()];
        for (starts, is_forward) in
            [((0..steps.len()).filter(is_entry).chain(exits.clone()).collect(), true), (exits, false)]
        {
            let mut nearest = vec![LONGEST_RULE; steps.len()];
            let mut open: Vec<_> = Vec::into_iter(starts).map(|at| (at, 0)).collect();
            while let Some((at, distance)) = open.pop() {
                if distance < nearest[at] {
                    (nearest[at], near[at]) = (distance, true);
                    let after = distance
                        + u8::from(
                            steps[at].instruction.is_some_and(|one| !can_go(one))
                                && steps[at].wait_states > 0,
                        );
                    match (is_forward, steps[at].instruction) {
                        (true, _) => {
                            open.extend(self.flow.successors(at, &forward).map(|next| (next, after)))
                        }
                        (false, Some(_)) => open.push((at - 1, after)),
                        (false, None) => open.extend(self.flow.predecessors(at).map(|next| (next, after))),
                    }
                }
            }
        }
        near
    }

    /// Whether the run of memory instructions before this step must not go on into the one after it.
    fn ends_clause(&self, clause: &Clause, at: usize) -> bool {
        if !clause.is_open() {
            return false;
        }
        let mut joined = clause.clone();
        for next in at..self.flow.steps.len() {
            if joined.refuses(self.flow, next) {
                return true;
            }
            joined.pass(self.flow, next);
            if !joined.began_before(at) {
                break;
            }
        }
        false
    }
}

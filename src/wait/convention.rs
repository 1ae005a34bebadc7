//! What code owes at its entries and its ends, to code that cannot be seen from there.

use fixedbitset::FixedBitSet;

use super::Traffic;
use super::in_flight::touched;
use super::lack::Lack;
use super::traffic::is_unseen;
use crate::hazard::Rule;
use crate::ir::{BlockId, FlowState, Instruction};
use crate::isa::{Bank, Counter, Opcode, OpcodeFlags};

/// A caller waits for none of its loads, and takes all to be complete after the call. A callee is a function that
/// returns, or a part of one that no jump leads to, if that function has a load or an LDS access in flight at a call.
pub fn unawaited_entries<'f>(traffic: &Traffic<'f>) -> Vec<Lack<'f>> {
    let Traffic { function, steps, blocks, cpu, .. } = traffic;
    let ends_in = |block: BlockId, test: fn(&Instruction) -> bool| {
        blocks[block].clone().last().is_some_and(|last| test(steps[last].instruction))
    };
    let mut open: Vec<_> =
        blocks.indices().filter(|&block| ends_in(block, |last| last.leaves_function())).collect();
    if open.is_empty() && !steps.iter().any(|step| step.instruction.is(OpcodeFlags::CALL)) {
        return Vec::new();
    }
    let is_kernel = function.attributes.work_item_ids.is_some()
        || blocks.indices().any(|block| ends_in(block, |last| last.opcode == Some(Opcode::S_ENDPGM)))
            && !blocks.indices().any(|block| ends_in(block, |last| last.is_return()));
    let mut calls_with_loads = false;
    for block in blocks.indices() {
        traffic.walk(block, |step, state| {
            calls_with_loads |= steps[step].instruction.is(OpcodeFlags::CALL)
                && state.iter().any(|one| {
                    (one.access.loaded().is_some() || one.access.lds_effect().is_some())
                        && one.doubt.is_none()
                        && !is_unseen(one)
                });
        });
    }
    let (predecessors, mut returns) = (function.predecessors(), FixedBitSet::with_capacity(blocks.len()));
    while let Some(block) = open.pop() {
        open.extend(predecessors[block].iter().filter(|_| !returns[block.index()]));
        returns.insert(block.index());
    }
    let is_callee = |&block: &BlockId| match block.index() {
        0 => !is_kernel && returns[0],
        _ => calls_with_loads && predecessors[block].is_empty(),
    };
    let mut found = Vec::new();
    for block in blocks.indices().filter(is_callee) {
        let own = &steps[blocks[block].clone()];
        let is_idle = |one: &Instruction| {
            touched(one).all(|(register, _)| register.bank() == Bank::Special) && !one.is(OpcodeFlags::CALL)
        };
        let opening = || own.iter().map(|step| step.instruction).take_while(|one| is_idle(one));
        let is_drained =
            |counter| opening().any(|one| one.waits(*cpu).is_some_and(|all| all.contains(&(counter, 0))));
        for &counter in Counter::drained_by_call(*cpu).iter().filter(|&&counter| !is_drained(counter)) {
            let lack =
                |&first| Lack { wait: Some((counter, 0)), ..Lack::new(Rule::CALLEE_ENTRY, first, first) };
            found.extend(own.first().map(lack));
        }
    }
    found
}

/// The step of a scalar store that may not have left the scalar cache.
#[derive(Clone, Copy, Default)]
struct Dirty(Option<usize>);

impl FlowState for Dirty {
    fn join(&mut self, other: &Self, _: (BlockId, BlockId)) -> bool {
        let before = self.0;
        self.0 = before.or(other.0);
        self.0 != before
    }
}

/// The next kernel may not find what a scalar store has left in the scalar cache. With `glc` it leaves nothing.
pub fn unflushed_stores<'f>(traffic: &Traffic<'f>) -> Vec<Lack<'f>> {
    let run = |block: BlockId, dirty: &mut Dirty| {
        for &step in traffic.events_of(block) {
            let one = traffic.steps[step].instruction;
            let name = one.opcode.filter(|opcode| opcode.is(OpcodeFlags::SMRD)).map_or("", Opcode::name);
            if name.starts_with("S_DCACHE_WB") {
                dirty.0 = None;
            } else if name.contains("_STORE_") && !one.has_cache_policy() {
                dirty.0 = Some(step);
            }
        }
    };
    let starts = traffic.function.at_block_starts(Dirty::default(), run).into_iter_enumerated();
    let unflushed = |(block, mut dirty): (BlockId, Dirty)| {
        let end = *traffic.steps[traffic.blocks[block].clone()].last()?;
        run(block, &mut dirty);
        let store = dirty.0.filter(|_| end.instruction.opcode == Some(Opcode::S_ENDPGM))?;
        Some(Lack::new(Rule::SCALAR_STORE_WRITE_BACK, traffic.steps[store], end))
    };
    starts.filter_map(unflushed).collect()
}

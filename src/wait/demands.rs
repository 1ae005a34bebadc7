//! The waits that finished code owes to fences and to loads to LDS. Its registers do not show them, and LLVM loses
//! some, so they are read from the machine IR just before LLVM's wait pass.
//!
//! No later pass reorders *events*: accesses, cache operations, barriers and calls. So a place in the machine IR is
//! found again in the finished code by counting them.

use fixedbitset::FixedBitSet;

use crate::ir::{AddressSpace, Block, BlockId, Function, Instruction, Issued, LdsEffect, MemoryAccess};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};

/// What must be complete.
#[derive(Clone, Debug)]
pub(super) enum Need {
    /// All but so many accesses of a counter.
    Count(Counter, u32),
    /// These events, which are sorted.
    Events(Vec<usize>),
}

/// What must be complete around one event.
#[derive(Clone, Debug, Default)]
pub(super) struct Event {
    /// To tell that both forms of the function mean the same event.
    counters: &'static [Counter],
    pub before: Vec<Need>,
    /// If it is its block's last: at the end of that block.
    pub at_block_end: Vec<Need>,
}

/// The demands of one function. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    events: Vec<Event>,
}

/// The finished code does not have the events of the machine IR.
#[derive(Debug, thiserror::Error)]
#[error("its memory instructions are not those that LLVM had before it added its waits")]
pub struct Misaligned;

/// Scalar instructions that load nothing are left out, as LLVM adds some later.
pub(super) fn is_event(instruction: &Instruction, cpu: Cpu) -> bool {
    let Some(opcode) = instruction.opcode else { return false };
    if opcode.is(OpcodeFlags::SMRD) {
        return opcode.def_count() > 0;
    }
    !opcode.counters(cpu).is_empty()
        || opcode.signals_barrier()
        || opcode.is(OpcodeFlags::MUBUF)
        || opcode.is(OpcodeFlags::CALL) && !opcode.is(OpcodeFlags::TERMINATOR)
}

pub(super) fn events_in(block: &Block, cpu: Cpu) -> impl Iterator<Item = Issued<'_>> {
    block.issued().into_iter().filter(move |one| is_event(one.instruction, cpu))
}

impl Demands {
    /// `function` has been through LLVM's memory legalizer, and its inline assembly has been read. `may_alias` is
    /// asked about a load to LDS and an access.
    pub fn new(
        function: &Function,
        cpu: Cpu,
        may_alias: impl Fn(&Instruction, &Instruction) -> bool,
    ) -> Self {
        let (mut all, mut starts) = (Vec::new(), vec![0]);
        for block in &function.blocks {
            all.extend(events_in(block, cpu).map(|one| (one.instruction, one.member.inline_asm.is_some())));
            starts.push(all.len());
        }
        let is_fill = |&at: &usize| !all[at].1 && is_awaited_by_compiler(all[at].0, cpu);
        let fills: Vec<usize> = (0..all.len()).filter(is_fill).collect();
        let events = all.iter().map(|event| Event { counters: event.0.counters(cpu), ..Event::default() });
        let mut demands = Self { events: events.collect() };
        demands.add_fences(function, &starts, &fills, cpu);
        // LLVM misses a load to LDS if the access has metadata and the load has none. But an author who counts
        // these loads has kept them apart from what is read meanwhile, by addresses that cannot be seen here.
        if !fills.is_empty() && !has_own_wait_for_loads(function, cpu) {
            for (event, &(access, _)) in
                demands.events.iter_mut().zip(&all).filter(|(_, one)| reaches_lds(one.0))
            {
                let earlier = fills.iter().copied().filter(|&fill| may_alias(all[fill].0, access));
                event.before.push(Need::Events(earlier.collect()));
            }
        }
        if demands.events.iter().all(|event| event.before.is_empty() && event.at_block_end.is_empty()) {
            demands.events.clear();
        }
        demands
    }

    /// `starts` has the number of each block's first event, and one more for the end.
    fn add_fences(&mut self, function: &Function, starts: &[usize], fills: &[usize], cpu: Cpu) {
        let members = || function.instructions().flat_map(Instruction::members);
        // Up to LLVM 20 nothing marks the fences that wait for loads to LDS, so every fence on LDS does.
        let marks_fills = members().any(|one| one.opcode == Some(Opcode::S_WAITCNT_LDS_DIRECT));
        for (block, body) in function.blocks.iter_enumerated() {
            let mut next = starts[block.index()];
            for instruction in &body.instructions {
                let mut needs = Vec::new();
                if instruction.opcode.is_some_and(Opcode::is_soft_wait) {
                    let waits = instruction.waits(cpu).into_iter().flatten();
                    needs.extend(waits.map(|(counter, count)| Need::Count(counter, count)));
                }
                let is_on_lds = needs.iter().any(|need| matches!(need, Need::Count(Counter::Lds, _)));
                if instruction.opcode == Some(Opcode::S_WAITCNT_LDS_DIRECT) || is_on_lds && !marks_fills {
                    needs.extend((!fills.is_empty()).then(|| Need::Events(fills.to_vec())));
                }
                if !needs.is_empty() {
                    self.place(&needs, function, starts, block, next);
                }
                instruction.for_each_issued(|issued, _| next += usize::from(is_event(issued, cpu)));
            }
        }
    }

    /// Adds needs that stand in `block`, just before the event `next` or after all of that block's events.
    fn place(&mut self, needs: &[Need], function: &Function, starts: &[usize], block: BlockId, next: usize) {
        let events_of = |block: BlockId| starts[block.index()]..starts[block.index() + 1];
        if events_of(block).contains(&next) {
            return self.events[next].before.extend_from_slice(needs);
        }
        if !events_of(block).is_empty() {
            return self.events[next - 1].at_block_end.extend_from_slice(needs);
        }
        let (mut seen, mut open) = (FixedBitSet::with_capacity(function.blocks.len()), vec![block]);
        while let Some(block) = open.pop() {
            match events_of(block).next() {
                Some(first) => self.events[first].before.extend_from_slice(needs),
                None => open
                    .extend(function.blocks[block].successors.iter().filter(|next| !seen.put(next.index()))),
            }
        }
    }

    /// How many events of the finished code come before the first of these: the loads that stand in for
    /// preloaded arguments on older firmware.
    pub(super) fn align(&self, finished: &[Issued], cpu: Cpu) -> Result<usize, Misaligned> {
        if self.events.is_empty() {
            return Ok(0);
        }
        let (added, own) =
            finished.split_at(finished.len().checked_sub(self.events.len()).ok_or(Misaligned)?);
        let agrees = added.iter().all(|load| load.instruction.is(OpcodeFlags::SMRD))
            && own
                .iter()
                .zip(&self.events)
                .all(|(own, event)| own.instruction.counters(cpu) == event.counters);
        agrees.then_some(added.len()).ok_or(Misaligned)
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub(super) fn event(&self, number: usize) -> Option<&Event> {
        self.events.get(number)
    }
}

/// Whether it is a load to LDS that is not asynchronous. LLVM 24 says so in an operand that it added at the end.
fn is_awaited_by_compiler(access: &Instruction, cpu: Cpu) -> bool {
    let added = access.opcode.and_then(|opcode| access.immediate(opcode.operand_count()));
    access.lds_effect() == Some(LdsEffect::Fill)
        && access.counters(cpu) == [Counter::Load]
        && added.unwrap_or(0) == 0
}

fn reaches_lds(access: &Instruction) -> bool {
    let may_be_lds = |one: &MemoryAccess| matches!(one.address_space, AddressSpace::LDS | AddressSpace::FLAT);
    access.lds_effect() != Some(LdsEffect::Fill)
        && (access.lds_effect().is_some() || access.opcode.is_some_and(Opcode::is_generic_access))
        && access.memory.iter().any(may_be_lds)
}

fn has_own_wait_for_loads(function: &Function, cpu: Cpu) -> bool {
    let is_one = |one: &Instruction| {
        one.waits(cpu).is_some_and(|waits| waits.iter().any(|wait| wait.0 == Counter::Load))
            && !one.opcode.is_some_and(Opcode::is_soft_wait)
    };
    function.instructions().any(|instruction| instruction.issues_any(is_one))
}

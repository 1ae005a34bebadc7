//! The waits that finished code lacks, on any path.
//!
//! A wait is added, with the weakest count that is enough, where a [rule](awaited) asks for one, where a
//! [demand](Demands) is not met, and between gfx1250's tensor transfers. Nothing is taken out or weakened.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use super::demands::{Need, events_in, is_event};
use super::lack::{IsPossible, LONGEST_PATH, Lack, awaited};
use super::{Demands, InFlight, Misaligned, Pending};
use crate::hazard::{Rule, RuleSet};
use crate::ir::{BlockId, Function, Insertion, Instruction, Issued, LdsEffect, Site};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags, Waits, encode_waits};

/// A tensor transfer may start only after a wait for at most this many since the last one. The source is LLVM's
/// `fixTDM`, which is later than LLVM 22 and than Triton 3.9's core LLVM.
const TENSOR_QUEUE: u32 = 10;
/// The id of the entry that stands for that wait.
const TENSOR_WAIT: usize = usize::MAX;

/// What may still be happening to LDS as a wave signals one barrier.
pub type AtBarrier = BTreeSet<(Counter, LdsEffect)>;

/// What a function lacks, in layout order.
#[derive(Default)]
pub struct Repair<'f> {
    pub insertions: Vec<Insertion>,
    /// What each barrier sees once they are there.
    pub at_barriers: Vec<AtBarrier>,
    /// The reasons for those that a rule asks for.
    pub(super) lacks: Vec<Lack<'f>>,
}

/// With `allowed`, no barrier sees more than its entry there.
pub fn repair<'f>(
    function: &'f Function,
    cpu: Cpu,
    rules: RuleSet,
    demands: &Demands,
    allowed: Option<&[AtBarrier]>,
) -> Result<Repair<'f>, Misaligned> {
    repair_by(
        function,
        cpu,
        Method { rules, is_possible: &|_, _| true, assumes_repairs: true },
        demands,
        allowed,
    )
}

/// How the waits that a rule asks for are found.
#[derive(Clone, Copy)]
pub(super) struct Method<'a> {
    pub rules: RuleSet,
    pub is_possible: IsPossible<'a>,
    /// Whether what follows a missing wait is judged as if it were there.
    pub assumes_repairs: bool,
}

pub(super) fn repair_by<'f>(
    function: &'f Function,
    cpu: Cpu,
    method: Method,
    demands: &Demands,
    allowed: Option<&[AtBarrier]>,
) -> Result<Repair<'f>, Misaligned> {
    let (mut events, mut barriers) = (Vec::new(), 0);
    let mut firsts = IndexVec::<BlockId, (usize, usize)>::new();
    for block in &function.blocks {
        let first = firsts.push((events.len(), barriers));
        events.extend(events_in(block, cpu));
        barriers +=
            events[firsts[first].0..].iter().filter(|event| event.instruction.signals_barrier()).count();
    }
    let added_events = demands.align(&events, cpu)?;
    let run = |block: BlockId, state: &mut _| {
        let (event, barrier) = firsts[block];
        let mut walk = RepairPass {
            cpu,
            method,
            demands,
            allowed,
            added_events,
            first_event: event,
            event,
            barrier,
            found: Repair::default(),
            reasons: Vec::new(),
            shelter: None,
        };
        walk.through(&function.blocks[block].instructions, state);
        (walk.found, walk.reasons)
    };
    let starts = function.at_block_starts(InFlight::default(), |block, state| _ = run(block, state));
    let mut all = Repair::default();
    for (block, start) in starts.iter_enumerated() {
        let (found, reasons) = run(block, &mut start.clone());
        all.insertions.extend(found.insertions);
        all.at_barriers.extend(found.at_barriers);
        all.lacks.extend(reasons.into_iter().map(|(pending, lack)| Lack {
            producer: events[pending.id],
            path: pending.path_to(block, &starts, LONGEST_PATH),
            ..lack
        }));
    }
    Ok(all)
}

/// A clause or a bundle, which no wait may be put into.
struct Shelter {
    start: Site,
    /// The instructions of a clause that are still to come.
    left: i64,
    /// By counter: the accesses since its start, which a wait at the start does not yet count.
    raised: [u32; Counter::COUNT],
}

/// One pass through one block.
struct RepairPass<'a, 'f> {
    cpu: Cpu,
    method: Method<'a>,
    demands: &'a Demands,
    allowed: Option<&'a [AtBarrier]>,
    /// See [`Demands::align`].
    added_events: usize,
    /// The number of the block's first event, and those of the next event and barrier.
    first_event: usize,
    event: usize,
    barrier: usize,
    shelter: Option<Shelter>,
    found: Repair<'f>,
    /// Each still lacks its producer and its path, which the access gives.
    reasons: Vec<(Pending<'f>, Lack<'f>)>,
}

impl<'a, 'f> RepairPass<'a, 'f> {
    fn through(&mut self, instructions: &'f [Instruction], state: &mut InFlight<'f>) {
        let end = instructions.iter().position(|one| one.is(OpcodeFlags::TERMINATOR));
        let (body, terminators) = instructions.split_at(end.unwrap_or(instructions.len()));
        body.iter().for_each(|head| self.pass(head, state));
        if let Some(site) = terminators.first().map(Site::before).or(body.last().map(Site::after)) {
            self.insert(&self.owed_after_last_event(state), site, state);
        }
        terminators.iter().for_each(|head| self.pass(head, state));
    }

    fn pass(&mut self, head: &'f Instruction, state: &mut InFlight<'f>) {
        let is_clause = head.opcode == Some(Opcode::S_CLAUSE);
        if self.shelter.is_none() && (is_clause || !head.bundled.is_empty()) {
            let left = if is_clause { head.immediate(0).unwrap_or(0) % 64 + 2 } else { 1 };
            self.shelter = Some(Shelter { start: Site::before(head), left, raised: Default::default() });
        }
        head.for_each_issued(|instruction, member| self.issue(Issued { instruction, member }, state));
        self.shelter.take_if(|shelter| {
            shelter.left -= 1;
            shelter.left <= 0
        });
    }

    fn issue(&mut self, consumer: Issued<'f>, state: &mut InFlight<'f>) {
        let (cpu, issued, site) = (self.cpu, consumer.instruction, consumer.site());
        if issued.opcode == Some(Opcode::BUNDLE) || issued.inline_asm.is_some() {
            return;
        }
        if let Some(waits) = issued.waits(cpu) {
            let wait = if self.method.rules.has(Rule::COUNT_OUT_OF_ORDER) {
                InFlight::wait_as_llvm
            } else {
                InFlight::wait
            };
            return waits.iter().for_each(|&(counter, count)| wait(state, counter, count));
        }
        let mut waits = Waits::new();
        for (rule, pending) in awaited(issued, state, self.method.rules, self.method.is_possible, cpu) {
            let wait = state.wait_for(&pending);
            self.reasons.push((pending, Lack { wait: Some(wait), ..Lack::new(rule, consumer, consumer) }));
            waits.extend(self.method.assumes_repairs.then_some(wait));
        }
        if !is_event(issued, cpu) {
            self.insert(&waits, site, state);
            return state.raise_as(issued, 0, cpu, |new| new.for_kind(None));
        }
        waits.extend(
            self.demands_of(self.event).into_iter().flat_map(|event| self.waits_for(&event.before, state)),
        );
        // Two blocks are one in assembly once the branch between them is gone.
        waits.extend(self.owed_after_last_event(state));
        let is_tensor = issued.counters(cpu) == [Counter::Tensor];
        waits.extend(state.iter().filter(|pending| is_tensor && pending.id == TENSOR_WAIT).map(wait_for));
        if let Some(allowed) =
            self.allowed.filter(|_| issued.signals_barrier()).and_then(|all| all.get(self.barrier))
        {
            waits.extend(
                state
                    .iter()
                    .filter(|one| effect(one).is_some_and(|own| !allowed.contains(&own)))
                    .map(wait_for),
            );
        }
        self.insert(&waits, site, state);
        self.count(issued, state);
    }

    /// Takes the state past an event.
    fn count(&mut self, event: &'f Instruction, state: &mut InFlight<'f>) {
        let id = self.event;
        self.event += 1;
        // A demand may name one access.
        state.raise_as(event, id, self.cpu, |new| {
            if self.demands.is_empty() { new.for_kind(new.result) } else { new }
        });
        if let Some(shelter) = &mut self.shelter {
            event.counters(self.cpu).iter().for_each(|&counter| shelter.raised[counter as usize] += 1);
        }
        if let Some(&new) = state.iter().last().filter(|new| new.id == id && new.counter == Counter::Tensor) {
            state.set(new.renamed(TENSOR_WAIT, TENSOR_QUEUE));
        } else if event.signals_barrier() {
            self.barrier += 1;
            self.found.at_barriers.push(state.iter().filter_map(effect).collect());
        } else if event.is(OpcodeFlags::CALL) {
            Counter::drained_by_call(self.cpu).iter().for_each(|&counter| state.wait(counter, 0));
        }
    }

    fn demands_of(&self, event: usize) -> Option<&'a super::demands::Event> {
        self.demands.event(event.checked_sub(self.added_events)?)
    }

    fn owed_after_last_event(&self, state: &InFlight) -> Waits {
        let last = (self.event > self.first_event).then(|| self.demands_of(self.event - 1)).flatten();
        last.map_or_else(Waits::new, |last| self.waits_for(&last.at_block_end, state))
    }

    fn waits_for(&self, needs: &[Need], state: &InFlight) -> Waits {
        let is_needed = |pending: &&Pending| {
            needs.iter().any(|need| match need {
                // Nothing that a fence orders depends on an earlier invalidate.
                Need::Count(counter, count) => {
                    pending.is_completed_by(*counter, *count)
                        && pending.access.opcode != Some(Opcode::BUFFER_INV)
                }
                Need::Events(events) => {
                    events.binary_search(&pending.id.wrapping_sub(self.added_events)).is_ok()
                }
            })
        };
        state.iter().filter(is_needed).map(wait_for).collect()
    }

    fn insert(&mut self, waits: &[(Counter, u32)], mut site: Site, state: &mut InFlight) {
        if waits.is_empty() {
            return;
        }
        waits.iter().for_each(|&(counter, count)| state.wait(counter, count));
        let mut waits = Waits::from_slice(waits);
        if let Some(shelter) = &self.shelter {
            site = shelter.start;
            waits.iter_mut().for_each(|wait| wait.1 = wait.1.saturating_sub(shelter.raised[wait.0 as usize]));
        }
        let encoded = encode_waits(&waits, self.cpu).into_iter();
        self.found.insertions.extend(encoded.map(|(opcode, count)| Insertion {
            site,
            opcode,
            immediate: Some(count),
        }));
    }
}

fn wait_for(pending: &Pending) -> (Counter, u32) {
    (pending.counter, pending.count)
}

fn effect(pending: &Pending) -> Option<(Counter, LdsEffect)> {
    Some((pending.counter, pending.access.lds_effect()?)).filter(|_| pending.id != TENSOR_WAIT)
}

//! Finished code as it stands, with all that is in flight at each point. Each trip of a loop has accesses of its own.

use std::cell::Cell;
use std::ops::Range;

use index_vec::IndexVec;

use super::{InFlight, Pending};
use crate::ir::{BlockId, Function, Issued};
use crate::isa::{Counter, Cpu, OpcodeFlags};

/// From here on, an id stands for accesses of one counter that cannot be seen.
const UNSEEN: usize = usize::MAX - Counter::COUNT;

/// An access's id is its step.
pub struct Traffic<'f> {
    pub(super) function: &'f Function,
    pub(super) cpu: Cpu,
    /// In layout order.
    pub(super) steps: Vec<Issued<'f>>,
    pub(super) blocks: IndexVec<BlockId, Range<usize>>,
    /// By block: the steps that change what is in flight, and the barriers.
    events: IndexVec<BlockId, Vec<usize>>,
    pub(super) starts: IndexVec<BlockId, InFlight<'f>>,
    /// Whether some accesses had to stand for others of their kind.
    pub(super) is_thinned: Cell<bool>,
}

impl<'f> Traffic<'f> {
    pub fn new(function: &'f Function, cpu: Cpu) -> Self {
        let (mut steps, mut blocks) = (Vec::new(), IndexVec::new());
        for block in &function.blocks {
            let first = steps.len();
            steps.extend(block.issued());
            blocks.push(first..steps.len());
        }
        let is_event = |&step: &usize| {
            let one = steps[step].instruction;
            !one.counters(cpu).is_empty() || one.is(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::CALL)
        };
        let events =
            blocks.iter().map(|block: &Range<usize>| block.clone().filter(is_event).collect()).collect();
        let (starts, is_thinned) = Default::default();
        let mut traffic = Self { function, cpu, steps, blocks, events, starts, is_thinned };
        let mut entry = InFlight::default();
        if traffic.steps.iter().any(|step| step.instruction.leaves_function()) {
            traffic.add_unseen(0, &mut entry);
        }
        traffic.starts = function.at_block_starts(entry, |block, state| {
            traffic.events[block].iter().for_each(|&step| traffic.pass(step, state));
        });
        traffic
    }

    /// Visits each access, wait and barrier of a block, with what is in flight before it.
    pub(super) fn walk(&self, block: BlockId, mut visit: impl FnMut(usize, &InFlight<'f>)) {
        let mut state = self.starts[block].clone();
        for &step in &self.events[block] {
            visit(step, &state);
            self.pass(step, &mut state);
        }
    }

    pub(super) fn events_of(&self, block: BlockId) -> &[usize] {
        &self.events[block]
    }

    fn pass(&self, step: usize, state: &mut InFlight<'f>) {
        let (one, cpu) = (self.steps[step].instruction, self.cpu);
        if let Some(waits) = one.waits(cpu) {
            waits.iter().for_each(|&(counter, count)| state.wait_as_llvm(counter, count));
        } else if one.is(OpcodeFlags::CALL) {
            Counter::drained_by_call(cpu).iter().for_each(|&counter| state.wait(counter, 0));
            self.add_unseen(step, state);
        } else if !one.counters(cpu).is_empty() {
            state.age(step);
            state.raise(one, step, false, cpu);
            self.is_thinned.set(state.thin_out(is_unseen) | self.is_thinned.get());
        } else if one.is(OpcodeFlags::VMEM | OpcodeFlags::DS)
            || one.opcode.is_some_and(|opcode| opcode.name().starts_with("S_SENDMSG"))
        {
            // A message raises a counter, and no source says that these others do not.
            self.add_unseen(step, state);
        }
    }

    fn add_unseen(&self, step: usize, state: &mut InFlight<'f>) {
        for &counter in Counter::drained_by_call(self.cpu) {
            state.set(Pending::new(self.steps[step].instruction, UNSEEN + counter as usize, counter, false));
        }
    }
}

/// Whether it stands for what a caller, a callee or an uncounted instruction may have left in flight.
pub(super) fn is_unseen(pending: &Pending) -> bool {
    pending.id >= UNSEEN
}

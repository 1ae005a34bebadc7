//! Finished code as it stands, with all that is in flight at each point. Each trip of a loop has accesses of its own.

use std::ops::Range;

use index_vec::IndexVec;

use super::{InFlight, Pending};
use crate::ir::{BlockId, Function, Issued};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};

/// From here on, an id stands for accesses of one counter that cannot be seen.
const UNSEEN: usize = usize::MAX - Counter::COUNT;

/// The most entries of all states that an exact analysis may visit, for each instruction and in all. Shipped kernels
/// take under a tenth of this.
const WORK_PER_STEP: usize = 100;
const MOST_WORK: usize = 1 << 22;
/// Several times what all counters hold together.
const MOST_IN_FLIGHT: usize = 512;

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
    /// If not, that was too much work: each entry stands for all accesses of its opcode, in all trips.
    pub(super) is_exact: bool,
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
        let mut traffic =
            Self { function, cpu, steps, blocks, events, starts: IndexVec::new(), is_exact: true };
        if !traffic.settle() {
            traffic.is_exact = false;
            traffic.settle();
        }
        traffic
    }

    /// Returns whether the work was within the limits, which bind only an exact analysis.
    fn settle(&mut self) -> bool {
        let mut entry = InFlight::default();
        // A callee that never returns shows only by its opening wait.
        let opens_with_wait =
            self.steps.first().is_some_and(|first| first.instruction.waits(self.cpu).is_some());
        if opens_with_wait && self.function.attributes.work_item_ids.is_none()
            || self.steps.iter().any(|step| step.instruction.leaves_function())
        {
            self.add_unseen(0, &mut entry);
        }
        let mut work_left = Some(MOST_WORK.min(WORK_PER_STEP * self.steps.len().max(MOST_IN_FLIGHT)));
        let mut run = |block: BlockId, state: &mut InFlight<'f>| {
            for &step in &self.events[block] {
                work_left = work_left.filter(|_| state.iter().len() <= MOST_IN_FLIGHT);
                if work_left.is_some() || !self.is_exact {
                    self.pass(step, state);
                }
            }
            work_left = work_left.and_then(|left| left.checked_sub(state.iter().len()));
            if work_left.is_none() && self.is_exact {
                *state = InFlight::default();
            }
        };
        let starts = self.function.at_block_starts(entry, &mut run);
        // That has not gone through the blocks that lead nowhere.
        let ends =
            starts.iter_enumerated().filter(|(block, _)| self.function.blocks[*block].successors.is_empty());
        ends.for_each(|(block, start)| run(block, &mut start.clone()));
        self.starts = starts;
        work_left.is_some()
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
        } else if !one.counters(cpu).is_empty() && self.is_exact {
            state.age(step);
            state.raise(one, step, false, cpu);
        } else if !one.counters(cpu).is_empty() {
            state.raise_as(one, step, cpu, |new| new.for_kind(None));
        } else if one.is(OpcodeFlags::VMEM | OpcodeFlags::DS)
            || one.opcode.is_some_and(|opcode| opcode.name().starts_with("S_SENDMSG"))
        {
            // A message raises a counter, and no source says that these others do not.
            self.add_unseen(step, state);
        }
        // LLVM 22 does not count it, and so needs the stricter wait.
        if one.opcode == Some(Opcode::BUFFER_INV) {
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

//! Which accesses each wait is for: the waits in the code, and those that fences and barriers will get.
//!
//! A wait for N outstanding is charged for all but the last N accesses on its counter, not for the newest.

use super::parameters::Parameters;
use crate::ir::{Instruction, LdsEffect};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};
use crate::wait::{InFlight, Pending};

/// An access is forgotten after this many instructions, or up to twice as many. That is three times the longest
/// latency, so it has arrived. Code with no waits would otherwise take quadratic time.
const MEMORY: usize = 1024;

/// Follows the accesses through the code in its given order, and round again in a loop. An access's id is the number
/// of instructions passed before it.
pub struct WaitTracker<'a> {
    parameters: &'a Parameters,
    cpu: Cpu,
    passed: usize,
    in_flight: InFlight<'a>,
    last_transfer: Option<usize>,
    /// The last transfer before each `ASYNCMARK` that has not been awaited.
    marks: Vec<usize>,
    /// A transfer before this is awaited by its mark, and by no fence.
    last_mark: usize,
}

impl<'a> WaitTracker<'a> {
    pub fn new(cpu: Cpu, parameters: &'a Parameters) -> Self {
        let (passed, in_flight, last_transfer, marks, last_mark) = Default::default();
        Self { parameters, cpu, passed, in_flight, last_transfer, marks, last_mark }
    }

    /// Moves past an instruction, and gives the ids of the accesses that it waits for.
    pub fn pass(&mut self, instruction: &'a Instruction) -> Vec<usize> {
        let (own, mut awaited) = (self.passed, Vec::new());
        self.passed += 1;
        if own.is_multiple_of(MEMORY) {
            self.in_flight.take(|access| access.id + MEMORY < own);
        }
        instruction.for_each_issued(|issued, member| {
            match issued.opcode {
                Some(Opcode::ASYNCMARK) => {
                    self.marks.extend(self.last_transfer);
                    self.last_mark = own;
                }
                Some(Opcode::WAIT_ASYNCMARK) => {
                    let left = issued.immediate(0).unwrap_or(0) as usize;
                    awaited.extend(self.marks.drain(..self.marks.len().saturating_sub(left)));
                }
                _ => awaited
                    .extend(self.complete(issued).iter().map(|access| access.id).filter(|&id| id != own)),
            }
            self.in_flight.raise(issued, own, member.inline_asm.is_some(), self.cpu);
            if issued.own_flags().contains(OpcodeFlags::LDS_DMA) {
                self.last_transfer = Some(own);
            }
        });
        awaited
    }

    /// Takes out the accesses that `issued` waits for.
    fn complete(&mut self, issued: &Instruction) -> Vec<Pending<'a>> {
        // LLVM's SyncScope ids: 0 is one thread. The ids of wavefront scopes vary with the module.
        let is_fence = issued.opcode == Some(Opcode::ATOMIC_FENCE) && issued.immediate(1) != Some(0);
        let drained = match issued.opcode {
            _ if is_fence => &self.parameters.fence_waits_for[..],
            Some(Opcode::S_BARRIER) => &self.parameters.barrier_waits_for,
            _ => &[],
        };
        let mut waits = issued.waits(self.cpu).unwrap_or_default();
        waits.extend(drained.iter().map(|&counter| (counter, 0)));
        if waits.is_empty() {
            return Vec::new();
        }
        let is_unmarked_fill = |one: &Pending| {
            one.counter == Counter::Load
                && one.id >= self.last_mark
                && one.access.lds_effect() == Some(LdsEffect::Fill)
        };
        self.in_flight.take(|one| {
            waits.iter().any(|&(counter, count)| one.is_completed_by(counter, count))
                || is_fence && is_unmarked_fill(one)
        })
    }
}

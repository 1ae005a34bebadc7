//! Which accesses each wait is for.
//!
//! A wait for N outstanding is charged for all but the last N accesses on its counter, not for the newest.

use super::parameters::Parameters;
use super::step::Step;
use super::waits::{drained_by, explicit_waits};
use crate::ir::Instruction;
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};

/// Beside one list for each counter: the last transfer before each `ASYNCMARK`, the transfers that a fence
/// waits for, and the global accesses that llvm-mca also counts as LDS ones.
const MARKS: usize = Counter::COUNT;
const FENCED: usize = MARKS + 1;
const GLOBAL: usize = FENCED + 1;

/// Follows the accesses through the code in its given order, and round again in a loop.
pub struct InFlight<'a> {
    parameters: &'a Parameters,
    cpu: Cpu,
    steps: usize,
    /// The steps passed so far. Accesses are listed by this count.
    passed: usize,
    lists: [Vec<usize>; GLOBAL + 1],
    last_transfer: Option<usize>,
}

impl<'a> InFlight<'a> {
    pub fn new(steps: usize, cpu: Cpu, parameters: &'a Parameters) -> Self {
        Self { parameters, cpu, steps, passed: 0, lists: Default::default(), last_transfer: None }
    }

    /// The steps that must be complete before `instruction`. One that is over a trip old is taken to be.
    pub fn awaited_by(&self, instruction: &Instruction) -> impl Iterator<Item = u32> {
        let due = self
            .waits_of(instruction)
            .flat_map(|(list, allowed)| self.lists[list].iter().rev().skip(allowed));
        due.filter(|&&count| count + self.steps >= self.passed).map(|count| (count % self.steps) as u32)
    }

    pub fn pass(&mut self, instruction: &Instruction, step: &Step) {
        for (list, allowed) in self.waits_of(instruction) {
            let list = &mut self.lists[list];
            list.drain(..list.len().saturating_sub(allowed));
        }
        if let Some(counter) = step.counter {
            self.lists[counter as usize].push(self.passed);
            if step.is_transfer {
                self.last_transfer = Some(self.passed);
                self.lists[FENCED].extend((counter == Counter::Load).then_some(self.passed));
            } else if self.parameters.as_llvm_mca && instruction.is(OpcodeFlags::FLAT) {
                self.lists[GLOBAL].push(self.passed);
            }
        } else if instruction.opcode == Some(Opcode::ASYNCMARK) {
            self.lists[MARKS].extend(self.last_transfer);
            // A marked transfer is waited for by its mark, and no fence does so.
            self.lists[FENCED].clear();
        }
        self.passed += 1;
    }

    /// The lists that it waits on, each with how many entries may stay in flight.
    fn waits_of(&self, instruction: &Instruction) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let drained = drained_by(instruction, self.parameters).iter().map(|&counter| (counter, 0));
        let explicit = explicit_waits(instruction, self.cpu).unwrap_or_default();
        let other = match instruction.opcode {
            Some(Opcode::ATOMIC_FENCE) => Some((FENCED, 0)),
            Some(Opcode::WAIT_ASYNCMARK) => Some((MARKS, instruction.immediate(0).unwrap_or(0) as usize)),
            _ => explicit.iter().find(|wait| wait.0 == Counter::Lds).map(|wait| (GLOBAL, wait.1 as usize)),
        };
        explicit
            .into_iter()
            .chain(drained)
            .map(|(counter, allowed)| (counter as usize, allowed as usize))
            .chain(other)
    }
}

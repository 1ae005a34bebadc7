//! Finds what each instruction waits for: results, counters and hazards, round the back edge too.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::parameters::Parameters;
use super::step::Step;
use super::unit::Unit;
use super::waits::WaitTracker;
use crate::hazard::{Gap, Profile, Rules};
use crate::ir::{Instruction, Operand, Register, VirtualId};
use crate::isa::{Bank, Cpu, Lanes, OperandName, PhysicalRegister};

/// An earlier step that can hold a step back. A `from` at or after the step itself is of the trip before.
#[derive(Clone, Copy, Debug)]
pub struct Producer {
    pub from: u32,
    /// It must have completed.
    pub completed: bool,
    /// Cycles before the step's issue by which it must have.
    pub early: u8,
    /// Wait states that must lie between the two.
    pub wait_states: u8,
    /// VALU instructions that must lie between the two.
    pub valu: u8,
}

/// A virtual register, or 32 registers of one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RegisterPage {
    Virtual(VirtualId),
    Physical(Bank, u16),
}

fn pages(register: Register) -> impl Iterator<Item = (RegisterPage, Lanes)> {
    let (first, second) = match register {
        Register::Virtual { id, lanes, .. } => ((RegisterPage::Virtual(id), lanes), None),
        Register::Physical(register) => {
            let (page, bits) = (register.first / 64, (1u128 << register.halves.min(64)) - 1);
            let bits = bits << (register.first % 64);
            let next = (RegisterPage::Physical(register.bank, page + 1), (bits >> 64) as Lanes);
            (
                (RegisterPage::Physical(register.bank, page), bits as Lanes),
                Some(next).filter(|next| next.1 != 0),
            )
        }
    };
    std::iter::once(first).chain(second)
}

/// The last step to touch each lane of each register.
#[derive(Default)]
struct LastTouch(FxHashMap<RegisterPage, SmallVec<[(Lanes, u32); 2]>>);

impl LastTouch {
    fn set(&mut self, register: Register, step: u32) {
        for (page, lanes) in pages(register) {
            let touches = self.0.entry(page).or_default();
            touches.retain(|touch| {
                touch.0 &= !lanes;
                touch.0 != 0
            });
            touches.push((lanes, step));
        }
    }

    fn visit(&self, register: Register, mut found: impl FnMut(u32)) {
        for (page, lanes) in pages(register) {
            let touches = self.0.get(&page).into_iter().flatten();
            touches.filter(|touch| touch.0 & lanes != 0).for_each(|touch| found(touch.1));
        }
    }
}

/// Walks the code in its given order.
pub struct ProducerFinder<'a> {
    instructions: &'a [&'a Instruction],
    steps: &'a [Step],
    parameters: &'a Parameters,
    rules: Rules,
    profiles: Vec<Profile>,
    writers: LastTouch,
    /// Matrix instructions and stores, which go on reading their operands after they issue.
    slow_readers: LastTouch,
    waits: WaitTracker<'a>,
    /// The instructions passed, over all trips.
    passed: usize,
}

impl<'a> ProducerFinder<'a> {
    pub fn new(
        instructions: &'a [&'a Instruction],
        steps: &'a [Step],
        cpu: Cpu,
        parameters: &'a Parameters,
    ) -> Self {
        let rules = Rules::new(cpu);
        let profiles = instructions.iter().map(|instruction| rules.profile(instruction)).collect();
        let (writers, slow_readers) = Default::default();
        let waits = WaitTracker::new(cpu, parameters);
        Self { instructions, steps, parameters, rules, profiles, writers, slow_readers, waits, passed: 0 }
    }

    /// Moves past the next instruction, and appends its producers if asked to.
    pub fn pass(&mut self, index: usize, producers: Option<&mut Vec<Producer>>) {
        let awaited = self.waits.pass(self.instructions[index]);
        if let Some(producers) = producers {
            self.find(index, &awaited, producers);
        }
        self.note_registers(index);
        self.passed += 1;
    }

    fn find(&self, index: usize, awaited: &[usize], producers: &mut Vec<Producer>) {
        let instruction = self.instructions[index];
        let mut sources: SmallVec<[(u32, bool); 16]> = SmallVec::new();
        for operand in instruction.all_registers().filter(|_| !instruction.is_debug()) {
            if operand.reads() {
                self.writers.visit(operand.register, |from| sources.push((from, true)));
            } else if operand.is_def() {
                let overtakes = |from: u32| {
                    let counter = self.steps[from as usize].counter;
                    counter.is_some() && counter != self.steps[index].counter
                };
                self.writers.visit(operand.register, |from| sources.push((from, overtakes(from))));
                self.slow_readers.visit(operand.register, |from| sources.push((from, false)));
            }
        }
        // An access that is over a trip old is taken to be complete.
        let recent = awaited.iter().filter(|&&access| access + self.steps.len() >= self.passed);
        sources.extend(recent.map(|access| ((access % self.steps.len()) as u32, true)));
        sources.sort_unstable_by_key(|&(from, completed)| (from, !completed));
        sources.dedup_by_key(|source| source.0);
        let mut read_early: SmallVec<[u32; 4]> = SmallVec::new();
        if self.steps[index].unit == Unit::Matrix
            && let Some(Operand::Register(first)) = instruction.operand(OperandName::Src0)
        {
            self.writers.visit(first.register, |from| read_early.push(from));
        }
        let found = sources.into_iter().map(|(from, completed)| {
            let Gap { wait_states, valu } = self.gap(from as usize, index);
            let early = if read_early.contains(&from) { self.parameters.matrix_reads_early } else { 0 };
            Producer { from, completed, early, wait_states, valu }
        });
        producers.extend(
            found.filter(|producer| producer.completed || producer.wait_states > 0 || producer.valu > 0),
        );
    }

    fn gap(&self, from: usize, to: usize) -> Gap {
        let side = |index: usize| (self.instructions[index], &self.profiles[index]);
        self.rules.between(side(from), side(to))
    }

    fn note_registers(&mut self, index: usize) {
        let (instruction, step, own) = (self.instructions[index], &self.steps[index], index as u32);
        let reads_slowly = step.unit == Unit::Matrix || step.unit == Unit::Memory && instruction.may_store();
        for operand in instruction.all_registers() {
            if operand.is_def() && !is_counter(operand.register) {
                self.writers.set(operand.register, own);
            } else if reads_slowly && operand.register.bank() != Bank::Special {
                self.slow_readers.set(operand.register, own);
            }
        }
    }
}

/// LLVM chains the users of these counters through a make-believe register, which carries no result.
fn is_counter(register: Register) -> bool {
    [PhysicalRegister::ASYNCCNT, PhysicalRegister::TENSORCNT].map(Register::Physical).contains(&register)
}

//! One wave, issuing in order.

use super::parameters::Shadow;
use super::program::Program;
use super::step::{Kind, Slot, Step};
use crate::isa::Counter;

/// Whether other waves load the LDS and memory queues. Real kernels lie between the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contention {
    /// All four SIMDs run this code at once.
    Busy,
    /// The queues never fill.
    Quiet,
}

/// The machine as a step left it.
#[derive(Clone, Copy)]
pub struct Mark {
    pub issued: Slot,
    pub done: Slot,
    pub wait_states: i32,
    pub valus: i32,
    /// Its number on its counter, from 1.
    sequence: u32,
    counter: u8,
}

const LONG_AGO: i32 = i32::MIN / 2;

/// What a step's inputs ask for. It holds from when they have all issued until the step itself does.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub(super) time: Slot,
    /// When the accesses that it awaits have completed.
    arrival: Slot,
    wait_states: i32,
    valus: i32,
    /// A bit for each counter that it awaits.
    counters: u8,
    sequences: [u32; Counter::COUNT],
}

/// What must come before a step, and when it could then issue.
#[derive(Clone, Copy)]
pub struct Start {
    pub time: Slot,
    /// 1 if a wait must be added.
    pub wait: Slot,
    pub(super) nops: Slot,
    pub valu_nops: Slot,
}

/// The state of the wave and its units.
#[derive(Clone)]
pub struct Machine<'a> {
    pub program: &'a Program,
    contention: Contention,
    /// The first slot in which anything can issue.
    pub now: Slot,
    wait_states: i32,
    valus: i32,
    /// The V_NOPs foreseen so far.
    pub valu_nops: Slot,
    unit_free: [Slot; Kind::COUNT],
    shadow: Shadow,
    shadow_start: Slot,
    issued: [u32; Counter::COUNT],
    awaited: [u32; Counter::COUNT],
    last_done: [Slot; Counter::COUNT],
    pub(super) marks: Vec<Mark>,
}

/// A state to go back to, which costs nothing for the steps that stay untouched.
#[derive(Clone)]
pub struct Checkpoint<'a> {
    rest: Machine<'a>,
    marks: Vec<(usize, Mark)>,
}

impl<'a> Machine<'a> {
    /// An idle machine.
    pub fn new(program: &'a Program, contention: Contention) -> Self {
        let never = Mark {
            issued: LONG_AGO,
            done: LONG_AGO,
            wait_states: LONG_AGO,
            valus: LONG_AGO,
            sequence: 0,
            counter: 0,
        };
        Self {
            program,
            contention,
            now: 0,
            wait_states: 0,
            valus: 0,
            valu_nops: 0,
            unit_free: Default::default(),
            shadow: Shadow::default(),
            shadow_start: 0,
            issued: Default::default(),
            awaited: Default::default(),
            last_done: Default::default(),
            marks: vec![never; program.steps.len()],
        }
    }

    /// Remembers the state, for as long as only `steps` are issued.
    pub fn checkpoint(&self, steps: impl Iterator<Item = usize>) -> Checkpoint<'a> {
        let marks = steps.map(|step| (step, self.marks[step])).collect();
        Checkpoint { rest: Self { marks: Vec::new(), ..*self }, marks }
    }

    pub fn restore(&mut self, checkpoint: &Checkpoint<'a>) {
        *self = Self { marks: std::mem::take(&mut self.marks), ..checkpoint.rest };
        checkpoint.marks.iter().for_each(|&(step, mark)| self.marks[step] = mark);
    }

    /// When `step` last issued.
    pub fn issued_at(&self, step: usize) -> Slot {
        self.marks[step].issued
    }

    #[inline]
    pub fn needs(&self, step: usize) -> Needs {
        let mut needs = Needs::default();
        for input in self.program.inputs(step) {
            let mark = &self.marks[input.from as usize];
            needs.wait_states = needs.wait_states.max(mark.wait_states + i32::from(input.wait_states));
            needs.valus = needs.valus.max(mark.valus + i32::from(input.valu));
            if input.completed {
                needs.time = needs.time.max(mark.done + Slot::from(input.early));
                let counter = usize::from(mark.counter);
                if mark.sequence > self.awaited[counter] {
                    needs.sequences[counter] = needs.sequences[counter].max(mark.sequence);
                    needs.counters |= 1 << counter;
                    needs.arrival = needs.arrival.max(mark.done);
                }
            }
        }
        needs
    }

    /// When `step` would issue if it came next.
    #[inline]
    pub fn start(&self, step: &Step, needs: &Needs) -> Start {
        let in_flight =
            || needs.sequences.iter().zip(&self.awaited).any(|(needed, awaited)| needed > awaited);
        let wait =
            Slot::from(needs.counters != 0 && !step.is_wait && self.program.foresees_waits && in_flight());
        let valu_nops = (needs.valus - self.valus).max(0);
        let nops = (needs.wait_states - self.wait_states - wait - valu_nops).max(0);
        let time = ((self.now + nops + valu_nops).max(needs.arrival) + wait).max(needs.time);
        Start { time: self.outside_shadow(step.kind, time.max(self.unit_ready(step))), wait, nops, valu_nops }
    }

    #[inline]
    pub fn unit_ready(&self, step: &Step) -> Slot {
        self.unit_free[step.kind as usize] - step.backlog
    }

    #[inline]
    fn outside_shadow(&self, kind: Kind, time: Slot) -> Slot {
        let refused = self.shadow[kind as usize].checked_shr((time - self.shadow_start) as u32).unwrap_or(0);
        time + refused.trailing_ones() as Slot
    }

    /// Issues the step at `index`, whose inputs ask for `needs`.
    #[inline]
    pub fn issue(&mut self, index: usize, needs: &Needs) -> Start {
        let step = &self.program.steps[index];
        let start = self.start(step, needs);
        self.now = start.time + step.issue;
        self.wait_states += start.wait + start.nops + start.valu_nops + step.wait_states;
        self.valus +=
            start.valu_nops + i32::from(matches!(step.kind, Kind::Valu | Kind::Packed | Kind::Matrix));
        self.valu_nops += start.valu_nops;
        if needs.counters != 0 {
            self.awaited
                .iter_mut()
                .zip(needs.sequences)
                .for_each(|(awaited, need)| *awaited = need.max(*awaited));
        }
        let mut served = start.time;
        if step.kind == Kind::Matrix {
            (self.shadow, self.shadow_start) = (step.shadow, start.time);
        }
        if step.busy > 0 && (step.kind == Kind::Matrix || self.contention == Contention::Busy) {
            let free = &mut self.unit_free[step.kind as usize];
            served = served.max(*free);
            *free = served + step.busy;
        }
        let (mut done, mut sequence, mut counter) = (served + step.latency, 0, 0);
        if let Some(own) = step.counter {
            counter = own as usize;
            done = done.max(self.last_done[counter]);
            self.last_done[counter] = done;
            self.issued[counter] += 1;
            sequence = self.issued[counter];
        }
        let (wait_states, valus) = (self.wait_states, self.valus);
        self.marks[index] =
            Mark { issued: start.time, done, wait_states, valus, sequence, counter: counter as u8 };
        start
    }

    /// Issues these steps, and gives the slots that they took.
    pub fn run(&mut self, steps: impl IntoIterator<Item = usize>) -> Slot {
        let before = self.now;
        for step in steps {
            let needs = self.needs(step);
            self.issue(step, &needs);
        }
        self.now - before
    }
}

//! One wave, issuing in order: its clock, its counters, and when each of its results arrives.

use super::program::Program;
use super::step::Step;
use super::unit::{Cycle, Unit};
use super::units::Units;
use crate::isa::Counter;

const LONG_AGO: i32 = i32::MIN / 2;

/// The wave as a step left it.
#[derive(Clone, Copy)]
pub struct Mark {
    pub done: Cycle,
    pub wait_states: i32,
    pub valus: i32,
    /// Its number on its counter, from 1.
    sequence: u32,
    counter: u8,
}

/// What a step's producers ask for. It holds from when they have all issued until the step itself does.
#[derive(Clone, Copy, Default)]
pub struct Readiness {
    pub(super) time: Cycle,
    /// When the accesses that it awaits have completed.
    arrival: Cycle,
    wait_states: i32,
    valus: i32,
    /// A bit for each counter that it awaits.
    counters: u8,
    sequences: [u32; Counter::COUNT],
}

/// What must come before a step, and when it could then issue.
#[derive(Clone, Copy)]
pub struct Start {
    pub time: Cycle,
    /// 1 if a wait must be added.
    pub wait: Cycle,
    pub(super) nops: Cycle,
    pub valu_nops: Cycle,
}

/// How far a wave has come, whatever the length of its program.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The first cycle in which it can issue anything.
    pub now: Cycle,
    /// The V_NOPs foreseen so far.
    pub valu_nops: Cycle,
    wait_states: i32,
    valus: i32,
    issued: [u32; Counter::COUNT],
    awaited: [u32; Counter::COUNT],
    last_done: [Cycle; Counter::COUNT],
}

/// All that is a wave's own. It meets other waves only in the [`Units`] that it is given.
#[derive(Clone)]
pub struct Wave<'a> {
    pub program: &'a Program,
    pub clock: Clock,
    /// By step.
    pub(super) marks: Vec<Mark>,
}

impl<'a> Wave<'a> {
    pub fn new(program: &'a Program) -> Self {
        let never = Mark { done: LONG_AGO, wait_states: LONG_AGO, valus: LONG_AGO, sequence: 0, counter: 0 };
        Self { program, clock: Clock::default(), marks: vec![never; program.steps.len()] }
    }

    // Inlined, the two keep a step's `Readiness` in registers. They are half of a search's time.
    #[inline(always)]
    pub fn readiness(&self, step: usize) -> Readiness {
        let mut ready = Readiness::default();
        for producer in self.program.producers(step) {
            let mark = &self.marks[producer.from as usize];
            ready.wait_states = ready.wait_states.max(mark.wait_states + i32::from(producer.wait_states));
            ready.valus = ready.valus.max(mark.valus + i32::from(producer.valu));
            if producer.completed {
                ready.time = ready.time.max(mark.done + Cycle::from(producer.early));
                let counter = usize::from(mark.counter);
                if mark.sequence > self.clock.awaited[counter] {
                    ready.sequences[counter] = ready.sequences[counter].max(mark.sequence);
                    ready.counters |= 1 << counter;
                    ready.arrival = ready.arrival.max(mark.done);
                }
            }
        }
        ready
    }

    /// When `step` would issue if it came next.
    #[inline]
    pub fn start(&self, step: &Step, ready: &Readiness, units: &Units) -> Start {
        let clock = &self.clock;
        let in_flight =
            || ready.sequences.iter().zip(&clock.awaited).any(|(needed, awaited)| needed > awaited);
        let wait = Cycle::from(ready.counters != 0 && !step.is_wait && in_flight());
        let valu_nops = (ready.valus - clock.valus).max(0);
        let nops = (ready.wait_states - clock.wait_states - wait - valu_nops).max(0);
        let time = ((clock.now + nops + valu_nops).max(ready.arrival) + wait).max(ready.time);
        Start { time: units.accepts_at(step, time), wait, nops, valu_nops }
    }

    /// Issues the step at `index`.
    #[inline(always)]
    pub fn issue(&mut self, index: usize, ready: &Readiness, units: &mut Units) -> Start {
        let step = &self.program.steps[index];
        let (start, clock) = (self.start(step, ready, units), &mut self.clock);
        clock.now = start.time + step.issue;
        clock.wait_states += start.wait + start.nops + start.valu_nops + step.wait_states;
        clock.valus +=
            start.valu_nops + i32::from(matches!(step.unit, Unit::Valu | Unit::Packed | Unit::Matrix));
        clock.valu_nops += start.valu_nops;
        if ready.counters != 0 {
            clock
                .awaited
                .iter_mut()
                .zip(ready.sequences)
                .for_each(|(awaited, need)| *awaited = need.max(*awaited));
        }
        let (mut done, mut sequence, mut counter) = (units.serve(step, start.time) + step.latency, 0, 0);
        if let Some(own) = step.counter {
            counter = own as usize;
            done = done.max(clock.last_done[counter]);
            clock.last_done[counter] = done;
            clock.issued[counter] += 1;
            sequence = clock.issued[counter];
        }
        let (wait_states, valus) = (clock.wait_states, clock.valus);
        self.marks[index] = Mark { done, wait_states, valus, sequence, counter: counter as u8 };
        start
    }
}

//! A wave with the units to itself.

use super::program::Program;
use super::step::Step;
use super::unit::Cycle;
use super::units::{Contention, Units};
use super::wave::{Clock, Mark, Readiness, Start, Wave};

/// Trips of a loop before the one that is timed, so that queues and carried loads have settled. The first trip starts
/// the loads that the second waits for, and only the third finds the queues as a stalled trip leaves them.
const WARM_UP_TRIPS: usize = 2;

#[derive(Clone)]
pub struct Machine<'a> {
    pub wave: Wave<'a>,
    pub units: Units,
}

/// A state to go back to, which costs nothing for the steps that stay untouched.
#[derive(Clone)]
pub struct Snapshot {
    clock: Clock,
    units: Units,
    marks: Vec<(usize, Mark)>,
}

impl<'a> Machine<'a> {
    /// The machine as the program's first step finds it, if the steps run in `order`.
    pub fn warmed_up(program: &'a Program, contention: Contention, order: &[usize]) -> Self {
        let mut machine = Self { wave: Wave::new(program), units: Units::new(contention) };
        for _ in 0..if program.repeats { WARM_UP_TRIPS } else { 0 } {
            machine.run(order.iter().copied());
        }
        machine
    }

    /// Remembers the state, for as long as only `steps` are issued.
    pub fn snapshot(&self, steps: impl Iterator<Item = usize>) -> Snapshot {
        let marks = steps.map(|step| (step, self.wave.marks[step])).collect();
        Snapshot { clock: self.wave.clock, units: self.units, marks }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        (self.wave.clock, self.units) = (snapshot.clock, snapshot.units);
        snapshot.marks.iter().for_each(|&(step, mark)| self.wave.marks[step] = mark);
    }

    /// The first cycle in which anything can issue.
    #[inline]
    pub fn now(&self) -> Cycle {
        self.wave.clock.now
    }

    /// When `step` would issue if it came next.
    #[inline]
    pub fn start(&self, step: &Step, ready: &Readiness) -> Start {
        self.wave.start(step, ready, &self.units)
    }

    #[inline(always)]
    pub fn issue(&mut self, step: usize, ready: &Readiness) -> Start {
        self.wave.issue(step, ready, &mut self.units)
    }

    /// Issues these steps, and gives the cycles that they took.
    pub fn run(&mut self, steps: impl IntoIterator<Item = usize>) -> Cycle {
        let before = self.now();
        steps.into_iter().for_each(|step| _ = self.issue(step, &self.wave.readiness(step)));
        self.now() - before
    }
}

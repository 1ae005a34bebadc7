//! A program's issue times with the reason for each stall, for people to read.

use std::ops::Range;

use super::machine::Machine;
use super::producers::Producer;
use super::program::Program;
use super::unit::{Cycle, Unit};
use super::units::Contention;
use super::wave::{Readiness, Start};

/// Why an instruction did not issue in the first free cycle. Each index is a step of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    /// That step's result was not ready.
    Operand(usize),
    /// A counter wait for that access.
    Wait(usize),
    /// Padding for a hazard with that step.
    Hazard(usize),
    /// The matrix unit was busy, or the LDS or memory queue was full.
    Unit,
    /// The last matrix instruction lets nothing of this unit issue in those cycles.
    CoIssue,
}

/// When one step issued.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    pub step: usize,
    pub unit: Unit,
    /// From the start of the program, or of the trip.
    pub time: Cycle,
    /// When its result is there.
    pub done: Cycle,
    /// The cycles between the step before and this one, and the main reason for them.
    pub stall: Option<(Cycle, Stall)>,
}

/// One run of a program with busy queues; for a loop, one trip in the steady state.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub issues: Vec<Issue>,
    pub cycles: Cycle,
}

impl Timeline {
    pub fn new(program: &Program, order: &[usize]) -> Self {
        let mut machine = Machine::warmed_up(program, Contention::Busy, order);
        let origin = machine.now();
        let issue = |&index: &usize| {
            let (step, readiness, free) =
                (&program.steps[index], machine.wave.readiness(index), machine.now());
            let start = machine.start(step, &readiness);
            let stall =
                (start.time > free).then(|| (start.time - free, reason(&machine, index, &readiness, start)));
            machine.issue(index, &readiness);
            let done = machine.wave.marks[index].done - origin;
            Issue { step: index, unit: step.unit, time: start.time - origin, done, stall }
        };
        let issues = order.iter().map(issue).collect();
        Self { issues, cycles: machine.now() - origin }
    }

    /// The cycles that these places in the order take, each with the stall before it.
    pub fn cycles_in(&self, places: Range<usize>) -> Cycle {
        let free_at = |place: usize| match self.issues.get(place) {
            Some(issue) => issue.time - issue.stall.map_or(0, |(cycles, _)| cycles),
            None => self.cycles,
        };
        free_at(places.end) - free_at(places.start)
    }
}

fn reason(machine: &Machine, index: usize, readiness: &Readiness, start: Start) -> Stall {
    let program = machine.wave.program;
    let padded = machine.now() + start.nops + start.valu_nops;
    let unit = machine.units.ready(&program.steps[index]);
    let ready = (padded + start.wait).max(readiness.time);
    if ready.max(unit) == machine.now() {
        return Stall::CoIssue;
    }
    if unit >= ready {
        return Stall::Unit;
    }
    let producers = program
        .producers(index)
        .iter()
        .map(|producer| (producer, &machine.wave.marks[producer.from as usize]));
    let step_of =
        |culprit: Option<(&Producer, _)>| culprit.map_or(index, |(producer, _)| producer.from as usize);
    if padded > machine.now().max(readiness.time) {
        return Stall::Hazard(step_of(producers.max_by_key(|(producer, mark)| match start.valu_nops {
            0 => mark.wait_states + i32::from(producer.wait_states),
            _ => mark.valus + i32::from(producer.valu),
        })));
    }
    let awaited = |from: u32| start.wait > 0 && program.steps[from as usize].counter.is_some();
    let late = |ready| ready == readiness.time && ready > machine.now();
    let from =
        step_of(producers.filter(|(producer, _)| producer.completed).max_by_key(|(producer, mark)| {
            (late(mark.done + Cycle::from(producer.early)), awaited(producer.from), mark.done)
        }));
    if program.steps[from].counter.is_some() { Stall::Wait(from) } else { Stall::Operand(from) }
}

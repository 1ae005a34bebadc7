//! A program's issue times with the reason for each stall, for people to read.

use std::ops::Range;

use super::inputs::Input;
use super::machine::{Contention, Machine, Needs, Start};
use super::program::Program;
use super::step::{Kind, Slot};

/// Trips of a loop before the one that is reported, so that queues and carried loads have settled.
const WARM_UP_TRIPS: usize = 2;

/// Why an instruction did not issue in the first free slot. Each index is a step of the program.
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
    /// The last matrix instruction lets nothing of this kind issue in those slots.
    CoIssue,
}

/// When one step issued.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    pub step: usize,
    pub kind: Kind,
    /// From the start of the program, or of the trip.
    pub time: Slot,
    /// When its result is there.
    pub done: Slot,
    /// The slots between the step before and this one, and the main reason for them.
    pub stall: Option<(Slot, Stall)>,
}

/// One run of a program with busy queues; for a loop, one trip in the steady state.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub issues: Vec<Issue>,
    pub slots: Slot,
}

impl Timeline {
    pub fn new(program: &Program, order: &[usize]) -> Self {
        let mut machine = Machine::warmed_up(program, Contention::Busy, order);
        let origin = machine.now;
        let issue = |&index: &usize| {
            let (step, needs, free) = (&program.steps[index], machine.needs(index), machine.now);
            let start = machine.start(step, &needs);
            let stall =
                (start.time > free).then(|| (start.time - free, reason(&machine, index, &needs, start)));
            machine.issue(index, &needs);
            let done = machine.marks[index].done - origin;
            Issue { step: index, kind: step.kind, time: start.time - origin, done, stall }
        };
        let issues = order.iter().map(issue).collect();
        Self { issues, slots: machine.now - origin }
    }

    /// The slots that these places in the order take, each with the stall before it.
    pub fn slots_in(&self, places: Range<usize>) -> Slot {
        let free_at = |place: usize| match self.issues.get(place) {
            Some(issue) => issue.time - issue.stall.map_or(0, |(slots, _)| slots),
            None => self.slots,
        };
        free_at(places.end) - free_at(places.start)
    }
}

impl<'a> Machine<'a> {
    /// The machine as the program's first step finds it.
    pub fn warmed_up(program: &'a Program, contention: Contention, order: &[usize]) -> Self {
        let mut machine = Self::new(program, contention);
        for _ in 0..if program.repeats { WARM_UP_TRIPS } else { 0 } {
            machine.run(order.iter().copied());
        }
        machine
    }
}

fn reason(machine: &Machine, index: usize, needs: &Needs, start: Start) -> Stall {
    let program = machine.program;
    let padded = machine.now + start.nops + start.valu_nops;
    let unit = machine.unit_ready(&program.steps[index]);
    let ready = (padded + start.wait).max(needs.time);
    if ready.max(unit) == machine.now {
        return Stall::CoIssue;
    }
    if unit >= ready {
        return Stall::Unit;
    }
    let inputs = program.inputs(index).iter().map(|input| (input, &machine.marks[input.from as usize]));
    let step_of = |culprit: Option<(&Input, _)>| culprit.map_or(index, |(input, _)| input.from as usize);
    if padded > machine.now.max(needs.time) {
        return Stall::Hazard(step_of(inputs.max_by_key(|(input, mark)| match start.valu_nops {
            0 => mark.wait_states + i32::from(input.wait_states),
            _ => mark.valus + i32::from(input.valu),
        })));
    }
    let awaited = |from: u32| start.wait > 0 && program.steps[from as usize].counter.is_some();
    let late = |ready| ready == needs.time && ready > machine.now;
    let from = step_of(inputs.filter(|(input, _)| input.completed).max_by_key(|(input, mark)| {
        (late(mark.done + Slot::from(input.early)), awaited(input.from), mark.done)
    }));
    if program.steps[from].counter.is_some() { Stall::Wait(from) } else { Stall::Operand(from) }
}

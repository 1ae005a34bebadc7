//! Times each loop and block as the scheduler does, in the input order and the new one.

use std::cmp::Reverse;
use std::ops::Range;

use super::study::{Study, View};
use crate::ir::{Function, Instruction};
use crate::isa::Cpu;
use crate::schedule::traces::{Trace, traces};
use crate::timing::{Cycle, Issue, Program, Stall, Timeline, Unit};

/// An innermost loop, or one block, with its timing.
pub struct Timed<'a> {
    pub trace: Trace,
    /// Its name for people, such as `loop bb.1`.
    pub name: String,
    /// By step.
    pub instructions: Vec<&'a Instruction>,
    pub program: Program,
    pub before: Timeline,
    /// `None` for code that was not scheduled.
    pub after: Option<Timeline>,
    /// Its regions, each with its steps.
    pub regions: Vec<(View<'a>, Range<usize>)>,
}

/// Every trace that takes any time, the hottest first: loops before the rest, then by matrix work and cycles.
pub fn timed<'a>(function: &'a Function, cpu: Cpu, study: Option<&'a Study>) -> Vec<Timed<'a>> {
    let mut all: Vec<_> =
        traces(function).into_iter().map(|trace| Timed::new(function, cpu, study, trace)).collect();
    all.retain(|timed| timed.before.cycles > 0);
    all.sort_by_cached_key(|timed| Reverse(timed.heat()));
    all
}

impl<'a> Timed<'a> {
    fn new(function: &'a Function, cpu: Cpu, study: Option<&'a Study>, trace: Trace) -> Self {
        let program = trace.program(function, cpu);
        let instructions: Vec<_> = trace.steps(function).collect();
        let regions = study.iter().flat_map(|study| {
            let own = trace.regions(function, &study.regions).into_iter();
            own.map(|(index, first)| (study.view(index), first..first + study.orders[index].len()))
        });
        let regions: Vec<_> = regions.collect();
        let mut steps: Vec<_> = (0..instructions.len()).collect();
        let before = Timeline::new(&program, &steps);
        for (view, own) in &regions {
            steps[own.clone()]
                .iter_mut()
                .zip(view.order)
                .for_each(|(step, node)| *step = own.start + node.index());
        }
        let after = study.map(|_| Timeline::new(&program, &steps));
        let numbers: Vec<_> = trace.blocks.iter().map(|&block| function.blocks[block].number).collect();
        let name = match (trace.is_loop, &numbers[..]) {
            (true, [first, .., last]) => format!("loop bb.{first} to bb.{last}"),
            (true, _) => format!("loop bb.{}", numbers[0]),
            (false, _) => format!("bb.{}", numbers[0]),
        };
        Self { trace, name, instructions, program, before, after, regions }
    }

    pub fn heat(&self) -> (bool, Cycle, Cycle) {
        (self.trace.is_loop, self.matrix_busy(), self.before.cycles)
    }

    /// The timing of the code as it ends up.
    pub fn outcome(&self) -> &Timeline {
        self.after.as_ref().unwrap_or(&self.before)
    }

    /// The cycles for which the matrix unit works.
    pub fn matrix_busy(&self) -> Cycle {
        self.program.steps[..self.instructions.len()]
            .iter()
            .filter(|step| step.unit == Unit::Matrix)
            .map(|step| step.busy)
            .sum()
    }

    /// What a stall is put down to, with the step that it waits on.
    pub fn reason(&self, issue: &Issue, stall: Stall) -> (Reason, Option<usize>) {
        match stall {
            Stall::Operand(from) => (Reason::Operand, Some(from)),
            Stall::Hazard(from) => (Reason::Hazard, Some(from)),
            Stall::Wait(from) => match self.program.steps[from].unit {
                Unit::Lds => (Reason::LdsWait, Some(from)),
                _ => (Reason::MemoryWait, Some(from)),
            },
            Stall::Unit if issue.unit == Unit::Matrix => (Reason::MatrixBusy, None),
            Stall::Unit => (Reason::QueueFull, None),
            Stall::CoIssue => (Reason::CoIssue, None),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    MemoryWait,
    LdsWait,
    Operand,
    Hazard,
    QueueFull,
    CoIssue,
    MatrixBusy,
}

impl Reason {
    pub const ALL: [Self; 7] = [
        Self::MemoryWait,
        Self::LdsWait,
        Self::Operand,
        Self::Hazard,
        Self::QueueFull,
        Self::CoIssue,
        Self::MatrixBusy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::MemoryWait => "memory wait",
            Self::LdsWait => "LDS wait",
            Self::Operand => "operand not ready",
            Self::Hazard => "hazard padding",
            Self::QueueFull => "queue full",
            Self::CoIssue => "no co-issue with a matrix instruction",
            Self::MatrixBusy => "matrix unit busy",
        }
    }
}

//! Chooses the order of each region of one trace: fit within the register limit, then cycles.

use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use super::effort::{self, Size};
use super::regions::Region;
use super::traces::Trace;
use crate::graph::NodeId;
use crate::ir::Function;
use crate::isa::Cpu;
use crate::options::{Objective, Options, Strategy};
use crate::order::{self, Problem, Search, Surroundings};
use crate::pipeline::{self, Method, Settings, Solution, Solver};
use crate::pressure::Pressure;
use crate::report::supply::Leftovers;
use crate::report::{Figures, RegionReport};
use crate::timing::{Program, Slot, Timeline};

/// A region's new order, and how good it is.
pub struct Plan {
    pub order: Vec<NodeId>,
    pub report: RegionReport,
}

impl Plan {
    /// Goes back to the input order.
    pub fn withdraw(&mut self) {
        self.order.sort_unstable();
        let report = &mut self.report;
        (report.after, report.proved) = (report.before, report.before.filled == report.bound);
        (report.found_by, report.filled_ignoring_registers) = (Method::Input, None);
    }
}

/// One region's part in the function's goal.
pub struct Task<'a> {
    pub region: &'a Region,
    /// An order that keeps the limit if any found does.
    pub lean: &'a [NodeId],
    pub solution: &'a OnceLock<Solution>,
}

/// How hard to try for slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slots {
    /// As many as the limit allows.
    Search,
    /// Those that the input order fills, or the lean one where that is over the limit.
    Settle,
    /// Those that the input order fills, and any more that a greedy pass finds: for allocated code, which has
    /// been through the solver already.
    TopUp,
}

/// What all regions of a function share.
pub struct Planner<'a> {
    pub function: &'a Function,
    pub cpu: Cpu,
    pub options: &'a Options,
    pub strategy: Strategy,
    pub limit: Pressure,
    pub slots: Slots,
    pub has_loops: bool,
}

/// A region with its slots settled.
struct Fitted<'a> {
    order: Vec<NodeId>,
    limit: Pressure,
    /// The best with registers ignored.
    solution: &'a Solution,
    /// The floor on cycles that the integer program proved.
    floor: Slot,
}

impl Planner<'_> {
    /// `tasks` are the trace's regions, in order.
    pub fn plan(&self, trace: &Trace, tasks: &[Task]) -> Vec<Plan> {
        let (mut fitted, program): (Vec<Fitted>, Program) = rayon::join(
            || tasks.par_iter().map(|task| self.fit(task)).collect(),
            || trace.program(self.function, self.cpu),
        );
        let places: Vec<_> = trace.steps(self.function).map(|(block, index, _)| (block, index)).collect();
        let first_step = |task: &Task| {
            places.partition_point(|&place| place < (task.region.block, task.region.span.start))
        };
        let firsts: Vec<usize> = tasks.iter().map(first_step).collect();
        let mut steps: Vec<usize> = (0..program.steps.len()).collect();
        let before = Timeline::new(&program, &steps);
        for (fitted, &first) in fitted.iter().zip(&firsts) {
            set_order(&mut steps, first, &fitted.order);
        }
        let mut surroundings = Surroundings::new(&program, &steps);
        for ((task, fitted), &first) in tasks.iter().zip(&mut fitted).zip(&firsts) {
            if fitted.order.len() > 1 {
                surroundings.enter(&steps, first, fitted.order.len());
                let size = Size {
                    nodes: fitted.order.len(),
                    nodes_in_trace: places.len(),
                    is_hot: trace.is_loop || !self.has_loops,
                };
                let search = Search {
                    limit: fitted.limit,
                    passes: effort::passes(self.options, size, self.slots == Slots::TopUp),
                    work: effort::cycle_program_work(self.options, size),
                    keeps_slots: self.options.objective == Objective::Hints,
                    hurries_transfers: self.strategy == Strategy::Coexec,
                };
                let start = std::mem::take(&mut fitted.order);
                (fitted.order, fitted.floor) =
                    order::fastest(&task.region.problem, start, &mut surroundings, search);
                set_order(&mut steps, first, &fitted.order);
            }
        }
        let timed = Timed { program: &program, before, after: Timeline::new(&program, &steps) };
        let plan = |((task, fitted), first): ((&Task, Fitted), usize)| Plan {
            report: self.report(task.region, &fitted, &timed, first),
            order: fitted.order,
        };
        tasks.iter().zip(fitted).zip(firsts).map(plan).collect()
    }

    fn fit<'a>(&self, task: &Task<'a>) -> Fitted<'a> {
        let problem = &task.region.problem;
        // A region that cannot keep the limit still needs no more than it must.
        let limit = self.limit.max(problem.values.peak(task.lean));
        let searches = self.slots == Slots::Search && self.options.objective == Objective::Hints;
        let solution = task.solution.get_or_init(|| self.solve(problem, searches));
        let order = if searches && !problem.pipelines.is_empty() {
            order::fit_within(
                problem,
                solution.order.clone(),
                task.lean.to_vec(),
                limit,
                effort::rounds(self.options),
            )
        } else if self.slots == Slots::TopUp
            && self.options.objective == Objective::Hints
            && is_clearly_fuller(solution, problem)
        {
            solution.order.clone()
        } else if problem.values.peak(&problem.input_order()).exceeds(limit) {
            task.lean.to_vec()
        } else {
            problem.input_order()
        };
        Fitted { order, limit, solution, floor: 0 }
    }

    /// Where there is to be no search, the greedy solver still gives the report a bound.
    fn solve(&self, problem: &Problem, searches: bool) -> Solution {
        if problem.pipelines.is_empty() {
            return Solution {
                order: Vec::new(),
                filled: 0,
                bound: 0,
                found_by: Method::Input,
                bounded_by: Method::Flow,
            };
        }
        let reported = Mutex::new(0.0);
        let advance = |share: f32| {
            if let (Some(progress), Ok(mut reported)) = (&self.options.progress, reported.lock()) {
                progress.0((share - *reported).max(0.0));
                *reported = share.max(*reported);
            }
        };
        let solver = if searches { self.options.solver } else { Solver::Greedy };
        let settings = Settings { solver, effort: self.options.effort, progress: Some(&advance) };
        let solution = pipeline::solve(&problem.graph, &problem.pipelines, &settings);
        advance(1.0);
        solution
    }

    fn report(&self, region: &Region, fitted: &Fitted, timed: &Timed, first: usize) -> RegionReport {
        let Fitted { order, solution, .. } = fitted;
        let problem = &region.problem;
        let scorer = pipeline::Scorer::new(&problem.pipelines);
        let figures = |order: &[NodeId], timeline: &Timeline| Figures {
            filled: scorer.fit(order),
            cycles: timeline.slots_in(first..first + order.len()) as u32,
            registers: problem.values.peak(order).into(),
        };
        let after = figures(order, &timed.after);
        let limited = self.options.objective == Objective::Hints && solution.filled > after.filled;
        RegionReport {
            function: self.function.name.clone(),
            block: self.function.blocks[region.block].number,
            line: None,
            origin: self.function.blocks[region.block].instructions[region.span.start].origin,
            instructions: order.len() as u32,
            in_loop: timed.program.repeats,
            asked: problem.asked(),
            leftovers: Leftovers::of(&self.function.blocks[region.block].instructions[region.span.clone()])
                .count(),
            after,
            before: figures(&problem.input_order(), &timed.before),
            bound: solution.bound,
            proved: after.filled == solution.bound,
            found_by: solution.found_by,
            bounded_by: solution.bounded_by,
            filled_ignoring_registers: limited.then_some(solution.filled),
            cycles_bound: timed.program.least_slots(&problem.graph, first).max(fitted.floor) as u32,
        }
    }
}

/// A trace's timing in its old order and its new one.
struct Timed<'a> {
    program: &'a Program,
    before: Timeline,
    after: Timeline,
}

fn set_order(steps: &mut [usize], first: usize, order: &[NodeId]) {
    steps[first..].iter_mut().zip(order).for_each(|(step, node)| *step = first + node.index());
}

/// A new order gives up all that was tuned before allocation, which one more slot in fifty is not worth.
fn is_clearly_fuller(solution: &Solution, problem: &Problem) -> bool {
    u64::from(solution.filled) * 50
        > u64::from(pipeline::fit(&problem.pipelines, &problem.input_order())) * 51
}

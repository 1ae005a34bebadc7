//! Chooses the order of each region, one trace at a time: fit within the register limit, then cycles.

use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use super::attempt::Attempt;
use super::effort::{self, Size};
use super::outline::Outline;
use super::supply::Leftovers;
use super::traces::{Trace, traces};
use crate::graph::NodeId;
use crate::options::{Objective, Options, Strategy};
use crate::order::{self, Problem, Search, Surroundings};
use crate::pipeline::{self, Effort, Method, Settings, Solution, Solver};
use crate::pressure::Pressure;
use crate::report::{self, Figures, RegionReport};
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

    /// Takes in what another plan of the same region knows that holds for any order.
    pub fn learn_from(&mut self, other: &Self) {
        let (own, other) = (&mut self.report, &other.report);
        if other.bound < own.bound {
            (own.bound, own.bounded_by, own.proved) =
                (other.bound, other.bounded_by, own.after.filled == other.bound);
        }
        own.cycles_bound = own.cycles_bound.max(other.cycles_bound);
        let fullest = own.filled_ignoring_registers.max(other.filled_ignoring_registers);
        own.filled_ignoring_registers = fullest.filter(|&fullest| fullest > own.after.filled);
    }
}

/// How hard to try for slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filling {
    /// As many as the limit allows.
    Search,
    /// Those that the input order fills, or the lean one where that is over the limit.
    Settle,
    /// Those that the input order fills, and any more that a greedy pass finds: for allocated code, which has
    /// been through the solver already.
    TopUp,
}

/// Plans one function, under any limit.
pub struct Planner<'a> {
    pub outline: &'a Outline<'a>,
    options: Options,
    traces: Vec<Trace>,
    has_loops: bool,
    /// By region: its best fit with registers ignored, which holds under any limit.
    solutions: Vec<OnceLock<Solution>>,
    /// By region: what less effort found, which the search starts from where it is as good.
    earlier: &'a [Plan],
}

/// A region with its slots settled.
struct Fitted<'a> {
    /// Its place among the function's regions.
    index: usize,
    order: Vec<NodeId>,
    limit: Pressure,
    /// The best with registers ignored.
    solution: &'a Solution,
    /// The floor on cycles that the integer program proved.
    floor: Slot,
}

impl<'a> Planner<'a> {
    /// At the default effort, whichever is asked for.
    pub fn usual(outline: &'a Outline<'a>) -> Self {
        let asked = outline.options;
        let progress = asked.progress.clone().filter(|_| asked.effort == Effort::Default);
        Self::new(outline, &Options { effort: Effort::Default, progress, ..asked.clone() }, &[])
    }

    pub fn new(outline: &'a Outline<'a>, options: &Options, earlier: &'a [Plan]) -> Self {
        let with_pipelines = outline.regions.iter().filter(|region| !region.problem.pipelines.is_empty());
        let options = options.for_part(1.0 / with_pipelines.count().max(1) as f32);
        let traces = traces(outline.function);
        let has_loops = traces.iter().any(|trace| trace.is_loop);
        let solutions = outline.regions.iter().map(|_| OnceLock::new()).collect();
        Self { outline, options, traces, has_loops, solutions, earlier }
    }

    /// Every region planned under `limit`.
    pub fn attempt(&self, limit: Pressure, filling: Filling) -> Attempt {
        let traces = self.traces.par_iter().with_max_len(1);
        let mut plans: Vec<_> = traces.flat_map_iter(|trace| self.plan(trace, limit, filling)).collect();
        plans.sort_by_key(|(index, _)| *index);
        Attempt::new(self.outline, plans.into_iter().map(|(_, plan)| plan).collect())
    }

    /// The plans of the trace's regions, each with the region's index.
    fn plan(&self, trace: &Trace, limit: Pressure, filling: Filling) -> Vec<(usize, Plan)> {
        let Outline { function, cpu, regions, .. } = self.outline;
        let start = |block| regions.partition_point(|region| region.block < block);
        let indices: Vec<usize> =
            trace.blocks.iter().flat_map(|&block| start(block)..start(block + 1)).collect();
        let (mut fitted, program): (Vec<Fitted>, Program) = rayon::join(
            || indices.par_iter().map(|&index| self.fit(index, limit, filling)).collect(),
            || trace.program(function, *cpu),
        );
        let places: Vec<_> = trace.steps(function).map(|(block, index, _)| (block, index)).collect();
        let first_step = |&index: &usize| {
            places.partition_point(|&place| place < (regions[index].block, regions[index].span.start))
        };
        let firsts: Vec<usize> = indices.iter().map(first_step).collect();
        let mut steps: Vec<usize> = (0..program.steps.len()).collect();
        let before = Timeline::new(&program, &steps);
        for (fitted, &first) in fitted.iter().zip(&firsts) {
            set_order(&mut steps, first, &fitted.order);
        }
        let mut surroundings = Surroundings::new(&program, &steps);
        let is_hot = trace.is_loop || !self.has_loops;
        for (fitted, &first) in fitted.iter_mut().zip(&firsts).filter(|(fitted, _)| fitted.order.len() > 1) {
            let size = Size { nodes: fitted.order.len(), nodes_in_trace: places.len(), is_hot };
            surroundings.enter(&steps, first, size.nodes);
            self.speed_up(fitted, &mut surroundings, size, filling);
            set_order(&mut steps, first, &fitted.order);
        }
        let timed = Timed { program: &program, before, after: Timeline::new(&program, &steps) };
        let plan = |(fitted, first): (Fitted, usize)| {
            (fitted.index, Plan { report: self.report(&fitted, &timed, first), order: fitted.order })
        };
        let mut plans: Vec<_> = fitted.into_iter().zip(firsts).map(plan).collect();
        let totals = [&timed.before, &timed.after].map(|timeline| timeline.slots_in(0..places.len()) as u32);
        report::note_other_cycles(plans.iter_mut().map(|(_, plan)| &mut plan.report), totals);
        plans
    }

    fn fit(&self, index: usize, limit: Pressure, filling: Filling) -> Fitted<'_> {
        let (problem, lean) = (&self.outline.regions[index].problem, &self.outline.goal.lean[index]);
        // A region that cannot keep the limit still needs no more than it must.
        let limit = limit.max(problem.values.peak(lean));
        let follows_hints = self.options.objective == Objective::Hints;
        let searches = follows_hints && filling == Filling::Search;
        let solution = self.solutions[index].get_or_init(|| self.solve(problem, searches));
        let input = problem.input_order();
        let keeps_limit = |order: &&Vec<NodeId>| !problem.values.peak(order).exceeds(limit);
        let earlier = self.earlier.get(index).map(|plan| &plan.order).filter(keeps_limit);
        let filled = |order: &[NodeId]| pipeline::fit(&problem.pipelines, order);
        // A new order gives up all that was tuned before allocation.
        let tops_up = follows_hints
            && filling == Filling::TopUp
            && is_clearly_more(solution.filled.into(), filled(&input).into());
        let order = if searches && !problem.pipelines.is_empty() {
            let (within, rounds) = (earlier.unwrap_or(lean).clone(), effort::rounds(&self.options));
            order::fit_within(problem, solution.order.clone(), within, limit, rounds)
        } else if tops_up {
            solution.order.clone()
        } else if keeps_limit(&&input) {
            input
        } else {
            lean.clone()
        };
        let order = earlier
            .filter(|earlier| !follows_hints || filled(earlier) >= filled(&order))
            .cloned()
            .unwrap_or(order);
        Fitted { index, order, limit, solution, floor: 0 }
    }

    fn speed_up(&self, fitted: &mut Fitted, surroundings: &mut Surroundings, size: Size, filling: Filling) {
        let search = Search {
            limit: fitted.limit,
            passes: effort::passes(&self.options, size, filling == Filling::TopUp),
            work: effort::cycle_program_work(&self.options, size),
            keeps_slots: self.options.objective == Objective::Hints,
            hurries_transfers: self.outline.strategy == Strategy::Coexec,
        };
        let (problem, start) =
            (&self.outline.regions[fitted.index].problem, std::mem::take(&mut fitted.order));
        (fitted.order, fitted.floor) = order::fastest(problem, start, surroundings, search);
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

    fn report(&self, fitted: &Fitted, timed: &Timed, first: usize) -> RegionReport {
        let Fitted { order, solution, .. } = fitted;
        let (function, region) = (self.outline.function, &self.outline.regions[fitted.index]);
        let (problem, block) = (&region.problem, &function.blocks[region.block]);
        let scorer = pipeline::Scorer::new(&problem.pipelines);
        let figures = |order: &[NodeId], timeline: &Timeline| Figures {
            filled: scorer.fit(order),
            cycles: timeline.slots_in(first..first + order.len()) as u32,
            other_cycles: None,
            registers: problem.values.peak(order).into(),
        };
        let after = figures(order, &timed.after);
        let limited = self.options.objective == Objective::Hints && solution.filled > after.filled;
        RegionReport {
            function: function.name.clone(),
            block: block.number,
            line: None,
            origin: block.instructions[region.span.start].origin,
            instructions: order.len() as u32,
            in_loop: timed.program.repeats,
            asked: problem.asked(),
            leftovers: Leftovers::of(&block.instructions[region.span.clone()]).count(),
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

/// Whether `slots` beats `other` by more than one slot in fifty. Less is not worth a second search or a risk.
pub fn is_clearly_more(slots: u64, other: u64) -> bool {
    slots * 50 > other * 51
}

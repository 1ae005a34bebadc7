//! Chooses the order of each region, one trace at a time: fit within the register limit, then cycles.

use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use super::analysis::Analysis;
use super::attempt::Attempt;
use super::effort::{self, Size};
use super::plan::Plan;
use super::supply::Leftovers;
use super::traces::{Trace, traces};
use crate::graph::NodeId;
use crate::options::{Objective, Options, Strategy};
use crate::order::{self, Constraints, Problem, RegionTimer};
use crate::pipeline::{self, Effort, Settings, Solution, Solver};
use crate::pressure::Pressure;
use crate::report::{self, Figures, RegionReport};
use crate::timing::{Program, Timeline};

/// Plans one function, under any limit.
pub struct Planner<'a> {
    pub analysis: &'a Analysis<'a>,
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
}

impl<'a> Planner<'a> {
    /// At the default effort, whichever is asked for.
    pub fn usual(analysis: &'a Analysis<'a>) -> Self {
        let asked = analysis.options;
        let progress = asked.progress.clone().filter(|_| asked.effort == Effort::Default);
        Self::new(analysis, &Options { effort: Effort::Default, progress, ..asked.clone() }, &[])
    }

    pub fn new(analysis: &'a Analysis<'a>, options: &Options, earlier: &'a [Plan]) -> Self {
        let with_pipelines = analysis.regions.iter().filter(|region| !region.problem.pipelines.is_empty());
        let options = options.for_part(1.0 / with_pipelines.count().max(1) as f32);
        let traces = traces(analysis.function);
        let has_loops = traces.iter().any(|trace| trace.is_loop);
        let solutions = analysis.regions.iter().map(|_| OnceLock::new()).collect();
        Self { analysis, options, traces, has_loops, solutions, earlier }
    }

    /// Every region planned under `limit`.
    pub fn attempt(&self, limit: Pressure) -> Attempt {
        let traces = self.traces.par_iter().with_max_len(1);
        let mut plans: Vec<_> = traces.flat_map_iter(|trace| self.plan(trace, limit)).collect();
        plans.sort_by_key(|(index, _)| *index);
        Attempt::new(self.analysis, plans.into_iter().map(|(_, plan)| plan).collect())
    }

    /// The plans of the trace's regions, each with the region's index.
    fn plan(&self, trace: &Trace, limit: Pressure) -> Vec<(usize, Plan)> {
        let Analysis { function, cpu, regions, .. } = self.analysis;
        let (indices, firsts): (Vec<usize>, Vec<usize>) =
            trace.regions(function, regions).into_iter().unzip();
        let (mut fitted, program): (Vec<Fitted>, Program) = rayon::join(
            || indices.par_iter().map(|&index| self.fit(index, limit)).collect(),
            || trace.program(function, *cpu),
        );
        let len = trace.steps(function).count();
        let mut steps: Vec<usize> = (0..program.steps.len()).collect();
        let before = Timeline::new(&program, &steps);
        for (fitted, &first) in fitted.iter().zip(&firsts) {
            set_order(&mut steps, first, &fitted.order);
        }
        let mut timer = RegionTimer::new(&program, &steps);
        let is_hot = trace.is_loop || !self.has_loops;
        for (fitted, &first) in fitted.iter_mut().zip(&firsts).filter(|(fitted, _)| fitted.order.len() > 1) {
            let size = Size { nodes: fitted.order.len(), nodes_in_trace: len, is_hot };
            timer.enter(&steps, first, size.nodes);
            self.speed_up(fitted, &mut timer, size);
            set_order(&mut steps, first, &fitted.order);
        }
        let timed = Timelines { program: &program, before, after: Timeline::new(&program, &steps) };
        let plan = |(fitted, first): (Fitted, usize)| {
            let (report, program_too_large) =
                (self.report(&fitted, &timed, first), fitted.solution.program_too_large);
            (fitted.index, Plan { report, order: fitted.order, program_too_large })
        };
        let mut plans: Vec<_> = fitted.into_iter().zip(firsts).map(plan).collect();
        let totals = [&timed.before, &timed.after].map(|timeline| timeline.cycles_in(0..len) as u32);
        report::note_other_cycles(plans.iter_mut().map(|(_, plan)| &mut plan.report), totals);
        plans
    }

    fn fit(&self, index: usize, limit: Pressure) -> Fitted<'_> {
        let (problem, low_pressure) =
            (&self.analysis.regions[index].problem, &self.analysis.goal.low_pressure[index]);
        // A region that cannot keep the limit still needs no more than it must.
        let limit = limit.max(problem.values.peak(low_pressure));
        let follows_hints = self.options.objective == Objective::Hints;
        let searches = follows_hints && !self.analysis.is_allocated;
        let solution = self.solutions[index].get_or_init(|| self.solve(problem, searches));
        let input = problem.input_order();
        let keeps_limit = |order: &&Vec<NodeId>| !problem.values.peak(order).exceeds(limit);
        let earlier = self.earlier.get(index).map(|plan| &plan.order).filter(keeps_limit);
        let filled = |order: &[NodeId]| pipeline::fit(&problem.pipelines, order);
        // A new order gives up all that was tuned before allocation.
        let tops_up = follows_hints
            && self.analysis.is_allocated
            && is_clearly_more(solution.filled.into(), filled(&input).into());
        let order = if searches && !problem.pipelines.is_empty() {
            let (within, rounds) = (earlier.unwrap_or(low_pressure).clone(), effort::rounds(&self.options));
            order::fit_within(problem, solution.order.clone(), within, limit, rounds)
        } else if tops_up {
            solution.order.clone()
        } else if keeps_limit(&&input) {
            input
        } else {
            low_pressure.clone()
        };
        let order = earlier
            .filter(|earlier| !follows_hints || filled(earlier) >= filled(&order))
            .cloned()
            .unwrap_or(order);
        Fitted { index, order, limit, solution }
    }

    fn speed_up(&self, fitted: &mut Fitted, timer: &mut RegionTimer, size: Size) {
        let constraints = Constraints {
            limit: fitted.limit,
            passes: effort::passes(&self.options, size, self.analysis.is_allocated),
            keeps_slots: self.options.objective == Objective::Hints,
            hurries_transfers: self.analysis.strategy == Strategy::Coexec,
        };
        let (problem, start) =
            (&self.analysis.regions[fitted.index].problem, std::mem::take(&mut fitted.order));
        fitted.order = order::fastest(problem, start, timer, constraints);
    }

    /// Where there is to be no search, the greedy solver still gives the report a bound.
    fn solve(&self, problem: &Problem, searches: bool) -> Solution {
        let reported = Mutex::new(0.0);
        let progress = self.options.progress.as_ref().filter(|_| !problem.pipelines.is_empty());
        let advance = |share: f32| {
            if let (Some(progress), Ok(mut reported)) = (progress, reported.lock()) {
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

    fn report(&self, fitted: &Fitted, timed: &Timelines, first: usize) -> RegionReport {
        let Fitted { order, solution, .. } = fitted;
        let (function, region) = (self.analysis.function, &self.analysis.regions[fitted.index]);
        let (problem, block) = (&region.problem, &function.blocks[region.block]);
        let scorer = pipeline::Scorer::new(&problem.pipelines);
        let figures = |order: &[NodeId], timeline: &Timeline| Figures {
            filled: scorer.fit(order),
            cycles: timeline.cycles_in(first..first + order.len()) as u32,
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
            cycles_bound: timed.program.least_cycles(&problem.graph, first) as u32,
        }
    }
}

/// A trace's timing in its old order and its new one.
struct Timelines<'a> {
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

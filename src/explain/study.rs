//! A function with the very orders that `schedule` gives it.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::causes::{Case, Finding, Fuller};
use crate::graph::NodeId;
use crate::ir::{BlockId, Function, Instruction, Origin, VirtualId};
use crate::isa::Cpu;
use crate::options::{Objective, Options};
use crate::pipeline::{self, Barrier, Settings};
use crate::pressure::Occupancy;
use crate::report::{RegionReport, Report};
use crate::schedule::regions::Region;
use crate::schedule::spans::takes_part;
use crate::schedule::supply::{self, Tally};
use crate::schedule::{self, Analysis, Goal, hints};

/// Names a region in any version of its function: its block, and the boundaries above it there.
pub type RegionKey = (BlockId, usize);

pub struct Study {
    /// The input, with the moves that were made before ordering.
    pub function: Function,
    pub cpu: Cpu,
    pub regions: Vec<Region>,
    pub goal: Goal,
    pub occupancy: Occupancy,
    /// By region.
    pub orders: Vec<Vec<NodeId>>,
    pub report: Report,
    /// By region, and so sorted.
    keys: Vec<RegionKey>,
    /// By region: its place in the report's list, if it has one.
    listed: Vec<Option<usize>>,
    /// By region: see [`View::unasked`].
    unasked: Vec<OnceLock<Tally>>,
}

/// One region of a study.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub study: &'a Study,
    pub index: usize,
    pub region: &'a Region,
    pub order: &'a [NodeId],
}

impl Study {
    pub fn new(input: &Function, cpu: Cpu, options: &Options) -> Self {
        let (mut scheduled, mut function) = (input.clone(), input.clone());
        // The report says why, if it is not scheduled.
        _ = schedule::prepare(&mut function, cpu);
        let (report, analysis) = rayon::join(
            || schedule::schedule(&mut scheduled, cpu, options),
            || Analysis::new(&function, cpu, options),
        );
        let relocated = report.functions.iter().any(|function| function.relocated > 0);
        let moved = relocated.then(|| schedule::propose(&analysis)).flatten().map(|(moved, _)| moved);
        let Analysis { regions, goal, occupancy, .. } =
            moved.as_ref().map_or(analysis, |moved| Analysis::new(moved, cpu, options));
        let function = moved.unwrap_or(function);
        let orders = regions.iter().map(|region| order_in(&scheduled, &function, region)).collect();
        let (keys, listed) = (keys(&function, &regions), listed(&function, &regions, &report));
        let unasked = vec![OnceLock::new(); regions.len()];
        Self { function, cpu, regions, goal, occupancy, orders, report, keys, listed, unasked }
    }

    pub fn view(&self, index: usize) -> View<'_> {
        View { study: self, index, region: &self.regions[index], order: &self.orders[index] }
    }

    pub fn views(&self) -> impl DoubleEndedIterator<Item = View<'_>> {
        (0..self.orders.len()).map(|index| self.view(index))
    }

    pub fn views_in(&self, block: BlockId) -> impl Iterator<Item = View<'_>> {
        let start = |block| self.regions.partition_point(|region| region.block < block);
        (start(block)..start(block + 1)).map(|index| self.view(index))
    }

    pub fn find(&self, key: RegionKey) -> Option<View<'_>> {
        self.keys.binary_search(&key).ok().map(|index| self.view(index))
    }
}

fn keys(function: &Function, regions: &[Region]) -> Vec<RegionKey> {
    let mut keys = Vec::with_capacity(regions.len());
    for in_block in regions.chunk_by(|one, next| one.block == next.block) {
        let (mut boundaries, mut above) = (0, 0);
        for Region { block, span, .. } in in_block {
            let between = &function.blocks[*block].instructions[above..span.start];
            boundaries += between.iter().filter(|one| one.is_boundary()).count();
            above = span.end;
            keys.push((*block, boundaries));
        }
    }
    keys
}

/// The report lists some of the regions, in the same order.
fn listed(function: &Function, regions: &[Region], report: &Report) -> Vec<Option<usize>> {
    let mut reports = report.regions.iter().enumerate().peekable();
    let take = |region: &Region| {
        let block = &function.blocks[region.block];
        let start = (block.number, block.instructions[region.span.start].origin);
        reports.next_if(|(_, report)| (report.block, report.origin) == start).map(|(index, _)| index)
    };
    regions.iter().map(take).collect()
}

/// Reads a region's new order off the origins. Rematerialised copies share one, but not their results.
fn order_in(scheduled: &Function, function: &Function, region: &Region) -> Vec<NodeId> {
    let identity = |instruction: &Instruction| -> (Option<Origin>, Option<VirtualId>) {
        (instruction.origin, instruction.registers().next().and_then(|first| first.register.virtual_id()))
    };
    let nodes = region.problem.graph.nodes();
    let nodes: FxHashMap<_, _> =
        nodes.map(|node| (identity(region.instruction(function, node)), node)).collect();
    let reordered = scheduled.blocks[region.block].instructions[region.span.clone()].iter();
    reordered.filter(|one| takes_part(one)).map(|one| nodes[&identity(one)]).collect()
}

impl<'a> View<'a> {
    /// All of it, hints included, in input order.
    pub fn instructions(self) -> &'a [Instruction] {
        &self.block()[self.region.span.clone()]
    }

    pub fn block(self) -> &'a [Instruction] {
        &self.study.function.blocks[self.region.block].instructions
    }

    pub fn instruction(self, node: NodeId) -> &'a Instruction {
        self.region.instruction(&self.study.function, node)
    }

    pub fn key(self) -> RegionKey {
        self.study.keys[self.index]
    }

    /// By node: the mask bits that it answers to.
    pub fn classes(self) -> Vec<u32> {
        self.region.problem.graph.nodes().map(|node| self.instruction(node).classes()).collect()
    }

    pub fn barriers(self) -> Vec<Barrier> {
        hints::barriers(self.instructions())
    }

    /// Its instructions that none of its groups asks for.
    pub fn unasked(self) -> &'a Tally {
        self.study.unasked[self.index].get_or_init(|| {
            let asked = self.barriers().iter().fold(0, |all, barrier| all | barrier.mask);
            supply::tally(self.classes().into_iter().filter(|own| own & asked == 0).map(|own| (own, 1)))
        })
    }

    /// `None` for a region too small to report, and for a function that was left as it came.
    pub fn report(self) -> Option<&'a RegionReport> {
        self.study.listed[self.index].map(|index| &self.study.report.regions[index])
    }

    /// Whether it lies in an innermost loop.
    pub fn in_loop(self) -> bool {
        self.report().is_some_and(|report| report.in_loop)
    }

    /// Whether a slot stays empty or an instruction is left over.
    pub fn is_unmet(self) -> bool {
        self.report().is_some_and(|report| report.empty_slots() > 0 || report.leftovers > 0)
    }

    /// Why its slots stay empty.
    pub fn findings(self, options: &Options) -> Vec<Finding> {
        let Some(report) = self.report().filter(|report| report.empty_slots() > 0) else { return Vec::new() };
        let settings = Settings { solver: options.solver, effort: options.effort, progress: None };
        let case = Case {
            graph: &self.region.problem.graph,
            pipelines: &self.region.problem.pipelines,
            classes: &self.classes(),
            barriers: &self.barriers(),
            order: self.order,
            bound: report.bound,
            settings: (options.objective == Objective::Hints).then_some(settings),
            fuller: report
                .filled_ignoring_registers
                .and_then(|_| self.fuller(&settings, report.after.filled)),
        };
        case.findings()
    }

    /// The solver's order with registers ignored, if it does fill more and does need more registers.
    fn fuller(self, settings: &Settings, filled: u32) -> Option<Fuller> {
        let (problem, Study { goal, occupancy, report, .. }) = (&self.region.problem, self.study);
        let solution = pipeline::solve(&problem.graph, &problem.pipelines, settings);
        let (peak, kept) = (problem.values.peak(&solution.order), problem.values.peak(self.order));
        // The scheduler may have settled for fewer waves than it aimed at.
        let limit = goal.limit_at(report.functions[0].occupancy, occupancy).max(goal.limit).max(kept);
        let fuller = Fuller { filled: solution.filled, peak, kept, limit };
        (fuller.filled > filled && peak.exceeds(kept)).then_some(fuller)
    }
}

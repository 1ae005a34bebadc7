//! The bound of one pipeline alone: the count relaxation on ever finer families.
//!
//! Any split of the candidates into families gives a valid bound, so the least of them all holds.

use fastrand::Rng;

use super::counts;
use super::direction::Direction;
use super::families::Families;
use super::prerequisites::Prerequisites;
use super::split::SplitPipeline;
use crate::graph::Graph;
use crate::ilp::Budget;

/// How hard one step tries.
#[derive(Clone, Copy)]
pub struct Precision {
    /// The states that the relaxation keeps.
    pub states: usize,
    /// The unions of ancestors that are listed for each two families.
    pub unions: usize,
}

pub struct Refinement<'a> {
    graph: &'a Graph,
    pub bound: u32,
    /// The most that some order is known to fill.
    pub record: u32,
    /// The finest families that have lowered the bound, or else the `structural` ones.
    pub finest: SplitPipeline<'a>,
    /// The families split by what they come before and after.
    structural: Option<SplitPipeline<'a>>,
    trials: usize,
}

impl<'a> Refinement<'a> {
    pub fn new(graph: &'a Graph, by_class: &SplitPipeline<'a>, flow_bound: u32) -> Self {
        let finest = by_class.clone();
        Self { graph, bound: flow_bound, record: 0, finest, structural: None, trials: 0 }
    }

    /// Runs the relaxation on the finest families so far.
    pub fn relax(&mut self, precision: Precision, budget: &mut Budget) {
        self.try_families(&self.finest.clone(), precision, budget);
    }

    /// Splits the families by what they come before and after, once.
    pub fn split_by_structure(&mut self, precision: Precision, budget: &mut Budget) {
        if self.structural.is_none() {
            for direction in Direction::BOTH {
                let families = self.finest.families.refined(&self.finest.slots, self.graph, direction);
                self.finest = self.finest.with(families, budget);
            }
            self.structural = Some(self.finest.clone());
            self.relax(precision, budget);
        }
    }

    /// Splits each family by depth in turn, and after that at random. A split is kept if it lowers the bound.
    pub fn split_further(&mut self, precision: Precision, random: &mut Rng, budget: &mut Budget) {
        while self.bound > self.record && !budget.is_spent() {
            let Some(structural) = &self.structural else { return };
            let is_systematic = self.trials < 2 * structural.families.len;
            let base = if is_systematic || random.bool() { &self.finest } else { structural };
            let (slots, graph) = (&base.slots, self.graph);
            let families = if is_systematic {
                let layered = base.families.layered(slots, graph, self.trials / 2, Direction::Forward);
                if self.trials.is_multiple_of(2) {
                    layered
                } else {
                    layered.refined(slots, graph, Direction::Forward)
                }
            } else {
                (0..random.usize(1..4)).fold(base.families.clone(), |families: Families, _| {
                    let direction = Direction::BOTH[random.usize(..2)];
                    match random.u8(..3) {
                        0 => families.refined(slots, graph, direction),
                        1 => families.layered(slots, graph, random.usize(..families.len), direction),
                        _ => families.around(slots, graph, random.usize(..graph.len()).into(), direction),
                    }
                })
            };
            let (is_finer, finer) = (families.len > base.families.len, base.with(families, budget));
            self.trials += 1;
            if is_finer && self.try_families(&finer, precision, budget) {
                self.finest = finer;
            }
        }
    }

    /// Returns whether that lowered the bound. The floor comes down from the bound in small steps, which leaves the
    /// relaxation the fewest states.
    fn try_families(&mut self, split: &SplitPipeline, precision: Precision, budget: &mut Budget) -> bool {
        let listing = budget.left() / 2;
        let prerequisites = budget.lend(listing, |budget| {
            Prerequisites::new(self.graph, &split.families, precision.unions, budget)
        });
        let (before, mut stride) = (self.bound, 1);
        while self.bound > self.record {
            let floor = self.bound.saturating_sub(stride).max(self.record);
            let Some(bound) = counts::bound(split, &prerequisites, floor, precision.states, budget) else {
                break;
            };
            self.bound = self.bound.min(bound);
            if bound > floor {
                break;
            }
            stride += stride.div_ceil(2);
        }
        self.bound < before
    }
}

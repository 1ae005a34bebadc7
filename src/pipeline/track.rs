//! A pipeline with what every sweep over its slots needs, from either end.

use super::Pipeline;
use super::families::{Count, Counts, FAMILIES, Families};
use super::slots::{Slots, Stage};
use crate::ilp::Budget;

/// The end from which a sweep starts. A backward sweep sees the graph, the order and the groups reversed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::Forward, Self::Backward];

    pub fn reversed(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    /// Turns a forward sequence into the one that the sweep sees, or back.
    pub fn arrange<T>(self, mut items: Vec<T>) -> Vec<T> {
        if self == Self::Backward {
            items.reverse();
        }
        items
    }
}

/// The slots that a sweep still has before it.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// The slots that accept each family.
    by_family: Counts,
    /// The slots that accept some family of each pool.
    by_pool: Counts,
}

impl Demand {
    fn add(&mut self, families: &Families, set: usize, slots: u32) {
        let add = |count: &mut Count| *count = count.saturating_add(slots as Count);
        families.in_set[set].iter().for_each(|&family| add(&mut self.by_family.0[family]));
        add(&mut self.by_pool.0[usize::from(families.pool[families.in_set[set][0]])]);
    }

    /// The most of these slots that can be filled once `placed` are placed. One node more lowers it by at most one.
    pub fn most_filled(&self, families: &Families, placed: Counts) -> i32 {
        let spare = families.sizes.combine(placed, |size, placed| size - placed);
        let usable = spare.combine(self.by_family, Count::min);
        let mut pooled = Counts::default();
        for (usable, &pool) in usable.0.iter().zip(&families.pool).take(families.len) {
            pooled.0[usize::from(pool) % FAMILIES] += usable;
        }
        pooled.combine(self.by_pool, Count::min).total()
    }
}

#[derive(Clone)]
pub struct Track<'a> {
    pub slots: Slots<'a>,
    pub families: Families,
    /// For each family, how sought after a node is: the slots that fall to it if every group shares its own evenly
    /// among its candidates, in 256ths.
    prices: Counts,
    /// For each direction, the stages as it meets them, each with the demand of those beyond.
    stages: [Vec<(Stage, Demand)>; 2],
}

impl<'a> Track<'a> {
    pub fn new(pipeline: &'a Pipeline, nodes: usize) -> Self {
        let slots = Slots::new(pipeline);
        let families = Families::new(pipeline, &slots, nodes);
        Self::of(slots, families)
    }

    /// The same pipeline with other families. It pays for splitting them too.
    pub fn with(&self, families: Families, budget: &mut Budget) -> Self {
        let nodes = families.of_node.len();
        budget.spend(
            3000 + 60 * nodes + 100 * self.slots.stages.len() + self.slots.sets.len() * (300 + nodes / 16),
        );
        Self::of(self.slots.clone(), families)
    }

    fn of(slots: Slots<'a>, families: Families) -> Self {
        let nothing = Demand::default();
        let stages = Direction::BOTH.map(|direction| {
            let mut stages = direction.arrange(slots.stages.iter().map(|&stage| (stage, nothing)).collect());
            let mut beyond = nothing;
            for (stage, demand) in stages.iter_mut().rev() {
                *demand = beyond;
                beyond.add(&families, stage.set, stage.size);
            }
            stages
        });
        let mut prices = Counts::default();
        for stage in &slots.stages {
            let accepted = &families.in_set[stage.set];
            let candidates: u32 = accepted.iter().map(|&family| families.sizes.0[family] as u32).sum();
            let share = (256 * stage.size).div_ceil(candidates) as Count;
            accepted.iter().for_each(|&family| prices.0[family] = prices.0[family].saturating_add(share));
        }
        Self { slots, families, prices, stages }
    }

    /// What the nodes in `placed` are worth to the other slots.
    pub fn price(&self, placed: Counts) -> i32 {
        placed.0.iter().zip(self.prices.0).map(|(&count, price)| i32::from(count) * i32::from(price)).sum()
    }

    pub fn stages(&self, direction: Direction) -> impl Iterator<Item = Stage> {
        self.stages[direction as usize].iter().map(|&(stage, _)| stage)
    }

    /// What lies ahead of a sweep that has `left` slots to go in its stage number `step`.
    pub fn demand(&self, direction: Direction, step: usize, left: u32) -> Demand {
        let (stage, mut demand) = self.stages[direction as usize][step];
        demand.add(&self.families, stage.set, left);
        demand
    }
}

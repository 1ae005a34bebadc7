//! A pipeline with its candidates split into families, and what every sweep over its slots needs, from either end.

use super::Pipeline;
use super::direction::Direction;
use super::families::{Count, Counts, FAMILIES, Families};
use super::slots::{FillableGroup, Slots};
use crate::ilp::Budget;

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
pub struct SplitPipeline<'a> {
    pub slots: Slots<'a>,
    pub families: Families,
    /// For each family, how sought after a node is: the slots that fall to it if every group shares its own evenly
    /// among its candidates, in 256ths.
    prices: Counts,
    /// For each direction, the groups as it meets them, each with the demand of those beyond.
    groups: [Vec<(FillableGroup, Demand)>; 2],
}

impl<'a> SplitPipeline<'a> {
    pub fn new(pipeline: &'a Pipeline, nodes: usize) -> Self {
        let slots = Slots::new(pipeline);
        let families = Families::new(pipeline, &slots, nodes);
        Self::of(slots, families)
    }

    /// The same pipeline with other families. It pays for splitting them too.
    pub fn with(&self, families: Families, budget: &mut Budget) -> Self {
        let nodes = families.of_node.len();
        budget.spend(
            3000 + 60 * nodes + 100 * self.slots.groups.len() + self.slots.sets.len() * (300 + nodes / 16),
        );
        Self::of(self.slots.clone(), families)
    }

    fn of(slots: Slots<'a>, families: Families) -> Self {
        let nothing = Demand::default();
        let groups = Direction::BOTH.map(|direction| {
            let mut groups = direction.arrange(slots.groups.iter().map(|&group| (group, nothing)).collect());
            let mut beyond = nothing;
            for (group, demand) in groups.iter_mut().rev() {
                *demand = beyond;
                beyond.add(&families, group.set, group.size);
            }
            groups
        });
        let mut prices = Counts::default();
        for group in &slots.groups {
            let accepted = &families.in_set[group.set];
            let candidates: u32 = accepted.iter().map(|&family| families.sizes.0[family] as u32).sum();
            let share = (256 * group.size).div_ceil(candidates) as Count;
            accepted.iter().for_each(|&family| prices.0[family] = prices.0[family].saturating_add(share));
        }
        Self { slots, families, prices, groups }
    }

    /// What the nodes in `placed` are worth to the other slots.
    pub fn price(&self, placed: Counts) -> i32 {
        placed.0.iter().zip(self.prices.0).map(|(&count, price)| i32::from(count) * i32::from(price)).sum()
    }

    pub fn groups(&self, direction: Direction) -> impl Iterator<Item = FillableGroup> {
        self.groups[direction as usize].iter().map(|&(group, _)| group)
    }

    /// What lies ahead of a sweep that has `left` slots to go in its group number `step`.
    pub fn demand(&self, direction: Direction, step: usize, left: u32) -> Demand {
        let (group, mut demand) = self.groups[direction as usize][step];
        demand.add(&self.families, group.set, left);
        demand
    }
}

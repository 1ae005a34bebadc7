//! A pipeline with what every sweep over its slots needs, from either end.

use super::Pipeline;
use super::families::{Counts, Families};
use super::slots::{Slots, Stage};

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
    /// The families that share a group with another, as all ones.
    shared: Counts,
    /// The slots that accept one of those.
    shared_slots: i32,
}

impl Demand {
    fn add(&mut self, families: &[usize], slots: i32) {
        for &family in families {
            self.by_family.0[family] = self.by_family.0[family].saturating_add(slots);
        }
        if self.shared.0[families[0]] != 0 {
            self.shared_slots = self.shared_slots.saturating_add(slots);
        }
    }

    /// The most of these slots that `spare` nodes can fill. One node fewer lowers it by at most one.
    pub fn most_filled(&self, spare: Counts) -> i32 {
        let usable = spare.combine(self.by_family, i32::min);
        let contended = usable.combine(self.shared, |count, shared| count & shared).total();
        usable.total() - (contended - self.shared_slots).max(0)
    }
}

pub struct Track<'a> {
    pub slots: Slots<'a>,
    pub families: Families,
    /// For each direction, the stages as it meets them, each with the demand of those beyond.
    stages: [Vec<(Stage, Demand)>; 2],
}

impl<'a> Track<'a> {
    pub fn new(pipeline: &'a Pipeline, nodes: usize) -> Self {
        let slots = Slots::new(pipeline);
        let families = Families::new(pipeline, &slots, nodes);
        let mut nothing = Demand::default();
        for accepted in families.in_set.iter().filter(|accepted| accepted.len() > 1) {
            accepted.iter().for_each(|&family| nothing.shared.0[family] = -1);
        }
        let stages = Direction::BOTH.map(|direction| {
            let mut stages = direction.arrange(slots.stages.iter().map(|&stage| (stage, nothing)).collect());
            let mut beyond = nothing;
            for (stage, demand) in stages.iter_mut().rev() {
                *demand = beyond;
                beyond.add(&families.in_set[stage.set], stage.size as i32);
            }
            stages
        });
        Self { slots, families, stages }
    }

    pub fn stages(&self, direction: Direction) -> impl Iterator<Item = Stage> {
        self.stages[direction as usize].iter().map(|&(stage, _)| stage)
    }

    /// What lies ahead of a sweep that has `left` slots to go in its stage number `step`.
    pub fn demand(&self, direction: Direction, step: usize, left: u32) -> Demand {
        let (stage, mut demand) = self.stages[direction as usize][step];
        demand.add(&self.families.in_set[stage.set], left as i32);
        demand
    }

    /// The nodes that are left when `placed` are placed.
    pub fn spare(&self, placed: Counts) -> Counts {
        self.families.sizes.combine(placed, |size, placed| size - placed)
    }
}

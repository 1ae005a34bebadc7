//! Families: a pipeline's candidates, split into a few classes that the groups treat alike.
//!
//! With ordinary masks a family is an instruction class. Where groups tell more classes apart than there are
//! families, a group is taken to accept every family that holds one of its candidates. That can only raise a
//! bound, and the search checks each node against the group itself.

use fixedbitset::FixedBitSet;

use super::Pipeline;
use super::slots::Slots;

pub const FAMILIES: usize = 8;

/// A number of nodes for each family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub [i32; FAMILIES]);

impl Counts {
    pub fn combine(self, other: Self, with: impl Fn(i32, i32) -> i32) -> Self {
        Self(std::array::from_fn(|family| with(self.0[family], other.0[family])))
    }

    pub fn total(self) -> i32 {
        self.0.iter().sum()
    }

    /// How many nodes `self` has beyond `other`, family by family.
    pub fn excess(self, other: Self) -> i32 {
        self.combine(other, |mine, theirs| (mine - theirs).max(0)).total()
    }
}

pub struct Families {
    /// For each node, its family if it is a candidate.
    pub of_node: Vec<Option<u8>>,
    pub len: usize,
    pub sizes: Counts,
    /// For each candidate set, the families that have a node in it.
    pub in_set: Vec<Vec<usize>>,
}

impl Families {
    pub fn new(pipeline: &Pipeline, slots: &Slots, nodes: usize) -> Self {
        let mut candidates = FixedBitSet::with_capacity(nodes);
        slots.sets.iter().for_each(|set| candidates.union_with(set));
        let mut members = vec![candidates];
        // The last group of a mask has the most candidates, so it parts the classes before their places do.
        let mut masks = Vec::new();
        for group in slots.stages.iter().rev().map(|stage| &pipeline.groups[stage.group as usize]) {
            if !masks.contains(&group.mask) {
                masks.push(group.mask);
                split(&mut members, &group.candidates);
            }
        }
        slots.sets.iter().for_each(|set| split(&mut members, set));

        let (mut of_node, mut sizes) = (vec![None; nodes], Counts::default());
        for (family, members) in members.iter().enumerate() {
            members.ones().for_each(|node| of_node[node] = Some(family as u8));
            sizes.0[family] = members.count_ones(..) as i32;
        }
        let meeting = |set| (0..members.len()).filter(|&family| !members[family].is_disjoint(set)).collect();
        Self { of_node, len: members.len(), sizes, in_set: slots.sets.iter().copied().map(meeting).collect() }
    }
}

fn split(members: &mut Vec<FixedBitSet>, by: &FixedBitSet) {
    for family in 0..members.len() {
        if members.len() < FAMILIES && !members[family].is_subset(by) && !members[family].is_disjoint(by) {
            let inside = &members[family] & by;
            members[family].difference_with(by);
            members.push(inside);
        }
    }
}

//! Families: a pipeline's candidates, split into a few classes that the groups treat alike.
//!
//! With ordinary masks a family is an instruction class. Where groups tell more classes apart than there are
//! families, a group is taken to accept every family that holds one of its candidates. That can only raise a
//! bound, and the search checks each node against the group itself.

use fixedbitset::FixedBitSet;
use petgraph::unionfind::UnionFind;

use super::Pipeline;
use super::direction::Direction;
use super::precedence::Precedence;
use super::slots::Slots;
use crate::graph::{Graph, NodeId};

/// More give tighter bounds, and make every state of every search larger. Sixteen counts fill two vector registers.
pub const FAMILIES: usize = 16;

/// Sixteen bits, so that [`Counts`] is two vector registers on any processor. It limits the size of a region.
pub type Count = i16;

/// A number of nodes for each family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub [Count; FAMILIES]);

impl Counts {
    pub fn combine(self, other: Self, with: impl Fn(Count, Count) -> Count) -> Self {
        Self(std::array::from_fn(|family| with(self.0[family], other.0[family])))
    }

    pub fn total(self) -> i32 {
        self.0.iter().sum::<Count>().into()
    }

    /// How many nodes `self` has beyond `other`, family by family.
    pub fn excess(self, other: Self) -> i32 {
        self.combine(other, |mine, theirs| (mine - theirs).max(0)).total()
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |mine, theirs| mine + theirs)
    }
}

#[derive(Clone)]
pub struct Families {
    /// For each node, its family if it is a candidate.
    pub of_node: Vec<Option<u8>>,
    pub len: usize,
    pub sizes: Counts,
    /// For each candidate set, the families that have a node in it.
    pub in_set: Vec<Vec<usize>>,
    /// For each family, one name for all those that compete with it for slots, directly or through others.
    pub pool: [u8; FAMILIES],
    members: Vec<FixedBitSet>,
}

impl Families {
    pub fn new(pipeline: &Pipeline, slots: &Slots, nodes: usize) -> Self {
        let mut candidates = FixedBitSet::with_capacity(nodes);
        slots.sets.iter().for_each(|set| candidates.union_with(set));
        let mut members = vec![candidates];
        // The last group of a mask has the most candidates, so it parts the classes before their places do.
        let mut masks = Vec::new();
        for group in slots.groups.iter().rev().map(|group| &pipeline.groups[group.position as usize]) {
            if !masks.contains(&group.mask) {
                masks.push(group.mask);
                split(&mut members, &group.candidates);
            }
        }
        slots.sets.iter().for_each(|set| split(&mut members, set));

        Self::of(members, slots)
    }

    /// The families split by which other families their nodes come before, as a sweep in `direction` sees it.
    /// Needs that fall on different parts of a family then add up, where before only the greater one counted.
    pub fn refined(&self, slots: &Slots, graph: &Graph, direction: Direction) -> Self {
        let precedence = Precedence::new(graph);
        let mut precedes = vec![0u32; graph.len()];
        for node in direction.reversed().arrange(graph.nodes().collect()) {
            let own = self.of_node[node.index()].map_or(0, |family| 1 << family);
            precedence
                .before(node, direction)
                .for_each(|earlier| precedes[earlier.index()] |= precedes[node.index()] | own);
        }
        let mut members = self.members.clone();
        for (family, own) in self.members.iter().enumerate() {
            let mut before = own.clone();
            before.extend((0..graph.len()).filter(|&node| precedes[node] >> family & 1 != 0));
            split(&mut members, &before);
        }
        Self::of(members, slots)
    }

    /// `family` split by how long a chain of its own nodes leads to each node. Going deep into one chain and going
    /// across all of them need different things, and one count would let the relaxation take the cheaper of each.
    pub fn layered(&self, slots: &Slots, graph: &Graph, family: usize, direction: Direction) -> Self {
        let (precedence, own) = (Precedence::new(graph), &self.members[family]);
        let mut depths = vec![0; graph.len()];
        for node in direction.arrange(graph.nodes().collect()) {
            let deepest = precedence.before(node, direction).map(|earlier| depths[earlier.index()]).max();
            depths[node.index()] = deepest.unwrap_or(0) + usize::from(own.contains(node.index()));
        }
        let deepest = own.ones().map(|node| depths[node]).max().unwrap_or(0);
        // A family that is nearly one chain has no such choice.
        let layers = if 2 * deepest > own.count_ones(..) { 1 } else { deepest.min(FAMILIES + 1 - self.len) };
        let mut members = self.members.clone();
        for layer in 1..layers {
            let mut deeper = FixedBitSet::with_capacity(graph.len());
            deeper.extend(own.ones().filter(|&node| (depths[node] - 1) * layers >= layer * deepest));
            split(&mut members, &deeper);
        }
        Self::of(members, slots)
    }

    /// The families split by whether a sweep in `direction` must place their nodes before `pivot`.
    pub fn around(&self, slots: &Slots, graph: &Graph, pivot: NodeId, direction: Direction) -> Self {
        let precedence = Precedence::new(graph);
        let mut needed = FixedBitSet::with_capacity(graph.len());
        needed.insert(pivot.index());
        for node in direction.reversed().arrange(graph.nodes().collect()) {
            if needed.contains(node.index()) {
                needed.extend(precedence.before(node, direction).map(NodeId::index));
            }
        }
        let mut members = self.members.clone();
        split(&mut members, &needed);
        Self::of(members, slots)
    }

    fn of(members: Vec<FixedBitSet>, slots: &Slots) -> Self {
        let (mut of_node, mut sizes) = (vec![None; members[0].len()], Counts::default());
        for (family, members) in members.iter().enumerate() {
            members.ones().for_each(|node| of_node[node] = Some(family as u8));
            sizes.0[family] = members.count_ones(..) as Count;
        }
        let meeting = |set| (0..members.len()).filter(|&family| !members[family].is_disjoint(set)).collect();
        let in_set: Vec<Vec<usize>> = slots.sets.iter().copied().map(meeting).collect();
        let mut pools = UnionFind::<u8>::new(FAMILIES);
        for pair in in_set.iter().flat_map(|families| families.windows(2)) {
            pools.union(pair[0] as u8, pair[1] as u8);
        }
        let pool = std::array::from_fn(|family| pools.find(family as u8));
        Self { of_node, len: members.len(), sizes, in_set, pool, members }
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

//! A pipeline as the solver reads it: each candidate set stored once, and no group that cannot be filled.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Group, Pipeline};
use crate::graph::NodeId;

/// A group that has a slot and a candidate.
#[derive(Clone, Copy, Debug)]
pub struct FillableGroup {
    /// Its place in the pipeline's groups.
    pub position: u32,
    /// Its slots, at most one for each candidate.
    pub size: u32,
    /// Its candidates, as a place in [`Slots::sets`].
    pub set: usize,
}

/// A candidate set, as an earlier set that it holds, if any, and the rest of its nodes.
#[derive(Debug)]
pub struct SetDelta {
    pub inner: Option<usize>,
    pub rest: FixedBitSet,
}

#[derive(Clone, Debug)]
pub struct Slots<'a> {
    pub sets: Vec<&'a FixedBitSet>,
    /// The same sets, each as what it adds to an earlier one. Barriers spread through the code give thousands of
    /// nested sets, and this keeps the work on them linear.
    pub deltas: Arc<[SetDelta]>,
    pub groups: Vec<FillableGroup>,
}

impl<'a> Slots<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Self {
        let (mut known, mut last_of_mask) = (FxHashMap::default(), FxHashMap::default());
        let (mut sets, mut deltas, mut groups) = (Vec::<&FixedBitSet>::new(), Vec::new(), Vec::new());
        for (position, Group { size, mask, candidates }) in (0..).zip(&pipeline.groups) {
            let size = (candidates.count_ones(..) as u32).min(*size);
            if size == 0 {
                continue;
            }
            let set = *known.entry(candidates.as_slice()).or_insert_with(|| {
                let inner =
                    last_of_mask.insert(mask, sets.len()).filter(|&last| sets[last].is_subset(candidates));
                let mut rest = candidates.clone();
                inner.inspect(|&inner| rest.difference_with(sets[inner]));
                deltas.push(SetDelta { inner, rest });
                sets.push(candidates);
                sets.len() - 1
            });
            groups.push(FillableGroup { position, size, set });
        }
        Self { sets, deltas: deltas.into(), groups }
    }

    /// The number of slots.
    pub fn len(&self) -> usize {
        self.groups.iter().map(|group| group.size as usize).sum()
    }

    /// Every set in turn as `words` words, with each node at the bit that `numbering` gives it.
    pub fn renumbered(&self, numbering: impl Iterator<Item = (NodeId, u32)>, words: usize) -> Vec<u64> {
        let nodes = self.sets.iter().map(|set| set.len()).fold(0, usize::max);
        let mut bit_of = vec![None; nodes];
        numbering
            .filter(|(node, _)| node.index() < nodes)
            .for_each(|(node, bit)| bit_of[node.index()] = Some(bit));
        let mut bits = vec![0; self.sets.len() * words];
        for (set, SetDelta { inner, rest }) in self.deltas.iter().enumerate() {
            if let Some(inner) = inner {
                bits.copy_within(inner * words..(inner + 1) * words, set * words);
            }
            for bit in rest.ones().filter_map(|node| bit_of[node]) {
                bits[set * words + bit as usize / 64] |= 1 << (bit % 64);
            }
        }
        bits
    }

    /// A number for each node, the same only for nodes that belong to the same sets, and how many numbers there are.
    pub fn kinds(&self, nodes: usize) -> (Vec<usize>, usize) {
        let mut kinds = vec![0; nodes];
        let mut sizes = vec![nodes];
        let (mut inside, mut renamed, mut touched) = (vec![0; nodes + 1], vec![0; nodes + 1], Vec::new());
        for SetDelta { rest: set, .. } in self.deltas.iter() {
            for node in set.ones() {
                if inside[kinds[node]] == 0 {
                    touched.push(kinds[node]);
                }
                inside[kinds[node]] += 1;
            }
            for kind in touched.drain(..) {
                let moved = std::mem::take(&mut inside[kind]);
                renamed[kind] = kind;
                if moved < sizes[kind] {
                    sizes[kind] -= moved;
                    renamed[kind] = sizes.len();
                    sizes.push(moved);
                }
            }
            set.ones().for_each(|node| kinds[node] = renamed[kinds[node]]);
        }
        (kinds, sizes.len())
    }
}

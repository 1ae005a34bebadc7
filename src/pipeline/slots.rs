//! A pipeline as the solver reads it: each candidate set stored once, and no group that cannot be filled.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Pipeline;

/// A group that has a slot and a candidate.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// Its place in the pipeline's groups.
    pub group: u32,
    /// Its slots, at most one for each candidate.
    pub size: u32,
    /// Its candidates, as a place in [`Slots::sets`].
    pub set: usize,
}

#[derive(Clone, Debug)]
pub struct Slots<'a> {
    pub sets: Vec<&'a FixedBitSet>,
    pub stages: Vec<Stage>,
}

impl<'a> Slots<'a> {
    pub fn new(pipeline: &'a Pipeline) -> Self {
        let mut known = FxHashMap::default();
        let (mut sets, mut stages) = (Vec::new(), Vec::new());
        for (group, asked) in (0..).zip(&pipeline.groups) {
            let size = asked.size.min(asked.candidates.count_ones(..) as u32);
            if size > 0 {
                let set = *known.entry(asked.candidates.as_slice()).or_insert_with(|| {
                    sets.push(&asked.candidates);
                    sets.len() - 1
                });
                stages.push(Stage { group, size, set });
            }
        }
        Self { sets, stages }
    }

    /// The number of slots.
    pub fn len(&self) -> usize {
        self.stages.iter().map(|stage| stage.size as usize).sum()
    }

    /// A number for each node, the same for nodes that belong to the same sets, and how many numbers
    /// there may be.
    pub fn kinds(&self, nodes: usize) -> (Vec<usize>, usize) {
        let mut kinds = vec![0; nodes];
        let mut sizes = vec![nodes];
        let (mut inside, mut renamed, mut touched) = (vec![0; nodes + 1], vec![0; nodes + 1], Vec::new());
        for set in &self.sets {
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

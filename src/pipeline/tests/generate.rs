//! The regions.

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::Region;
use crate::graph::{Dependence, Edge, Graph};
use crate::pipeline::{Barrier, from_barriers};

pub fn graph(len: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let edge = |(from, to): (usize, usize)| Edge { from: from.into(), to: to.into(), kind: Dependence::Data };
    Graph::new(len, edges.into_iter().map(edge).collect())
}

/// By turns: plain masks, overlapping masks, barriers amid the code, and candidates picked at will.
pub fn random_region(seed: u64, len: usize, groups: usize, sync_ids: i64) -> Region {
    let mut random = Rng::with_seed(seed);
    let density = random.usize(2..7);
    let pairs = (0..len).flat_map(|to| (0..to).map(move |from| (from, to)));
    let graph = graph(len, pairs.filter(|_| random.usize(..len) < density));
    let kinds = random.u32(2..5);
    let classes: Vec<u32> = (0..len).map(|_| 1 << random.u32(..=kinds)).collect();
    let mut barriers: Vec<Barrier> = (0..groups)
        .map(|_| Barrier {
            above: if seed % 4 == 2 { random.usize(..=len + 2).min(len) } else { len },
            mask: if seed % 4 == 1 { random.u32(1..1 << kinds) } else { 1 << random.u32(..kinds) },
            size: [0, 1, 1, 1, 1, 1, 2, 2, 3, 1 << 31][random.usize(..10)],
            sync_id: random.i64(0..sync_ids),
        })
        .collect();
    barriers.sort_by_key(|barrier| barrier.above);
    let mut pipelines = from_barriers(&classes, &barriers);
    if seed % 4 == 3 {
        for group in pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.groups) {
            group.candidates = FixedBitSet::with_capacity(len);
            group.candidates.extend((0..len).filter(|_| random.u8(..4) == 0));
        }
    }
    Region { graph, pipelines }
}

/// Like a real loop: two classes feed a third, which shares its inputs and runs in chains.
pub fn feeding_region(seed: u64) -> Region {
    let mut random = Rng::with_seed(seed);
    let classes: Vec<u32> = (0..16).map(|node| if node < 10 { 1 + node / 7 } else { 4 }).collect();
    let mut edges = Vec::new();
    for consumer in 10..16 {
        edges.extend((0..3).map(|_| (random.usize(..10), consumer)));
        edges.extend((consumer >= 13 && random.bool()).then_some((consumer - 3, consumer)));
    }
    let masks = [1, 4, 2, 4, 1, 4].repeat(2).into_iter();
    let barriers: Vec<_> = masks
        .map(|mask| Barrier {
            above: 16,
            mask,
            size: if mask == 1 { random.u32(1..3) } else { 1 },
            sync_id: 0,
        })
        .collect();
    Region { graph: graph(16, edges), pipelines: from_barriers(&classes, &barriers) }
}

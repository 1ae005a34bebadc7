//! What a region asks for.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

/// `size` slots, each for one of `candidates`.
#[derive(Clone, Debug)]
pub struct Group {
    /// The slots asked for, which may be far more than there are candidates.
    pub size: u32,
    /// The `sched_group_barrier` mask, for messages. The search reads only `candidates`.
    pub mask: u32,
    /// The nodes that may fill a slot, with a bit for every node of the region.
    pub candidates: FixedBitSet,
}

/// The groups of one sync id, in the order in which they are to be filled.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub sync_id: i64,
    pub groups: Vec<Group>,
}

/// One `SCHED_GROUP_BARRIER`. Barriers are not nodes of the graph.
#[derive(Clone, Copy, Debug)]
pub struct Barrier {
    /// How many nodes stand above it.
    pub above: usize,
    pub mask: u32,
    pub size: u32,
    pub sync_id: i64,
}

/// The pipelines that `barriers`, in program order, ask for, by rising sync id. `classes[n]` holds the
/// mask bits that node `n` answers to.
pub fn from_barriers(classes: &[u32], barriers: &[Barrier]) -> Vec<Pipeline> {
    let mut answering: FxHashMap<u32, FixedBitSet> = FxHashMap::default();
    let mut groups: BTreeMap<i64, Vec<Group>> = BTreeMap::new();
    for &Barrier { above, mask, size, sync_id } in barriers {
        let anywhere = answering.entry(mask).or_insert_with(|| {
            let mut nodes = FixedBitSet::with_capacity(classes.len());
            nodes.extend((0..classes.len()).filter(|&node| classes[node] & mask != 0));
            nodes
        });
        let mut candidates = anywhere.clone();
        candidates.remove_range(above.min(classes.len())..);
        groups.entry(sync_id).or_default().push(Group { size, mask, candidates });
    }
    groups.into_iter().map(|(sync_id, groups)| Pipeline { sync_id, groups }).collect()
}

//! What a region asks for.

use fixedbitset::FixedBitSet;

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

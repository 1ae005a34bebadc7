//! Slots that any of a plentiful class may fill, such as VALU slots in a region with VALU work to spare.
//!
//! No instruction holds such a slot. One may issue at any time, so long as enough are left that can still wait
//! for each later group. That ignores when they become ready, so a pass may yet run dry, and is then dropped.

use fixedbitset::FixedBitSet;

/// The pooled slots of one pipeline.
#[derive(Clone)]
pub struct Pool {
    pub members: FixedBitSet,
    /// By group: the slots still to be filled.
    pub quota: Vec<u32>,
    /// By group: the members that can wait for it, less the slots from it onwards.
    surplus: Vec<i32>,
    /// The first group after the open one with no surplus.
    first_tight: u32,
}

impl Pool {
    /// `deadline` gives, by node, the last group that it can wait for.
    pub fn new(members: FixedBitSet, quota: Vec<u32>, deadline: &[u32]) -> Self {
        let mut surplus: Vec<i32> = quota.iter().map(|&slots| -(slots as i32)).collect();
        members.ones().for_each(|member| surplus[(deadline[member] as usize).min(quota.len() - 1)] += 1);
        (1..surplus.len()).rev().for_each(|group| surplus[group - 1] += surplus[group]);
        Self { members, quota, surplus, first_tight: 0 }
    }

    /// Whether the later groups can spare a member with this deadline.
    pub fn can_spare(&self, deadline: u32) -> bool {
        deadline < self.first_tight || self.first_tight == u32::MAX
    }

    /// A member with this deadline issues while group `open` is being filled.
    pub fn take(&mut self, deadline: u32, open: usize) {
        if let Some(quota) = self.quota.get_mut(open) {
            *quota = quota.saturating_sub(1);
        }
        let end = (deadline as usize).saturating_add(1);
        self.surplus.iter_mut().take(end).skip(open + 1).for_each(|surplus| *surplus -= 1);
    }

    pub fn look_ahead_from(&mut self, open: usize) {
        let tight =
            (open + 1..self.quota.len()).find(|&group| self.surplus[group] <= 0 && self.quota[group] > 0);
        self.first_tight = tight.map_or(u32::MAX, |group| group as u32);
    }
}

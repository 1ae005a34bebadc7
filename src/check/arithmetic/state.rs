//! What one lane's registers hold, and how alternatives are merged.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::ir::Origin;
use crate::isa::Bank;

/// A work-item that every work-group has.
const WORK_ITEM: u32 = 0b10110;

/// Where a value is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Location {
    Word(Bank, u16),
    /// A byte of private memory.
    Scratch(u32),
    /// One lane of a VGPR, which an SGPR is spilled to.
    Lane(u16, u64),
    /// A hash of the last write of the mode register.
    Mode,
    /// How many barriers have been passed.
    Barriers,
}

impl Location {
    fn is_per_lane(self) -> bool {
        matches!(self, Self::Word(Bank::Vgpr | Bank::Agpr, _) | Self::Scratch(_))
    }

    fn initial(self) -> u32 {
        match self {
            Self::Word(Bank::Vgpr, 0) => WORK_ITEM,
            // Small and aligned, as compilers assume of work-group ids and of the arguments' address.
            Self::Word(Bank::Sgpr | Bank::Special, _) => hash(self) as u32 & 0xfff0,
            _ => 0,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct LaneState {
    values: FxHashMap<Location, u32>,
    /// For each open divergent `if`, the state of the lanes that are switched off.
    waiting: Vec<Rc<LaneState>>,
    /// Whether those of the innermost `if` are on after all, as between `s_or_saveexec` and its `s_xor`.
    pub all_active: bool,
    /// How many branches on the way here are taken only when no lane is active.
    pub skips: u32,
}

impl LaneState {
    pub fn get(&self, location: Location) -> u32 {
        self.find(location).unwrap_or_else(|| location.initial())
    }

    pub fn find(&self, location: Location) -> Option<u32> {
        self.values.get(&location).copied()
    }

    pub fn set(&mut self, location: Location, value: u32) {
        self.values.insert(location, value);
    }

    /// Where paths meet. One that only skips code for want of lanes adds nothing, and compilers may leave it out.
    pub fn join<'a>(paths: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let fewest = paths.clone().map(|path| path.skips).min();
        let paths: Vec<_> = paths.filter(|path| Some(path.skips) == fewest).collect();
        let mut joined = paths.first().copied().cloned().unwrap_or_default();
        if paths.len() > 1 {
            for &location in paths.iter().flat_map(|path| path.values.keys()) {
                joined.set(location, either(paths.iter().map(|path| path.get(location).into())) as u32);
            }
        }
        joined
    }

    /// The other lanes that the next instruction runs on.
    pub fn also_active(&mut self) -> Option<&mut Self> {
        self.waiting.last_mut().filter(|_| self.all_active).map(Rc::make_mut)
    }

    pub fn begin_if(&mut self) {
        self.waiting.push(Rc::new(Self { values: self.values.clone(), ..Self::default() }));
    }

    pub fn begin_else(&mut self) {
        let Some(others) = self.waiting.pop() else { return };
        self.begin_if();
        self.resume(&others, |_, theirs| theirs);
    }

    pub fn end_if(&mut self) {
        let Some(others) = self.waiting.pop() else { return };
        self.resume(&others, |ours, theirs| either([ours.into(), theirs.into()].into_iter()) as u32);
    }

    fn resume(&mut self, others: &Self, merge: fn(u32, u32) -> u32) {
        for (&location, value) in self.values.iter_mut().filter(|entry| entry.0.is_per_lane()) {
            *value = merge(*value, others.get(location));
        }
    }
}

/// One of these values, in any order. It is formed by halves, since compilers select both halves and whole words.
pub(super) fn either(values: impl Iterator<Item = u64> + Clone) -> u64 {
    by_halves(|shift| {
        let mut halves: Vec<_> = values.clone().map(|value| (value >> shift) as u16).collect();
        halves.sort_unstable();
        halves.dedup();
        if let [only] = halves[..] { only } else { hash(halves) as u16 }
    })
}

pub(super) fn by_halves(half_at: impl Fn(u32) -> u16) -> u64 {
    [0, 16, 32, 48].into_iter().map(|shift| u64::from(half_at(shift)) << shift).sum()
}

/// The keys are fixed, so the same input gives the same hash.
pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The hash of something that a build rounds, compares or stores, and the instruction that does so.
pub(super) type Observation = (u64, Origin);

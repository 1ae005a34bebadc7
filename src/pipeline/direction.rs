//! Sweeps run from either end of a region.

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

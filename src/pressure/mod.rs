//! Which registers are live where, how many a region needs in a given order, and the waves that they allow.

mod allocation;
mod count;
mod intervals;
mod liveness;
mod occupancy;
#[cfg(test)]
mod tests;
mod values;

pub use allocation::allocated;
pub use count::Pressure;
pub use liveness::{LiveSet, Liveness, reads, writes};
pub use occupancy::{Margin, Occupancy};
pub use values::{ValueId, Values};

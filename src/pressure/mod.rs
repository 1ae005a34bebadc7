//! Which registers are live where, how many a region needs in a given order, and the waves that they allow.

mod allocation;
mod count;
mod liveness;
mod occupancy;
mod values;

pub use allocation::allocated;
pub use count::Pressure;
pub use liveness::{LiveSet, Liveness};
pub use occupancy::{Margin, Occupancy};
pub use values::{ValueId, Values};

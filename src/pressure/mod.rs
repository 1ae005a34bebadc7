//! Which registers are live where, and how many a region needs in a given order.

mod allocation;
mod count;
mod liveness;
mod values;

pub use allocation::allocated;
pub use count::Pressure;
pub use liveness::{LiveSet, Liveness};
pub use values::{ValueId, Values};

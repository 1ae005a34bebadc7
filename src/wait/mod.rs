//! Wait counters: what is in flight at each point of a function, and the waits that finished code lacks.

mod demands;
mod in_flight;
mod repair;

pub use demands::{Demands, Misaligned};
pub use in_flight::{InFlight, Pending, at_block_starts};
pub use repair::{AtBarrier, repair};

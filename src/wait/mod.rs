//! Wait counters: what is in flight at each point of a function, and the waits that finished code lacks or has in excess.

mod addresses;
mod check;
mod conditions;
mod convention;
mod demands;
mod in_flight;
mod lack;
mod needless;
mod possible;
mod races;
mod ranges;
mod repair;
#[cfg(test)]
mod tests;
mod traffic;

pub use check::check;
pub use demands::{Demands, Misaligned};
pub use in_flight::{InFlight, Pending};
pub use lack::Lack;
pub use needless::{Judged, judge_waits};
pub use races::races;
pub use repair::{AtBarrier, Repair, repair};
pub use traffic::Traffic;

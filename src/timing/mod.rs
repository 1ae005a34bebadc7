//! The cycle model: when each instruction of one wave issues, and why it was not sooner.
//!
//! A [`Program`] holds all that does not depend on the order. A [`Wave`](wave::Wave) issues its steps one at a time,
//! on [`Units`](units::Units) that waves can share. A [`Machine`] is one of each, for the list scheduler and for the
//! reports alike. Waits and padding that later passes will add are foreseen; those already in the code count as they stand.

mod bound;
mod machine;
mod parameters;
mod producers;
mod program;
mod step;
#[cfg(test)]
mod tests;
mod timeline;
mod unit;
mod units;
mod waits;
mod wave;

pub use machine::{Machine, Snapshot};
pub use parameters::Parameters;
pub use program::Program;
pub use step::Step;
pub use timeline::{Issue, Stall, Timeline};
pub use unit::{Cycle, Unit};
pub use units::Contention;
pub use wave::Readiness;

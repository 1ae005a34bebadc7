//! The cycle model: when each instruction of one wave issues, and why it was not sooner.
//!
//! A [`Program`] holds all that does not depend on the order. A [`Machine`] issues its steps one at a time,
//! for the list scheduler and for the reports alike. Waits and padding that later passes will add are
//! foreseen; those already in the code count as they stand.

mod bound;
mod in_flight;
mod inputs;
mod machine;
mod parameters;
mod program;
mod step;
#[cfg(test)]
mod tests;
mod timeline;
mod waits;

pub use machine::{Checkpoint, Contention, Machine, Needs};
pub use parameters::Parameters;
pub use program::Program;
pub use step::{Kind, Slot, Step};
pub use timeline::{Issue, Stall, Timeline};

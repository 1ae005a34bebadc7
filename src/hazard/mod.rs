//! Wait states: the hardware lets some pairs of instructions overlap, and then computes wrong numbers.
//!
//! [`Rules`] says how far apart two instructions must be, and is all that the scheduler uses. [`Survey`] holds
//! a whole function to those rules: every producer counts, on every path, inside inline assembly too.

mod class;
mod clause;
mod flow;
mod missing;
mod pass;
mod profile;
mod report;
mod rules;
mod search;
mod survey;
mod table;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use missing::{missing_padding, shifts_by_last_vgpr};
pub(crate) use profile::Profile;
pub use report::{Finding, Level, NeedlessWait, Place, Race, Report, Surplus, Wait, Waiver};
pub(crate) use rules::{Gap, Rules};
pub(crate) use survey::{Source, Survey, require_complete};
pub(crate) use table::RULES;
pub use table::Rule;

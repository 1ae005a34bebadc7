//! Wait states: the hardware lets some pairs of instructions overlap, and then computes wrong numbers.
//!
//! [`Rules`] says how far apart two instructions must be, and is all that the scheduler uses. [`WaitStates`] holds
//! a whole function to those rules: every producer counts, on every path, inside inline assembly too.

mod class;
mod clause;
mod flow;
mod function;
mod missing;
mod pass;
mod profile;
mod rule_set;
mod rules;
mod search;
mod surplus;
mod table;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use function::{Shortfall, WaitStates, require_complete};
pub(crate) use missing::{missing_padding, shifts_by_last_vgpr};
pub(crate) use profile::Profile;
pub(crate) use rule_set::RuleSet;
pub(crate) use rules::{Gap, Rules};
pub(crate) use table::RULES;
pub use table::{Level, Rule};

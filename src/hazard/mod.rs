//! Wait states: the pairs of instructions that the hardware does not keep apart.

mod profile;
mod rules;
mod table;

pub(crate) use profile::Profile;
pub(crate) use rules::{Gap, Rules};
pub use table::Rule;

//! Runs an integer program through good_lp within a work budget.
//!
//! A model has whole coefficients and a feasible start, so there is always an answer. Values that come back
//! are rounded and checked against every row in integers. An error, a panic or an answer that fails the check
//! leaves the start and no bound.

mod budget;
#[cfg(feature = "highs")]
mod highs;
#[cfg(any(test, not(feature = "highs")))]
mod microlp;
mod model;
#[cfg(test)]
mod tests;

pub use budget::Budget;
pub use model::{Model, Term, Variable};

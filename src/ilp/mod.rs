//! Runs an integer program through good_lp within a work budget, or writes it for another solver.
//!
//! A model has whole coefficients and a feasible start, so there is always an answer. No answer rests on floating
//! point: values are rounded and checked against every row, and a bound is [proved](proof) in whole numbers. An error, a
//! panic or an answer that fails the check leaves the start.

mod budget;
#[cfg(feature = "highs")]
mod highs;
#[cfg(any(test, not(feature = "highs")))]
mod microlp;
mod model;
mod proof;
mod solve;
#[cfg(test)]
mod tests;

pub use budget::Budget;
pub use model::{Model, Variable};

//! Pipelines: what an author asks for, and the search for the order that fills most of it.

mod fit;
mod flow;
mod request;
mod slots;
mod solve;

pub use fit::{Scorer, assign, fit};
pub use request::{Barrier, Group, Pipeline, from_barriers};
pub use solve::{Effort, Method, Settings, Solution, Solver, improve, solve};

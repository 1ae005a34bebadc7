//! Pipelines: what an author asks for, and the search for the order that fills most of it.

mod beam;
mod closure;
mod conjecture;
mod counts;
mod exact;
mod families;
mod fit;
mod flow;
mod iglp;
mod ladder;
mod needs;
mod orders;
mod program;
mod request;
mod search;
mod slots;
mod solve;
#[cfg(test)]
mod tests;
mod track;
mod union;

pub use fit::{Scorer, assign, fit};
pub use iglp::iglp_pipelines;
pub use request::{Barrier, Group, Pipeline, from_barriers};
pub use solve::{Effort, MOST_NODES, Method, Settings, Solution, Solver, improve, solve};

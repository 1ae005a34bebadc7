//! Pipelines: what an author asks for, and the search for the order that fills most of it. docs/solver.md describes the
//! search in a page.

mod closure;
mod counts;
mod direction;
mod exact;
mod families;
mod fit;
mod flow;
mod iglp;
mod method;
mod precedence;
mod prerequisites;
mod program;
mod refinement;
mod request;
mod search;
mod slots;
mod solve;
mod split;
mod sweep;
#[cfg(test)]
mod tests;
mod unions;

pub use fit::{Scorer, assign, fit};
pub use iglp::iglp_pipelines;
pub use method::Method;
pub use program::IntegerProgram;
pub use request::{Barrier, Group, Pipeline, from_barriers};
pub use solve::{Effort, MOST_NODES, Settings, Solution, Solver, has_slots, integer_program, solve};

//! Turns a pipeline's assignment into an order: first inside the register limit, then in the fewest cycles.
//!
//! Each stage starts from a legal order and returns one that is no worse by the goals before its own.

mod assignment;
mod headroom;
mod heuristic;
mod limit;
mod list;
mod min_pressure;
mod pool;
mod priority;
mod problem;
mod search;
mod timer;

pub use limit::fit_within;
pub use min_pressure::min_pressure;
pub use problem::Problem;
pub use search::{Constraints, fastest};
pub use timer::RegionTimer;

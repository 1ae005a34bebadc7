//! Turns a pipeline's assignment into an order: first inside the register limit, then in the fewest cycles.
//!
//! Each stage starts from a legal order and returns one that is no worse by the goals before its own.

mod budget;
mod climber;
mod frugal;
mod headroom;
mod list;
mod pool;
mod preferences;
mod problem;
mod search;
mod slots;
mod surroundings;
#[cfg(test)]
mod tests;
mod urgency;
mod window;

pub use budget::fit_within;
pub use frugal::leanest;
pub use problem::Problem;
pub use search::{Search, WINDOW, fastest};
pub use surroundings::Surroundings;

//! `wavesched hazards`.

mod args;
mod baseline;
mod check;
mod in_order;
mod inputs;
mod jobs;
mod logs;
mod messages;
mod repair;

use super::outcome::{Failure, Outcome};
pub use args::Args;

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    if args.check { check::run(args) } else { repair::run(args) }
}

//! `wavesched hazards`.

use super::Outcome;
use super::files::Failure;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: &Args) -> Result<Outcome, Failure> {
    Err(Failure("error: not built yet".into()))
}

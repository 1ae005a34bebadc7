//! `wavesched plugin`: builds the LLVM plugin, and prints the flags that load it.

mod build;
mod flags;
mod source;

use super::outcome::{Failure, Outcome};
use build::Build;
use flags::Flags;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build the plugin for one LLVM; needs cargo, a C++ compiler, objcopy and LLVM's headers
    Build(Build),
    /// Print the flags that make a compiler use the plugin
    Flags(Flags),
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    match &args.action {
        Action::Build(build) => build.run()?,
        Action::Flags(flags) => flags.print().inspect_err(|_| flags::print_failing_flag())?,
    }
    Ok(Outcome::Done)
}

/// For a command line that could not be parsed. A mistyped `plugin flags` must stop a build as a failed one does.
pub fn after_usage_error() {
    let words: Vec<_> = std::env::args_os().skip(1).take(2).collect();
    if words.first().is_some_and(|word| word == "plugin") && words.get(1).is_none_or(|word| word != "build") {
        flags::print_failing_flag();
    }
}

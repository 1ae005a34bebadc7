//! Arguments, files, messages and exit codes. All the work is the library's.

mod compile;
mod explain;
mod export;
mod files;
mod hazards;
mod interrupts;
mod options;
mod outcome;
mod output;
mod plugin;
mod schedule;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use outcome::{Failure, Outcome};

/// An exact instruction scheduler and hazard checker for AMD GPU kernels.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 done, 1 findings, 2 bad input or usage.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Reorder MIR to fill its pipelines, in few registers and cycles
    Schedule(schedule::Args),
    /// Add the wait states that the hardware needs, or check that they are there
    Hazards(hazards::Args),
    /// Say why slots stay empty, what would help, and where the cycles go
    Explain(explain::Args),
    /// Compile LLVM IR through your llc, with wavesched as its scheduler
    Compile(compile::Args),
    /// Write the integer program of each region with groups, as a .lp file
    Export(export::Args),
    /// Build the plugin for clang and llc, or print the flags that load it
    Plugin(plugin::Args),
}

pub fn run() -> ExitCode {
    let arguments = Arguments::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            plugin::after_usage_error();
        }
        error.exit()
    });
    let outcome = match arguments.command {
        Command::Schedule(args) => schedule::run(&args),
        Command::Hazards(args) => hazards::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Compile(args) => compile::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Plugin(args) => plugin::run(&args),
    };
    match outcome {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::from(1),
        Ok(Outcome::Refused) => ExitCode::from(2),
        Err(Failure(message)) => {
            files::tell(format_args!("{message}\n"));
            ExitCode::from(2)
        }
    }
}

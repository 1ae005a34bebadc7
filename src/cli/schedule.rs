//! `wavesched schedule`.

use std::path::PathBuf;

use super::files::{self, Input};
use super::options::SchedulingArgs;
use super::outcome::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// MIR from just before LLVM's machine scheduler; - is standard input
    file: PathBuf,
    #[command(flatten)]
    scheduling: SchedulingArgs,
    /// Where the MIR goes; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Write the figures of every region as JSON
    #[arg(long, value_name = "OUT.json")]
    report: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    files::keep_apart(args.report.as_deref(), &args.file, Some(&args.output))?;
    let input = Input::read(&args.file)?;
    let scheduled = wavesched::schedule(&input.text, args.scheduling.cpu, &args.scheduling.options());
    let scheduled = scheduled.map_err(|error| input.refused(error))?;
    files::write(&args.output, scheduled.text.as_bytes())?;
    if let Some(path) = &args.report {
        files::write(path, scheduled.report.to_json().as_bytes())?;
    }
    input.warn(&scheduled.report.warnings);
    files::tell(&scheduled.report);
    Ok(args.scheduling.outcome(&scheduled.report))
}

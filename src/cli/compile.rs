//! `wavesched compile`.

use std::fs;
use std::path::{Path, PathBuf};

use wavesched::driver::{self, Compiled, Emit, Reference, Toolchain};

use super::files;
use super::options::SchedulingArgs;
use super::outcome::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR for an AMD GPU, as text or bitcode; - is standard input
    file: PathBuf,
    #[command(flatten)]
    scheduling: SchedulingArgs,
    /// Where the code goes; - is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// What to write [default: obj if OUT ends in .o, else asm]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// The llc to run [default: the first of llc-22, llc-19 and llc on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Write the figures of every region as JSON
    #[arg(long, value_name = "OUT.json")]
    report: Option<PathBuf>,
    /// Keep the MIR of each step, and both compiles' assembly, in this folder
    #[arg(long, value_name = "DIR")]
    save_temps: Option<PathBuf>,
    /// The llc passes the stock compile on to another LLVM, as the Triton hook's does
    #[arg(long, hide = true)]
    stock_from_other_llvm: bool,
    /// Flags for every run of llc
    #[arg(last = true, value_name = "LLC_FLAGS")]
    llc_flags: Vec<String>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    // Unlike scheduled MIR, the code cannot stand in for its input.
    files::keep_apart(Some(&args.output), &args.file, None)?;
    files::keep_apart(args.report.as_deref(), &args.file, Some(&args.output))?;
    let (name, module) = files::read_bytes(&args.file)?;
    let names_object = args.output.extension().is_some_and(|end| end == "o");
    let emit = args.emit.unwrap_or(if names_object { Emit::Obj } else { Emit::Asm });
    let toolchain = Toolchain {
        llc: args.llc.clone(),
        flags: args.llc_flags.clone(),
        cpu: args.scheduling.cpu,
        emit,
        keep_stages: args.save_temps.is_some(),
    };
    let reference = if args.stock_from_other_llvm { Reference::OtherLlvm } else { Reference::SameLlvm };
    let compiled = driver::compile_against(&module, &toolchain, &args.scheduling.options(), reference);
    let compiled = compiled.map_err(|error| Failure::about(name, naming(name, &error.to_string())))?;
    if let Some(folder) = &args.save_temps {
        fs::create_dir_all(folder).map_err(|error| Failure::about(folder, error))?;
        for (stage, text) in &compiled.stages {
            files::write(&folder.join(stage), text.as_bytes())?;
        }
    }
    if let Some(path) = &args.report {
        files::write(path, compiled.report.to_json().as_bytes())?;
    }
    files::write(&args.output, &compiled.output)?;
    tell(name, &compiled);
    Ok(args.scheduling.outcome(&compiled.report))
}

/// llc reads from a pipe, so it does not know the file's name.
fn naming(name: &Path, messages: &str) -> String {
    messages.replace("<stdin>", &name.to_string_lossy())
}

fn tell(name: &Path, compiled: &Compiled) {
    files::tell(naming(name, &compiled.llc_messages));
    let (first, second) = (&compiled.report.warnings, &compiled.allocated.warnings);
    let news = second.iter().filter(|later| first.iter().all(|told| told.message != later.message));
    let warnings = first.iter().chain(news).map(|warning| warning.message.clone());
    for warning in warnings.chain(compiled.fallbacks.iter().map(ToString::to_string)) {
        files::tell(format_args!("{}: warning: {warning}\n", name.display()));
    }
    files::tell(&compiled.report);
    let cycles = compiled.allocated.cycles();
    if cycles.loops > 0 {
        files::tell(format_args!("after register allocation: cycles {cycles}\n"));
    }
}

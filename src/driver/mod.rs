//! Compiles LLVM IR through the user's llc, with wavesched in place of both of LLVM's schedulers.
//!
//! No function comes out with more spills or fewer waves than a stock compile gives it, nor with another kernel
//! interface: the stock compile runs alongside, and stands in wherever that would happen. It is cut short only when
//! the answer cannot depend on it, so the output never depends on which run ends first.
//! Whichever code a function gets goes through the guard, which adds the waits and the padding that llc left out.

mod assembly;
mod choice;
mod definitions;
mod demands;
mod fence;
mod frame;
mod job;
mod llc;
mod lost;
mod mir_text;
mod object;
mod repair;
mod route;
mod scopes;
mod setup;
mod stock;
#[cfg(test)]
mod tests;
mod verdict;

use std::fmt;
use std::path::PathBuf;

use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning, readable_name};
use assembly::Assembly;
use job::Job;
use route::{Route, Selected};
use stock::Stock;

const OBJECT: &str = "-filetype=obj";
const UNSCHEDULED: [&str; 2] = ["-enable-misched=false", "-enable-post-misched=false"];

/// What a compile produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Emit {
    /// Assembly text
    #[default]
    Asm,
    /// A relocatable object file
    Obj,
}

/// What makes the stock compile, when llc is run with no step named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The LLVM that runs the steps.
    SameLlvm,
    /// Another one, as in Triton. Its arithmetic may differ, and the one kernel falls back unless it is the same.
    OtherLlvm,
}

/// How llc is run.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// `None` takes the first of `llc-22`, `llc-19` and `llc` that is on the `PATH`.
    pub llc: Option<PathBuf>,
    /// Given to every run of llc. Without an `-O` among them, `-O3` is added.
    pub flags: Vec<String>,
    /// `None` takes `-mcpu` from the flags, or else the module's `target-cpu`.
    pub cpu: Option<Cpu>,
    /// Assembly or an object.
    pub emit: Emit,
    /// Fill [`Compiled::stages`]. The compile then always waits for the stock one.
    pub keep_stages: bool,
}

/// A compiled module.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// The assembly or the object.
    pub output: Vec<u8>,
    /// What was achieved before register allocation, less the functions that fell back. Its lines are those of the
    /// stage `input.mir`.
    pub report: Report,
    /// The same after allocation, for the stage `allocated.mir`. It is empty if that step was left out.
    pub allocated: Report,
    /// The functions whose code is the stock compile's.
    pub fallbacks: Vec<Fallback>,
    /// llc's warnings and remarks. It calls the module `<stdin>`.
    pub llc_messages: String,
    /// The intermediate files by name, in the order that they were made, if they were asked for.
    pub stages: Vec<(&'static str, String)>,
}

/// A function that wavesched's order was not used for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fallback {
    /// Its name.
    pub function: String,
    /// Why not.
    pub reason: String,
}

impl fmt::Display for Fallback {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}` falls back to the stock compile: {}", readable_name(&self.function), self.reason)
    }
}

/// Why a module could not be compiled at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// The module, the CPU and the flags do not make a job that can be done.
    #[error("{0}")]
    Setup(String),
    /// llc is missing, or is not a program.
    #[error("cannot run {}: {cause}", llc.display())]
    Start {
        /// The program.
        llc: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// llc refused the module or crashed.
    #[error("{} failed ({status})\n{}", llc.display(), messages.trim_end())]
    Llc {
        /// The program.
        llc: PathBuf,
        /// How it ended.
        status: std::process::ExitStatus,
        /// Its standard error. It calls the module `<stdin>`.
        messages: String,
    },
}

/// Compiles a module of LLVM IR, as text or bitcode. llc is run on pipes, so no file is made.
/// An object whose code needed a repair is made by llvm-mc.
///
/// ```no_run
/// use wavesched::driver::{Toolchain, compile};
///
/// let compiled = compile(&std::fs::read("kernel.ll")?, &Toolchain::default(), &wavesched::Options::default())?;
/// compiled.fallbacks.iter().for_each(|fallback| eprintln!("{fallback}"));
/// std::fs::write("kernel.s", compiled.output)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If llc fails by itself too, with its schedulers and without, or the module is not for a CPU that wavesched knows.
pub fn compile(module: &[u8], toolchain: &Toolchain, options: &Options) -> Result<Compiled, CompileError> {
    compile_against(module, toolchain, options, Reference::SameLlvm)
}

/// [`compile`], with an llc that may pass the stock compile on to another LLVM.
///
/// # Errors
/// As for [`compile`].
pub fn compile_against(
    module: &[u8],
    toolchain: &Toolchain,
    options: &Options,
    reference: Reference,
) -> Result<Compiled, CompileError> {
    let module = module.strip_prefix("\u{feff}".as_bytes()).unwrap_or(module);
    let (llc, cpu) = setup::prepare(module, toolchain)?;
    let job =
        Job { llc: &llc, cpu, emit: toolchain.emit, reference, ignore_pressure: options.ignore_pressure };
    let mut stock = Stock::start(&llc, module)?;
    let selected = Selected::new(&llc, module);
    stock.fenced = match &selected {
        Ok(selected) => selected.fenced.clone(),
        Err(_) => fence::watch(&llc, module, &[])?.1,
    };
    let route = selected.and_then(|selected| Route::start(&llc, selected, cpu, options, toolchain.emit));
    let (routed, is_settled) = match route {
        Ok(route) => {
            let unbroken = stock.in_any_order()?;
            let unbroken = Assembly::parse(&unbroken);
            let routed = route.finish(&unbroken);
            let is_settled = routed.as_ref().is_ok_and(|routed| job.is_settled(routed, &unbroken));
            (routed, is_settled)
        }
        Err(reason) => (Err(reason), false),
    };
    let mut compiled = match routed {
        Ok(routed) if is_settled && !toolchain.keep_stages => job.ours(routed)?,
        routed => job.beside_stock(routed, &mut stock)?,
    };
    compiled.report.warnings.extend(stock.fenced.iter().map(|name| {
        let name = readable_name(name);
        let message =
            format!("machine-sink is off for `{name}`, where it would move a load below a fence or barrier");
        Warning::about(None, message)
    }));
    if !toolchain.keep_stages {
        compiled.stages.clear();
    }
    Ok(compiled)
}

impl Fallback {
    fn new(function: &str, reason: &str) -> Self {
        Self { function: function.into(), reason: reason.into() }
    }
}

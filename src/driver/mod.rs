//! Compiles LLVM IR through the user's llc, with wavesched in place of both of LLVM's schedulers.
//!
//! No function comes out with more spills or fewer waves than a stock compile gives it, nor with another kernel
//! interface: the stock compile runs alongside, and stands in wherever that would happen.

mod assembly;
mod fence;
mod llc;
mod repair;
mod route;
mod setup;
#[cfg(test)]
mod tests;
mod verdict;

use std::path::PathBuf;
use std::{fmt, panic, thread};

use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning};
use assembly::Assembly;
use route::{Code, Route, Stock};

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
    /// The intermediate files by name, in the order that they were made.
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
        write!(out, "`{}` falls back to the stock compile: {}", self.function, self.reason)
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
/// If a stock compile fails too, or the module is not for a CPU that wavesched knows.
pub fn compile(module: &[u8], toolchain: &Toolchain, options: &Options) -> Result<Compiled, CompileError> {
    let module = module.strip_prefix("\u{feff}".as_bytes()).unwrap_or(module);
    let (llc, cpu) = setup::prepare(module, toolchain)?;
    let (stock, route) = thread::scope(|scope| {
        let stock = scope.spawn(|| Stock::compile(&llc, module));
        let route = Route::start(&llc, module, cpu, options);
        (stock.join().unwrap_or_else(|cause| panic::resume_unwind(cause)), route)
    });
    let stock = stock?;
    let theirs = Assembly::parse(&stock.assembly);
    let finished = route.and_then(|mut route| Ok((route.finish(&llc, &theirs, toolchain.emit)?, route)));
    let (mut compiled, output) = match finished {
        Ok((code, route)) => choose(route, code, &theirs, options),
        Err(reason) => {
            let fallbacks = theirs.names().map(|name| Fallback::new(name, &reason)).collect();
            (Compiled { fallbacks, ..Compiled::default() }, None)
        }
    };
    compiled.output = match output {
        Some(output) => output,
        None => {
            compiled.llc_messages.clone_from(&stock.messages);
            stock.output(&llc, module, toolchain.emit)?
        }
    };
    compiled.report.warnings.extend(stock.fenced.iter().map(|name| {
        let message =
            format!("machine-sink is off for `{name}`, where it would move a load below a fence or barrier");
        Warning::about(None, message)
    }));
    compiled.stages.push(("stock.s", stock.assembly));
    Ok(compiled)
}

/// Takes each function from `code`, unless the stock one is needed. With no output, all of them are the stock's.
fn choose(route: Route, code: Code, stock: &Assembly, options: &Options) -> (Compiled, Option<Vec<u8>>) {
    let ours = Assembly::parse(&code.assembly);
    let mut fallbacks = verdict::fallbacks(&ours, stock, options.ignore_pressure, route.widened_fences);
    let names: Vec<&str> = fallbacks.iter().map(|fallback| fallback.function.as_str()).collect();
    let output = match code.object {
        None => ours.with_functions_of(stock, &names).map(String::into_bytes),
        object => object.filter(|_| names.is_empty()),
    };
    if output.is_none() {
        let reason = format!("its code cannot be joined with that of `{}`", names[0]);
        let others = stock.names().filter(|name| !names.contains(name));
        fallbacks.extend(others.map(|name| Fallback::new(name, &reason)).collect::<Vec<_>>());
    }
    let Route { mut report, mut stages, .. } = route;
    let mut allocated = code.report;
    for report in [&mut report, &mut allocated] {
        let is_ours = |name: &str| fallbacks.iter().all(|fallback| fallback.function != name);
        report.functions.retain(|function| is_ours(&function.function));
        report.regions.retain(|region| is_ours(&region.function));
    }
    stages.push(("scheduled.s", code.assembly));
    (
        Compiled { output: Vec::new(), report, allocated, fallbacks, llc_messages: code.messages, stages },
        output,
    )
}

impl Fallback {
    fn new(function: &str, reason: &str) -> Self {
        Self { function: function.into(), reason: reason.into() }
    }
}

//! Compiles LLVM IR through the user's llc, with wavesched in place of both of LLVM's schedulers.
//!
//! No function comes out with more spills or fewer waves than a stock compile gives it, nor with another kernel
//! interface: the stock compile runs alongside, and stands in wherever that would happen. It is cut short only when
//! the answer cannot depend on it, so the output never depends on which run ends first.

mod assembly;
mod definitions;
mod fence;
mod frame;
mod llc;
mod lost;
mod mir_text;
mod repair;
mod route;
mod scopes;
mod setup;
mod stock;
#[cfg(test)]
mod tests;
mod verdict;

use std::path::PathBuf;
use std::{fmt, mem};

use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning, readable_name};
use assembly::Assembly;
use route::{Route, Routed, Selected};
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
    let module = module.strip_prefix("\u{feff}".as_bytes()).unwrap_or(module);
    let (llc, cpu) = setup::prepare(module, toolchain)?;
    let mut stock = Stock::start(&llc, module)?;
    let selected = Selected::new(&llc, module);
    let fenced = match &selected {
        Ok(selected) => selected.fenced.clone(),
        Err(_) => fence::watch(&llc, module, &[])?.1,
    };
    let route = selected.and_then(|selected| Route::start(&llc, selected, cpu, options, toolchain.emit));
    let (routed, is_settled) = match route {
        Ok(route) => {
            let unbroken = stock.in_any_order()?;
            let unbroken = Assembly::parse(&unbroken);
            let routed = route.finish(&unbroken);
            let is_settled = routed.as_ref().is_ok_and(|routed| stands(routed, &unbroken, options));
            (routed, is_settled)
        }
        Err(reason) => (Err(reason), false),
    };
    let mut compiled = match routed {
        Ok(routed) if is_settled && !toolchain.keep_stages => routed.compiled,
        routed => beside_stock(routed, &mut stock, &fenced, toolchain.emit, options)?,
    };
    compiled.report.warnings.extend(fenced.iter().map(|name| {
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

/// Whether no function would fall back, whatever order the stock compile finds. `unbroken` is in some order.
fn stands(routed: &Routed, unbroken: &Assembly, options: &Options) -> bool {
    let ours = Assembly::parse(&routed.assembly);
    let most_waves = mir_text::occupancies(&routed.input).collect();
    verdict::fallbacks(&ours, unbroken, true, &routed.losses).is_empty()
        && (options.ignore_pressure || verdict::has_best_registers(&ours, &most_waves))
}

/// Waits for the stock compile, and takes from it each function that needs it.
fn beside_stock(
    routed: Result<Routed, route::Setback>,
    stock: &mut Stock,
    fenced: &[String],
    emit: Emit,
    options: &Options,
) -> Result<Compiled, CompileError> {
    let (assembly, messages) = stock.finish(fenced)?;
    let theirs = Assembly::parse(&assembly);
    let (mut compiled, output) = match routed {
        Ok(routed) => choose(routed, &theirs, emit, options.ignore_pressure || stock.failure.is_some()),
        Err(reason) => {
            let fallbacks = theirs.names().map(|name| Fallback::new(name, &reason)).collect();
            (Compiled { fallbacks, ..Compiled::default() }, None)
        }
    };
    compiled.output = match output {
        Some(output) => output,
        None => {
            compiled.llc_messages = messages;
            stock.output(&assembly, fenced, emit)?
        }
    };
    compiled.report.warnings.extend(stock.failure.take().map(|failure| Warning::about(None, failure)));
    compiled.stages.push(("stock.s", assembly));
    Ok(compiled)
}

/// Settles which functions fall back, and gives the output. With none, all of them are the stock's.
fn choose(
    routed: Routed,
    stock: &Assembly,
    emit: Emit,
    ignore_pressure: bool,
) -> (Compiled, Option<Vec<u8>>) {
    let (ours, mut compiled) = (Assembly::parse(&routed.assembly), routed.compiled);
    let mut fallbacks = verdict::fallbacks(&ours, stock, ignore_pressure, &routed.losses);
    let names: Vec<&str> = fallbacks.iter().map(|fallback| fallback.function.as_str()).collect();
    let output = match emit {
        Emit::Asm => ours.with_functions_of(stock, &names).map(String::into_bytes),
        Emit::Obj => names.is_empty().then(|| mem::take(&mut compiled.output)),
    };
    if output.is_none() {
        let reason = format!("its code cannot be joined with that of `{}`", readable_name(names[0]));
        let others = stock.names().filter(|name| !names.contains(name));
        fallbacks.extend(others.map(|name| Fallback::new(name, &reason)).collect::<Vec<_>>());
    }
    for report in [&mut compiled.report, &mut compiled.allocated] {
        let is_ours = |name: &str| fallbacks.iter().all(|fallback| fallback.function != name);
        report.functions.retain(|function| is_ours(&function.function));
        report.regions.retain(|region| is_ours(&region.function));
    }
    (Compiled { fallbacks, ..compiled }, output)
}

impl Fallback {
    fn new(function: &str, reason: &str) -> Self {
        Self { function: function.into(), reason: reason.into() }
    }
}

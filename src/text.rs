//! Schedules a whole MIR file.

use rayon::prelude::*;

use crate::isa::Cpu;
use crate::mir::Module;
use crate::report::{Report, Warning};
use crate::schedule::{limits, schedule_and_hold};
use crate::{Error, Options, target};

/// A scheduled file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scheduled {
    /// The MIR. All text that scheduling had no need to change is as it came.
    pub text: String,
    /// What was achieved.
    pub report: Report,
}

/// Schedules every function of a MIR file, taken before LLVM's machine scheduler. With no `cpu`, each
/// function's own `target-cpu` is used.
///
/// ```
/// let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
/// let scheduled = wavesched::schedule(&mir, None, &wavesched::Options::default())?;
/// let hot = scheduled.report.regions.iter().find(|region| region.in_loop).unwrap();
/// assert!(hot.after.filled > hot.before.filled);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the text is not MIR, a region is over the limits, or a function's CPU is unknown or contradicts `cpu`.
pub fn schedule(mir: &str, cpu: Option<Cpu>, options: &Options) -> Result<Scheduled, Error> {
    transform(mir, cpu, options, schedule_and_hold)
}

/// Runs `pass` on every function, on all cores.
pub(crate) fn transform(
    mir: &str,
    cpu: Option<Cpu>,
    options: &Options,
    pass: fn(&mut crate::ir::Function, Cpu, &Options) -> Report,
) -> Result<Scheduled, Error> {
    let mut module = read(mir)?;
    let cpus = cpus_of(&module, cpu)?;
    let options = options.for_part(1.0 / cpus.len() as f32);
    let functions = module.functions.par_iter_mut().zip(cpus);
    let reports: Vec<Report> = functions.map(|(function, cpu)| pass(function, cpu, &options)).collect();
    Ok(Scheduled { text: module.write(), report: file_report(&module, reports) })
}

/// Joins the reports of a file's functions, and gives them their lines.
pub(crate) fn file_report(module: &Module, reports: Vec<Report>) -> Report {
    let mut report = Report::default();
    for (name, line) in module.unknown_opcodes() {
        report.warnings.push(Warning { line: Some(line), ..Warning::unknown_opcode(None, name) });
    }
    for (index, mut own) in reports.into_iter().enumerate() {
        let line_of = |origin: Option<_>| origin.map(|origin| module.line_of(index, origin));
        own.regions.iter_mut().for_each(|region| region.line = line_of(region.origin));
        own.warnings.iter_mut().for_each(|warning| warning.line = line_of(warning.origin));
        report.append(own);
    }
    report
}

/// Reads MIR whose regions are within the limits.
pub(crate) fn read(mir: &str) -> Result<Module<'_>, Error> {
    let module = Module::parse(mir)?;
    for (index, function) in module.functions.iter().enumerate() {
        limits::check(function).map_err(|refusal| Error {
            line: refusal.origin.map(|origin| module.line_of(index, origin)),
            ..Error::new(refusal.message)
        })?;
    }
    Ok(module)
}

/// The CPU of each function.
pub(crate) fn cpus_of(module: &Module, asked: Option<Cpu>) -> Result<Vec<Cpu>, Error> {
    let functions = module.functions.iter().enumerate();
    functions
        .map(|(index, function)| target::cpu_of(function, asked, module.line_of_function(index)))
        .collect()
}

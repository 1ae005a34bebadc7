//! Compiles LLVM IR through the user's llc, with wavesched in place of both of LLVM's schedulers.
//!
//! No function comes out with more spills or fewer waves than a stock compile gives it, nor with another kernel
//! interface: the stock compile runs alongside, and stands in wherever that would happen. It is cut short only when
//! the answer cannot depend on it, so the output never depends on which run ends first.
//! Whichever code a function gets goes through the guard, which adds the waits and the padding that llc left out.

mod assembly;
mod choice;
mod compiled;
mod definitions;
mod demands;
mod error;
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
mod toolchain;
mod verdict;

pub use compiled::{Compiled, Fallback};
pub use error::CompileError;
pub use toolchain::{Emit, Reference, Toolchain};

use crate::options::Options;
use crate::report::{Warning, readable_name};
use assembly::Assembly;
use job::Job;
use route::{Route, Selected};
use stock::Stock;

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

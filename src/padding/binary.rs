//! Checks code objects.

use super::{Options, assembly};
use crate::Error;
use crate::binary::CodeObject;
use crate::findings::Report;
use crate::hazard::require_complete;

impl CodeObject {
    /// Whether the rules for its CPU are complete, so that [`check_object`] does not refuse it for that.
    pub fn is_covered(&self) -> bool {
        self.cpu().is_some_and(|cpu| require_complete(cpu).is_ok())
    }
}

/// Finds the hazards of a code object, as [`check`](super::check) does for text. A place has its address, and its
/// line is that of the `llvm-objdump -d` listing.
///
/// ```no_run
/// use wavesched::padding::{Options, check_object, code_objects};
///
/// for object in code_objects(&std::fs::read("libkernels.so")?)?.iter().filter(|object| object.is_covered()) {
///     println!("{}: {} findings", object.name, check_object(object, &Options::default())?.findings.len());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check_object(object: &CodeObject, options: &Options) -> Result<Report, Error> {
    let cpu = object.settle_cpu(options.cpu)?;
    require_complete(cpu)?;
    let mut all = Report::default();
    object.read(cpu, &options.disassembler, |listing| {
        let Report {
            functions,
            instructions,
            calls,
            without_waits,
            findings,
            surplus,
            needless_waits,
            waivers,
            hidden,
        } = assembly::check_listing(listing, options)?;
        all.functions += functions;
        all.instructions += instructions;
        all.calls += calls;
        all.without_waits += without_waits;
        all.findings.extend(findings);
        all.surplus.extend(surplus);
        all.needless_waits.extend(needless_waits);
        all.waivers.extend(waivers);
        all.hidden.extend(hidden);
        Ok(())
    })?;
    Ok(all)
}

//! Wait states, waits and barriers in a whole file.
//!
//! [`check`] finds what finished assembly, or MIR after register allocation, lacks between its instructions,
//! and [`pad`] puts `s_nop`s and `s_waitcnt`s there. Code that cannot be read or followed, or whose CPU's rules are
//! incomplete, is refused rather than called clean.
//!
//! ```
//! use wavesched::padding::{Options, check, pad};
//!
//! let kernel = "
//!     v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0
//!     v_add_f32 v8, v0, v1
//!     s_endpgm
//! ";
//! let options = Options { cpu: Some("gfx942".parse()?), ..Options::default() };
//! let finding = &check(kernel, &options)?.findings[0];
//! assert_eq!((finding.rule, finding.needed, finding.present), ("mfma-valu-read", 7, 0));
//!
//! let padded = pad(kernel, &options)?.text;
//! assert!(padded.contains("s_nop 6\n    v_add_f32"));
//! assert!(check(&padded, &options)?.is_clean());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembly;
mod binary;
pub(crate) mod comments;
mod machine_ir;
mod options;
#[cfg(test)]
mod tests;
mod waivers;

use crate::Error;
pub use crate::asm::Assembler;
pub use crate::binary::{CodeObject, Disassembler, code_objects, is_binary};
use crate::findings::Purpose;
pub use crate::findings::{Finding, NeedlessWait, Place, Race, Report, Surplus, Wait, Waiver};
pub use crate::hazard::{Level, Rule};
use crate::mir::{Module, is_mir};
pub use binary::check_object;
pub use options::{Options, Padded};
use waivers::Waivers;

/// Every rule, of every CPU.
///
/// ```
/// assert!(wavesched::padding::rules().iter().any(|rule| rule.name == "mixed-accumulator"));
/// ```
pub fn rules() -> &'static [Rule] {
    crate::hazard::RULES
}

/// Refuses what is wrong with these options whatever the file, so that a run of many can say it once.
pub fn check_options(options: &Options) -> Result<(), Error> {
    crate::hazard::RuleSet::without(&options.without_rules).map(drop)
}

/// Finds the hazards of assembly or MIR, and the padding and the waits that it does not need.
pub fn check(text: &str, options: &Options) -> Result<Report, Error> {
    let mut report = if is_mir(text) {
        machine_ir::pad(&mut Module::parse(text)?, options, Purpose::Check)?
    } else {
        assembly::check(text, options)?
    };
    Waivers::read(text, rules())?.apply(&mut report);
    Ok(report)
}

/// Repairs assembly or MIR: directly before each consumer, with the least padding and the weakest wait that satisfy
/// every rule on every path. A race on LDS is repaired only if it is sure.
pub fn pad(text: &str, options: &Options) -> Result<Padded, Error> {
    let mut padded = if is_mir(text) {
        let mut module = Module::parse(text)?;
        let report = machine_ir::pad(&mut module, options, Purpose::Repair)?;
        Padded { text: module.write(), report }
    } else {
        assembly::pad(text, options)?
    };
    Waivers::read(text, rules())?.apply(&mut padded.report);
    Ok(padded)
}

//! Wait states: the hardware lets some pairs of instructions overlap, and then computes wrong numbers.
//!
//! [`check`] finds such pairs in finished assembly or in MIR after register allocation, and [`pad`] puts
//! `s_nop`s between them. Every producer counts, on every path, inside inline assembly too. Code that cannot
//! be read or followed, or whose CPU's rules are incomplete, is refused rather than called clean.
//!
//! ```
//! use wavesched::hazard::{Options, check, pad};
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
mod clause;
mod flow;
mod inline;
mod machine_ir;
mod pass;
mod profile;
mod report;
mod rules;
mod search;
mod survey;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use profile::Profile;
pub use report::{Finding, Place, Report, Surplus};
pub(crate) use rules::{Gap, Rules};
pub use table::Rule;

use crate::Error;
pub use crate::asm::Assembler;
use crate::isa::Cpu;
use crate::mir::Module;

/// How to check or pad.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The CPU. By default, the one that the text names.
    pub cpu: Option<Cpu>,
    /// The names of [`rules`] to turn off.
    pub without_rules: Vec<String>,
    /// What expands macros and symbols, if the text has any.
    pub assembler: Assembler,
}

/// A text with its hazards padded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Padded {
    /// The input, byte for byte, with lines of padding added.
    pub text: String,
    /// The hazards of the input. Any that is not [`repairable`](Finding::repairable) is still there.
    pub report: Report,
}

/// Every rule, of every CPU.
///
/// ```
/// assert!(wavesched::hazard::rules().iter().any(|rule| rule.name == "mixed-accumulator"));
/// ```
pub fn rules() -> &'static [Rule] {
    table::RULES
}

/// Finds the hazards of assembly or MIR, and the padding that it does not need.
pub fn check(text: &str, options: &Options) -> Result<Report, Error> {
    if is_mir(text) {
        machine_ir::pad(&mut Module::parse(text)?, options, true)
    } else {
        assembly::check(text, options)
    }
}

/// Pads assembly or MIR: directly before each consumer, with the least that satisfies every rule on every path.
pub fn pad(text: &str, options: &Options) -> Result<Padded, Error> {
    if !is_mir(text) {
        return assembly::pad(text, options);
    }
    let mut module = Module::parse(text)?;
    let report = machine_ir::pad(&mut module, options, false)?;
    Ok(Padded { text: module.write(), report })
}

/// MIR is YAML: it opens with `---`, or has a `body: |`.
pub(crate) fn is_mir(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_ascii);
    let opens = lines
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .is_some_and(|line| line.starts_with("---"));
    let is_body = |at: usize| text[at + "\nbody:".len()..].trim_start_matches([' ', '\t']).starts_with('|');
    opens || memchr::memmem::find_iter(text.as_bytes(), "\nbody:").any(is_body)
}

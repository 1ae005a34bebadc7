//! What continuous integration needs of the [checker's](crate::padding) reports: repeats [folded](fold), a
//! [`Baseline`] of known findings, a [`Tally`], and a whole run as [JSON](JsonLog) or [SARIF](SarifLog).
//!
//! Each takes one file or code object at a time, so a run need not keep its findings.
//!
//! ```
//! use wavesched::ci::{Baseline, Known};
//! use wavesched::padding::{Options, check};
//!
//! let options = Options { cpu: Some("gfx942".parse()?), ..Options::default() };
//! let kernel = "v_exp_f32 v0, v1\nv_mov_b32 v2, v0\n";
//! let (mut baseline, mut found) = (Baseline::default(), Known::default());
//! found.add(None, &check(kernel, &options)?.findings);
//! baseline.set("kernel.s", found);
//!
//! let mut report = check(&format!("s_mov_b32 s0, 0\n{kernel}"), &options)?;
//! let baselined = baseline.of("kernel.s").take(None, &mut report.findings);
//! assert!(report.is_clean() && baselined.len() == 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod baseline;
mod json;
mod known;
mod list;
mod sarif;
mod shape;
mod subject;
mod tally;
#[cfg(test)]
mod tests;

pub use baseline::Baseline;
pub use json::JsonLog;
pub use known::Known;
pub use sarif::SarifLog;
pub use shape::fold;
pub use subject::{Checked, ObjectName, Refusal, Subject, Verdict, relative_path};
pub use tally::{Counts, RuleCount, Tally};

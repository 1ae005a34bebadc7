//! What a caller can choose.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::pipeline::{Effort, Solver};

/// What an order is chosen for, once it is legal and keeps the register limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Objective {
    /// Fill as many of the requested slots as possible, then save cycles
    #[default]
    Hints,
    /// Save cycles, ignoring groups and iglp_opt; sched_barrier still holds
    Cycles,
}

/// How registers are traded against cycles. The names are those of LLVM's `amdgpu-sched-strategy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Strategy {
    /// Reach the most waves that any order found allows
    #[default]
    MaxOccupancy,
    /// Keep the waves that the input has, and spend the rest on overlap within one wave
    Coexec,
}

/// Told of each step forward, as a share of the whole job.
#[derive(Clone)]
pub struct Progress(pub Arc<dyn Fn(f32) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Progress")
    }
}

/// How to schedule. The defaults are those of the command line. Fields will be added, so end a literal with the
/// defaults.
///
/// ```
/// use wavesched::{Effort, Options};
///
/// let thorough = Options { effort: Effort::Max, ..Options::default() };
/// assert!(!thorough.ignore_pressure);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Who fills the pipelines.
    pub solver: Solver,
    /// The work budget.
    pub effort: Effort,
    /// Slots first, or cycles alone.
    pub objective: Objective,
    /// `None` follows the function's `amdgpu-sched-strategy`.
    pub strategy: Option<Strategy>,
    /// Solve the pure pipeline problem, whatever it costs in registers.
    pub ignore_pressure: bool,
    /// Keep every instruction in its block.
    pub no_remat: bool,
    /// Called from any thread as the search goes on.
    pub progress: Option<Progress>,
}

impl Options {
    /// The same options for a part that is `share` of the job.
    pub(crate) fn for_part(&self, share: f32) -> Self {
        let scaled = |whole: Progress| Progress(Arc::new(move |step| whole.0(step * share)));
        Self { progress: self.progress.clone().map(scaled), ..self.clone() }
    }
}

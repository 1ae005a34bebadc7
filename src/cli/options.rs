//! The options that every scheduling command takes.

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use wavesched::report::Report;
use wavesched::{Cpu, Effort, Objective, Options, Progress, Solver, Strategy};

use super::files;
use super::outcome::Outcome;

const PROGRESS_STEPS: f32 = 1e6;

#[derive(clap::Args)]
pub struct SchedulingArgs {
    /// The CPU, such as gfx942 or gfx90a:xnack- [default: each function's target-cpu]
    #[arg(long)]
    pub cpu: Option<Cpu>,
    /// Who fills the pipelines
    #[arg(long, value_enum, default_value_t)]
    solver: Solver,
    /// The work budget
    #[arg(long, value_enum, default_value_t)]
    effort: Effort,
    /// What an order is chosen for
    #[arg(long, value_enum, default_value_t)]
    objective: Objective,
    /// How registers are traded against cycles [default: the function's amdgpu-sched-strategy]
    #[arg(long, value_enum)]
    strategy: Option<Strategy>,
    /// Fill slots whatever it costs in registers
    #[arg(long)]
    ignore_pressure: bool,
    /// Keep every instruction in its block
    #[arg(long)]
    no_remat: bool,
    /// Exit with status 1 if a slot stays empty, or no slot takes a matrix or memory instruction of a requested class
    #[arg(long)]
    deny_unfilled: bool,
}

impl SchedulingArgs {
    /// At the highest effort these show a progress bar on a terminal, until they are dropped.
    pub fn options(&self) -> Options {
        let Self { solver, effort, objective, strategy, ignore_pressure, no_remat, .. } = *self;
        let progress = (effort == Effort::Max).then(progress_bar);
        Options { solver, effort, objective, strategy, ignore_pressure, no_remat, progress }
    }

    /// How a run with this report comes out. If it fails, the user is told why.
    pub fn outcome(&self, report: &Report) -> Outcome {
        let (empty, leftovers) = (report.empty_slots(), report.leftovers());
        if !self.deny_unfilled || empty + leftovers == 0 {
            return Outcome::Done;
        }
        files::tell(format_args!(
            "error: --deny-unfilled: empty slots: {empty}; instructions left over: {leftovers} \
             (`wavesched explain` gives the causes)\n"
        ));
        Outcome::Findings
    }
}

fn progress_bar() -> Progress {
    let style =
        ProgressStyle::with_template("searching {wide_bar} {percent}% {elapsed}").expect("a valid template");
    let bar = ProgressBar::new(PROGRESS_STEPS as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    Progress(Arc::new(move |share| bar.inc((share * PROGRESS_STEPS) as u64)))
}

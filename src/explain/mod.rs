//! Says why slots stay empty, what would help, and where the cycles go.
//!
//! What is described is the order that [`schedule`](crate::schedule) writes with the same options. A cause is
//! named only where it is proved, and advice is given only where solving again bore it out.
//!
//! ```
//! use wavesched::explain::{Explanation, Style};
//!
//! let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
//! let explanation = Explanation::new(&mir, None, &wavesched::Options::default())?;
//! let style = Style { name: "attention.gfx942.mir", ..Style::default() };
//! assert!(explanation.text(&style).contains("sync id 0"));
//! assert!(explanation.html(&style).starts_with("<!doctype html>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod causes;
mod chain;
mod code;
mod messages;
mod page;
mod pattern;
mod recount;
mod stalls;
mod study;
#[cfg(test)]
mod tests;
mod text;
mod timeline;

use rayon::prelude::*;

use crate::asm::Listing;
use crate::ir::Function;
use crate::report::Report;
use crate::{Cpu, Error, Options};
use advice::Advice;
use causes::Finding;
use code::Code;
use study::Study;

/// A file's schedule, with its causes, its advice and its timing.
pub struct Explanation<'a> {
    code: Code<'a>,
    functions: Vec<Explained>,
    report: Report,
}

/// Gives the text of a source file that debug information names, if it can be had.
pub type SourceReader<'a> = &'a dyn Fn(&str) -> Option<String>;

/// How an explanation is shown.
#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    /// What to call the input.
    pub name: &'a str,
    /// Use a terminal's colours.
    pub color: bool,
    /// Leave nothing out. Otherwise the text keeps to about two screens.
    pub complete: bool,
    /// Without it, the kernel's source lines are named but not quoted.
    pub read_source: Option<SourceReader<'a>>,
}

/// One function.
struct Explained {
    cpu: Cpu,
    /// `None` for finished code, which is only timed.
    study: Option<Study>,
    /// Those that there is something to say about, the most pressing first.
    regions: Vec<Remarks>,
}

/// What there is to say about one region.
struct Remarks {
    index: usize,
    is_unmet: bool,
    findings: Vec<Finding>,
    advice: Vec<Advice>,
}

impl<'a> Explanation<'a> {
    /// Explains MIR from before LLVM's machine scheduler. Assembly, and MIR that already has its waits, is timed
    /// as it stands. With no `cpu`, the file's own is used.
    ///
    /// # Errors
    /// If the text is neither MIR nor assembly, or its CPU is unknown.
    pub fn new(text: &'a str, cpu: Option<Cpu>, options: &Options) -> Result<Self, Error> {
        if !crate::mir::is_mir(text) {
            let listing = Listing::parse(text, cpu)?;
            let functions = listing.functions.iter().map(|_| Explained::finished(listing.cpu)).collect();
            return Ok(Self { code: Code::Assembly(listing), functions, report: Report::default() });
        }
        let module = crate::text::read(text)?;
        let cpus = crate::text::cpus_of(&module, cpu)?;
        let options = options.for_part(1.0 / cpus.len() as f32);
        let inputs = module.functions.par_iter().zip(cpus);
        let (functions, reports): (Vec<_>, Vec<_>) =
            inputs.map(|(input, cpu)| Explained::new(input, cpu, &options)).unzip();
        Ok(Self { report: crate::text::file_report(&module, reports), code: Code::Mir(module), functions })
    }

    /// The same report as [`schedule`](crate::schedule) gives. It is empty for assembly.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The explanation in the style of a compiler's diagnostics.
    pub fn text(&self, style: &Style) -> String {
        text::render(self, style)
    }

    /// One page that needs no network, with the timelines and the complete text.
    pub fn html(&self, style: &Style) -> String {
        page::render(self, style)
    }
}

impl Explained {
    fn finished(cpu: Cpu) -> Self {
        Self { cpu, study: None, regions: Vec::new() }
    }

    fn new(input: &Function, cpu: Cpu, options: &Options) -> (Self, Report) {
        let study = Study::new(input, cpu, options);
        let report = study.report.clone();
        if report.functions.is_empty() {
            return (Self::finished(cpu), report);
        }
        let (findings, mut advice) = rayon::join(
            || {
                (0..study.orders.len())
                    .into_par_iter()
                    .map(|index| study.view(index).findings(options))
                    .collect::<Vec<_>>()
            },
            || advice::advise(input, &study, options),
        );
        let mut regions = Vec::new();
        for (view, findings) in study.views().zip(findings) {
            let advice = advice.remove(&view.key()).unwrap_or_default();
            if !view.region.problem.pipelines.is_empty() || !advice.is_empty() {
                regions.push(Remarks { index: view.index, is_unmet: view.is_unmet(), findings, advice });
            }
        }
        regions.sort_by_key(|remarks| (!remarks.is_unmet, !study.view(remarks.index).in_loop()));
        (Self { cpu, study: Some(study), regions }, report)
    }

    /// Its traces, the hottest first. `input` is the function as it was read.
    fn timed<'a>(&'a self, input: &'a Function) -> Vec<timeline::Timed<'a>> {
        let study = self.study.as_ref();
        timeline::timed(study.map_or(input, |study| &study.function), self.cpu, study)
    }
}

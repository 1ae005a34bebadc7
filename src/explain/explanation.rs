//! What there is to say about a file, before it is put into words.

use rayon::prelude::*;

use super::advice::{self, Advice};
use super::causes::Finding;
use super::code::Code;
use super::study::Study;
use super::timeline;
use crate::asm::Listing;
use crate::ir::Function;
use crate::report::Report;
use crate::{Cpu, Error, Options};

/// A file's schedule, with its causes, its advice and its timing.
pub struct Explanation<'a> {
    pub(super) code: Code<'a>,
    pub(super) functions: Vec<Explained>,
    pub(super) report: Report,
}

/// One function.
pub(super) struct Explained {
    pub(super) cpu: Cpu,
    /// `None` for finished code, which is only timed.
    pub(super) study: Option<Study>,
    /// Those that there is something to say about, the most pressing first.
    pub(super) regions: Vec<Remarks>,
}

/// What there is to say about one region.
pub(super) struct Remarks {
    pub(super) index: usize,
    pub(super) is_unmet: bool,
    pub(super) findings: Vec<Finding>,
    pub(super) advice: Vec<Advice>,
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
    pub(super) fn timed<'a>(&'a self, input: &'a Function) -> Vec<timeline::Timed<'a>> {
        let study = self.study.as_ref();
        timeline::timed(study.map_or(input, |study| &study.function), self.cpu, study)
    }
}

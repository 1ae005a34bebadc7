//! How much a run has found.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::subject::{Checked, Verdict};
use crate::padding::Level;

/// The sums for one subject, or for several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Errors that are neither waived nor in the baseline.
    pub errors: usize,
    /// Warnings that are neither.
    pub warnings: usize,
    /// Surplus `s_nop`s, needless waits, and waivers that waive nothing.
    pub notes: usize,
    /// Findings that a comment waives.
    pub waived: usize,
    /// Findings that the baseline knows.
    pub baselined: usize,
    /// Instructions that were checked.
    pub instructions: usize,
    /// Text files and code objects that were checked.
    pub checked: usize,
    /// Those that were refused.
    pub refused: usize,
    /// Code objects for other CPUs.
    pub passed_over: usize,
}

/// The findings of one rule, at one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleCount {
    /// The rule's name.
    pub rule: &'static str,
    /// An error or a warning.
    pub level: Level,
    /// How many there are.
    pub findings: usize,
    /// How many functions have one.
    pub kernels: usize,
}

/// The sums of a run, in all and by rule.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// In all.
    pub counts: Counts,
    rules: BTreeMap<(&'static str, Level), RuleCount>,
}

impl Counts {
    /// Those of one subject.
    pub fn of(checked: &Checked) -> Self {
        let mut counts = Self::default();
        counts.add(checked);
        counts
    }

    fn add(&mut self, Checked { report, baselined }: &Checked) {
        let at = |level| report.findings.iter().filter(|finding| finding.level == level).count();
        let unused = report.waivers.iter().filter(|waiver| waiver.findings.is_empty()).count();
        self.errors += at(Level::Error);
        self.warnings += at(Level::Warning);
        self.notes += at(Level::Note) + report.surplus.len() + report.needless_waits.len() + unused;
        self.waived += report.waivers.iter().map(|waiver| waiver.findings.len()).sum::<usize>();
        self.baselined += baselined.len();
        self.instructions += report.instructions;
        self.checked += 1;
    }

    /// Whether these findings fail a check.
    pub fn fail(&self, deny_warnings: bool) -> bool {
        self.errors > 0 || deny_warnings && self.warnings > 0
    }
}

impl Tally {
    /// Counts one subject.
    pub fn add(&mut self, verdict: &Verdict) {
        match verdict {
            Verdict::Refused(_) => self.counts.refused += 1,
            Verdict::PassedOver(_) => self.counts.passed_over += 1,
            Verdict::Checked(checked) => {
                self.counts.add(checked);
                let mut seen = FxHashSet::default();
                for finding in &checked.report.findings {
                    let (rule, level) = (finding.rule, finding.level);
                    let none = RuleCount { rule, level, findings: 0, kernels: 0 };
                    let count = self.rules.entry((rule, level)).or_insert(none);
                    count.findings += 1;
                    count.kernels += usize::from(seen.insert((rule, level, &finding.function)));
                }
            }
        }
    }

    /// Errors first, then the most frequent.
    pub fn by_rule(&self) -> Vec<RuleCount> {
        let mut rules: Vec<_> = self.rules.values().copied().collect();
        rules.sort_by_key(|count| Reverse((count.level, count.findings)));
        rules
    }
}

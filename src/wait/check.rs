//! Holds finished code to all rules on counters and barriers.

use std::cell::LazyCell;

use super::convention::{unawaited_entries, unflushed_stores};
use super::possible::Paths;
use super::repair::repair_on_paths;
use super::{Demands, Lack, Pending, Traffic, races};
use crate::hazard::{Level, RuleSet};
use crate::ir::{Insertion, Instruction};
use crate::isa::{Cpu, Opcode, encode_waits};

/// What one function lacks.
pub struct Checked<'f> {
    pub lacks: Vec<Lack<'f>>,
    /// What cures all that have a site.
    pub insertions: Vec<Insertion>,
}

/// Each error on registers assumes that the errors before it are repaired, but no warning: that might hide it.
pub fn check<'f>(traffic: &Traffic<'f>, rules: RuleSet) -> Checked<'f> {
    let (function, cpu) = (traffic.function, traffic.cpu);
    let paths = LazyCell::new(|| Paths::new(traffic));
    let is_possible =
        |load: &Pending, user: &Instruction| paths.can_be_in_flight(load.access, load.counter, user);
    let repaired = |rules| {
        repair_on_paths(function, cpu, rules, &is_possible, &Demands::default(), None)
            .expect("any code aligns with no demands")
    };
    let all = repaired(rules);
    let (mut lacks, mut insertions) = (all.lacks, all.insertions);
    if lacks.iter().any(|lack| lack.rule.level < Level::Error) {
        lacks.retain(|lack| lack.rule.level < Level::Error);
        lacks.extend(repaired(rules.errors(cpu)).lacks);
    }
    let others = [races(traffic, rules), unawaited_entries(traffic), unflushed_stores(traffic)];
    for lack in others.into_iter().flatten().filter(|lack| rules.has(lack.rule)) {
        insertions.extend(lack.cure(cpu));
        lacks.push(lack);
    }
    Checked { lacks, insertions }
}

impl Lack<'_> {
    /// What to insert for it, outside any clause.
    pub fn cure(&self, cpu: Cpu) -> Option<Insertion> {
        let (opcode, immediate) = match self.wait {
            Some(wait) => encode_waits(&[wait], cpu).pop().map(|(opcode, count)| (opcode, Some(count)))?,
            None => (Opcode::S_DCACHE_WB, None),
        };
        Some(Insertion { site: self.site?, opcode, immediate })
    }
}

//! Holds finished code to all rules on counters and barriers.

use std::cell::LazyCell;

use super::convention::{unawaited_entries, unflushed_stores};
use super::possible::Paths;
use super::repair::{Method, repair_by};
use super::{Demands, Lack, Pending, Traffic, races};
use crate::hazard::{Level, RuleSet};
use crate::ir::{Insertion, Instruction};
use crate::isa::{Cpu, Opcode, encode_waits};

/// What one function lacks.
pub struct Checked<'f> {
    pub lacks: Vec<Lack<'f>>,
    /// The errors on registers if none is repaired.
    pub each_error: Vec<Lack<'f>>,
    /// What cures all that have a site.
    pub insertions: Vec<Insertion>,
}

/// Each error on registers assumes that the errors before it are repaired, but no warning: that might hide it.
pub fn check<'f>(traffic: &Traffic<'f>, rules: RuleSet) -> Checked<'f> {
    let (function, cpu) = (traffic.function, traffic.cpu);
    let paths = LazyCell::new(|| Paths::new(traffic));
    let is_possible = |load: &Pending, user: &Instruction| paths.can_be_in_flight(load, user);
    let repaired = |rules, assumes_repairs| {
        let method = Method { rules, is_possible: &is_possible, assumes_repairs };
        repair_by(function, cpu, method, &Demands::default(), None).expect("any code aligns with no demands")
    };
    let all = repaired(rules, true);
    let (mut lacks, mut insertions) = (all.lacks, all.insertions);
    if lacks.iter().any(|lack| lack.rule.level < Level::Error) {
        lacks.retain(|lack| lack.rule.level < Level::Error);
        lacks.extend(repaired(rules.errors(cpu), true).lacks);
    }
    let has_error = lacks.iter().any(|lack| lack.rule.level == Level::Error);
    let each_error = if has_error { repaired(rules.errors(cpu), false).lacks } else { Vec::new() };
    let others = [races(traffic, rules), unawaited_entries(traffic), unflushed_stores(traffic)];
    for lack in others.into_iter().flatten().filter(|lack| rules.has(lack.rule)) {
        insertions.extend(lack.cure(cpu));
        lacks.push(lack);
    }
    Checked { lacks, each_error, insertions }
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

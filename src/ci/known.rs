//! The known findings of one file, and which of a report's findings they account for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::shape::Identity;
use crate::padding::{Finding, Level};

/// The known findings of one file. Each accounts for one finding that is the same, and no worse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Known(BTreeMap<Identity, Vec<(Severity, usize)>>);

/// The ways in which a finding can get worse. A finding that covers another also sorts after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Severity {
    #[serde(with = "LevelName")]
    level: Level,
    #[serde(default, skip_serializing_if = "is_zero")]
    missing: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wait: Option<Reverse<u32>>,
    #[serde(default, skip_serializing_if = "is_zero")]
    in_flight: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    accesses: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Level", rename_all = "lowercase")]
enum LevelName {
    Note,
    Warning,
    Error,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

impl Severity {
    fn of(finding: &Finding) -> Self {
        let (in_flight, accesses) =
            finding.race.as_ref().map_or((0, 0), |race| (race.in_flight, race.accesses));
        Self {
            level: finding.level,
            // Not `add`, which depends on the findings before it.
            missing: finding.needed.saturating_sub(finding.present),
            wait: finding.wait.map(|wait| Reverse(wait.count)),
            in_flight,
            accesses,
        }
    }

    fn covers(&self, other: &Self) -> bool {
        self.level >= other.level
            && self.missing >= other.missing
            && self.wait >= other.wait
            && self.in_flight >= other.in_flight
            && self.accesses >= other.accesses
    }
}

impl Known {
    /// Records findings. `cpu` is that of their code object.
    pub fn add(&mut self, cpu: Option<&str>, findings: &[Finding]) {
        for finding in findings {
            self.insert(Identity::of(cpu, finding), Severity::of(finding), 1);
        }
    }

    /// Takes the known ones out of `findings`, and uses up their entries.
    pub fn take(&mut self, cpu: Option<&str>, findings: &mut Vec<Finding>) -> Vec<Finding> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut open: Vec<_> = (findings.iter().enumerate())
            .map(|(index, finding)| (index, Identity::of(cpu, finding), Severity::of(finding)))
            .collect();
        // The unchanged first, then the worst, each with the mildest entry that will do: so a finding that got
        // better does not take the entry that another needs.
        open.sort_by_key(|(_, _, severity)| Reverse(*severity));
        let mut is_known = vec![false; findings.len()];
        for accepts in [Severity::eq, Severity::covers] {
            for (index, identity, severity) in &open {
                if !is_known[*index]
                    && let Some(entries) = self.0.get_mut(identity)
                    && let Some((_, count)) =
                        entries.iter_mut().find(|(known, count)| *count > 0 && accepts(known, severity))
                {
                    *count -= 1;
                    is_known[*index] = true;
                }
            }
        }
        let mut is_known = is_known.into_iter();
        findings.extract_if(.., |_| is_known.next() == Some(true)).collect()
    }

    /// Takes out the entries whose rule and CPU are `chosen`.
    pub fn split_off(&mut self, chosen: impl Fn(&str, Option<&str>) -> bool) -> Self {
        Self(self.0.extract_if(.., |identity, _| chosen(&identity.rule, identity.cpu.as_deref())).collect())
    }

    /// Adds the entries of another.
    pub fn merge(&mut self, other: &Self) {
        other
            .entries()
            .for_each(|(identity, severity, count)| self.insert(identity.clone(), severity, count));
    }

    /// For each rule, how many entries are not used up.
    pub fn left(&self) -> BTreeMap<&str, usize> {
        let mut left = BTreeMap::<_, usize>::new();
        for (identity, _, count) in self.entries() {
            let sum = left.entry(identity.rule.as_str()).or_default();
            *sum = sum.saturating_add(count);
        }
        left
    }

    pub(super) fn insert(&mut self, identity: Identity, severity: Severity, count: usize) {
        let entries = self.0.entry(identity).or_insert_with(|| Vec::with_capacity(1));
        match entries.binary_search_by_key(&severity, |entry| entry.0) {
            Ok(index) => entries[index].1 = entries[index].1.saturating_add(count),
            Err(index) => entries.insert(index, (severity, count)),
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&Identity, Severity, usize)> {
        self.0.iter().flat_map(|(identity, entries)| {
            entries
                .iter()
                .filter(|entry| entry.1 > 0)
                .map(move |&(severity, count)| (identity, severity, count))
        })
    }
}

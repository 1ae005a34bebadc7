//! What a check found, for people and as JSON.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::hazard::Level;

/// What a check found in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many functions were checked.
    pub functions: usize,
    /// How many instructions they have.
    pub instructions: usize,
    /// How many calls and returns they have. Of wait states, only those of MFMA results are checked across these.
    pub calls: usize,
    /// How many functions are MIR that may not have its waits yet. Only their wait states are checked.
    pub without_waits: usize,
    /// The errors and warnings, in the order of the code. Each assumes that the errors before it are repaired.
    pub findings: Vec<Finding>,
    /// The `s_nop`s that are longer than any rule needs. All of them can be cut together.
    pub surplus: Vec<Surplus>,
    /// The waits that are stricter than any source needs. All of them can be weakened together.
    pub needless_waits: Vec<NeedlessWait>,
    /// The comments that waive findings. What they waive is not among `findings`.
    pub waivers: Vec<Waiver>,
    /// The errors that the repair of those in `findings` would cure too.
    #[serde(skip)]
    pub(crate) hidden: Vec<Finding>,
}

/// A comment such as `; wavesched: allow(RULE) reason`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Waiver {
    /// The comment's line.
    pub line: u32,
    /// The rule that it names.
    pub rule: &'static str,
    /// The rest of the comment.
    pub reason: String,
    /// What it waives: several for a line of a macro, and none if it is not needed.
    pub findings: Vec<Finding>,
}

/// Two instructions that lack wait states or a wait between them, on some path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The function that they are in.
    pub function: String,
    /// The name of the [`Rule`](crate::padding::Rule).
    pub rule: &'static str,
    /// An error or a warning.
    pub level: Level,
    /// What the rule is about.
    pub about: &'static str,
    /// The one that runs first.
    pub producer: Place,
    /// The one that runs too soon.
    pub consumer: Place,
    /// The branches taken between the two, in order. Any others are not taken.
    pub path: Vec<Place>,
    /// The wait states that must lie between the two.
    pub needed: u32,
    /// The wait states that do.
    pub present: u32,
    /// The wait states to add before the consumer, given the repairs of other findings.
    pub add: u32,
    /// Whether [`pad`](crate::padding::pad) can repair it. It cannot write inside inline assembly or an included
    /// file, and leaves a race whose addresses cannot be seen.
    pub repairable: bool,
    /// For a rule on counters: the weakest wait before the consumer that is enough. The wait states are then 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
    /// For a rule on LDS: what the producer may race with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub race: Option<Race>,
}

/// One count of an `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Wait {
    /// As assembly names it, such as `vmcnt`.
    pub counter: &'static str,
    /// How many accesses may stay in flight.
    pub count: u32,
}

/// The accesses that may reach the same bytes of LDS as one that is in flight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Race {
    /// The first of them, or one that surely does.
    pub with: Place,
    /// How many there are.
    pub accesses: u32,
    /// How many like the producer, which is the oldest, are in flight and may be reached.
    pub in_flight: u32,
}

/// A wait that is stricter than it has to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NeedlessWait {
    /// The function that it is in.
    pub function: String,
    /// The `s_waitcnt`.
    pub wait: Place,
    /// The counts that would do. With none, the wait can go.
    pub enough: Vec<Wait>,
    /// The modelled cycles that one wave would save, each time that it passes.
    pub cycles_saved: u32,
}

/// Padding that is not needed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Surplus {
    /// The function that it is in.
    pub function: String,
    /// The `s_nop`.
    pub nop: Place,
    /// Its wait states.
    pub present: u32,
    /// How many of them no rule needs.
    pub unneeded: u32,
}

/// An instruction of the input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Counted from 1.
    pub line: u32,
    /// The instruction, with any macro expanded.
    pub text: String,
    /// If the line is inside a macro or a repetition, the line that uses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used_at: Option<u32>,
    /// In a code object or a disassembly, its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
}

impl Report {
    /// Whether there is no error and no warning. Surplus padding and needless waits are harmless.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    /// Adds to `findings` the errors that the repair of others would cure too, in each function that has an error of
    /// which `is_accepted`. An error that is waived or known stays unrepaired, and must hide no other.
    pub fn reveal(&mut self, is_accepted: impl Fn(&Finding) -> bool) {
        let accepted =
            self.findings.iter().filter(|finding| finding.level == Level::Error && is_accepted(finding));
        let functions: FxHashSet<String> = accepted.map(|finding| finding.function.clone()).collect();
        self.findings.extend(self.hidden.extract_if(.., |finding| functions.contains(&finding.function)));
    }

    /// Adds one function's findings, and its errors as they are if none is repaired.
    pub(super) fn add(&mut self, findings: Vec<Finding>, mut each_error: Vec<Finding>) {
        let key = |finding: &Finding| {
            let Place { line, used_at, address, .. } = finding.consumer;
            (line, used_at, address, finding.rule, finding.wait.map(|wait| wait.counter))
        };
        let mut shown = FxHashMap::<_, usize>::default();
        findings.iter().for_each(|finding| *shown.entry(key(finding)).or_default() += 1);
        each_error.retain(|error| {
            shown.get_mut(&key(error)).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
        });
        self.findings.extend(findings);
        self.hidden.extend(each_error);
    }
}

/// The rule on one line, then the instructions in the order that they run.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { function, rule, about, needed, present, add, .. } = self;
        writeln!(f, "{rule}: {about}")?;
        if *needed > 0 || self.producer != self.consumer || !self.path.is_empty() {
            writeln!(f, "{}", self.producer)?;
        }
        self.path.iter().try_for_each(|branch| writeln!(f, "{branch}    (taken)"))?;
        writeln!(f, "{}", self.consumer)?;
        if let Some(race) = self.race.as_ref().filter(|race| race.with != self.consumer) {
            let verb = if self.level == Level::Error { "reaches" } else { "may reach" };
            writeln!(f, "{}    ({verb} the same bytes)", race.with)?;
        }
        write!(f, "        = in `{}`", function.escape_debug())?;
        match (&self.wait, &self.race) {
            (Some(wait), Some(race)) if self.level < Level::Error => {
                write!(
                    f,
                    "; {} in flight; unless the buffers differ, `s_waitcnt {wait}` is needed",
                    race.in_flight
                )?;
            }
            (Some(wait), _) => write!(f, "; `s_waitcnt {wait}` is needed")?,
            _ => {}
        }
        if *needed > 0 {
            write!(f, "; wait states: {needed} needed, {present} present, {add} to add")?;
        }
        Ok(())
    }
}

impl fmt::Display for Surplus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nop, present, unneeded, .. } = self;
        match present - unneeded {
            0 => write!(f, "`{}` is not needed", printable(&nop.text)),
            needed => {
                write!(f, "`{}` has {present} wait states, and {needed} would do", printable(&nop.text))
            }
        }
    }
}

impl fmt::Display for NeedlessWait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ", printable(&self.wait.text))?;
        if self.enough.is_empty() {
            f.write_str("can go")?;
        } else {
            f.write_str("could be `s_waitcnt")?;
            self.enough.iter().try_for_each(|wait| write!(f, " {wait}"))?;
            f.write_str("`")?;
        }
        let plural = if self.cycles_saved == 1 { "" } else { "s" };
        write!(f, ", which saves {} modelled cycle{plural}", self.cycles_saved)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.counter, self.count)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address {
            Some(address) => write!(f, "{address:>#7x} | {}", printable(&self.text))?,
            None => write!(f, "{:>7} | {}", self.line, printable(&self.text))?,
        }
        self.used_at.map_or(Ok(()), |line| write!(f, "    (expanded at line {line})"))
    }
}

/// On one line, and with nothing that a terminal would obey.
fn printable(text: &str) -> String {
    text.split(|letter: char| letter.is_control() || letter == ' ')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

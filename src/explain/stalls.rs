//! Sums up where the cycles of a loop or a block go.

use std::collections::BTreeMap;

use super::code::Quoter;
use super::timeline::{Reason, Timed};
use crate::timing::Cycle;

/// The stalls of the code as it ends up.
pub struct Stalls<'a> {
    timed: &'a Timed<'a>,
    quoter: Quoter<'a>,
    alike: BTreeMap<StallKey, StallSum>,
}

/// Stalls are alike if they have one reason, and lie between the same two opcodes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct StallKey {
    reason: Reason,
    opcode: String,
    awaited: Option<String>,
}

#[derive(Default)]
struct StallSum {
    cycles: Cycle,
    count: u32,
    /// Its cycles, its step, and the step that it waits on.
    longest: (Cycle, usize, Option<usize>),
}

impl<'a> Stalls<'a> {
    pub fn new(timed: &'a Timed<'a>, quoter: Quoter<'a>) -> Self {
        let mut alike: BTreeMap<StallKey, StallSum> = BTreeMap::new();
        let opcode = |step: usize| quoter.opcode(timed.instructions[step]);
        for issue in &timed.outcome().issues {
            let Some((cycles, stall)) = issue.stall else { continue };
            let (reason, from) = timed.reason(issue, stall);
            let likeness = StallKey { reason, opcode: opcode(issue.step), awaited: from.map(opcode) };
            let tally = alike.entry(likeness).or_default();
            tally.cycles += cycles;
            tally.count += 1;
            tally.longest = tally.longest.max((cycles, issue.step, from));
        }
        Self { timed, quoter, alike }
    }

    /// How many of its cycles are stalls, and how busy the matrix unit is.
    pub fn headline(&self) -> String {
        let (name, cycles) = (&self.timed.name, self.timed.outcome().cycles);
        let stalled: Cycle = self.alike.values().map(|tally| tally.cycles).sum();
        let start = self.quoter.line(self.timed.instructions[0]);
        let busy = match i64::from(self.timed.matrix_busy()) {
            0 => String::new(),
            busy => format!("; matrix unit busy {}%", (100 * busy / i64::from(cycles)).min(100)),
        };
        format!("{stalled} of {cycles} modelled cycles in {name} (line {start}){busy}")
    }

    /// The cycles of each reason, the most first.
    pub fn by_reason(&self) -> Vec<String> {
        let mut totals: BTreeMap<Reason, Cycle> = BTreeMap::new();
        self.alike
            .iter()
            .for_each(|(likeness, tally)| *totals.entry(likeness.reason).or_default() += tally.cycles);
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_by_key(|(_, cycles)| -cycles);
        totals.iter().map(|(reason, cycles)| format!("{cycles} {}", reason.name())).collect()
    }

    /// Like stalls with their cycles, the costliest first. A wait for the matrix unit is no loss: the unit is at work.
    pub fn worst(&self) -> impl Iterator<Item = (Cycle, String)> {
        let mut losses: Vec<_> =
            self.alike.iter().filter(|(likeness, _)| likeness.reason != Reason::MatrixBusy).collect();
        losses.sort_by_key(|(_, tally)| -tally.cycles);
        losses.into_iter().map(|(likeness, tally)| (tally.cycles, self.describe(likeness, tally)))
    }

    fn describe(&self, StallKey { reason, opcode, awaited }: &StallKey, tally: &StallSum) -> String {
        let place = |step: usize| self.quoter.place(self.timed.instructions[step]);
        let (_, step, from) = tally.longest;
        let times = if tally.count > 1 { format!(" x{}", tally.count) } else { String::new() };
        let on =
            awaited.as_ref().zip(from).map(|(awaited, from)| format!(", on {awaited} ({})", place(from)));
        format!("{opcode}{times} ({}): {}{}", place(step), reason.name(), on.unwrap_or_default())
    }
}

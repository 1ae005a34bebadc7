//! Runs the checks on each function of a file, and gathers one report.

use std::ptr;

use rustc_hash::FxHashMap;

use super::report::{NeedlessWait, Report, Surplus};
use super::savings::savings;
use super::source::{Source, Subject};
use crate::Error;
use crate::hazard::{Level, RuleSet, WaitStates, require_complete};
use crate::ir::{Function, Insertion, Instruction, Site};
use crate::isa::immediate::nop_counts;
use crate::isa::{Cpu, Opcode};
use crate::wait::{self, Judged, Traffic};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Gives notes too.
    Check,
    /// Gives insertions too.
    Repair,
}

/// A line and its text. That of a macro is met many times, and can be cut only as far as each time allows.
type Statement = (u32, String);

/// The report on a file, made function by function.
pub(crate) struct Survey {
    rules: RuleSet,
    purpose: Purpose,
    report: Report,
    /// The place of each in the report.
    nops: FxHashMap<Statement, usize>,
    /// The same, with `None` for one that is needed as it is.
    waits: FxHashMap<Statement, Option<usize>>,
}

impl Survey {
    pub fn new(without_rules: &[String], purpose: Purpose) -> Result<Self, Error> {
        let (report, nops, waits) = Default::default();
        Ok(Self { rules: RuleSet::without(without_rules)?, purpose, report, nops, waits })
    }

    /// Checks one function. For a repair, returns the waits and the padding to add.
    pub fn add(
        &mut self,
        source: &impl Source,
        index: usize,
        function: &Function,
        cpu: Cpu,
    ) -> Result<Vec<Insertion>, Error> {
        require_complete(cpu)?;
        let subject = Subject { source, index, function, cpu };
        let mut wait_states = WaitStates::new(function, cpu, self.rules, &|origin| source.site_of(origin));
        let (instructions, calls) = wait_states.counts();
        self.report.functions += 1;
        self.report.instructions += instructions;
        self.report.calls += calls;

        let (mut findings, mut each_error, mut insertions, mut judged) =
            <(Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
        if source.has_waits(index) {
            let traffic = Traffic::new(function, cpu);
            let checked = wait::check(&traffic, self.rules);
            findings
                .extend(checked.lacks.iter().map(|lack| (lack.consumer.member.origin, subject.lack(lack))));
            each_error.extend(checked.each_error.iter().map(|lack| subject.lack(lack)));
            insertions.extend(checked.insertions.into_iter().filter(|one| subject.can_write(one.site)));
            if self.purpose == Purpose::Check {
                judged = wait::judge_waits(&traffic);
            }
        } else {
            self.report.without_waits += 1;
        }
        let shortfalls = wait_states.shortfalls();
        findings.extend(shortfalls.iter().map(|one| (one.consumer.member.origin, subject.shortfall(one))));
        if shortfalls.iter().any(|one| one.rule.level == Level::Error) {
            each_error.extend(wait_states.each_error().iter().map(|one| subject.shortfall(one)));
        }
        findings.sort_by_key(|finding| finding.0);
        self.report.add(findings.into_iter().map(|finding| finding.1).collect(), each_error);

        if self.purpose == Purpose::Check {
            self.add_notes(&subject, judged, wait_states);
            return Ok(Vec::new());
        } else if !shortfalls.is_empty() {
            let mut awaited: Vec<_> = insertions.iter().map(|one| one.site.origin()).collect();
            awaited.sort_unstable();
            for (origin, count) in wait_states.padding(&awaited) {
                let nop = |count: u32| Insertion {
                    site: Site::Before(origin),
                    opcode: Opcode::S_NOP,
                    immediate: Some(count.into()),
                };
                insertions.extend(nop_counts(count).map(nop));
            }
        }
        Ok(insertions)
    }

    /// A wait is a wait state too, so one that could go is held to the rules as an `s_nop` is.
    fn add_notes(
        &mut self,
        subject: &Subject<impl Source>,
        mut judged: Vec<Judged>,
        mut wait_states: WaitStates,
    ) {
        let can_go =
            |(_, one): &(usize, &Judged)| one.enough.as_ref().is_some_and(|enough| enough.is_empty());
        let idle: FxHashMap<_, _> = judged
            .iter()
            .enumerate()
            .filter(can_go)
            .map(|(at, one)| (ptr::from_ref(one.wait.instruction), at))
            .collect();
        let is_filler =
            |one: &Instruction| one.opcode == Some(Opcode::S_NOP) || idle.contains_key(&ptr::from_ref(one));
        for (filler, present, unneeded) in wait_states.surplus(is_filler) {
            match idle.get(&ptr::from_ref(filler.instruction)) {
                Some(&at) => _ = judged[at].enough.take_if(|_| unneeded == 0),
                None => self.add_nop(Surplus {
                    function: subject.function.name.clone(),
                    nop: subject.place(filler),
                    present,
                    unneeded,
                }),
            }
        }
        self.add_waits(subject, &judged);
    }

    fn add_nop(&mut self, nop: Surplus) {
        let surplus = &mut self.report.surplus;
        let known = *self.nops.entry((nop.nop.line, nop.nop.text.clone())).or_insert(surplus.len());
        match surplus.get_mut(known) {
            Some(earlier) => earlier.unneeded = earlier.unneeded.min(nop.unneeded),
            None => surplus.push(nop),
        }
    }

    fn add_waits(&mut self, subject: &Subject<impl Source>, judged: &[Judged]) {
        let enough =
            judged.iter().filter_map(|one| one.wait.member.origin.zip(one.enough.as_ref())).collect();
        let saved = savings(subject.function, subject.cpu, &enough);
        let notes = &mut self.report.needless_waits;
        for Judged { wait, enough } in judged {
            let place = subject.place(*wait);
            let known = self.waits.entry((place.line, place.text.clone())).or_insert(Some(notes.len()));
            let (Some(at), Some(enough)) = (*known, enough) else {
                *known = None;
                continue;
            };
            let enough = enough.iter().map(|&wait| subject.wait(wait)).collect();
            let cycles_saved = wait.member.origin.and_then(|origin| saved.get(&origin)).copied().unwrap_or(0);
            match notes.get_mut(at) {
                Some(earlier) if earlier.enough != enough => *known = None,
                Some(earlier) => earlier.cycles_saved = earlier.cycles_saved.max(cycles_saved),
                None => notes.push(NeedlessWait {
                    function: subject.function.name.clone(),
                    wait: place,
                    enough,
                    cycles_saved,
                }),
            }
        }
    }

    pub fn finish(mut self) -> Report {
        self.report.surplus.retain(|nop| nop.unneeded > 0);
        self.report
            .needless_waits
            .retain(|note| self.waits[&(note.wait.line, note.wait.text.clone())].is_some());
        self.report
    }
}

//! What the command prints, in the form that compilers use.

use std::cmp::Reverse;
use std::fmt::Display;

use wavesched::ci::{Checked, Counts, Subject, Tally, Verdict, fold};
use wavesched::padding::{Finding, Level, Place, Report};

use crate::cli::outcome::{Failure, printable};

/// More notes of one kind than this are only counted, so that they do not bury the findings.
const LISTED_NOTES: usize = 20;
/// How many other places a folded finding names.
const LISTED_REPEATS: usize = 5;

/// All that is said about one subject of a check. Among several, one with nothing to say has no summary.
pub fn about(subject: &Subject, verdict: &Verdict, show_all: bool, is_alone: bool) -> String {
    let mut messages = Messages::new(subject, show_all);
    match verdict {
        Verdict::Refused(refusal) => messages.line(Failure::at(&messages.name, refusal).0),
        Verdict::PassedOver(refusal) => {
            messages.note(format_args!("passed over: {}", printable(&refusal.cause)))
        }
        Verdict::Checked(checked) => {
            messages.findings(&checked.report.findings);
            messages.notes(&checked.report);
            messages.hints(&checked.report);
            if is_alone || !messages.text.is_empty() {
                messages.summary(checked);
            }
        }
    }
    messages.text
}

/// The findings that a repair did not remove.
pub fn left_by_repair(subject: &Subject, report: &Report, show_all: bool) -> String {
    let mut messages = Messages::new(subject, show_all);
    messages.findings(report.findings.iter().filter(|finding| !finding.repairable));
    messages.unused_waivers(report);
    messages.text
}

/// The table by rule, and the sums of a run of several files or code objects.
pub fn about_run(tally: &Tally) -> String {
    let (rules, counts) = (tally.by_rule(), &tally.counts);
    let mut text = String::new();
    if let Some(width) = rules.iter().map(|count| count.rule.len()).max() {
        let row = |rule: &str, [level, findings, kernels]: [&dyn Display; 3]| {
            format!("{rule:width$}  {level:7}  {findings:>8}  {kernels:>7}\n")
        };
        text = "\n".to_owned() + &row("rule", [&"level", &"findings", &"kernels"]);
        text.extend(
            rules.iter().map(|count| row(count.rule, [&count.level, &count.findings, &count.kernels])),
        );
        text.push('\n');
    }
    let inputs = [(counts.passed_over, "passed over"), (counts.refused, "refused")];
    format!("{text}total: {}; {} checked{}\n", sums(counts), counted(counts.checked, "input"), if_any(inputs))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn sums(counts: &Counts) -> String {
    let [errors, warnings, notes, instructions] = [
        (counts.errors, "error"),
        (counts.warnings, "warning"),
        (counts.notes, "note"),
        (counts.instructions, "instruction"),
    ]
    .map(|(count, noun)| counted(count, noun));
    let accepted = if_any([(counts.waived, "waived"), (counts.baselined, "in the baseline")]);
    format!("{errors}, {warnings}, {notes} in {instructions}{accepted}")
}

fn if_any(parts: [(usize, &str); 2]) -> String {
    parts.iter().filter(|part| part.0 > 0).map(|(count, what)| format!("; {count} {what}")).collect()
}

/// The text about one subject.
struct Messages {
    name: String,
    is_binary: bool,
    show_all: bool,
    text: String,
}

impl Messages {
    fn new(subject: &Subject, show_all: bool) -> Self {
        // As linkers name a member of an archive.
        let member = subject.object.as_ref().and_then(|object| object.name.as_ref());
        let name = printable(subject.file() + &member.map_or(String::new(), |member| format!("({member})")));
        Self { name, is_binary: subject.object.is_some(), show_all, text: String::new() }
    }

    fn findings<'a>(&mut self, findings: impl IntoIterator<Item = &'a Finding>) {
        for group in fold(findings) {
            let (shown, folded) = group.split_at(if self.show_all { group.len() } else { 1 });
            for finding in shown {
                self.placed(&finding.consumer, finding.level, finding);
                // A race on addresses that cannot be seen is left on purpose.
                if !finding.repairable && (finding.race.is_none() || finding.level == Level::Error) {
                    self.line("        = this cannot be repaired from here: mend it where it is written");
                }
            }
            if !folded.is_empty() {
                self.repeats(folded);
            }
        }
    }

    fn repeats(&mut self, folded: &[&Finding]) {
        let position = |finding: &&Finding| match finding.consumer.used_at {
            Some(line) => format!("{} (expanded at {line})", finding.consumer.line),
            None => self.position(&finding.consumer),
        };
        let places = folded.iter().take(LISTED_REPEATS).map(position).collect::<Vec<_>>().join(", ");
        let noun = match folded.len() {
            _ if self.is_binary => "",
            1 => "line ",
            _ => "lines ",
        };
        let rest = if folded.len() > LISTED_REPEATS { ", ... (--show-all lists them)" } else { "" };
        self.line(format_args!("        = {} more like it, at {noun}{places}{rest}", folded.len()));
    }

    fn notes(&mut self, report: &Report) {
        self.capped(report.surplus.iter().map(|surplus| (&surplus.nop, surplus)), "such `s_nop`s");
        let mut waits: Vec<_> = report.needless_waits.iter().collect();
        waits.sort_by_key(|wait| Reverse(wait.cycles_saved));
        self.capped(waits.into_iter().map(|wait| (&wait.wait, wait)), "such waits");
        self.unused_waivers(report);
    }

    fn capped<'a>(&mut self, notes: impl ExactSizeIterator<Item = (&'a Place, impl Display)>, what: &str) {
        let count = notes.len();
        let listed = if self.show_all { count } else { LISTED_NOTES };
        notes.take(listed).for_each(|(place, note)| self.placed(place, Level::Note, note));
        if count > listed {
            self.note(format_args!("--show-all or --report lists all {count} {what}"));
        }
    }

    fn unused_waivers(&mut self, report: &Report) {
        for waiver in report.waivers.iter().filter(|waiver| waiver.findings.is_empty()) {
            let (name, line, rule) = (&self.name, waiver.line, waiver.rule);
            self.line(format!("{name}:{line}: note: this waiver of `{rule}` waives nothing"));
        }
    }

    /// What the check had to assume, or did not cover.
    fn hints(&mut self, report: &Report) {
        if report.findings.iter().any(|each| each.rule == "xnack-clause" && each.level == Level::Warning) {
            self.note("if this code only runs with XNACK off, add `:xnack-` to --cpu");
        }
        if let count @ 1.. = report.calls {
            let calls = if count == 1 { "call or return" } else { "calls and returns" };
            self.note(format_args!(
                "of wait states, only MFMA results were checked across its {count} {calls}"
            ));
        }
        if report.without_waits > 0 {
            self.note(format_args!(
                "waits and barriers were not checked in {}: for those, give MIR that llc printed after its wait pass",
                counted(report.without_waits, "function")
            ));
        }
    }

    fn summary(&mut self, checked: &Checked) {
        let unneeded = match checked.report.surplus.iter().map(|nop| nop.unneeded as usize).sum() {
            0 => String::new(),
            count => format!("; {} not needed", counted(count, "wait state")),
        };
        self.line(format!("{}: {}{unneeded}", self.name, sums(&Counts::of(checked))));
    }

    fn position(&self, place: &Place) -> String {
        match place.address {
            Some(address) if self.is_binary => format!("{address:#x}"),
            _ => place.line.to_string(),
        }
    }

    fn placed(&mut self, place: &Place, level: Level, message: impl Display) {
        self.line(format!("{}:{}: {level}: {message}", self.name, self.position(place)));
    }

    fn note(&mut self, message: impl Display) {
        self.line(format!("{}: note: {message}", self.name));
    }

    fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }
}

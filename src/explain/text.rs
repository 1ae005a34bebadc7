//! Lays an explanation out as a compiler's diagnostics. Nothing from the input reaches the terminal as a control
//! character.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::advice::{Advice, Basis};
use super::causes::filled_by_group;
use super::code::Quoter;
use super::messages::{Message, Writer, counted, shortened};
use super::pattern::{self, Call};
use super::stalls::Stalls;
use super::study::Study;
use super::timeline::Timed;
use super::{Explained, Explanation, Remarks, Style};
use crate::pipeline;
use crate::report::readable_name;

const WIDTH: usize = 110;
/// No further region or function is begun after this many lines.
const SCREENFUL: usize = 70;
const PATTERN_LINES: usize = 2;
/// Advice whose source code would run past this line is only announced.
const LAST_CODE_LINE: usize = 84;
const STALLS_LISTED: usize = 3;
/// Where nothing else is said, or nothing is to be left out.
const MOST_STALLS_LISTED: usize = 9;

struct TextWriter<'a> {
    explanation: &'a Explanation<'a>,
    style: &'a Style<'a>,
    renderer: Renderer,
    out: String,
    lines: usize,
    left_out: u64,
}

pub fn render(explanation: &Explanation, style: &Style) -> String {
    let renderer = if style.color { Renderer::styled() } else { Renderer::plain() }.term_width(WIDTH);
    let mut text = TextWriter { explanation, style, renderer, out: String::new(), lines: 0, left_out: 0 };
    let mut functions: Vec<_> = explanation.functions.iter().enumerate().collect();
    functions.sort_by_key(|(_, function)| function.regions.iter().all(|region| !region.is_unmet));
    let mut functions_left_out = 0;
    for (index, function) in functions {
        if text.is_full() {
            functions_left_out += 1;
        } else {
            text.function(function, Quoter { code: &explanation.code, function: index });
        }
    }
    for (count, noun) in [(text.left_out, "more region"), (functions_left_out, "more function")] {
        if count > 0 {
            text.line(&format!("{} not shown; `--all` shows everything", counted(count, noun)));
        }
    }
    text.out.trim_end().to_owned() + "\n"
}

/// Text that a terminal shows as it is.
fn plain(text: &str) -> String {
    text.replace(|one: char| one.is_control() && one != '\n', "\u{fffd}")
}

impl TextWriter<'_> {
    fn is_full(&self) -> bool {
        !self.style.complete && self.lines > SCREENFUL
    }

    fn line(&mut self, text: &str) {
        self.push(&plain(text));
    }

    fn push(&mut self, text: &str) {
        self.lines += text.split('\n').count();
        self.out.extend([text, "\n"]);
    }

    fn function(&mut self, function: &Explained, quoter: Quoter) {
        let code = &self.explanation.code.functions()[quoter.function];
        match &function.study {
            Some(study) => self.line(study.report.to_string().trim_end()),
            None => self.line(&format!("{} ({})", readable_name(&code.name), function.cpu.name())),
        }
        let timed = function.timed(code);
        let hot = timed
            .iter()
            .enumerate()
            .filter(|(rank, timed)| *rank == 0 || self.style.complete && timed.trace.is_loop);
        hot.for_each(|(_, timed)| self.stalls(timed, quoter));
        self.line("");
        if let Some(study) = &function.study {
            self.regions(study, &function.regions, quoter);
        }
    }

    /// A region that has the patterns and the messages of an earlier one is only named.
    fn regions(&mut self, study: &Study, regions: &[Remarks], quoter: Quoter) {
        let mut seen: BTreeMap<Vec<String>, String> = BTreeMap::new();
        let mut repeats: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for region in regions {
            let writer = Writer { view: study.view(region.index), quoter, complete: self.style.complete };
            let findings = region.findings.iter().map(|finding| writer.finding(finding));
            let messages: Vec<_> = findings.chain(writer.leftovers()).collect();
            let (name, patterns) = (region_name(writer), self.patterns(writer));
            let gist =
                patterns.iter().chain(messages.iter().map(|message| &message.title)).cloned().collect();
            let first = seen.entry(gist).or_insert_with(|| name.clone());
            if *first != name && !self.style.complete && !patterns.is_empty() {
                repeats.entry(first.clone()).or_default().push(name);
            } else if self.is_full() {
                self.left_out += 1;
            } else {
                let figures = writer.view.report().filter(|report| report.asked > 0).map(|report| {
                    format!(": {} of {} filled", report.after.filled, counted(report.asked, "slot"))
                });
                self.line(&(name + &figures.unwrap_or_default()));
                patterns.iter().for_each(|line| self.line(line));
                self.line("");
                messages.iter().for_each(|message| self.message(message, quoter));
                region.advice.iter().for_each(|advice| self.advice(writer, advice));
            }
        }
        for (first, others) in repeats {
            let note = format!("what is said of {first} also holds for {}", others.join("; "));
            self.line(&format!("note: {}\n", shortened(&note, 2 * WIDTH)));
        }
    }

    /// The asked and the delivered pattern of each pipeline.
    fn patterns(&self, writer: Writer) -> Vec<String> {
        let mut lines = Vec::new();
        for pipeline in &writer.view.region.problem.pipelines {
            let sync_id = pipeline.sync_id;
            let asked: Vec<_> =
                pipeline.groups.iter().map(|one| Call { mask: one.mask, size: one.size, sync_id }).collect();
            let filled = filled_by_group(pipeline, &pipeline::assign(pipeline, writer.view.order));
            let delivered: Vec<_> =
                asked.iter().zip(filled).map(|(call, size)| Call { size, ..*call }).collect();
            let lead = format!("  sync id {sync_id}");
            if delivered == asked {
                lines.extend(self.wrapped(&format!("{lead}  as asked   "), &pattern::short_form(&asked)));
                continue;
            }
            lines.extend(self.wrapped(&format!("{lead}  asked      "), &pattern::short_form(&asked)));
            let delivered: Vec<_> = delivered.into_iter().filter(|call| call.size > 0).collect();
            let form = if delivered.is_empty() { "nothing".into() } else { pattern::short_form(&delivered) };
            lines.extend(self.wrapped(&format!("{:1$}  delivered  ", "", lead.len()), &form));
        }
        lines
    }

    /// A list, broken at its commas and indented as far as `lead`.
    fn wrapped(&self, lead: &str, list: &str) -> Vec<String> {
        let mut lines = vec![lead.to_owned()];
        for item in list.split_inclusive(", ") {
            let is_last = !self.style.complete && lines.len() == PATTERN_LINES;
            match lines.last_mut().expect("there is a first line") {
                line if line.len() + item.len() <= WIDTH || line.len() == lead.len() => line.push_str(item),
                line if is_last => {
                    line.push_str("...");
                    break;
                }
                _ => lines.push(format!("{:1$}{item}", "", lead.len())),
            }
        }
        lines.iter().map(|line| line.trim_end().to_owned()).collect()
    }

    fn message(&mut self, message: &Message, quoter: Quoter) {
        let source = quoter.source(message.at);
        let kernel_line = source.as_ref().and_then(|source| {
            let file = (self.style.read_source?)(&source.file)?;
            Some(file.lines().nth(source.line as usize - 1)?.to_owned())
                .filter(|line| !line.trim().is_empty())
        });
        let (path, number, line, column) = match (&source, &kernel_line) {
            (Some(source), Some(line)) => (&*source.file, source.line, line.as_str(), source.column as usize),
            _ => (self.style.name, quoter.line(message.at), quoter.text(message.at), 1),
        };
        let indent = line.len() - line.trim_start().len();
        let start = Some(column.saturating_sub(1))
            .filter(|&at| at < line.trim_end().len() && line.is_char_boundary(at));
        let marked = AnnotationKind::Primary.span(start.unwrap_or(0).max(indent)..line.trim_end().len());
        let snippet = Snippet::source(line).path(plain(path)).line_start(number as usize);
        let mut group = Level::WARNING
            .primary_title(&message.title)
            .element(snippet.annotation(marked.label(&message.label)));
        if let (Some(source), None) = (&source, &kernel_line) {
            let origin = Origin::path(plain(&source.file)).line(source.line as usize);
            group = group.element(origin.char_column(source.column.max(1) as usize));
        }
        let notes = message.notes.iter().map(|note| Level::NOTE.message(plain(note)));
        self.push(&(self.renderer.render(&[group.elements(notes)]) + "\n"));
    }

    fn advice(&mut self, writer: Writer, advice: &Advice) {
        let (title, outcome) = writer.advice(advice);
        self.push(&self.renderer.render(&[Group::with_title(Level::HELP.primary_title(title))]));
        self.line(&format!("      {outcome}"));
        let code = pattern::source_code(&advice.calls);
        let is_shown = self.style.complete || self.lines + code.lines().count() <= LAST_CODE_LINE;
        match advice.basis {
            Basis::Moved => {}
            _ if is_shown => code.lines().for_each(|line| self.line(&format!("    {line}"))),
            _ => self.line(&format!(
                "      `--all` prints them ({})",
                counted(code.lines().count() as u64, "line")
            )),
        }
        self.line("");
    }

    /// Where a trace's cycles go.
    fn stalls(&mut self, timed: &Timed, quoter: Quoter) {
        let stalls = Stalls::new(timed, quoter);
        let (lead, totals) = ("  stalls     ", stalls.by_reason());
        self.line(&format!("{lead}{}", stalls.headline()));
        if !totals.is_empty() {
            self.wrapped(&" ".repeat(lead.len()), &totals.join(", ")).iter().for_each(|line| self.line(line));
        }
        let listed =
            if timed.after.is_none() || self.style.complete { MOST_STALLS_LISTED } else { STALLS_LISTED };
        stalls.worst().take(listed).for_each(|(cycles, stall)| self.line(&format!("  {cycles:>9}  {stall}")));
    }
}

fn region_name(Writer { view, quoter, .. }: Writer) -> String {
    let (block, line) =
        (view.study.function.blocks[view.region.block].number, quoter.line(&view.instructions()[0]));
    let in_loop = if view.in_loop() { "loop " } else { "" };
    format!("{in_loop}bb.{block} from line {line}")
}

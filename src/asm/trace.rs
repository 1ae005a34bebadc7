//! Reads a profiler's listing as if it were a disassembly: the `stats_*.csv` and the `code.json` of rocprofv3's
//! thread trace, and text with an address in front of each instruction.

use std::fmt::Write;

use serde_json::Value;

use super::error::{Cause, ParseError};
use super::expand::{Expansion, ident};
use super::limits;
use super::position::Marker;
use super::statement::is_name;
use crate::reading::{after_marks, excerpt};

/// The names of columns, in lower case.
const INSTRUCTION: [&str; 2] = ["instruction", "isa"];
const ADDRESS: [&str; 4] = ["vaddr", "addr", "address", "pc"];
const CODE_OBJECT: [&str; 1] = ["codeobj"];
/// A table without addresses has one of these.
const FIGURES: [&str; 5] = ["hitcount", "hit", "latency", "cycles", "stall"];
/// Only a table of sampled program counters has this.
const SAMPLE: [&str; 1] = ["sample_timestamp"];
/// The columns of a `code.json` that does not name them.
const JSON_COLUMNS: &str = "ISA, _, LineNumber, Source, Codeobj, Vaddr";
/// How many lines a title may put above a table.
const TITLE_LINES: usize = 8;
/// What the comment after an instruction has room for.
const ADDRESS_LIMIT: u64 = 1 << 48;

struct Row {
    line: u32,
    code_object: u64,
    address: Option<u64>,
    /// An instruction, or `; name` at the start of a kernel.
    text: String,
}

/// `None` if the text is no such listing.
pub(super) fn read(text: &str) -> Result<Option<Expansion>, ParseError> {
    let text = &text[after_marks(text)..];
    let rows = json(text).or_else(|| table(text)).or_else(|| addressed(text).map(Ok));
    rows.transpose().map(|rows| rows.map(disassembly))
}

fn disassembly(mut rows: Vec<Row>) -> Expansion {
    // `code.json` is in the order that the code first ran, and a table may have been sorted by its figures.
    if rows.iter().all(|row| row.address.is_some()) {
        rows.sort_by_key(|row| (row.code_object, row.address, !row.text.starts_with(';')));
    }
    let (mut text, mut markers, mut last) = (String::new(), Vec::new(), None::<&Row>);
    for row in &rows {
        if last.take().is_some_and(|last| leaves_gap(last, row)) {
            text.push_str("...\n");
        }
        text.push_str(&ident(markers.len()));
        markers.push(Marker { offset: 0, line: row.line, nested: false });
        if let Some(name) = row.text.strip_prefix(';') {
            let name =
                name.trim_ascii().replace(|letter: char| letter.is_ascii() && !is_name(letter as u8), "_");
            _ = writeln!(text, "<{name}>:");
            continue;
        }
        text.push_str(row.text.split([';', '\n', '\r']).next().unwrap_or_default().trim_ascii_end());
        _ = match row.address {
            Some(address) => writeln!(text, " // {address:012X}:"),
            None => writeln!(text),
        };
        last = Some(row);
    }
    Expansion { text, markers }
}

/// Whether instructions are missing between two rows, as where a profiler lists only those that ran.
fn leaves_gap(first: &Row, second: &Row) -> bool {
    let longest = if first.text.starts_with("v_mfma_scale") { 16 } else { 8 };
    let is_far = |(first, second): (u64, u64)| second > first + longest;
    first.code_object != second.code_object || first.address.zip(second.address).is_some_and(is_far)
}

/// Which cell of a row is which.
struct Columns {
    instruction: usize,
    address: Option<usize>,
    code_object: Option<usize>,
    is_sampled: bool,
}

impl Columns {
    fn find<'a>(names: impl Iterator<Item = &'a str>) -> Option<Self> {
        let names: Vec<_> =
            names.map(|name| name.trim().trim_matches('"').trim().to_ascii_lowercase()).collect();
        let find = |wanted: &[&str]| names.iter().position(|name| wanted.contains(&name.as_str()));
        let (address, is_sampled) = (find(&ADDRESS), find(&SAMPLE).is_some());
        let columns =
            Self { instruction: find(&INSTRUCTION)?, address, code_object: find(&CODE_OBJECT), is_sampled };
        (address.is_some() || is_sampled || find(&FIGURES).is_some()).then_some(columns)
    }

    fn row(&self, line: u32, cell: impl Fn(usize) -> Option<String>) -> Result<Row, ParseError> {
        let fault = |cause: String| Cause::Trace(cause).at(line);
        let cell = |column| cell(column).ok_or_else(|| fault("this row has too few cells".into()));
        let text = cell(self.instruction)?.trim().to_owned();
        if text.is_empty() {
            return Err(fault("this row has no instruction".into()));
        }
        let number_in = |column: usize| {
            let cell = cell(column)?;
            number(cell.trim(), 10)
                .ok_or_else(|| fault(format!("`{}` is not an address or an id", excerpt(&cell))))
        };
        let code_object = self.code_object.filter(|&at| cell(at).is_ok_and(|id| !id.is_empty()));
        let code_object = code_object.map_or(Ok(0), number_in)?;
        Ok(Row { line, code_object, address: self.address.map(number_in).transpose()?, text })
    }
}

fn number(text: &str, radix: u32) -> Option<u64> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, radix), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().filter(|&number| number < ADDRESS_LIMIT)
}

/// It is written on one line, so a row's number stands in for its line.
fn json(text: &str) -> Option<Result<Vec<Row>, ParseError>> {
    text.trim_start().strip_prefix('{').filter(|rest| rest.trim_start().starts_with('"'))?;
    let read = || {
        let fault = |cause: &str| Cause::Trace(format!("this is not a thread trace's code.json: {cause}"));
        let document: Value = serde_json::from_str(text).map_err(|error| fault(&error.to_string()))?;
        let rows = document["code"].as_array().ok_or_else(|| fault("it has no list `code`"))?;
        limits::INSTRUCTIONS.check(rows.len()).map_err(Cause::Limit)?;
        let names = document["header"].as_str().unwrap_or(JSON_COLUMNS);
        let columns = Columns::find(names.split(',')).ok_or_else(|| fault("its `header` has no `ISA`"))?;
        let cell = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), Into::into);
        let rows = (1..).zip(rows).map(|(line, row)| columns.row(line, |at| row.get(at).map(cell)));
        rows.collect()
    };
    Some(read())
}

fn table(text: &str) -> Option<Result<Vec<Row>, ParseError>> {
    // Lines that end in a carriage return alone are refused later, with that cause.
    let lines = text.lines().take(TITLE_LINES).take_while(|line| !line.contains('\r'));
    let (above, delimiter, columns) = lines.enumerate().find_map(|(above, line)| {
        // A comment in assembly may name columns too.
        line.trim_start()
            .starts_with(|first: char| first.is_alphabetic() || "\",".contains(first))
            .then_some(())?;
        let columns = |delimiter: char| Columns::find(line.split(delimiter));
        [',', '\t', ';'].into_iter().find_map(|delimiter| Some((above, delimiter, columns(delimiter)?)))
    })?;
    if columns.is_sampled {
        let cause = "these are samples of the program counter, not whole code: check the code object";
        return Some(Err(Cause::Trace(cause.into()).into()));
    }
    let mut records = csv::ReaderBuilder::new();
    records.delimiter(delimiter as u8).has_headers(false).flexible(true);
    let body = text.splitn(above + 2, '\n').nth(above + 1).unwrap_or_default();
    let (mut line, mut counted) = (above as u32 + 2, 0);
    let rows = records.from_reader(body.as_bytes()).into_records().map(|record| {
        let record = record.map_err(|error| Cause::Trace(error.to_string()))?;
        // The reader puts a row's start before the line ends in front of it.
        let start = record.position().map_or(counted, |position| position.byte() as usize);
        let start = body.len() - body[start..].trim_start_matches(['\r', '\n']).len();
        line += memchr::memchr_iter(b'\n', &body.as_bytes()[counted..start]).count() as u32;
        counted = start;
        if record.iter().all(|cell| cell.trim().is_empty()) {
            return Ok(None);
        }
        columns.row(line, |at| record.get(at).map(Into::into)).map(Some)
    });
    Some(rows.filter_map(Result::transpose).collect())
}

/// Lines such as `0x1900: s_nop 0`, perhaps with figures after tabs. All must be so, as `1: s_nop 0` is also assembly.
fn addressed(text: &str) -> Option<Vec<Row>> {
    let mut lines = Vec::new();
    for (line, content) in (1..).zip(text.lines().map(str::trim)) {
        if content.is_empty() || content.starts_with([';', '#']) || content.starts_with("//") {
            continue;
        }
        let (address, rest) = content.split_once([':', ' ', '\t'])?;
        number(address, 16)?;
        let rest = rest.trim_start();
        let (first, figures) = rest.split_once('\t').unwrap_or((rest, ""));
        lines.push((line, address, if first.contains(' ') || figures.contains('\t') { first } else { rest }));
    }
    // Most instructions take 4 or 8 bytes, which tells the radix.
    let rows = |radix| {
        let row = |&(line, address, text): &(u32, &str, &str)| {
            Some(Row { line, code_object: 0, address: Some(number(address, radix)?), text: text.into() })
        };
        let rows: Vec<_> = lines.iter().map(row).collect::<Option<_>>()?;
        let is_step = |pair: &&[Row]| {
            [4, 8].iter().any(|size| pair[0].address.map(|own| own + size) == pair[1].address)
        };
        Some((rows.windows(2).filter(is_step).count(), rows))
    };
    let (steps, rows) = [10, 16].into_iter().filter_map(rows).max_by_key(|(steps, _)| *steps)?;
    (steps > 0 && 2 * steps >= rows.len()).then_some(rows)
}

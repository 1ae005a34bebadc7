//! Turns instructions that are written as data, such as `.long 0xbf800000`, into their text.
//!
//! Their sizes come from their first words, and llvm-mc decodes each by itself. What it cannot decode stays data,
//! which the reader refuses if it may be executed.

use std::fmt::Write;
use std::ops::Range;

use super::encoding::encoding_of;
use super::error::Cause;
use super::expand::Assembler;
use super::section::Section;
use super::size::{self, ENCODING_NOTE};
use super::statement::{StatementKind, Statements, first_word};
use super::word::integer;
use crate::isa::Cpu;

/// An instruction that no kernel has, and its encoding. It shows where llvm-mc's answer for each other one ends.
const SEPARATOR: (&str, u32) = ("s_setkill 0x7a5c\n", 0xbf8b_7a5c);
/// Those that never run on into what follows.
const LAST: [&str; 3] = ["s_endpgm", "s_branch", "s_setpc_b64"];

/// Statements of data with no label among them.
#[derive(Default)]
struct Run {
    bytes: Vec<u8>,
    /// Each one's span in the text, and where its bytes start.
    statements: Vec<(Range<usize>, usize)>,
    /// That of the first byte, in a disassembly.
    address: Option<u64>,
}

impl Run {
    /// The bytes of each instruction. The last may reach past the end.
    fn instructions(&self) -> impl Iterator<Item = Range<usize>> {
        let from = |start: usize| {
            let word = self.bytes.get(start..)?.first_chunk()?;
            Some(start..start + size::of_word(u32::from_le_bytes(*word)) as usize)
        };
        std::iter::successors(from(0), move |last| from(last.end))
    }
}

/// The text with instructions in place of the data in its code; `None` if it has none that decodes.
pub(super) fn decode(
    text: &str,
    statements: &Statements,
    cpu: Cpu,
    assembler: &Assembler,
) -> Result<Option<String>, Cause> {
    let runs = runs(text, statements);
    if runs.is_empty() {
        return Ok(None);
    }
    let mut question = String::new();
    for run in &runs {
        for range in run.instructions() {
            let bytes = &run.bytes[range.start..range.end.min(run.bytes.len())];
            _ = writeln!(question, "{bytes:?} {:?}", SEPARATOR.1.to_le_bytes());
        }
    }
    let answer = assembler.disassemble(&question, cpu)?;
    let mut answers =
        answer.trim_ascii_start().trim_start_matches(".text").split(SEPARATOR.0).map(str::trim_ascii);
    let (mut decoded, mut copied) = (String::new(), 0);
    for run in &runs {
        let own: Vec<_> = run.instructions().zip(answers.by_ref()).collect();
        for (span, lines) in replacements(run, &own) {
            decoded.extend([&text[copied..span.start], &lines]);
            copied = span.end;
        }
    }
    let is_aligned = answers.eq([""]);
    Ok((copied > 0 && is_aligned).then(|| decoded + &text[copied..]))
}

fn runs(text: &str, statements: &Statements) -> Vec<Run> {
    let (mut runs, mut run, mut section) = (Vec::new(), Run::default(), Section::default());
    // Where the last instruction that has begun will end.
    let mut boundary = 0;
    for statement in &statements.list {
        let (name, operands) = first_word(statements.text_of(statement));
        let name = name.to_ascii_lowercase();
        let is_directive = statement.kind == StatementKind::Directive;
        if is_directive && (name == ".ident" || section.follow(&name, operands) && run.bytes.is_empty()) {
            continue;
        }
        let encoding = encoding_of(&text[statement.span.end..]);
        let start = run.bytes.len();
        let bytes = match encoding {
            // A disassembler that lacks an instruction takes the rest of it for another one.
            Some(encoding)
                if name == ".long" || boundary > start && statement.kind == StatementKind::Instruction =>
            {
                Some(encoding.words().flat_map(u32::to_le_bytes).collect())
            }
            _ if is_directive && section.is_code => bytes_of(&name, operands),
            _ => None,
        };
        let Some(bytes) = bytes else {
            runs.extend(Some(std::mem::take(&mut run)).filter(|run| run.bytes.len() >= 4));
            boundary = 0;
            continue;
        };
        if start == 0 {
            run.address = encoding.map(|encoding| encoding.address);
        }
        run.bytes.extend(bytes);
        run.statements.push((statement.span.clone(), start));
        while let Some(word) = run.bytes.get(boundary..).and_then(<[u8]>::first_chunk) {
            boundary += size::of_word(u32::from_le_bytes(*word)) as usize;
        }
    }
    runs.extend(Some(run).filter(|run| run.bytes.len() >= 4));
    runs
}

fn bytes_of(directive: &str, operands: &str) -> Option<Vec<u8>> {
    let width = match directive {
        ".byte" => 1,
        ".short" => 2,
        ".long" => 4,
        ".quad" => 8,
        _ => return None,
    };
    let values = operands.split(',').map(|value| integer(value.trim_ascii())).collect::<Option<Vec<_>>>()?;
    Some(values.into_iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect())
}

/// New text for the statements of a run. An instruction goes with the last statement that starts at or before it,
/// and not inside another, so that padding in front of that statement splits none.
fn replacements(run: &Run, instructions: &[(Range<usize>, &str)]) -> Vec<(Range<usize>, String)> {
    let valid = instructions
        .iter()
        .take_while(|(bytes, text)| bytes.end <= run.bytes.len() && !text.is_empty() && !text.contains('\n'))
        .count();
    let mut instructions = &instructions[..valid];
    // A table may follow the code, or be all there is. Its first words are no code just because they decode.
    if instructions.last().is_none_or(|(bytes, _)| bytes.end != run.bytes.len()) {
        let last = instructions.iter().rposition(|(_, text)| LAST.contains(&first_word(text).0));
        instructions = &instructions[..last.map_or(0, |last| last + 1)];
    }
    let end = instructions.last().map_or(0, |(bytes, _)| bytes.end);
    let statements = &run.statements[..run.statements.partition_point(|(_, start)| *start < end)];
    let mut replaced: Vec<_> = statements.iter().map(|(span, _)| (span.clone(), String::new())).collect();
    let mut owner = 0;
    for (bytes, text) in instructions {
        owner = statements.binary_search_by_key(&bytes.start, |(_, start)| *start).unwrap_or(owner);
        let lines = &mut replaced[owner].1;
        _ = match run.address {
            Some(address) => writeln!(lines, "{text} // {:012X}:", address + bytes.start as u64),
            None => writeln!(lines, "{text} {ENCODING_NOTE}{:?}", &run.bytes[bytes.clone()]),
        };
    }
    if let Some((_, last)) = replaced.last_mut().filter(|_| end < run.bytes.len()) {
        last.push_str(".byte 0\n");
    }
    replaced
}

//! Writes waits and padding into the user's own text. Nothing of it is changed or lost: lines are only added.

use std::collections::BTreeMap;

use super::Listing;
use crate::ir::{Insertion, Origin, Site};
use crate::isa::Opcode;
use crate::isa::immediate::nop_counts;

/// The lines to put at each offset of a text.
pub type Lines = BTreeMap<usize, Vec<String>>;

impl Listing<'_> {
    /// The text with so many wait states before each of these instructions. A line inside a macro or a
    /// repetition gets the most that any of its expansions needs.
    pub fn padded(&self, padding: impl IntoIterator<Item = (Origin, u32)>) -> String {
        let mut by_offset = BTreeMap::<usize, u32>::new();
        for (origin, wait_states) in padding {
            let most = by_offset.entry(self.offset_of(origin)).or_default();
            *most = wait_states.max(*most);
        }
        let nops =
            |wait_states| nop_counts(wait_states).map(|count| spelled(Opcode::S_NOP, Some(count.into())));
        with_lines(
            self.text,
            by_offset.into_iter().map(|(offset, count)| (offset, nops(count).collect())).collect(),
        )
    }

    /// Where the statement that made an instruction starts, in the user's text.
    pub fn offset_of(&self, origin: Origin) -> usize {
        self.places[origin].marker.offset
    }

    /// Where these instructions go in the text.
    pub fn lines_for(&self, insertions: &[Insertion]) -> Lines {
        let mut lines = Lines::new();
        for insertion in insertions {
            let offset = match insertion.site {
                Site::Before(origin) | Site::Inside(origin, _) => self.offset_of(origin),
                Site::After(origin) => {
                    let start = self.offset_of(origin);
                    start + self.text[start..].split_inclusive('\n').next().map_or(0, str::len)
                }
            };
            lines.entry(offset).or_default().push(spelled(insertion.opcode, insertion.immediate));
        }
        lines
    }
}

/// Each offset is that of a statement, or the start of a line.
pub fn with_lines(text: &str, lines: Lines) -> String {
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    let newline = if first_line.ends_with("\r\n") { "\r\n" } else { "\n" };
    let mut joined = String::with_capacity(text.len() + 32 * lines.len());
    let mut copied = 0;
    for (offset, added) in lines {
        let before = &text[copied..offset];
        let line_so_far = text[..offset].rsplit('\n').next().unwrap_or_default();
        let indent = if line_so_far.trim_ascii().is_empty() { line_so_far } else { "\t" };
        joined.push_str(before);
        joined.extend(added.iter().flat_map(|line| [line, newline, indent]));
        copied = offset;
    }
    joined + &text[copied..]
}

/// A wait or a no-op, as an assembler takes it.
pub fn spelled(opcode: Opcode, immediate: Option<i64>) -> String {
    let mnemonic = opcode.name().trim_end_matches("_e32").to_ascii_lowercase();
    let fields = opcode.wait_format(None).map_or(&[][..], |format| format.fields);
    match immediate {
        Some(operand) if fields.len() > 1 => {
            let counted = fields.iter().filter(|field| field.count(operand) < field.most());
            counted.fold(mnemonic, |line, field| format!("{line} {}({})", field.name, field.count(operand)))
        }
        Some(count) if opcode != Opcode::S_NOP => format!("{mnemonic} {count:#x}"),
        Some(value) => format!("{mnemonic} {value}"),
        None => mnemonic,
    }
}

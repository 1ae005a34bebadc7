//! Writes waits and padding into the user's own text. Lines are only added, and nothing else changes but the offsets
//! that are written as numbers.

use std::collections::BTreeMap;

use super::offsets::{self, Growth, Relocation};
use super::{Listing, ParseError, size};
use crate::ir::{Insertion, Operand, Origin, Site};
use crate::isa::immediate::{NOP_COUNT_MASK, nop_counts};
use crate::isa::{Cpu, Opcode, WaitField};

/// The lines to put at each offset of a text.
pub type Lines = BTreeMap<usize, Vec<String>>;

impl Listing<'_> {
    /// Where the statement that made an instruction starts, in the user's text.
    pub fn offset_of(&self, origin: Origin) -> usize {
        self.places[origin].marker.offset
    }

    /// Where these instructions go in the text.
    pub fn lines_for(&self, insertions: &[Insertion]) -> Lines {
        let mut lines = Lines::new();
        for insertion in insertions {
            let line = spelled(insertion.opcode, insertion.immediate);
            lines.entry(self.offset_at(insertion.site)).or_default().push(line);
        }
        lines
    }

    /// The text with these waits, no-ops and write-backs. Those of one place come out as a wait, any write-back with
    /// the wait that was given after it, and the padding. A line inside a macro or a repetition gets the least of
    /// each count, and the most padding, that any of its expansions needs. It fails if a jump's offset would have to
    /// change, and is not a plain number or differs between expansions.
    pub fn with_added(&self, insertions: &[Insertion]) -> Result<String, ParseError> {
        let mut by_site = BTreeMap::<Site, Added>::new();
        for insertion in insertions {
            by_site.entry(insertion.site).or_default().push(insertion, self.cpu);
        }
        let mut by_offset = BTreeMap::<usize, Added>::new();
        for (site, added) in by_site {
            by_offset.entry(self.offset_at(site)).or_default().merge(added, self.cpu);
        }
        let (mut operands, relocations) = (Vec::new(), self.relocations());
        if self.relative.len() + relocations.len() > 0 && !by_offset.is_empty() {
            let growth = self.growth(&by_offset);
            operands =
                offsets::rewritten(self.text, &self.places.raw, &self.relative, &relocations, &growth)?;
        }
        let (mut text, mut lines, mut copied) = (String::new(), Lines::new(), 0);
        let mut operands = operands.into_iter().peekable();
        for (offset, added) in by_offset.into_iter().chain([(usize::MAX, Added::default())]) {
            while let Some((span, operand)) = operands.next_if(|(span, _)| span.start < offset) {
                text.extend([&self.text[copied..span.start], &operand]);
                copied = span.end;
            }
            let offset = offset.min(self.text.len());
            text.push_str(&self.text[std::mem::replace(&mut copied, offset)..offset]);
            lines
                .entry(text.len())
                .or_default()
                .extend(added.instructions().map(|(own, operand)| spelled(own, operand)));
        }
        Ok(with_lines(&text, lines))
    }

    /// A symbol in a scalar addition counts from its own place, unless it is absolute or one of a difference.
    fn relocations(&self) -> Vec<Relocation> {
        let mut found = Vec::new();
        for block in self.functions.iter().flat_map(|function| &function.blocks) {
            let mut base = None;
            for (one, origin) in block.instructions.iter().filter_map(|one| Some((one, one.origin?))) {
                let (name, text) = (one.opcode.map_or("", Opcode::name), self.text_of(origin));
                let is_relative = text.contains("rel32@") || !text.contains(['@', '-']);
                if name == "S_GETPC_B64" {
                    base = Some(origin.index());
                } else if name.starts_with("S_ADD") && one.operands.contains(&Operand::Other) && is_relative {
                    found.extend(base.map(|base| Relocation { base, addition: origin.index() }));
                }
            }
        }
        found
    }

    /// For each instruction, what these additions put around it.
    fn growth(&self, added: &BTreeMap<usize, Added>) -> Vec<Growth> {
        let words = |offset| {
            let opcodes = added.get(&offset).into_iter().flat_map(Added::instructions);
            opcodes.map(|(opcode, _)| size::of_opcode(opcode).unwrap_or(4) / 4).sum()
        };
        let growth = self.places.iter_enumerated().map(|(origin, place)| {
            let own = if place.site == origin { words(place.statement) } else { 0 };
            let outer = if place.marker.offset == place.statement { 0 } else { words(place.marker.offset) };
            // Lines between two statements are counted once, with the second.
            let end = self.offset_at(Site::After(origin));
            let is_shared = self.places.get(origin + 1).is_some_and(|next| {
                [next.statement, next.marker.offset].contains(&end)
                    || self.offset_at(Site::After(origin + 1)) == end
            });
            Growth { before: own + outer, after: if is_shared { 0 } else { words(end) } }
        });
        growth.collect()
    }

    fn offset_at(&self, site: Site) -> usize {
        match site {
            Site::Before(origin) | Site::Inside(origin, _) => self.offset_of(origin),
            Site::After(origin) => {
                let start = self.offset_of(origin);
                start + self.text[start..].split_inclusive('\n').next().map_or(0, str::len)
            }
        }
    }
}

/// What goes in at one place.
#[derive(Default)]
struct Added {
    /// Each with its operand, in the order given.
    others: Vec<(Opcode, Option<i64>)>,
    /// The waits before those, and the waits after them.
    waits: [Vec<(Opcode, i64)>; 2],
    wait_states: u32,
}

impl Added {
    fn push(&mut self, &Insertion { opcode, immediate, .. }: &Insertion, cpu: Cpu) {
        match immediate {
            Some(count) if opcode == Opcode::S_NOP => self.wait_states += (count & NOP_COUNT_MASK) as u32 + 1,
            Some(counts) if opcode.wait_format(Some(cpu)).is_some() => {
                tighten(&mut self.waits[usize::from(!self.others.is_empty())], (opcode, counts), cpu);
            }
            _ => self.others.push((opcode, immediate)),
        }
    }

    /// Makes this enough for another expansion of its line, too.
    fn merge(&mut self, mut other: Self, cpu: Cpu) {
        other.others.retain(|line| !self.others.contains(line));
        self.others.extend(other.others);
        for (own, theirs) in self.waits.iter_mut().zip(other.waits) {
            theirs.into_iter().for_each(|wait| tighten(own, wait, cpu));
        }
        self.wait_states = self.wait_states.max(other.wait_states);
    }

    fn instructions(&self) -> impl Iterator<Item = (Opcode, Option<i64>)> {
        let [before, after] =
            self.waits.each_ref().map(|waits| waits.iter().map(|&(own, counts)| (own, Some(counts))));
        let nops = nop_counts(self.wait_states).map(|count| (Opcode::S_NOP, Some(count.into())));
        before.chain(self.others.iter().copied()).chain(after).chain(nops)
    }
}

/// Adds a wait to these, by lowering the counts of one of its kind if there is one.
fn tighten(waits: &mut Vec<(Opcode, i64)>, (opcode, counts): (Opcode, i64), cpu: Cpu) {
    match waits.iter_mut().find(|wait| wait.0 == opcode).zip(opcode.wait_format(Some(cpu))) {
        Some(((_, own), format)) => {
            *own = format.encode(|field: &WaitField| Some(field.count(*own).min(field.count(counts))));
        }
        None => waits.push((opcode, counts)),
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

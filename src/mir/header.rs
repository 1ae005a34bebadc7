//! The YAML of a machine function, as far as scheduling needs it. Other keys are passed over unread.

use std::ops::Range;

use super::cursor::{Cursor, Line};
use super::error::{Cause, Fault, Result};
use super::registers::RegisterTable;

#[derive(Default)]
pub(super) struct Header<'a> {
    pub name: Option<(String, Line)>,
    /// Whether it has a key that LLVM always prints and people leave out.
    pub is_printed: bool,
    pub registers: RegisterTable<'a>,
    /// The numbers of the stack slots that are for spills.
    pub spill_slots: Vec<u32>,
    pub has_tail_call: bool,
    pub lds_bytes: Option<u32>,
    pub occupancy: Option<(Range<usize>, u32)>,
    pub metadata: Vec<(u32, &'a str)>,
    /// The lines below `body:`.
    pub body: Option<Range<usize>>,
    /// Where the next document, or the `...` that ends this one, starts.
    pub end: usize,
}

/// Whether the line is a `---` or a `...`.
pub(super) fn is_marker(text: &str, line: Line) -> bool {
    let written = &text.as_bytes()[line.start..line.end];
    (written.starts_with(b"---") || written.starts_with(b"..."))
        && written.get(3).is_none_or(u8::is_ascii_whitespace)
}

/// Whether the line is empty, or a comment of YAML or of MIR.
pub(super) fn is_comment(text: &str, line: Line) -> bool {
    matches!(line.cursor(text).peek(), b'\n' | b'#' | b';')
}

impl<'a> Header<'a> {
    /// Reads the document whose first key is on the line `first`.
    pub fn read(text: &'a str, first: Line) -> Result<Self> {
        let mut header = Self { end: text.len(), ..Self::default() };
        let mut next = Some(first);
        while let Some(line) = next {
            if is_marker(text, line) {
                header.end = line.start;
                break;
            }
            next = Line::all(text, line.next).find(|&below| ends_value(text, below, first.indent()));
            let mut cursor = line.cursor(text);
            let key = cursor.word();
            if key.is_empty() || !cursor.skip_blanks().eat(b':') {
                return Err(Fault::new(line.content..line.end, Cause::Expected("a key, such as `body:`")));
            }
            let end = next.map_or(text.len(), |next| next.start);
            header.take(key, Cursor::new(text, cursor.skip_blanks().at..end), line)?;
        }
        // LLVM takes the slots of a function with a tail call to overlap.
        header.spill_slots.retain(|_| !header.has_tail_call);
        header.spill_slots.sort_unstable();
        header.metadata.sort_by_key(|node| node.0);
        Ok(header)
    }

    fn take(&mut self, key: &str, mut value: Cursor<'a>, line: Line) -> Result<()> {
        match key {
            "name" => self.name = Some((unquote(scalar(&mut value, b"\n")), line)),
            "exposesReturnsTwice" => self.is_printed = true,
            "registers" => rows(value, |id, class, span| self.registers.declare(id, class, span), "class")?,
            "stack" => {
                let note = |id, kind, _| {
                    self.spill_slots.extend((kind == "spill-slot").then_some(id));
                    Ok(())
                };
                rows(value, note, "type")?;
            }
            "frameInfo" => {
                self.has_tail_call = value_of(value, "hasTailCall").is_some_and(|mut at| at.word() != "false")
            }
            "machineFunctionInfo" => {
                self.lds_bytes = number_of(value, "ldsSize").map(|(_, bytes)| bytes);
                self.occupancy = number_of(value, "occupancy");
            }
            "machineMetadataNodes" => {
                self.metadata = value.rest().lines().filter_map(metadata_node).collect()
            }
            "body" if matches!(value.peek(), b'|' | b'\'' | b'"' | b'\r' | b'\n') => {
                self.body = Some(line.next..value.at + value.rest().len());
            }
            "body" => return Err(value.expected("`|`, and the function's blocks on the lines below")),
            _ => {}
        }
        Ok(())
    }
}

/// Whether the line starts the next key, or ends the document.
fn ends_value(text: &str, line: Line, indent: usize) -> bool {
    line.indent() <= indent
        && !is_comment(text, line)
        && (is_marker(text, line) || !line.text(text).starts_with(['-', ']', '}']))
}

/// A scalar as written, up to one of `stops` or a comment.
fn scalar<'a>(cursor: &mut Cursor<'a>, stops: &[u8]) -> &'a str {
    let start = cursor.at;
    let quote = Some(cursor.peek()).filter(|byte| b"'\"".contains(byte));
    let mut quoted = false;
    while cursor.peek() != b'\n' {
        match cursor.peek() {
            b'\\' if quote == Some(b'"') && cursor.peek_at(1) != b'\n' => cursor.at += 1,
            byte if Some(byte) == quote => quoted = !quoted,
            b' ' | b'\t' if !quoted && cursor.peek_at(1) == b'#' => break,
            byte if !quoted && stops.contains(&byte) => break,
            _ => {}
        }
        cursor.at += 1;
    }
    cursor.since(start).trim_ascii_end()
}

fn unquote(scalar: &str) -> String {
    let inside = |quote| scalar.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inside) = inside('\'') {
        return inside.replace("''", "'");
    }
    let Some(inside) = inside('"') else { return scalar.to_owned() };
    let (mut name, mut rest) = (String::new(), inside);
    while let Some((before, escape)) = rest.split_once('\\') {
        name.push_str(before);
        let letter = escape.chars().next().unwrap_or('\\');
        let digits =
            [('x', 2), ('u', 4), ('U', 8)].into_iter().find(|row| row.0 == letter).map_or(0, |row| row.1);
        let coded = escape.get(1..=digits).and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?));
        name.push(coded.unwrap_or(letter));
        rest = escape.get(letter.len_utf8() + coded.map_or(0, |_| digits)..).unwrap_or_default();
    }
    name + rest
}

/// The next `key:` of a value in either of YAML's styles, at any depth. An item's start is the key `-`.
fn next_key<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    while !cursor.is_done() {
        match cursor.peek() {
            b'{' | b'-' => {
                cursor.at += 1;
                return Some("-");
            }
            b'#' => cursor.at += cursor.rest().find('\n').unwrap_or(cursor.rest().len()),
            b'\'' | b'"' => _ = scalar(cursor, b",}"),
            _ => match cursor.word() {
                "" => cursor.at += 1,
                word if cursor.skip_blanks().eat(b':') => {
                    cursor.skip_blanks();
                    return Some(word);
                }
                _ => {}
            },
        }
    }
    None
}

/// Calls `take` with the `id` of each item of a list and the word under `key`.
fn rows<'a>(
    mut list: Cursor<'a>,
    mut take: impl FnMut(u32, &'a str, Range<usize>) -> Result<()>,
    key: &str,
) -> Result<()> {
    while let Some((id, word, span)) = printed_row(&mut list, key) {
        take(id, word, span)?;
    }
    let (mut id, mut word) = (None, None);
    while let Some(found) = next_key(&mut list) {
        let start = list.at;
        if found == "-" {
            (id, word) = (None, None);
        } else if found == "id" {
            id = Some(list.small_number("a number")?);
        } else if found == key {
            word = Some(scalar(&mut list, b",}").trim_matches(['\'', '"']));
        }
        if let (Some(id), Some(word)) = (id, word.take_if(|_| id.is_some())) {
            take(id, word, start..list.at)?;
        }
    }
    Ok(())
}

/// The next line, if it is an item as LLVM prints it. There may be many thousands, so they skip the lexer.
fn printed_row<'a>(list: &mut Cursor<'a>, key: &str) -> Option<(u32, &'a str, Range<usize>)> {
    let mut row = *list;
    let id = row.eat_str("\n  - { id: ").then(|| row.number())??.try_into().ok()?;
    let start = (row.eat_str(", ") && row.eat_str(key) && row.eat_str(": ")).then_some(row.at)?;
    let word = row.word();
    let rest = &row.rest()[..memchr::memchr(b'\n', row.rest().as_bytes())?];
    let is_whole = !word.is_empty() && rest.ends_with('}');
    is_whole.then(|| list.at = row.at + rest.len())?;
    Some((id, word, start..row.at))
}

fn value_of<'a>(mut mapping: Cursor<'a>, key: &str) -> Option<Cursor<'a>> {
    while next_key(&mut mapping)? != key {}
    Some(mapping)
}

fn number_of(mapping: Cursor, key: &str) -> Option<(Range<usize>, u32)> {
    let mut value = value_of(mapping, key)?;
    let start = value.at;
    let number = u32::try_from(value.number()?).ok()?;
    Some((start..value.at, number))
}

/// `- '!9 = distinct !{!9, !"name"}'`
fn metadata_node(line: &str) -> Option<(u32, &str)> {
    let (number, node) = line.split_once("'!")?.1.rsplit_once('\'')?.0.split_once('=')?;
    Some((number.trim_ascii().parse().ok()?, node.trim_ascii()))
}

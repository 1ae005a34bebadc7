//! Lines, and a lexer within one. Positions are byte offsets into the whole file, and stop only at ASCII
//! characters, so that every slice is valid.

use std::borrow::Cow;
use std::ops::Range;

use super::error::{Cause, Fault, Result};

/// One line of the file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub start: usize,
    /// Its first character that is not blank.
    pub content: usize,
    /// Before the line ending.
    pub end: usize,
    /// After the line ending.
    pub next: usize,
}

impl Line {
    /// The line that starts at `start`, unless the text ends there.
    pub fn at(text: &str, start: usize) -> Option<Self> {
        let rest = text.as_bytes().get(start..).filter(|rest| !rest.is_empty())?;
        let newline = memchr::memchr(b'\n', rest);
        let line = &rest[..newline.unwrap_or(rest.len())];
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let indent = line.iter().take_while(|&&byte| is_blank(byte)).count();
        let next = newline.map_or(text.len(), |newline| start + newline + 1);
        Some(Self { start, content: start + indent, end: start + line.len(), next })
    }

    /// Each line from `start` on.
    pub fn all(text: &str, start: usize) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::at(text, start), |line| Self::at(text, line.next))
    }

    pub fn indent(self) -> usize {
        self.content - self.start
    }

    /// Without its indentation and its ending.
    pub fn text(self, text: &str) -> &str {
        &text[self.content..self.end]
    }

    pub fn cursor(self, text: &str) -> Cursor<'_> {
        Cursor::new(text, self.content..self.end)
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

const WORD: u8 = 1;
const NAME: u8 = 2;

/// Which bytes may stand in a register's name or a keyword, and which in a value's name.
static BYTE_KINDS: [u8; 256] = {
    let mut kinds = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        kinds[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'$' | 0x80.. => WORD | NAME,
            b'.' => NAME,
            _ => 0,
        };
        byte += 1;
    }
    kinds
};

/// A position in a piece of a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor<'a> {
    /// The file, up to the end of the piece.
    text: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, span: Range<usize>) -> Self {
        Self { text: &text[..span.end], at: span.start }
    }

    /// Over a piece whose place in the file does not matter.
    pub fn over(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The next byte, or a newline at the end.
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    pub fn eat_str(&mut self, prefix: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(prefix.as_bytes());
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    /// Skips blanks and `/* comments */`.
    #[inline]
    pub fn skip_blanks(&mut self) -> &mut Self {
        loop {
            match self.peek() {
                byte if is_blank(byte) => self.at += 1,
                b'/' if self.skip_comment() => {}
                _ => return self,
            }
        }
    }

    /// One that is never closed runs to the end.
    #[cold]
    fn skip_comment(&mut self) -> bool {
        let Some(comment) = self.rest().strip_prefix("/*") else { return false };
        self.at = self.text.len() - comment.split_once("*/").map_or(0, |(_, after)| after.len());
        true
    }

    #[inline]
    fn take(&mut self, kind: u8) -> &'a str {
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        self.at +=
            rest.iter().position(|&byte| BYTE_KINDS[usize::from(byte)] & kind == 0).unwrap_or(rest.len());
        self.since(start)
    }

    /// A keyword, an opcode or a register's name. It may be empty.
    pub fn word(&mut self) -> &'a str {
        self.take(WORD)
    }

    /// The name of a value, as written: with dots, or in quotes. It may be empty.
    pub fn name(&mut self) -> &'a str {
        let start = self.at;
        if self.peek() == b'"' && self.string().is_some() {
            return self.since(start);
        }
        self.take(NAME)
    }

    /// What stands between double quotes, still escaped. LLVM writes a quote inside them as `\22`.
    pub fn string(&mut self) -> Option<&'a str> {
        let inside = self.rest().strip_prefix('"')?;
        let length = memchr::memchr(b'"', inside.as_bytes())?;
        self.at += length + 2;
        Some(&inside[..length])
    }

    /// Decimal digits. `None` if there are none, or too many.
    pub fn number(&mut self) -> Option<u64> {
        let mut value = self.peek().is_ascii_digit().then_some(0_u64);
        while let digit @ b'0'..=b'9' = self.peek() {
            value = value.and_then(|value| value.checked_mul(10)?.checked_add(u64::from(digit - b'0')));
            self.at += 1;
        }
        value
    }

    /// A number with an optional minus sign. As in LLVM, one of 64 bits may be written unsigned.
    pub fn integer(&mut self) -> Option<i64> {
        if self.eat(b'-') {
            0_i64.checked_sub_unsigned(self.number()?)
        } else {
            Some(self.number()?.cast_signed())
        }
    }

    /// A number of 32 bits, or an error that says what was wanted.
    pub fn small_number(&mut self, what: &'static str) -> Result<u32> {
        let start = self.at;
        match self.number().and_then(|number| u32::try_from(number).ok()) {
            Some(number) => Ok(number),
            None if self.at == start => Err(self.expected(what)),
            None => Err(self.fault_since(start, Cause::NumberTooLarge)),
        }
    }

    /// Moves to the first of `stops` outside all brackets and strings, to a bracket that closes an outer one,
    /// or to the end. Returns what it passed, or `None` if that leaves a bracket or a string open.
    pub fn skip_to(&mut self, stops: &[u8]) -> Option<&'a str> {
        let (start, mut depth) = (self.at, 0_usize);
        while !self.is_done() {
            match self.peek() {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'/' if self.skip_comment() => continue,
                byte if depth == 0 && stops.contains(&byte) => break,
                b'(' | b'[' | b'<' | b'{' => depth += 1,
                b')' | b']' | b'>' | b'}' if depth == 0 => break,
                b')' | b']' | b'>' | b'}' => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        (depth == 0).then(|| self.since(start))
    }

    /// What stands between a pair of brackets that opens here.
    pub fn bracketed(&mut self, open: u8, close: u8) -> Option<&'a str> {
        self.eat(open).then_some(())?;
        let inside = self.skip_to(&[])?;
        self.eat(close).then_some(inside)
    }

    pub fn fault_since(&self, start: usize, cause: Cause) -> Fault {
        Fault::new(start..self.at, cause)
    }

    /// An error at the word or character that stands here.
    pub fn expected(&self, what: &'static str) -> Fault {
        let length = self.clone().word().len().max(usize::from(!self.is_done()));
        Fault::new(self.at..self.at + length, Cause::Expected(what))
    }
}

/// The pieces of a list between its outermost commas, trimmed.
pub(super) fn split_commas(list: &str) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor::over(list);
    let mut more = !list.trim_ascii().is_empty();
    std::iter::from_fn(move || {
        let piece = more.then(|| cursor.skip_to(b","))??;
        more = cursor.eat(b',');
        Some(piece.trim_ascii())
    })
}

/// A name or a string without its quotes, and with LLVM's escapes `\\` and `\HH` undone.
pub(super) fn unescape(written: &str) -> Cow<'_, str> {
    let inside = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written);
    if !inside.contains('\\') {
        return inside.into();
    }
    let (mut bytes, mut at) = (Vec::with_capacity(inside.len()), 0);
    while let Some(&byte) = inside.as_bytes().get(at) {
        let coded = || u8::from_str_radix(inside.get(at + 1..at + 3)?, 16).ok();
        let (byte, length) = match byte {
            b'\\' if inside[at + 1..].starts_with('\\') => (byte, 2),
            b'\\' => coded().map_or((byte, 1), |coded| (coded, 3)),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}

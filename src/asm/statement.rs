//! Splits assembly into labels, directives and instructions, each at its place in the original text.

use std::ops::Range;

use super::error::{Cause, ParseError};
use super::limits;
use crate::reading::after_marks;

/// Directives that open a block whose lines are not statements, each with the one that closes it.
const OPAQUE: [(&str, &str); 6] = [
    (".amdgpu_metadata", ".end_amdgpu_metadata"),
    (".amdhsa_kernel", ".end_amdhsa_kernel"),
    (".amd_kernel_code_t", ".end_amd_kernel_code_t"),
    (".amd_amdgpu_hsa_metadata", ".end_amd_amdgpu_hsa_metadata"),
    (".amdgpu_code_object_metadata", ".end_amdgpu_code_object_metadata"),
    (".amdgpu_pal_metadata", ".end_amdgpu_pal_metadata"),
];

/// Room for `v[252:255]` and the blanks after it.
const LONGEST_REGISTER: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StatementKind {
    Label,
    /// A symbol of an `llvm-objdump` listing: `0000 <name>:`.
    Symbol,
    /// Also an assignment, `name = value`.
    Directive,
    /// Also the use of a macro whose name has no dot.
    Instruction,
}

#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub kind: StatementKind,
    /// For a label, its name alone. Never a comment at either end.
    pub span: Range<usize>,
    pub line: u32,
}

/// A text's statements.
pub(super) struct Statements {
    /// The text with its comments blanked out, at the same offsets.
    pub code: String,
    pub list: Vec<Statement>,
    /// The blocks whose lines are not statements: the index of each one's directive, and the span of its inside.
    pub blocks: Vec<(usize, Range<usize>)>,
    /// Whether the text is the output of `llvm-objdump -d`.
    pub disassembled: bool,
}

impl Statements {
    pub fn split(text: &str) -> Result<Self, ParseError> {
        limits::BYTES.check(text.len()).map_err(Cause::Limit)?;
        let mut scanner = Scanner {
            text,
            code: text.as_bytes().to_vec(),
            at: after_marks(text),
            line: 1,
            list: Vec::new(),
            blocks: Vec::new(),
        };
        let mut disassembled = false;
        while scanner.at < text.len() {
            let line = scanner.line;
            let span = scanner.next_line()?;
            let content = text.get(span.clone()).unwrap_or_default().trim();
            let header = content.starts_with("Disassembly of section")
                || content.contains(":  R_AMDGPU_")
                || content.contains(":\tfile format elf");
            disassembled |= header;
            if !header {
                scanner.split_line(span, line)?;
            }
        }
        disassembled |= scanner.list.iter().any(|statement| statement.kind == StatementKind::Symbol);
        let code = String::from_utf8(scanner.code).expect("only whole characters are blanked");
        Ok(Self { code, list: scanner.list, blocks: scanner.blocks, disassembled })
    }

    pub fn text_of(&self, statement: &Statement) -> &str {
        &self.code[statement.span.clone()]
    }
}

/// A statement's first word, and the rest.
pub(super) fn first_word(statement: &str) -> (&str, &str) {
    let (word, rest) = statement.split_at(statement.bytes().take_while(|&byte| is_name(byte)).count());
    (word, rest.trim_ascii_start())
}

/// The name that a directive's operands start with.
pub(super) fn first_operand(operands: &str) -> &str {
    operands.split(',').next().unwrap_or_default().trim_ascii()
}

/// Whether the byte may be part of a symbol's name.
pub(super) fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$') || !byte.is_ascii()
}

struct Scanner<'a> {
    text: &'a str,
    code: Vec<u8>,
    at: usize,
    line: u32,
    list: Vec<Statement>,
    blocks: Vec<(usize, Range<usize>)>,
}

impl Scanner<'_> {
    /// Blanks the comments of the next line, and returns the rest. A `/* */` comment joins lines.
    fn next_line(&mut self) -> Result<Range<usize>, ParseError> {
        let bytes = self.text.as_bytes();
        let start = self.at;
        let mut end = self.end_of_line(start);
        // An assembler would start a new line there, even inside a comment.
        if memchr::memchr(b'\r', bytes[start..end].trim_ascii()).is_some() {
            return Err(Cause::CarriageReturn.at(self.line));
        }
        let mut at = if bytes[start..end].trim_ascii_start().starts_with(b"#") { end } else { start };
        let mut content_end = if at == end { start } else { end };
        while let Some(found) = memchr::memchr3(b';', b'/', b'"', &bytes[at..end]) {
            at += found;
            match bytes[at..end] {
                [b';', ..] | [b'/', b'/', ..] => {
                    content_end = at;
                    break;
                }
                [b'/', b'*', ..] => {
                    at = self.blank_comment(start, at)?;
                    if at > end {
                        end = self.end_of_line(at);
                        content_end = end;
                    }
                }
                [b'"', ..] => at += string_length(&bytes[at..end]),
                _ => at += 1,
            }
        }
        self.at = end + 1;
        self.line += 1;
        Ok(start..content_end)
    }

    fn end_of_line(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |length| from + length)
    }

    /// Returns the comment's end.
    fn blank_comment(&mut self, line_start: usize, start: usize) -> Result<usize, ParseError> {
        let inside = &self.text[start + 2..];
        let inside = &inside[..inside.find("*/").ok_or(Cause::Unclosed("/*").at(self.line))?];
        let end = start + inside.len() + 4;
        self.line += memchr::memchr_iter(b'\n', inside.as_bytes()).count() as u32;
        self.code[start..end].fill(b' ');
        self.take_high_register(line_start, start..end);
        Ok(end)
    }

    /// On gfx1250, LLVM prints a register above v255 as `v0 /*v256*/`. Puts the comment's in place of the other.
    fn take_high_register(&mut self, line_start: usize, comment: Range<usize>) {
        let high = &self.text[comment.start + 2..comment.end - 2];
        let from = line_start.max(comment.start.saturating_sub(LONGEST_REGISTER));
        let before = &self.code[from..comment.start];
        if let Some(low) = before.iter().rposition(|&byte| byte == b'v')
            && before.ends_with(b" ")
            && is_vgpr(before[low..].trim_ascii_end())
            && is_vgpr(high.as_bytes())
            && names_high_register(high)
        {
            self.code[from + low..comment.start].fill(b' ');
            self.code[from + low..][..high.len()].copy_from_slice(high.as_bytes());
        }
    }

    fn split_line(&mut self, mut span: Range<usize>, line: u32) -> Result<(), ParseError> {
        loop {
            let content = self.code[span.clone()].trim_ascii_start();
            span.start = span.end - content.len();
            let content = content.trim_ascii_end();
            span.end = span.start + content.len();
            if content.is_empty() {
                return Ok(());
            }
            let placed = |name: Range<usize>| span.start + name.start..span.start + name.end;
            if let Some(name) = listed_symbol(content) {
                return self.push(Statement { kind: StatementKind::Symbol, span: placed(name), line });
            }
            let word = match content[0] {
                b'"' => string_length(content),
                _ => content.iter().take_while(|&&byte| is_name(byte)).count(),
            };
            let rest = content[word..].trim_ascii_start();
            if word > 0 && rest.starts_with(b":") {
                let after = span.end - rest.len() + 1;
                self.push(Statement { kind: StatementKind::Label, span: placed(0..word), line })?;
                span.start = after;
                continue;
            }
            let directive = content[0] == b'.' || rest.starts_with(b"=");
            let opaque = OPAQUE.iter().find(|block| content[..word].eq_ignore_ascii_case(block.0.as_bytes()));
            let kind = if directive { StatementKind::Directive } else { StatementKind::Instruction };
            self.push(Statement { kind, span, line })?;
            return opaque
                .map_or(Ok(()), |block| self.skip_to(block.1).ok_or(Cause::Unclosed(block.0).at(line)));
        }
    }

    fn push(&mut self, statement: Statement) -> Result<(), ParseError> {
        limits::STATEMENTS
            .check(self.list.len() + 1)
            .map_err(|limit| Cause::Limit(limit).at(statement.line))?;
        self.list.push(statement);
        Ok(())
    }

    fn skip_to(&mut self, closing: &str) -> Option<()> {
        let start = self.at;
        loop {
            let end = self.end_of_line(Some(self.at).filter(|&at| at < self.text.len())?);
            let closes =
                first_word(self.text[self.at..end].trim_ascii_start()).0.eq_ignore_ascii_case(closing);
            let inside = start..std::mem::replace(&mut self.at, end + 1);
            self.line += 1;
            if closes {
                self.blocks.push((self.list.len() - 1, inside));
                return Some(());
            }
        }
    }
}

/// The length of the quoted string that `bytes` starts with; all of it, if it is never closed.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != b'"' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}

fn is_vgpr(text: &[u8]) -> bool {
    matches!(text, [b'v', _, ..]) && text[1..].iter().all(|byte| b"0123456789[:].lh".contains(byte))
}

fn names_high_register(register: &str) -> bool {
    let number = register.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty());
    number.and_then(|digits| digits.parse::<u32>().ok()).is_some_and(|number| number > 255)
}

/// The name in `0000000000001000 <name>:`, whose address may be missing.
fn listed_symbol(line: &[u8]) -> Option<Range<usize>> {
    let name = line.strip_suffix(b">:")?;
    let open = name.iter().position(|&byte| !byte.is_ascii_hexdigit() && byte != b' ')?;
    (name[open] == b'<').then_some(open + 1..name.len())
}

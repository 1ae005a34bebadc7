//! Reads the words that follow a mnemonic: registers, constants, symbols and modifiers. The text is in
//! lower case. Expressions are not evaluated: that is llvm-mc's job.

use smallvec::SmallVec;

use super::error::Cause;
use crate::isa::immediate::{ABSOLUTE, NEGATE};
use crate::isa::{Bank, PhysicalRegister};
use crate::reading::excerpt;

/// An operand as written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    Register(PhysicalRegister),
    Integer(i64),
    /// A floating-point number, a symbol, or an expression.
    Constant,
    Off,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Written<'a> {
    pub value: Value,
    /// LLVM's bits for negation and absolute value.
    pub modifiers: i64,
    pub text: &'a str,
}

/// What follows a mnemonic.
#[derive(Debug, Default)]
pub(crate) struct Words<'a> {
    pub operands: SmallVec<[Written<'a>; 6]>,
    /// Such as `("offset", "16")` and `("glc", "")`.
    pub modifiers: SmallVec<[(&'a str, &'a str); 6]>,
}

impl<'a> Words<'a> {
    pub fn read(mut text: &'a str) -> Result<Self, Cause> {
        let mut words = Self::default();
        loop {
            let rest = text.trim_start_matches(|letter: char| letter == ',' || letter.is_ascii_whitespace());
            if rest.is_empty() {
                return Ok(words);
            }
            let after_comma = text.as_bytes()[..text.len() - rest.len()].contains(&b',');
            let word;
            (word, text) = rest.split_at(word_length(rest));
            let unreadable = || Cause::Operand(excerpt(word));
            let name = word.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
            match word[name..].strip_prefix(':') {
                Some("") => return Err(unreadable()),
                Some(value) => words.modifiers.push((&word[..name], value)),
                // These two are also registers: gfx90a's cache bit, and an image's that follows its `dmask`.
                None if word == "scc" && !after_comma => words.modifiers.push((word, "")),
                None if word == "a16" && !words.modifiers.is_empty() => words.modifiers.push((word, "")),
                None if is_flag(word) => words.modifiers.push((word, "")),
                None => words.operands.push(operand(word).ok_or_else(unreadable)?),
            }
        }
    }

    pub fn modifier(&self, name: &str) -> Option<&'a str> {
        self.modifiers.iter().find(|modifier| modifier.0 == name).map(|modifier| modifier.1)
    }
}

/// Up to the next comma or space outside brackets and `|bars|`.
fn word_length(text: &str) -> usize {
    let (mut depth, mut in_bars) = (0_usize, false);
    let ends = |byte: u8| {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b'|' if depth == 0 => in_bars = !in_bars,
            _ => return depth == 0 && (byte == b',' || (byte.is_ascii_whitespace() && !in_bars)),
        }
        false
    };
    text.bytes().position(ends).unwrap_or(text.len())
}

#[rustfmt::skip]
fn is_flag(word: &str) -> bool {
    matches!(
        word,
        "offen" | "idxen" | "lds" | "tfe" | "gds" | "glc" | "slc" | "dlc" | "sc0" | "sc1" | "nt" | "nv"
            | "clamp" | "high" | "row_mirror" | "row_half_mirror" | "matrix_a_reuse" | "matrix_b_reuse"
            | "scale_offset" | "unorm" | "da" | "r128" | "d16" | "lwe" | "done" | "compr" | "vm" | "row_en"
    )
}

fn operand(text: &str) -> Option<Written<'_>> {
    let mut inner = text;
    let mut modifiers = 0;
    // LLVM marks a literal so where an inline constant would have done.
    if let Some(value) =
        integer(text.strip_prefix("lit(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text))
    {
        return Some(Written { value: Value::Integer(value), modifiers, text });
    }
    // The sign of a number is no modifier, and needs no long encoding.
    if text.contains('.') && text.parse::<f64>().is_ok() {
        return Some(Written { value: Value::Constant, modifiers, text });
    }
    for (open, close, bit) in [("-", "", NEGATE), ("neg(", ")", NEGATE), ("sext(", ")", NEGATE)]
        .into_iter()
        .chain([("|", "|", ABSOLUTE), ("abs(", ")", ABSOLUTE)])
    {
        if let Some(stripped) = inner.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)) {
            inner = stripped.trim_ascii();
            modifiers |= bit;
        }
    }
    let value = match numbered_bank(inner) {
        Some((bank, numbers)) => Value::Register(numbered_register(bank, numbers)?),
        None if inner == "off" => Value::Off,
        None if inner.is_empty() || inner.contains('[') => return None,
        // A register within an expression would otherwise go unseen.
        None if inner.split(['(', ')', '|', '-']).any(|part| numbered_bank(part.trim_ascii()).is_some()) => {
            return None;
        }
        None => named_register(inner).map_or(Value::Constant, Value::Register),
    };
    Some(Written { value, modifiers, text })
}

/// Splits what looks like `v3`, `v3.h` or `s[4:7]`, whether or not such a register exists.
fn numbered_bank(text: &str) -> Option<(Bank, &str)> {
    let (bank, numbers) = match text.as_bytes() {
        [b'v', ..] => (Bank::Vgpr, &text[1..]),
        [b's', ..] => (Bank::Sgpr, &text[1..]),
        [b'a', b'c', b'c', ..] => (Bank::Agpr, &text[3..]),
        [b'a', ..] => (Bank::Agpr, &text[1..]),
        _ => (Bank::Special, text.strip_prefix("ttmp")?),
    };
    let digits = numbers.strip_suffix(".l").or(numbers.strip_suffix(".h")).unwrap_or(numbers);
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    (is_number || numbers.starts_with('[')).then_some((bank, numbers))
}

fn numbered_register(bank: Bank, numbers: &str) -> Option<PhysicalRegister> {
    let (numbers, half) = numbers.split_once('.').map_or((numbers, None), |(word, half)| (word, Some(half)));
    let index = |text: &str| u16::try_from(integer(text.trim_ascii())?).ok();
    let (first, last) = match numbers.strip_prefix('[') {
        Some(range) => {
            let range = range.strip_suffix(']')?;
            let (first, last) = range.split_once(':').unwrap_or((range, range));
            (index(first)?, index(last)?)
        }
        None => numbers.parse().map(|number| (number, number)).ok()?,
    };
    let whole = PhysicalRegister::numbered(bank, first, last)?;
    match half {
        None => Some(whole),
        Some("l" | "h") => {
            Some(PhysicalRegister { first: whole.first + u16::from(half == Some("h")), halves: 1, ..whole })
        }
        Some(_) => None,
    }
}

fn named_register(name: &str) -> Option<PhysicalRegister> {
    match name {
        "vcc" => return Some(PhysicalRegister::VCC),
        "exec" => return Some(PhysicalRegister::EXEC),
        _ => {}
    }
    let in_mir = match name.strip_prefix("src_").unwrap_or(name) {
        "vcc_lo" | "vcc_hi" | "exec_lo" | "exec_hi" | "m0" | "xnack_mask" | "xnack_mask_lo"
        | "xnack_mask_hi" => name,
        "flat_scratch" => "flat_scr",
        "flat_scratch_lo" => "flat_scr_lo",
        "flat_scratch_hi" => "flat_scr_hi",
        "null" => "sgpr_null",
        "lds_direct" => "lds_direct",
        "vccz" => "src_vccz",
        "execz" => "src_execz",
        "scc" => "src_scc",
        "shared_base" => "src_shared_base",
        "shared_limit" => "src_shared_limit",
        "private_base" => "src_private_base",
        "private_limit" => "src_private_limit",
        "pops_exiting_wave_id" => "src_pops_exiting_wave_id",
        "flat_scratch_base_lo" => "src_flat_scratch_base_lo",
        "flat_scratch_base_hi" => "src_flat_scratch_base_hi",
        _ => return None,
    };
    PhysicalRegister::from_name(in_mir)
}

/// A literal in decimal, `0x` hexadecimal, `0b` binary or, with a leading zero, octal.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        [b'1'..=b'9', ..] => (10, digits),
        _ => return None,
    };
    let value = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(if text.starts_with('-') { value.wrapping_neg() } else { value })
}

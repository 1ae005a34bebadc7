//! Reads one operand.

use super::body::BodyReader;
use super::cursor::Cursor;
use super::error::{Cause, Result};
use super::layout::{Mention, offset};
use crate::ir::{BlockId, Operand, OperandFlags, Register, RegisterOperand};
use crate::isa::{self, Lanes, PhysicalRegister};
use crate::reading::excerpt;

/// What follows a `%` and comes before a dot when the operand is no register.
const OTHER_PREFIXES: [&str; 7] = ["subreg", "stack", "fixed-stack", "const", "jump-table", "ir", "ir-block"];

/// The flags that a word before a register stands for.
pub(super) fn register_flag(word: &str) -> Option<OperandFlags> {
    Some(match word {
        "implicit" => OperandFlags::IMPLICIT,
        "implicit-def" => OperandFlags::IMPLICIT | OperandFlags::DEF,
        "def" => OperandFlags::DEF,
        "dead" => OperandFlags::DEAD,
        "killed" => OperandFlags::KILLED,
        "undef" => OperandFlags::UNDEF,
        "internal" => OperandFlags::INTERNAL,
        "early-clobber" => OperandFlags::EARLY_CLOBBER,
        "renamable" | "debug-use" => OperandFlags::empty(),
        _ => return None,
    })
}

pub(super) fn is_implicit(operand: &Operand) -> bool {
    matches!(operand, Operand::Register(register) if register.flags.contains(OperandFlags::IMPLICIT))
}

/// Moves past an operand that no pass looks into.
pub(super) fn skip_operand<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str> {
    let start = cursor.at;
    loop {
        let unclosed =
            |cursor: &Cursor| cursor.fault_since(start, Cause::Expected("a closing bracket or quote"));
        cursor.skip_to(b",;:{").ok_or_else(|| unclosed(cursor))?;
        // One colon is part of an operand, as in `regdef:VGPR_32`. Two start the memory operands.
        if cursor.peek_at(1) == b':' || !cursor.eat(b':') {
            break;
        }
    }
    let text = cursor.since(start).trim_ascii_end();
    cursor.at = start + text.len();
    if text.is_empty() { Err(cursor.expected("an operand")) } else { Ok(text) }
}

impl<'a> BodyReader<'_, 'a> {
    /// The operand at the cursor. A block is given by its number, until all the labels are known.
    pub fn operand(&mut self, cursor: &mut Cursor<'a>, mut flags: OperandFlags) -> Result<Operand> {
        let start = cursor.at;
        loop {
            match cursor.peek() {
                b'%' => return self.percent_operand(cursor, start, flags),
                b'$' => return self.physical_register(cursor, start, flags),
                b'0'..=b'9' | b'-' if cursor.at == start => return immediate(cursor),
                _ => {}
            }
            let mut after = *cursor;
            match after.word() {
                "_" => {
                    *cursor = after;
                    return Ok(Operand::Other);
                }
                word if let Some(flag) = register_flag(word) => {
                    flags |= flag;
                    *cursor = *after.skip_blanks();
                }
                _ if cursor.at == start => return skip_operand(cursor).map(|_| Operand::Other),
                _ => return Err(cursor.expected("a register")),
            }
        }
    }

    fn physical_register(
        &mut self,
        cursor: &mut Cursor<'a>,
        start: usize,
        flags: OperandFlags,
    ) -> Result<Operand> {
        let sigil = cursor.at;
        cursor.at += 1;
        let name = cursor.word();
        let register = match self.physical_registers.get(name) {
            Some(register) => *register,
            None if name == "noreg" => return skip_annotation(cursor).map(|()| Operand::Other),
            None => {
                let unknown = || cursor.fault_since(sigil, Cause::UnknownRegister(excerpt(name)));
                let register = PhysicalRegister::from_name(name).ok_or_else(unknown)?;
                *self.physical_registers.entry(name).or_insert(register)
            }
        };
        skip_annotation(cursor)?;
        Ok(self.mention(Register::Physical(register), flags, [start, sigil, cursor.at], false))
    }

    fn percent_operand(
        &mut self,
        cursor: &mut Cursor<'a>,
        start: usize,
        mut flags: OperandFlags,
    ) -> Result<Operand> {
        let sigil = cursor.at;
        cursor.at += 1;
        let number = cursor.peek().is_ascii_digit().then(|| cursor.small_number("a number")).transpose()?;
        if number.is_none() {
            match (cursor.word(), cursor.peek()) {
                ("", _) => return Err(cursor.expected("a register's number or name")),
                ("bb", b'.') => return self.block_reference(cursor, sigil).map(Operand::Block),
                (prefix, b'.') if OTHER_PREFIXES.contains(&prefix) => {
                    cursor.at = sigil;
                    return skip_operand(cursor).map(|_| Operand::Other);
                }
                _ => {}
            }
        }
        let name = cursor.since(sigil + 1);
        let subregister = cursor.eat(b'.').then(|| self.subregister(cursor)).transpose()?;
        let class = class_annotation(cursor);
        if class == Some("") {
            return Err(cursor.expected("a register class"));
        }
        let (id, register) = self.registers.mention(name, number, class, sigil..cursor.at)?;
        self.has_late_class |= register.lanes == 0;
        skip_annotation(cursor)?;
        flags.set(OperandFlags::SUBREGISTER, subregister.is_some());
        let register =
            Register::Virtual { id, bank: register.bank, lanes: subregister.unwrap_or(register.lanes) };
        Ok(self.mention(register, flags, [start, sigil, cursor.at], class.is_some()))
    }

    fn subregister(&mut self, cursor: &mut Cursor<'a>) -> Result<Lanes> {
        let start = cursor.at;
        let name = cursor.word();
        if let Some(lanes) = self.subregisters.get(name) {
            return Ok(*lanes);
        }
        let unknown = || cursor.fault_since(start, Cause::UnknownSubregister(excerpt(name)));
        let lanes = isa::subregister(name).ok_or_else(unknown)?;
        Ok(*self.subregisters.entry(name).or_insert(lanes))
    }

    /// Reads the `.3` or `.3.name` after `%bb`.
    pub fn block_reference(&mut self, cursor: &mut Cursor<'a>, start: usize) -> Result<BlockId> {
        cursor.eat(b'.');
        let number = cursor.small_number("a block's number")?;
        cursor.name();
        self.block_references.push((number, start..cursor.at));
        Ok(BlockId::from_raw_unchecked(number))
    }

    fn mention(
        &mut self,
        register: Register,
        flags: OperandFlags,
        at: [usize; 3],
        has_class: bool,
    ) -> Operand {
        let [start, sigil, end] = at.map(offset);
        let id = register.virtual_id();
        let operand = self.operands.len() as u32;
        self.layout.mentions.push(Mention { start, sigil, end, operand, id, flags, has_class });
        Operand::Register(RegisterOperand { register, flags })
    }
}

/// Reads the `:vgpr_32` after a virtual register, if it is there.
#[inline]
pub(super) fn class_annotation<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let mut after = *cursor;
    if !after.skip_blanks().eat(b':') || after.peek() == b':' {
        return None;
    }
    *cursor = after;
    Some(cursor.skip_blanks().word())
}

/// Moves past the `(s32)` or `(tied-def 0)` after a register.
#[inline]
fn skip_annotation(cursor: &mut Cursor) -> Result<()> {
    let mut after = *cursor;
    while after.skip_blanks().peek() == b'(' {
        let open = after.at;
        after.bracketed(b'(', b')').ok_or_else(|| after.fault_since(open, Cause::Unclosed("(")))?;
        *cursor = after;
    }
    Ok(())
}

fn immediate(cursor: &mut Cursor) -> Result<Operand> {
    let start = cursor.at;
    let value = cursor.integer();
    if cursor.peek().is_ascii_alphabetic() || cursor.peek() == b'.' || cursor.since(start) == "-" {
        cursor.at = start;
        return Err(cursor.expected("a decimal integer"));
    }
    value.map(Operand::Immediate).ok_or_else(|| cursor.fault_since(start, Cause::NumberTooLarge))
}

//! How many bytes an instruction of gfx9 takes, from its text or from its first word.

use super::statement::first_word;
use super::word::{Value, Words, Written};
use crate::isa::{Opcode, OpcodeFlags, OperandName};

/// Encodings of two words, which take no literal.
const LONG: OpcodeFlags = OpcodeFlags::VOP3
    .union(OpcodeFlags::VOP3P)
    .union(OpcodeFlags::SDWA)
    .union(OpcodeFlags::DPP)
    .union(OpcodeFlags::SMRD)
    .union(OpcodeFlags::DS)
    .union(OpcodeFlags::FLAT)
    .union(OpcodeFlags::MUBUF)
    .union(OpcodeFlags::MTBUF)
    .union(OpcodeFlags::IMAGE)
    .union(OpcodeFlags::EXP);
/// Those that always have a literal, and those whose opcode in LLVM is of an older family's short encoding.
const ALSO_LONG: [&str; 7] = ["MADMK", "MADAK", "FMAMK", "FMAAK", "_IMM32_", "V_READLANE", "V_WRITELANE"];
/// The floating-point numbers that need no literal, with either sign. Nor do zero and [`INVERSE_TWO_PI`].
const INLINE: [f32; 4] = [0.5, 1.0, 2.0, 4.0];
const INVERSE_TWO_PI: u32 = 0x3e22_f983;

/// The size of all instructions with this opcode, if it is always the same.
pub(super) fn of_opcode(opcode: Opcode) -> Option<u32> {
    let name = opcode.name();
    if name.starts_with("V_MFMA_SCALE") {
        Some(16)
    } else if opcode.is(LONG) || ALSO_LONG.iter().any(|part| name.contains(part)) {
        Some(8)
    } else {
        let is_short = opcode.is(OpcodeFlags::SOPP | OpcodeFlags::VINTRP)
            || name == "S_CALL_B64"
            || opcode.operand_index(OperandName::Simm16).is_some();
        is_short.then_some(4)
    }
}

/// The size that an assembler would give to this text; `None` if only an assembler can tell.
pub(super) fn of_text(opcode: Opcode, text: &str) -> Option<u32> {
    let text = text.to_ascii_lowercase();
    let words = Words::read(first_word(&text).1);
    // An assembler may fold the modifier into the constant, and take a shorter encoding.
    let may_fold = |operand: &Written| operand.value == Value::Constant && operand.modifiers != 0;
    if opcode.is(OpcodeFlags::VOP3) && words.as_ref().is_ok_and(|words| words.operands.iter().any(may_fold)) {
        return None;
    }
    of_opcode(opcode).or_else(|| {
        let words = words.ok()?;
        let literals = words.operands.iter().map(|operand| is_literal(opcode, operand));
        literals
            .map(|literal| Some(if literal? { 8 } else { 4 }))
            .try_fold(4, |most, size| Some(size?.max(most)))
    })
}

fn is_literal(opcode: Opcode, operand: &Written) -> Option<bool> {
    let is_inline = |bits: u32| {
        (-16..=64).contains(&(bits as i32))
            || bits == INVERSE_TWO_PI
            || INLINE.contains(&f32::from_bits(bits).abs())
    };
    // Operands of other widths have other bit patterns, and the name does not tell which operand is which.
    let is_32_bits = !["16", "64", "FORK"].iter().any(|part| opcode.name().contains(part));
    let float = operand.text.parse::<f32>().ok().filter(|_| operand.text.contains('.'));
    match (operand.value, float) {
        (Value::Register(_) | Value::Off, _) => Some(false),
        _ if operand.text.starts_with("gpr_idx(") => Some(false),
        _ if operand.text.starts_with("lit(") => Some(true),
        (Value::Integer(-16..=64), _) => Some(false),
        (Value::Integer(value), _) if is_32_bits => Some(!is_inline(value as u32)),
        (Value::Integer(65..0x3000), _) => Some(true),
        (Value::Constant, Some(float)) if is_32_bits => Some(!is_inline(float.to_bits())),
        _ => None,
    }
}

/// What `llvm-mc -show-encoding` puts after an instruction, before the list of its bytes.
pub(super) const ENCODING_NOTE: &str = "; encoding: ";

/// The size in such a note, from the text that follows an instruction.
pub(super) fn of_note(after: &str) -> Option<u32> {
    let bytes = after.lines().next()?.trim_ascii_start().strip_prefix(ENCODING_NOTE)?;
    bytes.split(',').count().try_into().ok()
}

/// The size of the instruction that starts with this word, by the "Microcode Formats" of AMD's guides.
pub fn of_word(word: u32) -> u32 {
    const LITERAL: u32 = 0xff;
    const SDWA: u32 = 0xf9;
    const DPP: u32 = 0xfa;
    let (first, second) = (word & 0xff, word >> 8 & 0xff);
    let is_long = match word >> 23 {
        // VOP1, VOP2 and VOPC. The four opcodes are `v_madmk` and `v_madak`, for F32 and F16.
        0..0x100 => matches!(word & 0x1ff, LITERAL | SDWA | DPP) || matches!(word >> 25, 23 | 24 | 36 | 37),
        // SOP2 and SOPC.
        0x100..0x160 | 0x17e => first == LITERAL || second == LITERAL,
        // SOP1.
        0x17d => first == LITERAL,
        // Of SOPK and SOPP, only `s_setreg_imm32_b32`.
        format @ 0x160..0x180 => format == 0x174,
        // VINTRP.
        0x1a8..0x1b0 => false,
        // A scaled MFMA is two instructions in one.
        _ if word >> 16 == 0xd3ac => return 16,
        _ => true,
    };
    if is_long { 8 } else { 4 }
}

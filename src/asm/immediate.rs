//! Encodes what assembly writes by name into the integers that MIR has.

use super::word::{Words, integer};
use crate::ir::Operand;
use crate::isa::immediate::{DST_SEL_DWORD, HARDWARE_REGISTER_MASK, OP_SEL, OP_SEL_HIGH, TRAPSTS};
use crate::isa::{Cpu, Opcode, OpcodeFlags, OperandName};

const SOURCE_MODIFIERS: [OperandName; 3] =
    [OperandName::Src0Modifiers, OperandName::Src1Modifiers, OperandName::Src2Modifiers];
const PARTS: [&str; 7] = ["byte_0", "byte_1", "byte_2", "byte_3", "word_0", "word_1", "dword"];
const MATRIX_FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];
/// The hardware registers of gfx9, by their names after `HW_REG_`.
const HARDWARE_REGISTERS: [(&str, i64); 17] = [
    ("mode", 1),
    ("status", 2),
    ("trapsts", TRAPSTS),
    ("hw_id", 4),
    ("gpr_alloc", 5),
    ("lds_alloc", 6),
    ("ib_sts", 7),
    ("sh_mem_bases", 15),
    ("tba_lo", 16),
    ("tba_hi", 17),
    ("tma_lo", 18),
    ("tma_hi", 19),
    ("xcc_id", 20),
    ("sq_perf_snapshot_data", 21),
    ("sq_perf_snapshot_data1", 22),
    ("sq_perf_snapshot_pc_lo", 23),
    ("sq_perf_snapshot_pc_hi", 24),
];

/// A wait's operand by its fields, such as `vmcnt(0) & lgkmcnt(1)`. Of a field that is repeated, llvm-mc takes the last.
pub(super) fn wait_counts(opcode: Opcode, text: &str, cpu: Cpu) -> Option<i64> {
    let (format, mut counts) = (opcode.wait_format(Some(cpu))?, Vec::new());
    for written in text.strip_suffix(')')?.split(')') {
        let (name, count) = written.trim_start_matches([' ', '\t', '&', ',']).split_once('(')?;
        let (name, count) = (name.trim_ascii(), u64::try_from(integer(count.trim_ascii())?).ok()?);
        let field = format
            .fields
            .iter()
            .find(|field| !name.is_empty() && field.name == name.trim_end_matches("_sat"))?;
        let kept = count.min(field.most().into());
        counts.push((field.name, (kept == count || name.ends_with("_sat")).then_some(kept as u32)?));
    }
    Some(format.encode(|field| counts.iter().rfind(|count| count.0 == field.name).map(|count| count.1)))
}

/// `hwreg(REGISTER)` or `hwreg(REGISTER, OFFSET, SIZE)`, on gfx9.
pub(super) fn hardware_register(text: &str) -> Option<i64> {
    let mut fields = text.strip_prefix("hwreg(")?.strip_suffix(')')?.split(',').map(str::trim_ascii);
    let name = fields.next()?;
    let known = HARDWARE_REGISTERS.iter().find(|known| name.strip_prefix("hw_reg_") == Some(known.0));
    let register = known.map(|known| known.1).or_else(|| integer(name))?;
    let offset = fields.next().map_or(Some(0), integer)?;
    let size = fields.next().map_or(Some(32), integer)?;
    // The offset and the size less one follow, in five bits each.
    Some(register & HARDWARE_REGISTER_MASK | (offset & 31) << 6 | (size.wrapping_sub(1) & 31) << 11)
}

/// Sets the operands that modifiers stand for. Returns the name of one that matters and is unreadable.
pub(super) fn apply_modifiers<'a>(
    opcode: Opcode,
    words: &Words<'a>,
    operands: &mut [Operand],
) -> Result<(), &'a str> {
    let mut set = |name, operand| {
        if let Some(index) = opcode.operand_index(name) {
            operands[index] = operand;
        }
    };
    let position =
        |names: &[&str], name: &str| names.iter().position(|&known| known == name).map(|at| at as i64);
    let format = |value: &str| position(&MATRIX_FORMATS, value.strip_prefix("matrix_fmt_")?);
    if opcode.is(OpcodeFlags::SDWA) {
        set(OperandName::DstSel, Operand::Immediate(DST_SEL_DWORD));
    }
    for &(name, value) in &words.modifiers {
        let offset = || integer(value).map_or(Operand::Other, Operand::Immediate);
        let required = |number: Option<i64>| number.map(Operand::Immediate).ok_or(name);
        match name {
            "offset" => set(OperandName::Offset, offset()),
            "offset0" => set(OperandName::Offset0, offset()),
            "offset1" => set(OperandName::Offset1, offset()),
            "gds" => set(OperandName::Gds, Operand::Immediate(1)),
            "cbsz" => set(OperandName::Cbsz, required(integer(value))?),
            "blgp" => set(OperandName::Blgp, required(integer(value))?),
            "dst_sel" => set(OperandName::DstSel, required(position(&PARTS, value))?),
            "matrix_a_fmt" => set(OperandName::MatrixAFmt, required(format(value))?),
            "matrix_b_fmt" => set(OperandName::MatrixBFmt, required(format(value))?),
            _ => {}
        }
    }
    if opcode.is(OpcodeFlags::VOP3) { select_halves(opcode, words, operands) } else { Ok(()) }
}

/// Moves `op_sel` and `op_sel_hi` into the sources' modifiers, where LLVM keeps them.
fn select_halves(opcode: Opcode, words: &Words, operands: &mut [Operand]) -> Result<(), &'static str> {
    let bits = |name: &'static str| words.modifier(name).map(|list| bit_list(list).ok_or(name)).transpose();
    let sources = SOURCE_MODIFIERS.map(|name| opcode.operand_index(name));
    let low = bits("op_sel")?.unwrap_or(0);
    let high = if opcode.is(OpcodeFlags::VOP3P) {
        let packed = opcode.is(OpcodeFlags::DOT) || opcode.name().starts_with("V_PK_");
        bits("op_sel_hi")?.unwrap_or(if packed { 0b111 } else { 0 })
    } else {
        // The result's bit follows those of the sources.
        i64::from(low >> sources.iter().flatten().count() != 0)
    };
    for (source, index) in sources.into_iter().enumerate() {
        if let Some(Operand::Immediate(modifiers)) = index.map(|index| &mut operands[index]) {
            *modifiers |= ((low >> source & 1) * OP_SEL) | ((high >> source & 1) * OP_SEL_HIGH);
        }
    }
    Ok(())
}

/// `[1,0,1]`, the first as the lowest bit.
fn bit_list(text: &str) -> Option<i64> {
    let mut bits = text.strip_prefix('[')?.strip_suffix(']')?.rsplit(',');
    bits.try_fold(0, |all: i64, bit| {
        Some(all << 1 | integer(bit.trim_ascii()).filter(|bit| matches!(bit, 0 | 1))?)
    })
}

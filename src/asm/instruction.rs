//! Turns one line of assembly into the instruction that MIR would have: LLVM's opcode, its operands in
//! LLVM's order, and its tied and implicit registers.

use super::error::Cause;
use super::form::{Form, FormOperand, Forms, choose, split_encoding};
use super::immediate::{apply_modifiers, hardware_register, wait_counts};
use super::statement::first_word;
use super::word::{Value, Words, integer};
use crate::ir::{Instruction, Operand, OperandFlags, Register, RegisterOperand};
use crate::isa::{Cpu, Features, Opcode, OpcodeFlags, OperandName, PhysicalRegister};
use crate::reading::excerpt;

const SOURCES: [(OperandName, OperandName); 3] = [
    (OperandName::Src0, OperandName::Src0Modifiers),
    (OperandName::Src1, OperandName::Src1Modifiers),
    (OperandName::Src2, OperandName::Src2Modifiers),
];

/// The modifiers that decide which caches an access passes. The last three are of later families.
const CACHE_POLICY: [&str; 8] = ["glc", "slc", "scc", "sc0", "sc1", "dlc", "scope", "th"];

/// Reads a statement in lower case. A VOPD pair becomes a bundle of two.
pub(super) fn read(forms: &mut Forms, text: &str) -> Result<Instruction, Cause> {
    if let Some((first, second)) = text.strip_prefix("v_dual_").and_then(|pair| pair.split_once("::")) {
        let second =
            second.trim_ascii().strip_prefix("v_dual_").ok_or_else(|| Cause::Operand(excerpt(second)))?;
        let bundled = vec![read_single(forms, &alone(second))?];
        return Ok(Instruction { bundled, ..read_single(forms, &alone(first))? });
    }
    read_single(forms, text)
}

/// Half of a VOPD pair, as the instruction that has the same registers and timing.
fn alone(half: &str) -> String {
    match first_word(half.trim_ascii()) {
        ("bitop2_b32", operands) => {
            format!("v_xor_b32 {}", operands.split("bitop3").next().unwrap_or_default())
        }
        (name @ ("dot2acc_f32_f16" | "dot2acc_f32_bf16"), operands) => {
            format!("v_{} {operands}, {}", name.replace("acc", ""), first_word(operands).0)
        }
        (name, operands) => format!("v_{name} {operands}"),
    }
}

fn read_single(forms: &mut Forms, text: &str) -> Result<Instruction, Cause> {
    let (written, rest) = first_word(text);
    let (mnemonic, suffix) = split_encoding(written);
    let cpu = forms.cpu;
    let forms = forms.named(mnemonic);
    let Some(any) = forms.first() else {
        let mnemonic = excerpt(if written.is_empty() { text } else { written });
        return Err(Cause::UnknownMnemonic { mnemonic, cpu: cpu.name() });
    };
    let (mut default_cache_policy, mut keeps_rest) = (true, false);
    let (opcode, mut operands) = if any.opcode.is(OpcodeFlags::SOPP) {
        let operand = control_operand(any.opcode, rest, cpu);
        (any.opcode, vec![operand.ok_or_else(|| Cause::Operand(excerpt(text)))?; any.opcode.operand_count()])
    } else {
        let words = Words::read(rest)?;
        let form = choose(forms, suffix, &words).ok_or_else(|| Cause::Operands(excerpt(written)))?;
        default_cache_policy = !words.modifiers.iter().any(|(name, _)| CACHE_POLICY.contains(name));
        keeps_rest = form.opcode.is(OpcodeFlags::SDWA)
            && words.modifier("dst_sel").is_some_and(|part| part != "dword")
            && words.modifier("dst_unused").is_none_or(|rest| rest == "unused_preserve");
        (form.opcode, explicit_operands(form, &words, cpu)?)
    };
    let implicit = |flags| move |&each: &PhysicalRegister| register(each, flags | OperandFlags::IMPLICIT);
    operands.extend(opcode.implicit_defs().iter().map(implicit(OperandFlags::DEF)));
    operands.extend(opcode.implicit_uses().iter().map(implicit(OperandFlags::empty())));
    if let Some(&Operand::Register(result)) = operands.first().filter(|_| keeps_rest) {
        operands.push(Operand::Register(RegisterOperand { flags: OperandFlags::IMPLICIT, ..result }));
    }
    Ok(Instruction { opcode: Some(opcode), operands, default_cache_policy, ..Instruction::default() })
}

/// The one operand of a program-control instruction. A count must be known, but a message need not be.
fn control_operand(opcode: Opcode, text: &str, cpu: Cpu) -> Option<Operand> {
    match integer(text) {
        Some(value) => Some(Operand::Immediate(value)),
        None if opcode == Opcode::S_WAITCNT_DEPCTR => Some(Operand::Other),
        None if opcode == Opcode::S_NOP || opcode.is_wait() && opcode.operand_count() > 0 => {
            wait_counts(opcode, text, cpu).map(Operand::Immediate)
        }
        None if text.is_empty() => Some(Operand::Immediate(0)),
        None => Some(Operand::Other),
    }
}

fn explicit_operands(form: &Form, words: &Words, cpu: Cpu) -> Result<Vec<Operand>, Cause> {
    let opcode = form.opcode;
    let count = opcode.operand_count();
    let flags = |index| if index < opcode.def_count() { OperandFlags::DEF } else { OperandFlags::empty() };
    let mut operands =
        Vec::with_capacity(count + opcode.implicit_defs().len() + opcode.implicit_uses().len());
    operands.resize(count, Operand::Immediate(0));
    let mut is_written = 0_u64;
    for (slot, written) in form.slots_for(words).into_iter().flatten().zip(&words.operands) {
        let FormOperand::Operand { index, also, .. } = slot else { continue };
        is_written |= 1 << index;
        if let (Some(also), Value::Register(named)) = (also, written.value) {
            operands[also] = register(named, flags(also));
        }
        operands[index] = match written.value {
            Value::Register(named) => register(named, flags(index)),
            Value::Integer(value) => Operand::Immediate(value),
            Value::Constant if cpu.has(Features::GFX9_ENCODING) && names_hardware_register(opcode, index) => {
                let field = hardware_register(written.text);
                Operand::Immediate(field.ok_or_else(|| Cause::Operand(excerpt(written.text)))?)
            }
            Value::Constant | Value::Off => Operand::Other,
        };
        let source = || SOURCES.iter().find(|source| opcode.operand_index(source.0) == Some(index));
        if written.modifiers != 0
            && let Some(modifiers) = source().and_then(|source| opcode.operand_index(source.1))
        {
            operands[modifiers] = Operand::Immediate(written.modifiers);
        }
    }
    for index in opcode.def_count()..count {
        // Mostly one of two tied operands is written. A WMMA names both, and they may differ.
        let both_written = |def: &usize| is_written >> def & is_written >> index & 1 == 1;
        let Some(def) = opcode.tied_to(index).filter(|def| !both_written(def)) else { continue };
        let (from, to) =
            if matches!(operands[def], Operand::Register(_)) { (def, index) } else { (index, def) };
        if let Operand::Register(tied) = operands[from] {
            operands[to] = Operand::Register(RegisterOperand { flags: flags(to), ..tied });
        }
    }
    apply_modifiers(opcode, words, &mut operands).map_err(|name| Cause::Operand(excerpt(name)))?;
    Ok(operands)
}

fn names_hardware_register(opcode: Opcode, index: usize) -> bool {
    matches!(opcode, Opcode::S_SETREG_B32 | Opcode::S_SETREG_IMM32_B32 | Opcode::S_GETREG_B32)
        && opcode.operand_index(OperandName::Simm16) == Some(index)
}

fn register(register: PhysicalRegister, flags: OperandFlags) -> Operand {
    Operand::Register(RegisterOperand { register: Register::Physical(register), flags })
}

//! Makes inline assembly safe to schedule around, or says why it is not.
//!
//! LLVM goes by what a statement declares, and real kernels declare too little. They are then right only in the order
//! and the registers that LLVM happens to choose. Reading the text gives most of them their true dependences. The
//! rest must stay with LLVM.

use super::m0;
use crate::asm::{self, Assembler, Cause};
use crate::ir::{Function, Instruction, Origin, Register};
use crate::isa::{Bank, Cpu, Features, OpcodeFlags, PhysicalRegister};
use crate::report::Warning;

/// Why a statement keeps its function from being scheduled.
#[derive(Debug, thiserror::Error)]
pub enum Objection {
    #[error("its inline assembly cannot be read: {0}")]
    Unreadable(Cause),
    #[error("its inline assembly uses {0} and does not declare it")]
    Undeclared(String),
    #[error("its inline assembly and the compiler both set m0, and the text does not settle which is meant")]
    AmbiguousM0,
    #[error("its inline assembly has `{0}`, whose hazards on this CPU are not all known")]
    UnknownHazards(String),
}

/// Reads the function's inline assembly, and settles what M0 holds. The warning says what was done about that.
pub fn read(function: &mut Function, cpu: Cpu) -> Result<Option<Warning>, (Option<Origin>, Objection)> {
    if let Some((origin, error)) = asm::read_inline(function, cpu, &Assembler::default()) {
        return Err((Some(origin), Objection::Unreadable(error.cause)));
    }
    let expert_mode = function.attributes.expert_mode;
    let objects = |one: &Instruction| Some((one.origin, objection(one, cpu, expert_mode)?));
    if let Some(first) = function.instructions().flat_map(Instruction::members).find_map(objects) {
        return Err(first);
    }
    m0::settle(function).map_err(|origin| (origin, Objection::AmbiguousM0))
}

fn objection(statement: &Instruction, cpu: Cpu, expert_mode: bool) -> Option<Objection> {
    // Another order would have the allocator keep something else there.
    let allocated = statement.undeclared().iter().find_map(|operand| match operand.register {
        Register::Physical(register) if register.bank != Bank::Special => Some(register),
        Register::Physical(register) => Some(register).filter(|own| own.overlaps(PhysicalRegister::VCC)),
        Register::Virtual { .. } => None,
    });
    if let Some(register) = allocated {
        return Some(Objection::Undeclared(asm::spelled_register(register)));
    }
    let code = statement.inline_code()?;
    let risky = code.instructions().find(|inner| has_unknown_hazards(inner, cpu, expert_mode))?;
    let text = &code.texts[risky.origin?.index()];
    Some(Objection::UnknownHazards(text.split_whitespace().next()?.to_owned()))
}

/// gfx12's rules for scalar registers, lane permutes, replayed accesses and expert mode are left to LLVM, which
/// does not apply them to inline assembly.
fn has_unknown_hazards(inner: &Instruction, cpu: Cpu, expert_mode: bool) -> bool {
    let Some(opcode) = inner.opcode else { return false };
    let any =
        |test: fn(Register, bool) -> bool| inner.registers().any(|one| test(one.register, one.is_def()));
    let names_sgpr = any(|register, _| {
        register.bank() == Bank::Sgpr || register.overlaps(Register::Physical(PhysicalRegister::VCC))
    });
    let writes_exec =
        any(|register, is_def| is_def && register.overlaps(Register::Physical(PhysicalRegister::EXEC)));
    let is_replayed = opcode.is(OpcodeFlags::VMEM | OpcodeFlags::SMRD) || opcode.name().contains("ETREG");
    let permutes = opcode.is(OpcodeFlags::VALU) && (writes_exec || opcode.name().starts_with("V_PERMLANE"));
    let is_vector = opcode.is(OpcodeFlags::VALU | OpcodeFlags::VMEM | OpcodeFlags::DS);
    cpu.has(Features::REPLAY_HAZARDS) && is_replayed
        || cpu.has(Features::SGPR_HAZARDS) && opcode.is(OpcodeFlags::SALU | OpcodeFlags::VALU) && names_sgpr
        || cpu.has(Features::PERMLANE_HAZARDS) && permutes
        || cpu.has(Features::EXPERT_MODE) && expert_mode && is_vector
}

//! A 64-bit shift reads a wrong amount from the last VGPR that is allocated. No padding cures that, and LLVM 22 works
//! round it only on gfx90a. So the shift borrows two low registers, and gives them back.

use crate::asm::spelled_register;
use crate::hazard::shifts_by_last_vgpr;
use crate::ir::{Function, Instruction, Operand, Origin, Register};
use crate::isa::{Bank, Cpu, PhysicalRegister};

/// Each shift to replace, with the lines that stand in for it. They have yet to get their waits and padding.
/// `constant` spells a shift's value where that is neither a register nor an integer.
pub fn replacements(
    function: &Function,
    cpu: Cpu,
    constant: impl Fn(Origin) -> Option<String>,
) -> Vec<(Origin, String)> {
    let replacement = |shift: &Instruction| {
        let origin = shift.origin?;
        Some((origin, through_low_pair(shift, || constant(origin))?))
    };
    shifts_by_last_vgpr(function, cpu).into_iter().filter_map(replacement).collect()
}

fn through_low_pair(shift: &Instruction, constant: impl Fn() -> Option<String>) -> Option<String> {
    let physical = |index: usize| match shift.operands.get(index)? {
        Operand::Register(operand) => match operand.register {
            Register::Physical(own) => Some(own),
            Register::Virtual { .. } => None,
        },
        _ => None,
    };
    let pair = |first: u16| PhysicalRegister::numbered(Bank::Vgpr, first, first + 1);
    let (result, last, value) = (physical(0)?, physical(1)?.first / 2, physical(2));
    // Pairs are aligned on these CPUs, and the last register is v7 or above.
    let low = [0, 2, 4].into_iter().find(|&low| ![Some(result), value].contains(&pair(low)))?;
    let spelled = |own| Some(spelled_register(if Some(own) == pair(last - 1) { pair(low)? } else { own }));
    let value = match (value, shift.immediate(2)) {
        (Some(own), _) => spelled(own)?,
        (None, Some(integer)) => integer.to_string(),
        (None, None) => constant()?,
    };
    let mnemonic = shift.opcode?.name().trim_end_matches("_e64").to_ascii_lowercase();
    let swaps = format!("v_swap_b32 v{low}, v{}\n\tv_swap_b32 v{}, v{last}", last - 1, low + 1);
    Some(format!("{swaps}\n\t{mnemonic} {}, v{}, {value}\n\t{swaps}", spelled(result)?, low + 1))
}

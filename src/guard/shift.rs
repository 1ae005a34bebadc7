//! A 64-bit shift reads a wrong amount from the last VGPR that is allocated. No padding cures that, and LLVM 22 works
//! round it only on gfx90a. So the shift borrows two low registers, and gives them back.

use crate::asm::{Listing, spelled_register};
use crate::hazard::shifts_by_last_vgpr;
use crate::ir::{Function, Instruction, Issued, Operand, Origin, Register};
use crate::isa::{Bank, Cpu, PhysicalRegister};

/// Assembly in which each such shift is replaced, if there is one. The new lines have yet to get their waits and
/// padding. `text` is what the listing was read from.
pub fn in_assembly(listing: &Listing, text: &str) -> Option<String> {
    let shifts = listing.functions.iter().flat_map(|function| shifts_by_last_vgpr(function, listing.cpu));
    let lines = shifts.filter_map(|shift| {
        let origin = shift.instruction.origin.filter(|&origin| listing.used_at(origin).is_none())?;
        Some((listing.offset_of(origin), through_low_pair(shift.instruction, Some(listing.text_of(origin)))?))
    });
    with_shifts(text, lines)
}

/// For machine IR: each instruction to replace, with the template of the inline assembly that stands in for it.
pub fn templates(function: &Function, cpu: Cpu) -> Vec<(Origin, String)> {
    let template = |shifts: &[Issued]| {
        let member = shifts[0].member;
        function.instructions().find(|&head| std::ptr::eq(head, member) && head.bundled.is_empty())?;
        let Some((asm, code)) = member.inline_asm.as_ref().zip(member.inline_code()) else {
            return member.origin.zip(through_low_pair(member, None));
        };
        let lines = shifts.iter().filter_map(|shift| {
            let at = shift.instruction.origin?.index();
            let is_repeated = code.offsets.iter().filter(|&&offset| offset == code.offsets[at]).count() > 1;
            Some(code.offsets[at])
                .filter(|_| !is_repeated)
                .zip(through_low_pair(shift.instruction, Some(&code.texts[at])))
        });
        member.origin.zip(with_shifts(&asm.text, lines))
    };
    let shifts = shifts_by_last_vgpr(function, cpu);
    shifts.chunk_by(|a, b| std::ptr::eq(a.member, b.member)).filter_map(template).collect()
}

/// The text with other lines in place of the shifts at these rising offsets. One that a macro makes is left.
fn with_shifts(text: &str, lines: impl Iterator<Item = (usize, String)>) -> Option<String> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (offset, new) in lines {
        let old = text[offset..].lines().next().unwrap_or_default();
        let mnemonic = old.split_ascii_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        if offset >= copied
            && new.contains(&format!("\t{} ", mnemonic.trim_end_matches("_e64")))
            && !old.contains("/*")
        {
            replaced.extend([&text[copied..offset], &new]);
            copied = offset + old.len();
        }
    }
    (copied > 0).then(|| replaced + &text[copied..])
}

/// `written` spells the shift's value where that is neither a register nor an integer.
fn through_low_pair(shift: &Instruction, written: Option<&str>) -> Option<String> {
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
        (None, None) => written?.rsplit(',').next()?.trim_ascii().to_owned(),
    };
    let mnemonic = shift.opcode?.name().trim_end_matches("_e64").to_ascii_lowercase();
    let swaps = format!("v_swap_b32 v{low}, v{}\n\tv_swap_b32 v{}, v{last}", last - 1, low + 1);
    Some(format!("{swaps}\n\t{mnemonic} {}, v{}, {value}\n\t{swaps}", spelled(result)?, low + 1))
}

//! Fills in the operands of inline assembly, as LLVM would print them.

use crate::ir::{InlineAsm, Operand, Register};
use crate::isa::{Bank, PhysicalRegister};

/// The words that stand in for virtual registers: the upper part of each file, as authors who name registers
/// themselves start from the bottom.
const SCALAR_STAND_INS: std::ops::Range<u16> = 40..100;
const VECTOR_STAND_INS: std::ops::Range<u16> = 96..256;

/// A template with its operands filled in. What is not a known operand stays, for the reader to refuse.
#[derive(Default)]
pub(super) struct Filled {
    pub text: String,
    /// Where each piece of the template starts: in the text, and in the template.
    pieces: Vec<(usize, usize)>,
    /// Each virtual register, with the physical one that the text names in its place.
    stand_ins: Vec<(Register, PhysicalRegister)>,
}

impl Filled {
    pub fn new(asm: &InlineAsm, operands: &[Operand]) -> Self {
        let mut filled = Self::default();
        let mut rest = asm.text.as_str();
        loop {
            filled.pieces.push((filled.text.len(), asm.text.len() - rest.len()));
            let Some((before, after)) = rest.split_once('$') else { break };
            filled.text.push_str(before);
            let reference;
            (reference, rest) = match after.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
                Some(braced) => braced,
                None if after.starts_with('$') => after.split_at(1),
                None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
            };
            let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
            let operand =
                number.parse::<usize>().ok().and_then(|number| operands.get(*asm.arguments.get(number)?));
            let word = match (operand, modifier) {
                (Some(Operand::Register(operand)), _) => spelled_register(filled.physical(operand.register)),
                (Some(Operand::Immediate(value)), "n") => value.wrapping_neg().to_string(),
                (Some(Operand::Immediate(value)), _) => value.to_string(),
                (Some(_), _) => "symbol".into(),
                (None, "uid") => "0".into(),
                (None, "comment") => ";".into(),
                (None, "private") => ".L".into(),
                (None, _) if reference == "$" => "$".into(),
                (None, _) => format!("[${reference}]"),
            };
            filled.text.push_str(&word);
        }
        filled.text.push_str(rest);
        filled
    }

    /// The place in the template of a statement that starts at this offset of the text.
    pub fn in_template(&self, offset: usize) -> usize {
        let (start, original) = self.pieces[self.pieces.partition_point(|piece| piece.0 <= offset) - 1];
        original + offset - start
    }

    /// The operand that a register of the text stands for.
    pub fn meant_by(&self, named: Register) -> Register {
        let stand_in = self.stand_ins.iter().find(|known| Register::Physical(known.1) == named);
        stand_in.map_or(named, |known| known.0)
    }

    fn physical(&mut self, register: Register) -> PhysicalRegister {
        let bank = match register {
            Register::Physical(register) => return register,
            Register::Virtual { bank: Bank::AnyVector, .. } => Bank::Vgpr,
            Register::Virtual { bank, .. } => bank,
        };
        if let Some(known) = self.stand_ins.iter().find(|known| known.0 == register) {
            return known.1;
        }
        let (words, range) = (
            register.halves().div_ceil(2) as u16,
            if bank == Bank::Sgpr { SCALAR_STAND_INS } else { VECTOR_STAND_INS },
        );
        let last = self.stand_ins.iter().rev().map(|known| known.1).find(|known| known.bank == bank);
        let next = last
            .map(|last| ((last.first + last.halves) / 2).next_multiple_of(words.next_power_of_two().min(4)));
        let first = next.filter(|next| next + words <= range.end).unwrap_or(range.start);
        let stand_in = PhysicalRegister { bank, first: 2 * first, halves: 2 * words };
        self.stand_ins.push((register, stand_in));
        stand_in
    }
}

/// As assembly writes it.
pub fn spelled_register(register: PhysicalRegister) -> String {
    let name = register.to_string();
    let prefix = match register.bank {
        Bank::Vgpr | Bank::AnyVector => "v",
        Bank::Agpr => "a",
        Bank::Sgpr => "s",
        Bank::Special if name.starts_with("ttmp") => "ttmp",
        Bank::Special => return name.replace("flat_scr", "flat_scratch"),
    };
    match (register.first / 2, (register.first + register.halves - 1) / 2) {
        (first, last) if first == last => format!("{prefix}{first}"),
        (first, last) => format!("{prefix}[{first}:{last}]"),
    }
}

//! Reads the instructions inside inline assembly, which LLVM's own pass does not look at.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::asm::{Assembler, Cause, Listing, ParseError, limits};
use crate::hazard::{Fragment, Fragments};
use crate::ir::{Function, InlineAsm, Instruction, Operand, Origin, Register};
use crate::isa::{Bank, Cpu, PhysicalRegister};

/// The code of each statement of inline assembly that can be read, and the first that cannot, with the reason.
pub(super) fn fragments(
    function: &Function,
    cpu: Cpu,
    assembler: &Assembler,
) -> (Fragments, Option<(Origin, ParseError)>) {
    let (mut fragments, mut unread) = (Fragments::default(), None);
    // Unrolled code repeats its statements, and one with a macro costs a run of llvm-mc.
    let mut by_text = FxHashMap::<String, Option<Rc<Fragment>>>::default();
    let mut total = 0;
    let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
    for instruction in instructions.flat_map(Instruction::members) {
        let (Some(asm), Some(origin)) = (&instruction.inline_asm, instruction.origin) else { continue };
        let known = by_text.entry(filled_in(asm, &instruction.operands)).or_insert_with_key(|text| {
            read(text, cpu, assembler)
                .map(Rc::new)
                .map_err(|error| unread.get_or_insert((origin, error)))
                .ok()
        });
        let Some(fragment) = known else { continue };
        total += fragment.texts.len();
        if let Err(limit) = limits::INSTRUCTIONS.check(total) {
            unread.get_or_insert((origin, Cause::Limit(limit).into()));
            break;
        }
        fragments.insert(origin, Rc::clone(fragment));
    }
    (fragments, unread)
}

fn read(text: &str, cpu: Cpu, assembler: &Assembler) -> Result<Fragment, ParseError> {
    let listing = match Listing::parse_with(text, Some(cpu), assembler) {
        Err(error) if error.cause == Cause::Empty => return Ok(Fragment::default()),
        listing => listing?,
    };
    let texts = listing.origins().map(|origin| listing.text_of(origin).to_owned()).collect();
    Ok(Fragment { functions: listing.functions, texts })
}

/// The template as LLVM would print it. What is not a known operand stays, for the reader to refuse.
fn filled_in(asm: &InlineAsm, operands: &[Operand]) -> String {
    let mut text = String::new();
    let mut rest = asm.text.as_str();
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let (reference, following) = match after.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
            Some(braced) => braced,
            None if after.starts_with('$') => after.split_at(1),
            None => after.split_at(after.bytes().take_while(u8::is_ascii_digit).count()),
        };
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let operand =
            number.parse::<usize>().ok().and_then(|number| operands.get(*asm.arguments.get(number)?));
        match (operand, modifier) {
            (Some(Operand::Register(operand)), _) => match operand.register {
                Register::Physical(register) => text.push_str(&spelled(register)),
                Register::Virtual { .. } => text.push_str("[virtual]"),
            },
            (Some(Operand::Immediate(value)), "n") => text.push_str(&value.wrapping_neg().to_string()),
            (Some(Operand::Immediate(value)), _) => text.push_str(&value.to_string()),
            (Some(_), _) => text.push_str("symbol"),
            (None, "uid") => text.push('0'),
            (None, "comment") => text.push(';'),
            (None, "private") => text.push_str(".L"),
            (None, _) if reference == "$" => text.push('$'),
            (None, _) => text.push_str(&format!("[${reference}]")),
        }
        rest = following;
    }
    text + rest
}

fn spelled(register: PhysicalRegister) -> String {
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

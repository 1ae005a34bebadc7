//! Reads the instructions inside inline assembly, which LLVM does not look at.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::symbol::Maker;
use super::template::Filled;
use super::{Assembler, Cause, Listing, ParseError, limits};
use crate::ir::{
    Function, InlineAsm, InlineCode, Instruction, Operand, OperandFlags, Origin, Register, RegisterOperand,
};
use crate::isa::{Cpu, OpcodeFlags, PhysicalRegister};

/// Gives each statement of inline assembly its code, and what follows from that. Returns the first that cannot be
/// read, with the reason.
pub fn read_inline(function: &mut Function, cpu: Cpu, assembler: &Assembler) -> Option<(Origin, ParseError)> {
    let mut reader = Reader { cpu, assembler, by_text: FxHashMap::default(), total: 0, unread: None };
    for head in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        reader.read(head);
        head.bundled.iter_mut().for_each(|member| reader.read(member));
    }
    reader.unread
}

/// The code of a statement whose operands are filled in.
pub(super) fn read_statement(text: &str, cpu: Cpu, assembler: &Assembler) -> Result<InlineCode, ParseError> {
    let listing = match Listing::parse_as(text, Some(cpu), assembler, Maker::InlineAuthor) {
        Err(error) if error.cause == Cause::Empty => return Ok(InlineCode::default()),
        listing => listing?,
    };
    let texts = listing.origins().map(|origin| listing.text_of(origin).to_owned()).collect();
    let offsets = listing.places.iter().map(|place| place.marker.offset).collect();
    Ok(InlineCode { functions: listing.functions, texts, offsets })
}

struct Reader<'a> {
    cpu: Cpu,
    assembler: &'a Assembler,
    /// Unrolled code repeats its statements, and one with a macro costs a run of llvm-mc.
    by_text: FxHashMap<String, Result<InlineCode, ParseError>>,
    /// The instructions read so far.
    total: usize,
    unread: Option<(Origin, ParseError)>,
}

impl Reader<'_> {
    fn read(&mut self, statement: &mut Instruction) {
        let (Some(asm), Some(origin)) = (&mut statement.inline_asm, statement.origin) else { return };
        match self.code_of(asm, &statement.operands) {
            Ok(code) => {
                const ORDERED: OpcodeFlags =
                    OpcodeFlags::MAY_LOAD.union(OpcodeFlags::MAY_STORE).union(OpcodeFlags::SIDE_EFFECTS);
                asm.side_effects |= code
                    .instructions()
                    .any(|inner| inner.is(ORDERED) || !inner.counters(self.cpu).is_empty());
                asm.undeclared = undeclared(&code, &statement.operands);
                asm.code = Some(Arc::new(code));
            }
            Err(error) => _ = self.unread.get_or_insert((origin, error)),
        }
    }

    fn code_of(&mut self, asm: &InlineAsm, operands: &[Operand]) -> Result<InlineCode, ParseError> {
        let filled = Filled::new(asm, operands);
        let read = |text: &String| read_statement(text, self.cpu, self.assembler);
        let known = self.by_text.entry(filled.text.clone()).or_insert_with_key(read);
        let code = known.as_ref().map_err(ParseError::clone)?;
        self.total += code.texts.len();
        limits::INSTRUCTIONS.check(self.total).map_err(Cause::Limit)?;
        let mut code = code.clone();
        code.offsets.iter_mut().for_each(|offset| *offset = filled.in_template(*offset));
        let blocks = code.functions.iter_mut().flat_map(|function| &mut function.blocks);
        for operand in
            blocks.flat_map(|block| &mut block.instructions).flat_map(Instruction::all_operands_mut)
        {
            if let Operand::Register(operand) = operand {
                operand.register = filled.meant_by(operand.register);
            }
        }
        Ok(code)
    }
}

/// The registers that the code reads before it writes them, and those that it writes, less the declared ones.
fn undeclared(code: &InlineCode, operands: &[Operand]) -> Vec<RegisterOperand> {
    let declared = |wanted: RegisterOperand| {
        // A clobber of M0 or SCC is often `dead`, though a later statement reads the value.
        let is_passed_on =
            [PhysicalRegister::M0, PhysicalRegister::SCC].map(Register::Physical).contains(&wanted.register);
        let suits = |own: &RegisterOperand| {
            !is_passed_on || own.is_def() == wanted.is_def() && !own.flags.contains(OperandFlags::DEAD)
        };
        operands.iter().any(
            |operand| matches!(operand, Operand::Register(own) if own.register.overlaps(wanted.register) && suits(own)),
        )
    };
    let mut found = Vec::<RegisterOperand>::new();
    for inner in code.instructions() {
        let (reads, writes) =
            (inner.registers().filter(|one| !one.is_def()), inner.registers().filter(|one| one.is_def()));
        for operand in reads.chain(writes) {
            let is_known = |known: &RegisterOperand| {
                known.register == operand.register && (known.is_def() || !operand.is_def())
            };
            if !found.iter().any(is_known) {
                let flags = operand.flags & OperandFlags::DEF | OperandFlags::IMPLICIT;
                found.push(RegisterOperand { flags, ..operand });
            }
        }
    }
    let is_exec =
        |operand: &RegisterOperand| operand.register.overlaps(Register::Physical(PhysicalRegister::EXEC));
    // A statement that writes EXEC twice narrows it and puts it back, which nothing outside can see.
    let restores_exec = code
        .instructions()
        .filter(|inner| inner.registers().any(|one| one.is_def() && is_exec(&one)))
        .count()
        > 1;
    found.retain(|operand| !(declared(*operand) || is_exec(operand) && (restores_exec || !operand.is_def())));
    found
}

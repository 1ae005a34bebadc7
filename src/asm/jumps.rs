//! Follows every jump of a program. One that cannot be followed is an error: the code behind it would
//! otherwise seem checked.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::addresses::Addresses;
use super::error::{Cause, ParseError};
use super::layout;
use super::program::{Assembled, Label};
use super::statement::{StatementKind, Statements, first_word, is_name};
use super::symbol::{Maker, Symbol};
use super::word::integer;
use crate::ir::{Function, Instruction, Operand, Register};
use crate::isa::{Bank, Opcode, OpcodeFlags, PhysicalRegister};
use crate::reading::excerpt;

/// s[30:31], where the calling convention keeps it.
const RETURN_ADDRESS: Register =
    Register::Physical(PhysicalRegister { bank: Bank::Sgpr, first: 60, halves: 4 });
/// How many instructions may lie between the `s_getpc_b64` of a long jump and its `s_setpc_b64`.
const LONG_JUMP_LENGTH: usize = 12;

/// Where a jump leads.
enum Target {
    /// An index into the program's code.
    Code(usize),
    /// A return, or a call that does not come back.
    Outside,
    /// Past the end of its function, which a correct program never does.
    Nowhere,
}

struct Jumps<'a> {
    program: &'a Assembled<'a>,
    /// Those that the program was read from.
    statements: &'a Statements,
    /// The registers that calls put their return addresses in.
    links: FxHashSet<Register>,
    only_calls: OnceCell<bool>,
    addresses: OnceCell<Addresses>,
}

/// The program's functions.
pub(super) fn functions(
    program: &mut Assembled,
    statements: &Statements,
) -> Result<Vec<Function>, ParseError> {
    let calls = program.code.iter().filter(|instruction| instruction.is(OpcodeFlags::CALL));
    let links = calls.filter_map(first_register).chain([RETURN_ADDRESS]).collect();
    let reader =
        Jumps { program, statements, links, only_calls: OnceCell::new(), addresses: OnceCell::new() };
    let mut targets = Vec::new();
    for at in 0..program.code.len() {
        let target = reader.target(at).map_err(|cause| cause.at(program.places.raw[at].marker.line))?;
        targets.extend(target.map(|target| (at, target)));
    }
    let mut jumps = Vec::new();
    for (at, target) in targets {
        match target {
            Target::Code(target) => jumps.push((at, target)),
            Target::Outside => program.code[at].opcode = Some(Opcode::S_SETPC_B64_RETURN),
            // It still ends its block.
            Target::Nowhere if program.fallen_into.get(at + 1) == Some(&true) => jumps.push((at, at + 1)),
            Target::Nowhere => {}
        }
    }
    layout::cut(program, &jumps)
}

impl Jumps<'_> {
    fn target(&self, at: usize) -> Result<Option<Target>, Cause> {
        let instruction = &self.program.code[at];
        let Some(opcode) = instruction.opcode.filter(|opcode| opcode.is(OpcodeFlags::SALU)) else {
            return Ok(None);
        };
        match opcode.name() {
            "S_SETPC_B64" => self.computed_target(at).map(Some),
            "S_CBRANCH_G_FORK" | "S_CBRANCH_I_FORK" | "S_CBRANCH_JOIN" => Err(Cause::ComputedJump),
            "S_ADD_PC_I64" => {
                self.label(symbols(self.operands(at)).next().ok_or(Cause::ComputedJump)?).map(Some)
            }
            _ if opcode.is(OpcodeFlags::BRANCH) => self.branch_target(at).map(Some),
            _ => Ok(None),
        }
    }

    fn branch_target(&self, at: usize) -> Result<Target, Cause> {
        let operand = self.operands(at);
        let by_offset = |words: i64| self.after(at, 4 * i64::from(words as i16), operand);
        let encoded = self.program.encoding(at).and_then(|encoding| encoding.words().next());
        match (integer(&operand.to_ascii_lowercase()), encoded, self.program.maker) {
            (_, Some(word), Maker::Disassembler(_)) => by_offset(word.into()),
            (Some(words), ..) => by_offset(words),
            // llvm-objdump lists only one of the labels at an address, and may name another in the jump.
            (None, Some(word), _) => self.label(operand).or_else(|_| by_offset(word.into())),
            (None, None, _) => self.label(operand),
        }
    }

    /// A long jump adds a label's distance to `s_getpc_b64`'s result; a tail call adds a relocation.
    fn computed_target(&self, at: usize) -> Result<Target, Cause> {
        let code = &self.program.code;
        let register = first_register(&code[at]).ok_or(Cause::ComputedJump)?;
        let is_start =
            |&start: &usize| reads_pc(&code[start]) && first_register(&code[start]) == Some(register);
        let window = (at.saturating_sub(LONG_JUMP_LENGTH)..at).rev();
        let start = window.take_while(|&earlier| !code[earlier].is(OpcodeFlags::CALL)).find(is_start);
        let Some(start) = start else {
            let leaves = self.links.contains(&register) || self.is_tail_call(at);
            return if leaves { Ok(Target::Outside) } else { Err(Cause::ComputedJump) };
        };
        let is_sum = |at: &usize| code[*at].opcode.is_some_and(|opcode| opcode.name().starts_with("S_ADD_"));
        let sums = || (start + 1..at).filter(is_sum);
        match sums().find_map(|sum| Some((self.operands(sum), self.symbol_in(sum)?))) {
            Some((operands, _)) if operands.contains('@') => Ok(Target::Outside),
            _ if !self.is_fixed(start + 1..at) => Err(Cause::ComputedJump),
            Some((_, label)) => self.label(label),
            None => {
                let constants =
                    sums().flat_map(|sum| (1..3).filter_map(move |index| code[sum].immediate(index)));
                match constants.map(|constant| i64::from(constant as i32)).sum() {
                    // An object that is not yet linked has zeros in place of its relocations.
                    0 => Ok(Target::Outside),
                    bytes if self.is_function(start, bytes) => Ok(Target::Outside),
                    bytes => self.after(start, bytes, self.operands(at)),
                }
            }
        }
    }

    /// Whether a jump through a register of unknown value must lead to the start of a function.
    fn is_tail_call(&self, at: usize) -> bool {
        match self.program.maker {
            Maker::Compiler => true,
            Maker::Unknown => *self.only_calls.get_or_init(|| self.knows_only_entries()),
            // A kernel has no caller to return to.
            Maker::Disassembler(symbols) => {
                let own = self.address(at, 0).and_then(|address| Symbol::around(symbols, address));
                own.is_some_and(|own| own.kernel.is_none() && own.end.is_some())
                    && *self.only_calls.get_or_init(|| self.takes_no_inner_address())
            }
        }
    }

    /// In a code object: whether each `s_getpc_b64` at once gets a constant added, as LLVM does it, that leads to a
    /// function or away from this code.
    fn takes_no_inner_address(&self) -> bool {
        let code = &self.program.code;
        let is_outer = |at: usize| {
            let sum = code.get(at + 1).filter(|sum| sum.opcode.is_some_and(|own| own.name() == "S_ADD_U32"));
            sum.and_then(|sum| sum.immediate(2)).map(|bytes| i64::from(bytes as i32)).is_some_and(|bytes| {
                bytes == 0 || self.is_function(at, bytes) || self.after(at, bytes, "").is_err()
            })
        };
        (0..code.len()).all(|at| !reads_pc(&code[at]) || is_outer(at))
    }

    /// Whether the only addresses of code that the file takes are those of its declared functions. A jump through
    /// any register is then a tail call.
    fn knows_only_entries(&self) -> bool {
        let Assembled { code, labels, functions, .. } = self.program;
        let is_relocated =
            |at: usize| (at..code.len()).take(LONG_JUMP_LENGTH).any(|next| self.operands(next).contains('@'));
        let is_inner = |name: &str| {
            name == "." || matches!(labels.get(name), Some(Label::Code(_))) && !functions.contains(name)
        };
        let directives =
            self.statements.list.iter().filter(|statement| statement.kind == StatementKind::Directive);
        let directives = directives.map(|statement| first_word(self.statements.text_of(statement)));
        let mut operands = directives
            .filter_map(|(name, operands)| (!name.eq_ignore_ascii_case(".size")).then_some(operands))
            .chain(
                (0..code.len()).filter(|&at| !code[at].is(OpcodeFlags::BRANCH)).map(|at| self.operands(at)),
            );
        !functions.is_empty()
            && (0..code.len()).all(|at| !reads_pc(&code[at]) || is_relocated(at))
            && !operands.any(|operands| symbols(operands).any(is_inner))
    }

    /// Whether the additions among these instructions read only what `s_getpc_b64` and they themselves wrote,
    /// unlike those of a jump through a table.
    fn is_fixed(&self, range: std::ops::Range<usize>) -> bool {
        let mut known: Vec<_> = first_register(&self.program.code[range.start - 1]).into_iter().collect();
        for instruction in &self.program.code[range] {
            let scalars = || instruction.registers().filter(|operand| operand.register.bank() == Bank::Sgpr);
            let is_known = |register: Register| known.iter().any(|known| known.overlaps(register));
            let fixed = instruction.is(OpcodeFlags::SALU)
                && scalars().all(|each| each.is_def() || is_known(each.register));
            if !fixed && scalars().any(|each| each.is_def() && is_known(each.register)) {
                return false;
            }
            known.extend(scalars().filter(|each| fixed && each.is_def()).map(|each| each.register));
        }
        true
    }

    /// The first symbol among the sources of a scalar instruction.
    fn symbol_in(&self, at: usize) -> Option<&str> {
        let written = self.operands(at).split(',').zip(&self.program.code[at].operands);
        written.filter(|(_, operand)| **operand == Operand::Other).find_map(|(text, _)| symbols(text).next())
    }

    fn operands(&self, at: usize) -> &str {
        first_word(&self.statements.code[self.program.places.raw[at].span.clone()]).1
    }

    fn label(&self, name: &str) -> Result<Target, Cause> {
        match self.program.labels.get(name) {
            Some(&Label::Code(at)) => Ok(Target::Code(at)),
            Some(Label::End) => Ok(Target::Nowhere),
            Some(Label::Data | Label::Repeated) | None => Err(Cause::NoSuchTarget(excerpt(name))),
        }
    }

    /// In a listing, the address so many bytes after the start of an instruction.
    fn address(&self, at: usize, bytes: i64) -> Option<u64> {
        self.program.places.raw[at].address?.checked_add_signed(bytes)
    }

    /// Whether a function of the code object starts so many bytes after the end of a 4-byte instruction.
    fn is_function(&self, at: usize, bytes: i64) -> bool {
        self.address(at, bytes + 4)
            .is_some_and(|address| Symbol::at(self.program.maker.symbols(), address).is_some())
    }

    /// What lies so many bytes after the end of a 4-byte instruction.
    fn after(&self, at: usize, bytes: i64, written: &str) -> Result<Target, Cause> {
        let Assembled { places, maker, .. } = self.program;
        let found = self.addresses.get_or_init(|| {
            let last = self.program.encoding(places.len() - 1);
            let end = last.map(|last| last.address + 4 * last.words().count() as u64);
            Addresses::stated(places.iter().map(|place| place.address), end)
        });
        let own = self.address(at, 0).and_then(|address| Symbol::around(maker.symbols(), address));
        let is_end = own.is_some_and(|own| own.end.is_some() && own.end == self.address(at, bytes + 4));
        let is_filler = |to: usize| self.program.fallen_into.get(to) != Some(&true);
        match found.after(at, bytes + 4) {
            Some(to) if !(is_end && is_filler(to)) => Ok(Target::Code(to)),
            _ if is_end => Ok(Target::Nowhere),
            _ => Err(Cause::NoSuchTarget(excerpt(written))),
        }
    }
}

fn first_register(instruction: &Instruction) -> Option<Register> {
    instruction.registers().next().map(|operand| operand.register)
}

fn reads_pc(instruction: &Instruction) -> bool {
    instruction.opcode.is_some_and(|opcode| opcode.name() == "S_GETPC_B64")
}

fn symbols(expression: &str) -> impl Iterator<Item = &str> {
    let words = expression.split(|letter: char| letter.is_ascii() && !is_name(letter as u8));
    words.filter(|word| word.starts_with(|letter: char| !letter.is_ascii_digit()))
}

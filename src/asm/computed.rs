//! Follows `s_setpc_b64`, which is a return, a tail call, or a jump to an address that was built from the PC.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Cause;
use super::program::{Assembled, Label};
use super::statement::{StatementKind, first_word};
use super::symbol::{Maker, Symbol};
use super::targets::{Target, Targets, symbols};
use crate::ir::{Instruction, Operand, Register};
use crate::isa::{Bank, OpcodeFlags, PhysicalRegister};

/// s[30:31], where the calling convention keeps it.
const RETURN_ADDRESS: Register =
    Register::Physical(PhysicalRegister { bank: Bank::Sgpr, first: 60, halves: 4 });
/// How many instructions may lie between the `s_getpc_b64` of a long jump and its `s_setpc_b64`.
const LONG_JUMP_LENGTH: usize = 12;
/// How many addresses one register may be given. Each jump through it has an edge to them all.
const MOST_TARGETS: usize = 64;

pub(super) struct ComputedJumps<'a> {
    targets: &'a Targets<'a>,
    /// The registers that calls put their return addresses in.
    links: FxHashSet<Register>,
    only_calls: OnceCell<bool>,
    /// The answers of [`Self::all_given_to`].
    given: FxHashMap<Register, Result<Vec<Target>, Cause>>,
}

impl<'a> ComputedJumps<'a> {
    pub fn new(targets: &'a Targets) -> Self {
        let calls = targets.program.code.iter().filter(|instruction| instruction.is(OpcodeFlags::CALL));
        let links = calls.filter_map(first_register).chain([RETURN_ADDRESS]).collect();
        Self { targets, links, only_calls: OnceCell::new(), given: FxHashMap::default() }
    }

    /// Wherever the jump at this index may lead.
    pub fn follow(&mut self, at: usize) -> Result<Vec<Target>, Cause> {
        let code = &self.targets.program.code;
        let register = first_register(&code[at]).ok_or(Cause::ComputedJump)?;
        let is_start =
            |&start: &usize| reads_pc(&code[start]) && first_register(&code[start]) == Some(register);
        let window = (at.saturating_sub(LONG_JUMP_LENGTH)..at).rev();
        let start = window.take_while(|&earlier| !code[earlier].is(OpcodeFlags::CALL)).find(is_start);
        if start.is_none() && (self.links.contains(&register) || self.is_tail_call(at)) {
            return Ok(vec![Target::Outside]);
        }
        if !self.given.contains_key(&register) {
            self.given.insert(register, self.all_given_to(register));
        }
        let is_straight = |start: usize| !code[start..at].iter().any(|own| own.is(OpcodeFlags::BRANCH));
        match (start, &self.given[&register]) {
            (Some(start), given) if given.is_err() || is_straight(start) => Ok(vec![self.built(start, at)?]),
            (_, given) => given.clone(),
        }
    }

    /// The addresses that a register may hold, if all that ever writes it is an `s_getpc_b64` and the two halves of an
    /// addition straight after. Hand-written kernels choose among variants of a routine so.
    fn all_given_to(&self, register: Register) -> Result<Vec<Target>, Cause> {
        let code = &self.targets.program.code;
        let writes =
            |own: &Instruction| own.registers().any(|each| each.is_def() && each.register.overlaps(register));
        let (mut writers, mut given) = ((0..code.len()).filter(|&at| writes(&code[at])), Vec::new());
        while let Some(start) = writers.next() {
            let is_built = reads_pc(&code[start])
                && writers.by_ref().take(2).eq([start + 1, start + 2])
                && matches!(
                    [1, 2].map(|step| name(&code[start + step])),
                    ["S_ADD_U32", "S_ADDC_U32"] | ["S_SUB_U32", "S_SUBB_U32"]
                );
            if !is_built || given.len() == MOST_TARGETS {
                return Err(Cause::ComputedJump);
            }
            given.push(self.built(start, start + 3)?);
        }
        let is_inside = !given.is_empty() && given.iter().all(|own| matches!(own, Target::Code(_)));
        if is_inside { Ok(given) } else { Err(Cause::ComputedJump) }
    }

    /// What the instructions from the `s_getpc_b64` at `start` up to `end` make of its result. A long jump adds a
    /// distance; a tail call adds a relocation.
    fn built(&self, start: usize, end: usize) -> Result<Target, Cause> {
        let (targets, code) = (self.targets, &self.targets.program.code);
        let sums = || {
            (start + 1..end)
                .filter(|&at| ["S_ADD_", "S_SUB_"].iter().any(|own| name(&code[at]).starts_with(own)))
        };
        match sums().find_map(|sum| Some((targets.operands(sum), self.symbol_in(sum)?))) {
            Some((operands, _)) if operands.contains('@') => Ok(Target::Outside),
            _ if !self.is_fixed(start + 1..end) => Err(Cause::ComputedJump),
            Some((_, label)) => targets.label(label),
            None => {
                let constants = |sum: usize| {
                    let sign = if name(&code[sum]).starts_with("S_SUB_") { -1 } else { 1 };
                    (1..3).filter_map(move |index| Some(sign * i64::from(code[sum].immediate(index)? as i32)))
                };
                match sums().flat_map(constants).sum() {
                    // An object that is not yet linked has zeros in place of its relocations.
                    0 => Ok(Target::Outside),
                    bytes if targets.is_function(start, bytes) => Ok(Target::Outside),
                    bytes => targets.after(start, bytes, &format!("{bytes:+} bytes")),
                }
            }
        }
    }

    /// Whether a jump through a register of unknown value must lead to the start of a function.
    fn is_tail_call(&self, at: usize) -> bool {
        match self.targets.program.maker {
            Maker::Compiler => true,
            Maker::Unknown | Maker::InlineAuthor => {
                *self.only_calls.get_or_init(|| self.knows_only_entries())
            }
            // A kernel has no caller to return to.
            Maker::Disassembler(symbols) => {
                let own = self.targets.address(at, 0).and_then(|address| Symbol::around(symbols, address));
                own.is_some_and(|own| own.kernel.is_none() && own.end.is_some())
                    && *self.only_calls.get_or_init(|| self.takes_no_inner_address())
            }
        }
    }

    /// In a code object: whether each `s_getpc_b64` at once gets a constant added, as LLVM does it, that leads to a
    /// function or away from this code.
    fn takes_no_inner_address(&self) -> bool {
        let code = &self.targets.program.code;
        let is_outer = |at: usize| {
            let sum = code.get(at + 1).filter(|sum| name(sum) == "S_ADD_U32");
            sum.and_then(|sum| sum.immediate(2)).map(|bytes| i64::from(bytes as i32)).is_some_and(|bytes| {
                bytes == 0
                    || self.targets.is_function(at, bytes)
                    || self.targets.after(at, bytes, "").is_err()
            })
        };
        (0..code.len()).all(|at| !reads_pc(&code[at]) || is_outer(at))
    }

    /// Whether the only addresses of code that the file takes are those of its declared functions. A jump through
    /// any register is then a tail call.
    fn knows_only_entries(&self) -> bool {
        let Assembled { code, labels, functions, .. } = self.targets.program;
        let is_relocated = |at: usize| {
            (at..code.len()).take(LONG_JUMP_LENGTH).any(|next| self.targets.operands(next).contains('@'))
        };
        let is_inner = |name: &str| {
            name == "." || matches!(labels.get(name), Some(Label::Code(_))) && !functions.contains(name)
        };
        let directives = self
            .targets
            .statements
            .list
            .iter()
            .filter(|statement| statement.kind == StatementKind::Directive);
        let directives = directives.map(|statement| first_word(self.targets.statements.text_of(statement)));
        let mut operands = directives
            .filter_map(|(name, operands)| (!name.eq_ignore_ascii_case(".size")).then_some(operands))
            .chain(
                (0..code.len())
                    .filter(|&at| !code[at].is(OpcodeFlags::BRANCH))
                    .map(|at| self.targets.operands(at)),
            );
        !functions.is_empty()
            && (0..code.len()).all(|at| !reads_pc(&code[at]) || is_relocated(at))
            && !operands.any(|operands| symbols(operands).any(is_inner))
    }

    /// Whether the additions among these instructions read only what `s_getpc_b64` and they themselves wrote,
    /// unlike those of a jump through a table.
    fn is_fixed(&self, range: std::ops::Range<usize>) -> bool {
        let mut known: Vec<_> =
            first_register(&self.targets.program.code[range.start - 1]).into_iter().collect();
        for instruction in &self.targets.program.code[range] {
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
        let written = self.targets.operands(at).split(',').zip(&self.targets.program.code[at].operands);
        written.filter(|(_, operand)| **operand == Operand::Other).find_map(|(text, _)| symbols(text).next())
    }
}

fn first_register(instruction: &Instruction) -> Option<Register> {
    instruction.registers().next().map(|operand| operand.register)
}

fn reads_pc(instruction: &Instruction) -> bool {
    name(instruction) == "S_GETPC_B64"
}

fn name(instruction: &Instruction) -> &'static str {
    instruction.opcode.map_or("", |opcode| opcode.name())
}

//! Instructions.

use std::sync::Arc;

use super::{MemoryAccess, Operand, RegisterOperand};
use crate::isa::Opcode;

index_vec::define_index_type! {
    /// An instruction's place in the table of whatever read it: the way back to its text, or to the
    /// compiler's own object. Distinct within a function as read; a rematerialised copy shares its original's.
    pub struct Origin = u32;
}

/// A line of the kernel's source, from debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    /// The file's path, as the compiler recorded it.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
}

/// The text of an `INLINEASM`, and what its author declared about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InlineAsm {
    /// The template, unescaped, with `$0` and the like still in it.
    pub text: String,
    /// For each `$N`, its index among the instruction's operands.
    pub arguments: Vec<usize>,
    /// Declared `volatile`.
    pub side_effects: bool,
    /// May read memory.
    pub may_load: bool,
    /// May write memory.
    pub may_store: bool,
}

impl InlineAsm {
    /// The bits of an `INLINEASM`'s second operand.
    pub const SIDE_EFFECTS: i64 = 1;
    pub const LOADS: i64 = 8;
    pub const STORES: i64 = 16;

    /// Assembly with those bits, and as yet no arguments.
    pub fn new(text: String, properties: i64) -> Self {
        Self {
            text,
            arguments: Vec::new(),
            side_effects: properties & Self::SIDE_EFFECTS != 0,
            may_load: properties & Self::LOADS != 0,
            may_store: properties & Self::STORES != 0,
        }
    }
}

/// One machine instruction, or a bundle of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instruction {
    /// `None` for an opcode that the models lack: it never moves, and nothing moves past it.
    pub opcode: Option<Opcode>,
    /// In LLVM's order: explicit definitions, explicit uses, then all implicit operands.
    pub operands: Vec<Operand>,
    /// Its memory operands. With none, an access may touch anything.
    pub memory: Vec<MemoryAccess>,
    /// The rest of the bundle that this instruction heads.
    pub bundled: Vec<Instruction>,
    /// Present on `INLINEASM`.
    pub inline_asm: Option<Box<InlineAsm>>,
    /// MIR's `nofpexcept`: it raises no floating-point exception, whatever its opcode may do.
    pub no_fp_exception: bool,
    /// `None` for one that a pass made, such as padding.
    pub origin: Option<Origin>,
}

impl Instruction {
    /// This instruction, then the rest of its bundle.
    pub fn members(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.bundled)
    }

    /// Its own register operands, without those of the rest of its bundle.
    pub fn registers(&self) -> impl Iterator<Item = RegisterOperand> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Register(register) => Some(*register),
            _ => None,
        })
    }

    /// The register operands of the whole bundle.
    pub fn all_registers(&self) -> impl Iterator<Item = RegisterOperand> {
        self.members().flat_map(Self::registers)
    }

    /// The operands of the whole bundle, to be changed.
    pub fn all_operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.operands.iter_mut().chain(self.bundled.iter_mut().flat_map(|member| &mut member.operands))
    }

    /// The integer at this operand index, if it is one.
    pub fn immediate(&self, index: usize) -> Option<i64> {
        match self.operands.get(index) {
            Some(Operand::Immediate(value)) => Some(*value),
            _ => None,
        }
    }
}

//! Instructions.

use std::sync::Arc;

use super::Origin;
use super::{InlineAsm, MemoryAccess, Operand, RegisterOperand};
use crate::isa::Opcode;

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
    /// On a fence: it releases LDS to the work-group, and so waits for all LDS accesses and loads to LDS.
    pub releases_lds: bool,
    /// It was read from assembly, and has none of the bits of [`Self::has_cache_policy`].
    pub default_cache_policy: bool,
    /// `None` for one that a pass made, such as padding.
    pub origin: Option<Origin>,
}

impl Instruction {
    /// This instruction, then the rest of its bundle.
    pub fn members(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.bundled)
    }

    /// An instruction that a pass makes, with at most one operand.
    pub fn new(opcode: Opcode, immediate: Option<i64>) -> Self {
        let operands = immediate.map(Operand::Immediate).into_iter().collect();
        Self { opcode: Some(opcode), operands, ..Self::default() }
    }

    /// Its own register operands, without those of the rest of its bundle. Those that inline assembly has not
    /// declared come last.
    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = RegisterOperand> {
        let declared = self.operands.iter().filter_map(|operand| match operand {
            Operand::Register(register) => Some(*register),
            _ => None,
        });
        declared.chain(self.undeclared().iter().copied())
    }

    /// See [`InlineAsm::undeclared`].
    #[inline]
    pub fn undeclared(&self) -> &[RegisterOperand] {
        self.inline_asm.as_ref().map_or(&[], |asm| &asm.undeclared)
    }

    /// The register operands of the whole bundle.
    pub fn all_registers(&self) -> impl Iterator<Item = RegisterOperand> {
        self.members().flat_map(Self::registers)
    }

    /// The operands of the whole bundle, to be changed.
    pub fn all_operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.operands.iter_mut().chain(self.bundled.iter_mut().flat_map(|member| &mut member.operands))
    }

    /// Whether an access has `glc`, `slc`, `scc`, `sc0` or `sc1`; `nt` is only a hint. Any that was not read from
    /// assembly may have.
    pub fn has_cache_policy(&self) -> bool {
        !self.default_cache_policy
    }

    /// The integer at this operand index, if it is one.
    pub fn immediate(&self, index: usize) -> Option<i64> {
        match self.operands.get(index) {
            Some(Operand::Immediate(value)) => Some(*value),
            _ => None,
        }
    }
}

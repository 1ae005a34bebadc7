//! States a scheduled function as changes to the one that the compiler described. Whatever cannot be stated so
//! is refused, never dropped.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Refusal;
use super::read::take;
use super::types::{
    Addition, Compiler, Edit, List, NONE, RawChanges, RawFunction, RawOperand, Text, operand_kind,
};
use crate::ir::{Function, Instruction, Operand, OperandFlags, Register};
use crate::isa::Opcode;

/// What [`RawChanges`] lends.
#[derive(Default)]
pub struct Changes {
    placements: Vec<u32>,
    block_sizes: Vec<u32>,
    new_registers: Vec<u32>,
    edits: Vec<Edit>,
    additions: Vec<Addition>,
    /// The compiler's numbers for the opcodes added.
    opcodes: FxHashMap<Opcode, u32>,
    occupancy: u32,
    pub changes_anything: bool,
}

impl Changes {
    pub fn between(before: &RawFunction, after: &Function, compiler: &Compiler) -> Result<Self, Refusal> {
        let mut rest = before.operands.items();
        let operands: Vec<_> =
            before.instructions.items().iter().map(|one| take(&mut rest, one.operands)).collect();
        let mut changes = Self { occupancy: after.attributes.occupancy.unwrap_or(0), ..Self::default() };
        for register in after.registers.iter().skip(before.classes.items().len()) {
            let like = register.copy_of.ok_or_else(|| internal("a new register has no class"))?;
            changes.new_registers.push(like.raw());
        }
        let mut placed = FixedBitSet::with_capacity(operands.len());
        for block in &after.blocks {
            let start = changes.placements.len();
            for head in &block.instructions {
                if head.origin.is_none() {
                    changes.add(head, compiler)?;
                    continue;
                }
                for member in head.members() {
                    let origin = member.origin.ok_or_else(|| internal("a bundle gained a member"))?;
                    if placed.put(origin.index()) && !head.bundled.is_empty() {
                        return Err(internal("a bundle was copied"));
                    }
                    changes.edit(operands[origin.index()], member)?;
                    changes.placements.push(origin.raw());
                }
            }
            changes.block_sizes.push((changes.placements.len() - start) as u32);
        }
        changes.changes_anything = !changes.edits.is_empty()
            || changes.occupancy != before.occupancy
            || !changes.placements.iter().copied().eq(0..operands.len() as u32)
            || !changes.block_sizes.iter().eq(before.blocks.items().iter().map(|block| &block.instructions));
        Ok(changes)
    }

    /// Places an instruction that a pass made.
    fn add(&mut self, new: &Instruction, compiler: &Compiler) -> Result<(), Refusal> {
        let (Some(known), &[Operand::Immediate(immediate)], []) =
            (new.opcode, &new.operands[..], &new.bundled[..])
        else {
            return Err(internal("a new instruction is more than an opcode and an integer"));
        };
        let look_up = || (compiler.opcode)(compiler.context, Text::new(known.name().as_bytes()));
        let opcode = *self.opcodes.entry(known).or_insert_with(look_up);
        if opcode == NONE {
            return Err(Refusal::Unknown("opcode", known.name().to_owned()));
        }
        self.additions.push(Addition { immediate, opcode });
        self.placements.push(NONE);
        Ok(())
    }

    /// Adds the edits of the instruction that is placed next.
    fn edit(&mut self, before: &[RawOperand], after: &Instruction) -> Result<(), Refusal> {
        if before.len() != after.operands.len() {
            return Err(internal("an instruction gained or lost an operand"));
        }
        let placement = self.placements.len() as u32;
        for (operand, (old, new)) in (0..).zip(before.iter().zip(&after.operands)) {
            let unchanged =
                Edit { placement, operand, virtual_register: NONE, flags: old.flags, is_cleared: false };
            let edit = match (old.kind, *new) {
                (operand_kind::VIRTUAL | operand_kind::PHYSICAL, Operand::Register(new)) => {
                    let virtual_register = match new.register {
                        Register::Virtual { id, .. } if i64::from(id.raw()) != old.value => id.raw(),
                        _ => NONE,
                    };
                    Edit {
                        virtual_register,
                        flags: (new.flags - OperandFlags::SUBREGISTER).bits(),
                        ..unchanged
                    }
                }
                (operand_kind::VIRTUAL | operand_kind::PHYSICAL, Operand::Other) if after.is_debug() => {
                    Edit { is_cleared: true, ..unchanged }
                }
                (operand_kind::IMMEDIATE, Operand::Immediate(value)) if value == old.value => unchanged,
                (operand_kind::VIRTUAL | operand_kind::PHYSICAL | operand_kind::IMMEDIATE, _) => {
                    return Err(internal("an operand changed in more than its register"));
                }
                _ => unchanged,
            };
            if edit != unchanged {
                self.edits.push(edit);
            }
        }
        Ok(())
    }

    pub fn lend(&self) -> RawChanges<'_> {
        RawChanges {
            placements: List::new(&self.placements),
            block_sizes: List::new(&self.block_sizes),
            new_registers: List::new(&self.new_registers),
            edits: List::new(&self.edits),
            additions: List::new(&self.additions),
            occupancy: self.occupancy,
        }
    }
}

fn internal(cause: &str) -> Refusal {
    Refusal::Internal(cause.to_owned())
}

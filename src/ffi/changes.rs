//! States a scheduled function as changes to the one that the compiler described. Whatever cannot be stated so
//! is refused, never dropped.

use std::iter::{once, repeat_n};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Refusal;
use super::types::{Addition, Compiler, Edit, List, NONE, RawChanges, Template, Text};
use crate::ir::{Block, Function, Instruction, Operand, OperandFlags, Origin, Register};
use crate::isa::Opcode;

/// What [`RawChanges`] lends.
#[derive(Default)]
pub struct Changes {
    placements: Vec<u32>,
    block_sizes: Vec<u32>,
    new_registers: Vec<u32>,
    edits: Vec<Edit>,
    additions: Vec<Addition>,
    /// The new templates of inline assembly, each with its placement.
    templates: Vec<(u32, String)>,
    /// The compiler's numbers for the opcodes added.
    opcodes: FxHashMap<Opcode, u32>,
    occupancy: u32,
    pub changes_anything: bool,
}

impl Changes {
    /// `before` is the function as it was read, so its origins count up from 0.
    pub fn between(before: &Function, after: &Function, compiler: &Compiler) -> Result<Self, Refusal> {
        require_same_shape(before, after)?;
        let mut changes = Self { occupancy: after.attributes.occupancy.unwrap_or(0), ..Self::default() };
        for register in after.registers.iter().skip(before.registers.len()) {
            let like = register.copy_of.ok_or_else(|| internal("a new register has no class"))?;
            changes.new_registers.push(like.raw());
        }
        let mut originals = Originals::of(before);
        for block in &after.blocks {
            let start = changes.placements.len();
            for head in &block.instructions {
                match head.origin {
                    Some(origin) => changes.place(originals.take(origin)?, head)?,
                    None => changes.add(head, compiler)?,
                }
            }
            changes.block_sizes.push((changes.placements.len() - start) as u32);
        }
        let old_sizes = before.blocks.iter().map(|block| members(block).count() as u32);
        changes.changes_anything = !changes.edits.is_empty()
            || !changes.templates.is_empty()
            || after.attributes.occupancy != before.attributes.occupancy
            || !changes.placements.iter().copied().eq(0..originals.heads.len() as u32)
            || !changes.block_sizes.iter().copied().eq(old_sizes);
        Ok(changes)
    }

    /// Puts inline assembly in place of these instructions.
    pub fn replacing(
        function: &Function,
        assembly: Vec<(Origin, String)>,
        compiler: &Compiler,
    ) -> Result<Self, Refusal> {
        let templates = assembly.into_iter().map(|(origin, text)| (origin.raw(), text)).collect();
        Ok(Self { templates, changes_anything: true, ..Self::between(function, function, compiler)? })
    }

    /// Places an instruction of the compiler's, with the rest of its bundle.
    fn place(&mut self, before: &Instruction, after: &Instruction) -> Result<(), Refusal> {
        if !before.members().map(|member| member.origin).eq(after.members().map(|member| member.origin)) {
            return Err(internal("a bundle's members changed"));
        }
        for (old, new) in before.members().zip(after.members()) {
            require_same_but_operands(old, new)?;
            let placement = self.placements.len() as u32;
            let [was, is] = [old, new].map(|one| one.inline_asm.as_ref().map(|asm| &asm.text));
            self.templates.extend(is.filter(|_| was != is).map(|text| (placement, text.clone())));
            for (operand, (&was, &is)) in (0..).zip(old.operands.iter().zip(&new.operands)) {
                if was != is {
                    self.edits.push(Edit { placement, operand, ..edit(was, is, old.is_debug())? });
                }
            }
            self.placements.extend(old.origin.map(Origin::raw));
        }
        Ok(())
    }

    /// Places an instruction that a pass made.
    fn add(&mut self, new: &Instruction, compiler: &Compiler) -> Result<(), Refusal> {
        let (Some(known), [] | [Operand::Immediate(_)], [], []) =
            (new.opcode, &new.operands[..], &new.bundled[..], &new.memory[..])
        else {
            return Err(internal("a new instruction is more than an opcode and an integer"));
        };
        let look_up = || (compiler.opcode)(compiler.context, Text::new(known.name().as_bytes()));
        let opcode = *self.opcodes.entry(known).or_insert_with(look_up);
        if opcode == NONE {
            return Err(Refusal::Unknown("opcode", known.name().to_owned()));
        }
        self.additions.push(Addition { immediate: new.immediate(0).unwrap_or(0), opcode });
        self.placements.push(NONE);
        Ok(())
    }

    /// Has the compiler make the changes, and returns whether there are any.
    pub fn apply(&self, compiler: &Compiler) -> bool {
        if self.changes_anything {
            let templates: Vec<_> = self
                .templates
                .iter()
                .map(|(placement, text)| Template { text: Text::new(text.as_bytes()), placement: *placement })
                .collect();
            (compiler.apply)(
                compiler.context,
                &RawChanges { templates: List::new(&templates), ..self.lend() },
            );
        }
        self.changes_anything
    }

    /// All but the templates.
    pub fn lend(&self) -> RawChanges<'_> {
        RawChanges {
            placements: List::new(&self.placements),
            block_sizes: List::new(&self.block_sizes),
            new_registers: List::new(&self.new_registers),
            edits: List::new(&self.edits),
            additions: List::new(&self.additions),
            templates: List::new(&[]),
            occupancy: self.occupancy,
        }
    }
}

/// The compiler's instructions, by origin.
struct Originals<'a> {
    /// `None` for the rest of a bundle.
    heads: Vec<Option<&'a Instruction>>,
    placed: FixedBitSet,
}

impl<'a> Originals<'a> {
    fn of(function: &'a Function) -> Self {
        let code = function.blocks.iter().flat_map(|block| &block.instructions);
        let heads: Vec<_> =
            code.flat_map(|head| once(Some(head)).chain(repeat_n(None, head.bundled.len()))).collect();
        Self { placed: FixedBitSet::with_capacity(heads.len()), heads }
    }

    fn take(&mut self, origin: Origin) -> Result<&'a Instruction, Refusal> {
        let head = self.heads.get(origin.index()).copied().flatten();
        let head = head.ok_or_else(|| internal("an instruction left its bundle"))?;
        if self.placed.put(origin.index()) && !head.bundled.is_empty() {
            return Err(internal("a bundle was copied"));
        }
        Ok(head)
    }
}

fn members(block: &Block) -> impl Iterator<Item = &Instruction> {
    block.instructions.iter().flat_map(Instruction::members)
}

fn require_same_shape(before: &Function, after: &Function) -> Result<(), Refusal> {
    let [old_edges, new_edges] =
        [before, after].map(|function| function.blocks.iter().map(|block| (block.number, &block.successors)));
    if !old_edges.eq(new_edges) {
        return Err(internal("the control flow changed"));
    }
    if !after.registers.raw.starts_with(&before.registers.raw) {
        return Err(internal("a register's class changed"));
    }
    Ok(())
}

fn require_same_but_operands(before: &Instruction, after: &Instruction) -> Result<(), Refusal> {
    // Every field is named, so that a new one cannot be overlooked.
    let Instruction {
        opcode,
        operands,
        memory,
        inline_asm,
        no_fp_exception,
        releases_lds,
        bundled: _,
        default_cache_policy: _,
        origin: _,
    } = before;
    if operands.len() != after.operands.len() {
        return Err(internal("an instruction gained or lost an operand"));
    }
    let rest = (opcode, memory, inline_asm.is_some(), no_fp_exception, releases_lds);
    if rest
        != (
            &after.opcode,
            &after.memory,
            after.inline_asm.is_some(),
            &after.no_fp_exception,
            &after.releases_lds,
        )
    {
        return Err(internal("an instruction changed in more than its operands"));
    }
    Ok(())
}

/// What turns one operand into another that differs. The caller says where.
fn edit(before: Operand, after: Operand, is_debug: bool) -> Result<Edit, Refusal> {
    let blank = Edit { placement: 0, operand: 0, virtual_register: NONE, flags: 0, is_cleared: false };
    let (old, new) = match (before, after) {
        (Operand::Register(old), Operand::Register(new)) => (old, new),
        (Operand::Register(_), Operand::Other) if is_debug => return Ok(Edit { is_cleared: true, ..blank }),
        _ => return Err(internal("an operand that is not a register changed")),
    };
    let last_use = if old.is_def() { OperandFlags::DEAD } else { OperandFlags::KILLED };
    if !(OperandFlags::UNDEF | last_use).contains(old.flags ^ new.flags) {
        return Err(internal("an operand changed in a flag that is fixed"));
    }
    let virtual_register = match (old.register, new.register) {
        (old, new) if old == new => NONE,
        (Register::Virtual { bank, lanes, .. }, new @ Register::Virtual { id, .. })
            if new == (Register::Virtual { id, bank, lanes }) =>
        {
            id.raw()
        }
        _ => return Err(internal("a physical register or a subregister changed")),
    };
    Ok(Edit { virtual_register, flags: (new.flags - OperandFlags::SUBREGISTER).bits(), ..blank })
}

fn internal(cause: &str) -> Refusal {
    Refusal::Internal(cause.to_owned())
}

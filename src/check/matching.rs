//! Pairs the output's instructions with the input's: none is lost, added or changed.

use index_vec::IndexVec;

use super::{Fault, Violation};
use crate::ir::{
    BlockId, Function, Instruction, Operand, OperandFlags, ProgramPoint, Register, RegisterOperand, VirtualId,
};

/// Where an instruction of the output comes from.
#[derive(Clone, Copy)]
pub struct Provenance {
    /// Its original's place in the input.
    pub place: ProgramPoint,
    /// It is in another block, or is a copy.
    pub moved: bool,
}

/// Two functions that hold the same instructions.
pub struct Matching<'a> {
    pub before: &'a Function,
    pub after: &'a Function,
    /// For each instruction of the output.
    pub sources: IndexVec<BlockId, Vec<Provenance>>,
    /// The blocks that differ in any way.
    pub changed: Vec<BlockId>,
    /// Whether any instruction moved.
    pub has_moves: bool,
}

/// How an instruction compares with its original.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resemblance {
    Identical,
    /// It differs in flags that depend on its place, or in which copy of a register it names.
    Equivalent,
    Different,
}

impl<'a> Matching<'a> {
    pub fn new(before: &'a Function, after: &'a Function) -> Result<Self, Vec<Violation>> {
        if !have_one_shape(before, after) {
            return Err(vec![Violation::new(Fault::Shape, BlockId::new(0), [])]);
        }
        let mut matching =
            Self { before, after, sources: IndexVec::new(), changed: Vec::new(), has_moves: false };
        let mut originals = Originals::new(before);
        let mut violations = Vec::new();
        for block in after.blocks.indices() {
            matching.match_block(block, &mut originals, &mut violations);
        }
        let lost = originals.by_origin.iter().flatten().filter(|original| !original.found);
        violations.extend(
            lost.map(|lost| Violation::new(Fault::Lost, lost.place.block, [matching.old(lost.place)])),
        );
        if violations.is_empty() { Ok(matching) } else { Err(violations) }
    }

    /// The instruction at this place in the input.
    pub fn old(&self, place: ProgramPoint) -> &'a Instruction {
        &self.before.blocks[place.block].instructions[place.index]
    }

    /// The output's instructions in one block, with their sources.
    pub fn output(&self, block: BlockId) -> impl Iterator<Item = (&'a Instruction, Provenance)> {
        self.after.blocks[block].instructions.iter().zip(self.sources[block].iter().copied())
    }

    /// The register of the input that this one is, or is a copy of.
    pub fn original_register(&self, mut id: VirtualId) -> VirtualId {
        while let Some(original) = self.after.registers.get(id).and_then(|register| register.copy_of)
            && self.is_fresh(id)
        {
            id = original;
        }
        id
    }

    /// Whether the input lacks this register.
    pub fn is_fresh(&self, id: VirtualId) -> bool {
        id >= self.before.registers.len()
    }

    fn match_block(&mut self, block: BlockId, originals: &mut Originals, violations: &mut Vec<Violation>) {
        let (old, new) = (&self.before.blocks[block].instructions, &self.after.blocks[block].instructions);
        let mut sources = Vec::with_capacity(new.len());
        let mut changed = old.len() != new.len();
        for (index, instruction) in new.iter().enumerate() {
            let Some(original) = originals.get_mut(instruction) else {
                violations.push(Violation::new(Fault::Added, block, [instruction]));
                continue;
            };
            let place = original.place;
            let likeness = self.compare(self.old(place), instruction);
            let moved =
                place.block != block || likeness != Resemblance::Identical && self.is_copy(instruction);
            if likeness == Resemblance::Different {
                violations.push(Violation::new(Fault::Changed, block, [instruction]));
            } else if !moved && original.stayed {
                violations.push(Violation::new(Fault::Added, block, [instruction]));
            }
            original.found = true;
            original.stayed |= !moved;
            self.has_moves |= moved;
            changed |= likeness != Resemblance::Identical || place != ProgramPoint { block, index };
            sources.push(Provenance { place, moved });
        }
        self.changed.extend(changed.then_some(block));
        self.sources.push(sources);
    }

    fn is_copy(&self, instruction: &Instruction) -> bool {
        let is_fresh = |register: Register| register.virtual_id().is_some_and(|id| self.is_fresh(id));
        instruction.all_registers().any(|operand| operand.is_def() && is_fresh(operand.register))
    }

    fn compare(&self, old: &Instruction, new: &Instruction) -> Resemblance {
        // Naming every field makes a new one a compile error here.
        let Instruction {
            opcode,
            operands,
            memory,
            bundled,
            inline_asm,
            no_fp_exception,
            releases_lds,
            default_cache_policy: _,
            origin,
        } = old;
        let fixed = (opcode, memory, inline_asm, no_fp_exception, releases_lds, origin);
        if fixed
            != (
                &new.opcode,
                &new.memory,
                &new.inline_asm,
                &new.no_fp_exception,
                &new.releases_lds,
                &new.origin,
            )
            || (operands.len(), bundled.len()) != (new.operands.len(), new.bundled.len())
        {
            return Resemblance::Different;
        }
        let operands = operands.iter().zip(&new.operands).map(|pair| match pair {
            (a, b) if a == b => Resemblance::Identical,
            (Operand::Register(a), Operand::Register(b)) if self.are_equivalent(*a, *b) => {
                Resemblance::Equivalent
            }
            (Operand::Register(_), Operand::Other) if old.is_debug() => Resemblance::Equivalent,
            _ => Resemblance::Different,
        });
        let members = bundled.iter().zip(&new.bundled).map(|(old, new)| self.compare(old, new));
        operands.chain(members).fold(Resemblance::Identical, Resemblance::max)
    }

    fn are_equivalent(&self, old: RegisterOperand, mut new: RegisterOperand) -> bool {
        if let Register::Virtual { id, .. } = &mut new.register {
            *id = self.original_register(*id);
        }
        // On a read, `undef` would drop the value.
        let free = if old.is_def() { OperandFlags::UNDEF | OperandFlags::DEAD } else { OperandFlags::KILLED };
        old.register == new.register && old.flags - free == new.flags - free
    }
}

fn have_one_shape(before: &Function, after: &Function) -> bool {
    let mut fresh = after.registers.iter_enumerated().skip(before.registers.len());
    before.blocks.iter().map(|block| &block.successors).eq(after.blocks.iter().map(|block| &block.successors))
        && after.registers.raw.starts_with(&before.registers.raw)
        && fresh.all(|(id, register)| {
            let original = register.copy_of.filter(|&original| original < id).map(|id| after.registers[id]);
            original
                .is_some_and(|original| (original.bank, original.lanes) == (register.bank, register.lanes))
        })
}

#[derive(Clone, Copy)]
struct Original {
    place: ProgramPoint,
    found: bool,
    stayed: bool,
}

/// The input's instructions, by origin.
struct Originals {
    /// Origins count through a whole file, so a function's start anywhere.
    first: usize,
    by_origin: Vec<Option<Original>>,
}

impl Originals {
    fn new(function: &Function) -> Self {
        let origins =
            function.blocks.iter().flat_map(|block| &block.instructions).filter_map(|each| each.origin);
        let (first, end) = origins.fold((usize::MAX, 0), |(first, end), origin| {
            (first.min(origin.index()), end.max(origin.index() + 1))
        });
        let mut by_origin = vec![None; end.saturating_sub(first)];
        for (block, body) in function.blocks.iter_enumerated() {
            for (index, instruction) in body.instructions.iter().enumerate() {
                let original =
                    Some(Original { place: ProgramPoint { block, index }, found: false, stayed: false });
                // One with no origin, or with another's, can never be found, and so counts as lost.
                match instruction.origin.map(|origin| &mut by_origin[origin.index() - first]) {
                    Some(slot @ None) => *slot = original,
                    _ => by_origin.push(original),
                }
            }
        }
        Self { first, by_origin }
    }

    fn get_mut(&mut self, instruction: &Instruction) -> Option<&mut Original> {
        self.by_origin.get_mut(instruction.origin?.index().checked_sub(self.first)?)?.as_mut()
    }
}

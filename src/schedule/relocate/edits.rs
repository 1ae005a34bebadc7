//! Carries out the chosen moves.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::virtual_reads;
use crate::ir::{
    BlockId, Function, Instruction, Operand, OperandFlags, ProgramPoint, Register, VirtualId, VirtualRegister,
};

#[derive(Default)]
pub struct Edits {
    /// Users before what feeds them.
    moves: Vec<Move>,
    moved: FxHashSet<VirtualId>,
}

struct Move {
    from: ProgramPoint,
    result: VirtualId,
    sites: Vec<ProgramPoint>,
    /// Its own block still reads it.
    stays: bool,
}

impl Edits {
    pub fn relocate(&mut self, from: ProgramPoint, result: VirtualId, sites: Vec<ProgramPoint>, stays: bool) {
        self.moved.insert(result);
        self.moves.push(Move { from, result, sites, stays });
    }

    pub fn has_moved(&self, id: VirtualId) -> bool {
        self.moved.contains(&id)
    }

    pub fn count(&self) -> u32 {
        self.moves.len() as u32
    }

    pub fn apply(&self, function: &Function) -> Function {
        let mut edited = function.clone();
        let mut inserted: FxHashMap<ProgramPoint, Vec<Instruction>> = FxHashMap::default();
        let mut renamed: FxHashMap<(BlockId, VirtualId), VirtualId> = FxHashMap::default();
        for Move { from, result, sites, stays } in self.moves.iter().rev() {
            for (number, site) in sites.iter().enumerate() {
                inserted.entry(*site).or_default().push(from.of(function).clone());
                if *stays || number > 0 {
                    let copy = VirtualRegister { copy_of: Some(*result), ..function.registers[*result] };
                    renamed.insert((site.block, *result), edited.registers.push(copy));
                }
            }
        }
        let removed: FxHashSet<ProgramPoint> =
            self.moves.iter().filter(|one| !one.stays).map(|one| one.from).collect();
        let lengthened: FxHashSet<_> =
            self.moves.iter().flat_map(|one| virtual_reads(one.from.of(function))).collect();
        for (block, body) in edited.blocks.iter_mut_enumerated() {
            for (index, instruction) in std::mem::take(&mut body.instructions).into_iter().enumerate() {
                let place = ProgramPoint { block, index };
                body.instructions.extend(inserted.remove(&place).into_iter().flatten());
                body.instructions.extend((!removed.contains(&place)).then_some(instruction));
            }
            self.rewrite(&mut body.instructions, |id| renamed.get(&(block, id)).copied(), &lengthened);
        }
        edited
    }

    /// Renames a block's registers, and drops what the moves made untrue: `killed` on their inputs, and debug
    /// values of their results where the block has not written them.
    fn rewrite(
        &self,
        instructions: &mut [Instruction],
        renamed: impl Fn(VirtualId) -> Option<VirtualId>,
        lengthened: &FxHashSet<VirtualId>,
    ) {
        let mut written = FxHashSet::default();
        for instruction in instructions {
            let is_debug = instruction.is_debug();
            for operand in instruction.all_operands_mut() {
                let Operand::Register(named) = operand else { continue };
                let Register::Virtual { id, .. } = &mut named.register else { continue };
                if named.flags.contains(OperandFlags::DEF) {
                    written.insert(*id);
                } else if lengthened.contains(id) {
                    named.flags.remove(OperandFlags::KILLED);
                }
                if is_debug && self.moved.contains(id) && !written.contains(id) {
                    *operand = Operand::Other;
                } else {
                    *id = renamed(*id).unwrap_or(*id);
                }
            }
        }
    }
}

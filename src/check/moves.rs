//! Instructions that were sunk or copied: each computes what it did, and reaches all who read its result.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::matching::Matching;
use super::{Fault, Violation};
use crate::ir::{
    Cfg, Function, Instruction, OperandFlags, ProgramPoint, Register, RegisterOperand, VirtualId,
};
use crate::isa::{Bank, Opcode, OpcodeFlags, PhysicalRegister};

/// For each virtual register, the places that write it.
type Writers = IndexVec<VirtualId, SmallVec<[ProgramPoint; 1]>>;

struct Checker<'a> {
    matching: &'a Matching<'a>,
    cfg: Cfg,
    old_writers: Writers,
    new_writers: Writers,
    /// The input's registers that a moved instruction writes, or writes a copy of.
    relocated: FixedBitSet,
    /// Answers by alias facts alone: a compiler's list of memory orders leaves out those that others imply.
    aliases: Function,
}

pub fn check(matching: &Matching, violations: &mut Vec<Violation>) {
    if !matching.has_moves {
        return;
    }
    let checker = Checker::new(matching);
    for block in matching.after.blocks.indices() {
        for (index, (instruction, source)) in matching.output(block).enumerate() {
            let (from, to) = (source.place, ProgramPoint { block, index });
            let unreached =
                checker.unreached_read(instruction, from, to).map(|writer| (Fault::Value, Some(writer)));
            let illegal = source.moved.then(|| checker.illegal_move(instruction, from, to)).flatten();
            for (fault, other) in unreached.into_iter().chain(illegal) {
                violations.push(Violation::new(fault, block, std::iter::once(instruction).chain(other)));
            }
        }
    }
}

impl<'a> Checker<'a> {
    fn new(matching: &'a Matching<'a>) -> Self {
        let mut relocated = FixedBitSet::with_capacity(matching.before.registers.len());
        for block in matching.before.blocks.indices() {
            let moved = matching.output(block).filter(|(_, source)| source.moved);
            relocated.extend(
                moved.flat_map(|(_, source)| results(matching.old(source.place))).map(VirtualId::index),
            );
        }
        Self {
            matching,
            cfg: matching.before.cfg(),
            old_writers: writers(matching.before),
            new_writers: writers(matching.after),
            relocated,
            aliases: Function { aliases: Arc::clone(&matching.before.aliases), ..Function::default() },
        }
    }

    /// The writer of a relocated register that this reader may run without, in either function.
    fn unreached_read(
        &self,
        reader: &Instruction,
        from: ProgramPoint,
        to: ProgramPoint,
    ) -> Option<&'a Instruction> {
        reader.all_registers().filter(|operand| operand.reads()).find_map(|read| {
            let id = read.register.virtual_id()?;
            let original = self.matching.original_register(id);
            let is_copy = self.matching.is_fresh(id);
            let old = *self.old_writers[original]
                .first()
                .filter(|_| is_copy || self.relocated[original.index()])?;
            let reaches = matches!(self.new_writers[id][..], [new] if self.dominates(new, to));
            (!reaches || !self.dominates(old, from)).then(|| self.matching.old(old))
        })
    }

    fn illegal_move(
        &self,
        moved: &Instruction,
        from: ProgramPoint,
        to: ProgramPoint,
    ) -> Option<(Fault, Option<&'a Instruction>)> {
        let original = self.matching.old(from);
        if !self.is_movable(original, moved) {
            return Some((Fault::Immovable, None));
        }
        let (above, below) = self.matching.after.blocks[to.block].instructions.split_at(to.index);
        if from.block != to.block && !self.dominates(from, to)
            || above.iter().any(|other| other.is(OpcodeFlags::TERMINATOR))
            || below.iter().any(|other| other.opcode == Some(Opcode::PHI))
        {
            return Some((Fault::Misplaced, None));
        }
        let inputs = self.inputs(original);
        let mut passed = self.passed(from, to).into_iter();
        passed.find_map(|other| Some((self.obstacle(original, &inputs, other)?, Some(other))))
    }

    /// Whether its one effect is to write a register that nothing else writes, in any block.
    fn is_movable(&self, original: &Instruction, moved: &Instruction) -> bool {
        let is_sole = |writers: &Writers, instruction| {
            let mut results = results(instruction);
            results.next().is_some_and(|id| writers[id].len() == 1) && results.next().is_none()
        };
        let clobbers_only = |instruction: &Instruction| {
            let mut physical = instruction
                .all_registers()
                .filter(|each| each.is_def() && each.register.virtual_id().is_none());
            physical.all(|write| write.flags.contains(OperandFlags::DEAD))
        };
        let is_pinned = original
            .is(OpcodeFlags::CONVERGENT | OpcodeFlags::MAY_STORE | OpcodeFlags::SIDE_EFFECTS)
            || original.is_ordered()
            || original.is_boundary()
            || original
                .members()
                .any(|member| matches!(member.opcode, Some(Opcode::PHI | Opcode::INLINEASM)));
        !is_pinned
            && !moved.all_registers().any(RegisterOperand::keeps_other_lanes)
            && is_sole(&self.old_writers, original)
            && is_sole(&self.new_writers, moved)
            && clobbers_only(original)
            && clobbers_only(moved)
    }

    /// What its result depends on, but for relocated registers: `unreached_read` answers for those.
    fn inputs(&self, instruction: &Instruction) -> Vec<Register> {
        let is_tracked = |read: &RegisterOperand| match read.register {
            Register::Virtual { id, .. } => !self.relocated[id.index()],
            Register::Physical(register) => !register.is_constant(),
        };
        let reads = instruction.all_registers().filter(|operand| operand.reads()).filter(is_tracked);
        // A copy into a vector register depends on EXEC without naming it.
        let is_vector =
            |operand: RegisterOperand| !matches!(operand.register.bank(), Bank::Sgpr | Bank::Special);
        let is_masked = !instruction.is(OpcodeFlags::META) && instruction.all_registers().any(is_vector);
        reads
            .map(|read| read.register)
            .chain(is_masked.then_some(Register::Physical(PhysicalRegister::EXEC)))
            .collect()
    }

    /// Every instruction that may run between the last pass through the old place and the new one.
    fn passed(&self, from: ProgramPoint, to: ProgramPoint) -> Vec<&'a Instruction> {
        let stayed = self.matching.output(to.block).enumerate().filter(|(_, (_, source))| !source.moved);
        if from.block == to.block {
            let changed_sides = stayed.filter(|(index, (_, source))| {
                source.place != from && (*index < to.index) != (source.place.index < from.index)
            });
            return changed_sides.map(|(_, (other, _))| other).collect();
        }
        let blocks = &self.matching.before.blocks;
        let mut passed: Vec<_> = blocks[from.block].instructions[from.index + 1..].iter().collect();
        let between = self.cfg.between(from.block, to.block).expect("the old place dominates the new one");
        passed.extend(between.ones().flat_map(|block| &blocks[block].instructions));
        passed.extend(stayed.take_while(|(index, _)| *index < to.index).map(|(_, (other, _))| other));
        passed
    }

    fn obstacle(&self, moved: &Instruction, inputs: &[Register], other: &Instruction) -> Option<Fault> {
        let is_opaque = other.is(OpcodeFlags::CALL) || other.members().any(|member| member.opcode.is_none());
        let writes = |input: &Register| match *input {
            Register::Physical(_) if is_opaque => true,
            _ => other.all_registers().filter(|operand| operand.is_def()).any(|write| {
                let wipes = write.flags.contains(OperandFlags::UNDEF)
                    && input.virtual_id().is_some_and(|id| write.register.virtual_id() == Some(id));
                wipes || write.register.overlaps(*input)
            }),
        };
        if inputs.iter().any(writes) {
            Some(Fault::InputChanged)
        } else if moved.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::FP_EXCEPTION) && other.is_ordered() {
            Some(Fault::OrderedMemory)
        } else {
            (moved.may_load() && self.aliases.may_conflict(moved, other)).then_some(Fault::Memory)
        }
    }

    /// Whether every path from the entry to `later` has passed `earlier`.
    fn dominates(&self, earlier: ProgramPoint, later: ProgramPoint) -> bool {
        if earlier.block == later.block {
            return earlier.index < later.index;
        }
        self.cfg.dominates(earlier.block, later.block)
    }
}

fn results(instruction: &Instruction) -> impl Iterator<Item = VirtualId> {
    instruction
        .all_registers()
        .filter(|operand| operand.is_def())
        .filter_map(|write| write.register.virtual_id())
}

fn writers(function: &Function) -> Writers {
    let mut writers: Writers = function.registers.iter().map(|_| SmallVec::new()).collect();
    for (block, body) in function.blocks.iter_enumerated() {
        for (index, instruction) in body.instructions.iter().enumerate() {
            results(instruction).for_each(|id| writers[id].push(ProgramPoint { block, index }));
        }
    }
    writers
}

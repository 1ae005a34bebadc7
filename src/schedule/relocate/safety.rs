//! The one rule for what may move to another block.
//!
//! An instruction may move if its only effect is its one result, and on no path to its new place it passes a
//! write of anything that it reads, EXEC and MODE included. If it reads memory or can raise an exception, it
//! also passes no ordered memory reference: a fence or a barrier neither loads nor stores, and still holds it.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::index::{DefUse, virtual_reads};
use crate::ir::{
    BlockId, Cfg, Function, Instruction, OperandFlags, ProgramPoint, Register, RegisterOperand, VirtualId,
};
use crate::isa::{Bank, Opcode, OpcodeFlags, PhysicalRegister};

/// The register that `instruction` alone writes, whole, if that is all that it does.
pub fn sole_result(instruction: &Instruction, index: &DefUse) -> Option<VirtualId> {
    let fixed =
        OpcodeFlags::CONVERGENT | OpcodeFlags::MAY_STORE | OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::DEBUG;
    let is_plain = instruction.bundled.is_empty() && instruction.inline_asm.is_none();
    if !is_plain || instruction.is(fixed) || instruction.opcode == Some(Opcode::PHI) {
        return None;
    }
    let matters = |write: &RegisterOperand| {
        write.register.virtual_id().is_some() || !write.flags.contains(OperandFlags::DEAD)
    };
    let mut writes = instruction.registers().filter(|operand| operand.is_def()).filter(matters);
    let (result, None) = (writes.next()?, writes.next()) else { return None };
    let id = result.register.virtual_id().filter(|_| !result.flags.contains(OperandFlags::SUBREGISTER))?;
    // An argument's register is live only at the entry.
    let is_ambient = |read: PhysicalRegister| {
        read.is_constant()
            || [PhysicalRegister::EXEC, PhysicalRegister::MODE].iter().any(|own| own.overlaps(read))
    };
    let stands_alone =
        physical(instruction, false).all(is_ambient) && virtual_reads(instruction).all(|read| read != id);
    (stands_alone && index.writers[id].len() == 1 && !instruction.is_ordered() && !instruction.is_boundary())
        .then_some(id)
}

/// What lies between blocks.
pub struct Paths<'a> {
    function: &'a Function,
    cfg: Cfg,
    /// By block: the indices of the instructions that can hold anything back.
    obstacles: IndexVec<BlockId, Vec<usize>>,
    between: FxHashMap<(BlockId, BlockId), Option<FixedBitSet>>,
}

impl<'a> Paths<'a> {
    pub fn new(function: &'a Function) -> Self {
        let can_hold = |one: &Instruction| {
            one.is_boundary() || one.is_ordered() || one.may_store() || changes_state(one)
        };
        let obstacles = function.blocks.iter().map(|block| {
            (0..block.instructions.len()).filter(|&index| can_hold(&block.instructions[index])).collect()
        });
        Self { function, cfg: function.cfg(), obstacles: obstacles.collect(), between: FxHashMap::default() }
    }

    /// Whether the instruction at `from`, which has a [`sole_result`], computes the same just before `to`.
    pub fn allow(&mut self, from: ProgramPoint, to: ProgramPoint, index: &DefUse) -> bool {
        let (function, cfg) = (self.function, &self.cfg);
        let between = self.between.entry((from.block, to.block));
        let Some(between) = between.or_insert_with(|| cfg.between(from.block, to.block)) else {
            return false;
        };
        let is_passed = |place: &ProgramPoint| {
            between.contains(place.block.index())
                || place.block == from.block && place.index > from.index
                || place.block == to.block && place.index < to.index
        };
        let moved = from.of(function);
        let blocks = between.ones().map(BlockId::from_usize).chain([from.block, to.block]);
        let obstacles = blocks
            .flat_map(|block| self.obstacles[block].iter().map(move |&index| ProgramPoint { block, index }));
        !virtual_reads(moved).any(|input| index.writers[input].iter().any(is_passed))
            && obstacles.filter(is_passed).all(|other| may_pass(moved, other.of(function)))
            && physical(moved, true).all(|clobbered| is_dead_at(function, to, clobbered))
    }
}

fn may_pass(moved: &Instruction, other: &Instruction) -> bool {
    // A copy into a vector register depends on EXEC without naming it.
    let is_masked =
        moved.registers().any(|operand| !matches!(operand.register.bank(), Bank::Sgpr | Bank::Special));
    let mut state = physical(moved, false).chain(is_masked.then_some(PhysicalRegister::EXEC));
    let is_opaque = other.is(OpcodeFlags::CALL) || other.members().any(|member| member.opcode.is_none());
    let can_be_seen = moved.is(OpcodeFlags::MAY_LOAD | OpcodeFlags::FP_EXCEPTION);
    !(is_opaque
        || state.any(|read| physical(other, true).any(|written| written.overlaps(read)))
        || can_be_seen && other.is_ordered()
        || moved.may_load() && other.may_store() && !moved.is_invariant_load())
}

fn changes_state(instruction: &Instruction) -> bool {
    let state = [PhysicalRegister::EXEC, PhysicalRegister::MODE];
    physical(instruction, true).any(|written| state.iter().any(|own| own.overlaps(written)))
}

/// The physical registers that it writes, or else those that it reads.
fn physical(instruction: &Instruction, written: bool) -> impl Iterator<Item = PhysicalRegister> {
    instruction.all_registers().filter_map(move |operand| match operand.register {
        Register::Physical(register) if operand.is_def() == written => Some(register),
        _ => None,
    })
}

/// Whether `register` is written whole before it is next read.
fn is_dead_at(function: &Function, at: ProgramPoint, register: PhysicalRegister) -> bool {
    let block = &function.blocks[at.block];
    let decides = |instruction: &Instruction| {
        let is_read = physical(instruction, false).any(|read| read.overlaps(register));
        (is_read || physical(instruction, true).any(|written| written == register)).then_some(!is_read)
    };
    block.instructions[at.index..].iter().find_map(decides).unwrap_or(block.successors.is_empty())
}

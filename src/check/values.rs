//! Runs each block symbolically in both orders: every read, and the block's end, must see the same writers.

use std::cell::OnceCell;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::halves::Halves;
use super::matching::{Matching, Provenance};
use super::{Fault, Violation};
use crate::ir::{BlockId, Instruction, Operand, OperandFlags, VirtualId};
use crate::isa::PhysicalRegister;

/// What one half holds: who wrote it, and whether a flag has said that nobody reads it any more.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Definition(u32);

impl Definition {
    const KILLED: u32 = 1;
    const DEAD: u32 = 2;
    const FLAG_BITS: u32 = 2;
    /// What it held when the block began.
    const INCOMING: Self = Self(0);
    /// Nothing, since an `undef` write of other lanes.
    const UNDEFINED: Self = Self(1 << Self::FLAG_BITS);
    /// The result of an instruction that was sunk or copied.
    const MOVED: Self = Self(2 << Self::FLAG_BITS);
    const FIRST_WRITER: u32 = 3;

    /// The result of the instruction at this index in the input's block.
    fn written_by(index: usize) -> Self {
        Self((index as u32 + Self::FIRST_WRITER) << Self::FLAG_BITS)
    }

    fn writer(self) -> Option<usize> {
        (self.0 >> Self::FLAG_BITS).checked_sub(Self::FIRST_WRITER).map(|index| index as usize)
    }

    fn is(self, other: Self) -> bool {
        self.0 >> Self::FLAG_BITS == other.0 >> Self::FLAG_BITS
    }

    fn has_ended(self) -> bool {
        self.0 & (Self::KILLED | Self::DEAD) != 0 && !self.is(Self::UNDEFINED)
    }
}

/// The value of every half at one point of a block.
struct Contents {
    values: Vec<Definition>,
    /// Covers all that is not [`Definition::INCOMING`].
    touched: Vec<Range<usize>>,
}

impl Contents {
    fn step(&mut self, halves: &Halves, instruction: &Instruction, result: Definition) {
        // A bundle acts at once: all its kills come before all its writes.
        instruction.all_registers().for_each(|operand| {
            if operand.flags.contains(OperandFlags::KILLED) {
                self.touch(halves.whole(operand.register))
                    .iter_mut()
                    .for_each(|value| value.0 |= Definition::KILLED);
            } else if operand.flags.contains(OperandFlags::DEF | OperandFlags::UNDEF) {
                self.touch(halves.whole(operand.register)).fill(Definition::UNDEFINED);
            }
        });
        instruction.all_registers().filter(|operand| operand.is_def()).for_each(|write| {
            let dead = if write.flags.contains(OperandFlags::DEAD) { Definition::DEAD } else { 0 };
            self.touch(halves.named(write.register)).fill(Definition(result.0 | dead));
        });
    }

    fn touch(&mut self, range: Range<usize>) -> &mut [Definition] {
        // Whatever is not incoming is already covered.
        if self.values[range.clone()].contains(&Definition::INCOMING) {
            self.touched.push(range.clone());
        }
        &mut self.values[range]
    }
}

struct Checker<'a> {
    matching: &'a Matching<'a>,
    halves: &'a Halves,
    old: Contents,
    new: Contents,
    /// What each read of the input's block saw, operand after operand.
    seen: Vec<Definition>,
    /// Where each of its instructions starts in `seen`.
    first_seen: Vec<usize>,
    /// [`first_mentions`] of the input's block. Few blocks need it.
    starts_undefined: OnceCell<FxHashMap<VirtualId, bool>>,
    /// The registers that moved instructions write. Which value their readers get is for [`super::moves`].
    relocated: FixedBitSet,
    /// In the input and in the output. Few checks need it.
    live_out: OnceCell<[IndexVec<BlockId, FixedBitSet>; 2]>,
    violations: &'a mut Vec<Violation>,
}

pub fn check(matching: &Matching, violations: &mut Vec<Violation>) {
    if matching.changed.is_empty() {
        return;
    }
    let halves = &Halves::new(matching.after);
    let [old, new] = [(); 2]
        .map(|()| Contents { values: vec![Definition::INCOMING; halves.count()], touched: Vec::new() });
    let relocated = relocated_halves(matching, halves);
    let mut checker = Checker {
        matching,
        halves,
        old,
        new,
        seen: Vec::new(),
        first_seen: Vec::new(),
        starts_undefined: OnceCell::new(),
        relocated,
        live_out: OnceCell::new(),
        violations,
    };
    // A move makes values live in blocks that did not change.
    let all = || matching.after.blocks.indices().collect();
    for block in if matching.has_moves { all() } else { matching.changed.clone() } {
        checker.run_input(block);
        checker.run_output(block);
        checker.compare_ends(block);
    }
}

fn relocated_halves(matching: &Matching, halves: &Halves) -> FixedBitSet {
    let mut relocated = FixedBitSet::with_capacity(halves.count());
    let output = matching.changed.iter().flat_map(|&block| matching.output(block));
    for (new, source) in output.filter(|(_, source)| source.moved) {
        for operand in new.all_registers().chain(matching.old(source.place).all_registers()) {
            if operand.is_def() && operand.register.virtual_id().is_some() {
                relocated.insert_range(halves.whole(operand.register));
            }
        }
    }
    relocated
}

/// Whether nothing of the register's old value outlasts the instruction. One `undef`, or one write of the whole,
/// speaks for all of its writes.
fn starts_afresh(instruction: &Instruction, id: VirtualId) -> bool {
    let mut writes = instruction.all_registers().filter(|operand| operand.is_def());
    writes.any(|write| write.register.virtual_id() == Some(id) && !write.keeps_other_lanes())
}

/// For each virtual register that the code reads or writes, whether the first instruction to do so has an `undef`
/// write of it, and does not read it.
fn first_mentions(code: &[Instruction]) -> FxHashMap<VirtualId, bool> {
    let mut first = FxHashMap::default();
    for instruction in code.iter().filter(|instruction| !instruction.is_debug()) {
        // An instruction reads before it writes, and one `undef` speaks for all of its writes.
        let reads = instruction.all_registers().filter(|operand| operand.reads());
        let writes = || instruction.all_registers().filter(|operand| operand.is_def());
        let undefined = writes().filter(|operand| operand.flags.contains(OperandFlags::UNDEF));
        for operand in reads.chain(undefined).chain(writes()) {
            if let Some(id) = operand.register.virtual_id() {
                first.entry(id).or_insert(operand.flags.contains(OperandFlags::UNDEF));
            }
        }
    }
    first
}

impl Checker<'_> {
    fn run_input(&mut self, block: BlockId) {
        self.seen.clear();
        self.first_seen.clear();
        self.starts_undefined.take();
        for (index, instruction) in self.matching.before.blocks[block].instructions.iter().enumerate() {
            self.first_seen.push(self.seen.len());
            let reads = instruction.all_registers().filter(|operand| operand.reads());
            reads.for_each(|read| {
                self.seen.extend_from_slice(&self.old.values[self.halves.named(read.register)])
            });
            self.old.step(self.halves, instruction, Definition::written_by(index));
        }
    }

    fn run_output(&mut self, block: BlockId) {
        for (instruction, source) in self.matching.output(block) {
            let fault = if source.moved {
                self.moved_read(instruction)
            } else {
                self.compare_reads(instruction, source)
            };
            if let Some((fault, value)) = fault {
                let reader = (fault == Fault::Value).then_some(instruction);
                self.report(fault, block, reader, value);
            }
            if self.lacks_undef(block, instruction) {
                self.violations.push(Violation::new(Fault::MissingUndef, block, [instruction]));
            }
            let result =
                if source.moved { Definition::MOVED } else { Definition::written_by(source.place.index) };
            self.new.step(self.halves, instruction, result);
        }
    }

    fn moved_read(&self, instruction: &Instruction) -> Option<(Fault, Definition)> {
        let reads = instruction.all_registers().filter(|operand| operand.reads());
        let mut values = reads.flat_map(|read| &self.new.values[self.halves.named(read.register)]);
        values.find(|value| value.has_ended()).map(|&value| (Fault::EndedEarly, value))
    }

    fn compare_reads(&self, instruction: &Instruction, source: Provenance) -> Option<(Fault, Definition)> {
        let mut seen = &self.seen[self.first_seen[source.place.index]..];
        for (old_member, new_member) in self.matching.old(source.place).members().zip(instruction.members()) {
            let undeclared =
                old_member.undeclared().iter().map(|&own| (Operand::Register(own), Operand::Register(own)));
            let declared = old_member.operands.iter().copied().zip(new_member.operands.iter().copied());
            for (old, new) in declared.chain(undeclared) {
                let old = match old {
                    Operand::Register(old) if old.reads() => old,
                    _ => continue,
                };
                let expected;
                (expected, seen) = seen.split_at(self.halves.named(old.register).len());
                // A debug value may have been made to name nothing.
                let Operand::Register(new) = new else { continue };
                let range = self.halves.named(new.register);
                if *expected != self.new.values[range.clone()]
                    && let Some(fault) = self.judge_read(instruction, expected, range)
                {
                    return Some(fault);
                }
            }
        }
        None
    }

    fn judge_read(
        &self,
        reader: &Instruction,
        expected: &[Definition],
        range: Range<usize>,
    ) -> Option<(Fault, Definition)> {
        expected.iter().zip(range).filter(|(old, _)| !old.is(Definition::UNDEFINED)).find_map(
            |(&old, half)| {
                let new = self.new.values[half];
                if !old.is(new) && !self.relocated[half] {
                    Some((Fault::Value, old))
                } else {
                    // A flag that was false in the input too is not the schedule's fault.
                    (new.has_ended() && !old.has_ended() && !reader.is_debug())
                        .then_some((Fault::EndedEarly, old))
                }
            },
        )
    }

    /// Whether it keeps the other lanes of a register that the input's block does not receive.
    fn lacks_undef(&self, block: BlockId, instruction: &Instruction) -> bool {
        let first_mentions = || first_mentions(&self.matching.before.blocks[block].instructions);
        instruction.all_registers().filter(|operand| operand.keeps_other_lanes()).any(|write| {
            let Some(id) = write.register.virtual_id() else { return false };
            let whole = self.halves.whole(write.register);
            self.new.values[whole.clone()].iter().all(|&value| value == Definition::INCOMING)
                && !self.old.values[whole].contains(&Definition::INCOMING)
                && !starts_afresh(instruction, id)
                && self.starts_undefined.get_or_init(first_mentions).get(&id) == Some(&true)
        })
    }

    /// Also leaves both states ready for the next block.
    fn compare_ends(&mut self, block: BlockId) {
        let mut touched = std::mem::take(&mut self.old.touched);
        touched.append(&mut self.new.touched);
        for range in touched {
            if (self.matching.has_moves || self.old.values[range.clone()] != self.new.values[range.clone()])
                && let Some((fault, value)) = range.clone().find_map(|half| self.judge_end(block, half))
            {
                self.report(fault, block, None, value);
            }
            self.old.values[range.clone()].fill(Definition::INCOMING);
            self.new.values[range].fill(Definition::INCOMING);
        }
    }

    fn judge_end(&self, block: BlockId, half: usize) -> Option<(Fault, Definition)> {
        let (old, new) = (self.old.values[half], self.new.values[half]);
        let live_out = || {
            let both =
                || [self.matching.before, self.matching.after].map(|function| self.halves.live_out(function));
            self.live_out.get_or_init(both).each_ref().map(|live| live[block][half])
        };
        let is_unwanted = old.is(Definition::UNDEFINED) || old.0 & Definition::DEAD != 0;
        // A moved instruction may clobber a physical register such as SCC. That counts as ending its value.
        let is_clobbered = new.is(Definition::MOVED) && half < PhysicalRegister::UNITS;
        if !old.is(new) && !is_unwanted && !is_clobbered && !self.relocated[half] {
            return Some((Fault::FinalValue, old));
        }
        let had_ended = is_unwanted || old.has_ended();
        if !new.has_ended() || had_ended && !self.matching.has_moves {
            return None;
        }
        let [was_live, is_live] = live_out();
        let was_false = was_live && had_ended;
        (is_live && !was_false)
            .then_some((if is_clobbered { Fault::FinalValue } else { Fault::EndedEarly }, old))
    }

    fn report(&mut self, fault: Fault, block: BlockId, reader: Option<&Instruction>, value: Definition) {
        let writer = value.writer().map(|index| &self.matching.before.blocks[block].instructions[index]);
        self.violations.push(Violation::new(fault, block, reader.into_iter().chain(writer)));
    }
}

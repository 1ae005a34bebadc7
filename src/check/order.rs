//! The orders that registers do not show: boundaries, `SCHED_BARRIER` masks and memory.
//!
//! Both checks walk the output. Two instructions changed places exactly if the one met first stood lower in the
//! input.

use super::matching::Matching;
use super::{Fault, Violation};
use crate::ir::{BlockId, Instruction};
use crate::isa::{Opcode, OpcodeFlags, barred_classes, class};

/// Kinds of instruction that a wall can hold back: the bits of [`class`], and these two.
const ANYTHING: u32 = class::ALL + 1;
const OBSERVABLE: u32 = ANYTHING << 1;
const KINDS: usize = OBSERVABLE.ilog2() as usize + 1;

pub fn check(matching: &Matching, violations: &mut Vec<Violation>) {
    for &block in &matching.changed {
        let (mut walls, mut accesses) = (Walls::default(), Accesses::default());
        let old = &matching.before.blocks[block].instructions;
        let has_masks = old.iter().any(|instruction| barred(instruction) != 0);
        for (_, source) in matching.output(block).filter(|(_, source)| !source.moved) {
            let index = source.place.index;
            let instruction = &old[index];
            let (ordered, varies) = (instruction.is_ordered(), instruction.touches_mutable_memory());
            let observable = ordered || varies || instruction.is(OpcodeFlags::FP_EXCEPTION);
            let kinds = ANYTHING
                | only_if(observable, OBSERVABLE)
                | if has_masks { instruction.classes() } else { 0 };
            let held = only_if(instruction.is_boundary(), ANYTHING)
                | only_if(ordered, OBSERVABLE)
                | barred(instruction);
            if let Some((fault, other)) = walls.meet(index, kinds, held) {
                violations.push(Violation::new(fault, block, [&old[other], instruction]));
            }
            if varies && !ordered {
                violations.extend(accesses.meet(matching, block, index));
            }
        }
    }
}

fn only_if(condition: bool, kinds: u32) -> u32 {
    if condition { kinds } else { 0 }
}

/// The classes that may not cross it. A bundle holds back all that any of its members does.
fn barred(instruction: &Instruction) -> u32 {
    let barriers = instruction.members().filter(|member| member.opcode == Some(Opcode::SCHED_BARRIER));
    barriers.fold(0, |all, barrier| all | barred_classes(barrier.immediate(0).unwrap_or(0) as u32))
}

/// For each kind, the lowest place in the input of what has been met so far.
#[derive(Default)]
struct Walls {
    lowest_of_kind: [usize; KINDS],
    lowest_holding: [usize; KINDS],
}

impl Walls {
    /// Meets the instruction from `index`, which is of some kinds and holds some back. Returns one that passed it.
    fn meet(&mut self, index: usize, kinds: u32, held: u32) -> Option<(Fault, usize)> {
        let mut passed = None;
        for kind in bits(kinds) {
            passed =
                (self.lowest_holding[kind] > index).then_some((kind, self.lowest_holding[kind])).or(passed);
            self.lowest_of_kind[kind] = self.lowest_of_kind[kind].max(index);
        }
        for kind in bits(held) {
            passed =
                (self.lowest_of_kind[kind] > index).then_some((kind, self.lowest_of_kind[kind])).or(passed);
            self.lowest_holding[kind] = self.lowest_holding[kind].max(index);
        }
        passed.map(|(kind, other)| match 1 << kind {
            ANYTHING => (Fault::Boundary, other),
            OBSERVABLE => (Fault::OrderedMemory, other),
            _ => (Fault::SchedBarrier, other),
        })
    }
}

fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The places in the input of the plain accesses met so far, sorted.
#[derive(Default)]
struct Accesses {
    loads: Vec<usize>,
    stores: Vec<usize>,
}

impl Accesses {
    fn meet(&mut self, matching: &Matching, block: BlockId, index: usize) -> Option<Violation> {
        let old = &matching.before.blocks[block].instructions;
        let stores = old[index].may_store();
        let [first_load, first_store] =
            [&self.loads, &self.stores].map(|met| met.partition_point(|&at| at < index));
        let passed_loads = if stores { &self.loads[first_load..] } else { &[] };
        let mut passed = self.stores[first_store..].iter().chain(passed_loads).map(|&other| &old[other]);
        let conflict = passed.find(|later| matching.before.may_conflict(&old[index], later));
        if stores {
            self.stores.insert(first_store, index);
        } else {
            self.loads.insert(first_load, index);
        }
        conflict.map(|later| Violation::new(Fault::Memory, block, [later, &old[index]]))
    }
}

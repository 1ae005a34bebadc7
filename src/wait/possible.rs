//! Whether a load can be in flight at its user on a path whose branches agree with each other.
//!
//! Each count that the load can have keeps its own [`Conditions`], so a short path to a wait is ruled out even where a
//! longer one is possible. Whatever is not known, or is too much work, counts as possible.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::conditions::{Conditions, Test, written};
use super::{Pending, Traffic};
use crate::ir::{BlockId, FlowState, Instruction, Register};
use crate::isa::{Opcode, OpcodeFlags, PhysicalRegister};

/// Conditions that have changed this often at one block are given up.
const MOST_CHANGES: u8 = 6;
/// The steps of all searches together, for each instruction of the function and in all.
const WORK_PER_STEP: usize = 2000;
const MOST_WORK: usize = 1 << 24;
/// The results of earlier searches are dropped once they have more blocks than this, which bounds their memory.
const MOST_KEPT: usize = 1 << 16;

/// The accesses that one entry of those in flight stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Kind(Option<Opcode>, Option<Register>),
    One(*const Instruction),
}

impl Source {
    fn of(access: &Instruction, is_for_kind: bool) -> Self {
        if is_for_kind { Self::Kind(access.opcode, access.loaded()) } else { Self::One(access) }
    }
}

pub(super) struct Paths<'a, 'f> {
    traffic: &'a Traffic<'f>,
    tests: IndexVec<BlockId, Option<Test>>,
    /// The units of the registers that they read.
    tested: FixedBitSet,
    /// By block: the steps that count, wait, or write what some test reads.
    events: IndexVec<BlockId, Vec<usize>>,
    /// The block and the step of each instruction, by its address.
    places: FxHashMap<*const Instruction, (BlockId, usize)>,
    starts: RefCell<FxHashMap<(Source, u8), IndexVec<BlockId, Cases>>>,
    work_left: Cell<usize>,
}

/// By the count of the load, where `None` is any path at all. Each has how often it has changed.
#[derive(Clone)]
struct Cases {
    by_count: BTreeMap<Option<u32>, (Conditions, u8)>,
    /// The branch that is about to be taken, or not.
    test: Option<Test>,
}

impl Default for Cases {
    fn default() -> Self {
        Self { by_count: BTreeMap::from([(None, Default::default())]), test: None }
    }
}

impl Cases {
    fn add(&mut self, count: Option<u32>, conditions: Conditions) -> bool {
        let Some((own, changes)) = self.by_count.get_mut(&count) else {
            return self.by_count.insert(count, (conditions, 0)).is_none();
        };
        let changed = own.join(&conditions, *changes == MOST_CHANGES);
        *changes = MOST_CHANGES.min(*changes + u8::from(changed));
        changed
    }
}

impl FlowState for Cases {
    fn arriving(&self, edge: (BlockId, BlockId)) -> Self {
        let mut arrived = Self { by_count: BTreeMap::new(), test: None };
        arrived.join(self, edge);
        arrived
    }

    fn join(&mut self, other: &Self, (_, next): (BlockId, BlockId)) -> bool {
        let mut changed = false;
        for (&count, (conditions, _)) in &other.by_count {
            let onward = other
                .test
                .as_ref()
                .map_or_else(|| Some(conditions.clone()), |test| conditions.towards(test, next));
            changed |= onward.is_some_and(|conditions| self.add(count, conditions));
        }
        changed
    }
}

impl<'a, 'f> Paths<'a, 'f> {
    pub fn new(traffic: &'a Traffic<'f>) -> Self {
        let Traffic { function, steps, blocks, cpu, .. } = traffic;
        let tests: IndexVec<_, _> = function.blocks.iter().map(Test::of).collect();
        let mut tested = FixedBitSet::with_capacity(PhysicalRegister::UNITS);
        let compared = tests.iter().flatten().filter_map(Test::register);
        compared.chain([PhysicalRegister::SCC]).for_each(|register| tested.insert_range(register.units()));
        let is_event = |&step: &usize| {
            let one = steps[step].instruction;
            !one.counters(*cpu).is_empty()
                || one.waits(*cpu).is_some()
                || one.is(OpcodeFlags::CALL)
                || written(one).any(|register| tested.contains_any_in_range(register.units()))
        };
        let events = blocks.iter().map(|block| block.clone().filter(is_event).collect()).collect();
        let places =
            blocks.iter_enumerated().flat_map(|(block, own)| own.clone().map(move |step| (block, step)));
        let places = places.map(|place| (std::ptr::from_ref(steps[place.1].instruction), place)).collect();
        let is_opaque = steps.iter().any(|step| step.instruction.indexes_registers());
        let work_left = Cell::new(if is_opaque { 0 } else { MOST_WORK.min(WORK_PER_STEP * steps.len()) });
        Self { traffic, tests, tested, events, places, starts: RefCell::default(), work_left }
    }

    /// Whether what an entry stands for can be in flight before `user`.
    pub fn can_be_in_flight(&self, load: &Pending, user: &Instruction) -> bool {
        let mut known = self.starts.borrow_mut();
        if known.len().saturating_sub(1) * self.tests.len() > MOST_KEPT {
            known.clear();
        }
        let starts = known
            .entry((Source::of(load.access, load.is_for_kind), load.counter as u8))
            .or_insert_with(|| {
                if self.work_left.get() == 0 {
                    return IndexVec::new();
                }
                self.traffic.function.at_block_starts(Cases::default(), |block, cases| {
                    self.run(block, usize::MAX, load, cases);
                    cases.test = self.tests[block].clone();
                })
            });
        let (block, step) = self.places[&std::ptr::from_ref(user)];
        let Some(mut cases) = starts.get(block).cloned() else { return true };
        self.run(block, step, load, &mut cases);
        // What only an impossible path leads to is left as it was found.
        self.work_left.get() == 0 || cases.by_count.is_empty() || cases.by_count.keys().any(Option::is_some)
    }

    fn run(&self, block: BlockId, end: usize, load: &Pending, cases: &mut Cases) {
        let (cpu, events, counter) = (self.traffic.cpu, &self.events[block], load.counter);
        self.work_left.set(self.work_left.get().saturating_sub((events.len() + 4) * cases.by_count.len()));
        if self.work_left.get() == 0 {
            return cases.by_count.clear();
        }
        for &step in events.iter().take_while(|&&step| step < end) {
            let one = self.traffic.steps[step].instruction;
            cases.by_count.values_mut().for_each(|case| case.0.pass(one, &self.tested));
            let drains = one.is(OpcodeFlags::CALL).then_some(0);
            let own = one.waits(cpu).into_iter().flatten().find(|wait| wait.0 == counter);
            if let Some(count) = own.map(|wait| wait.1).or(drains) {
                cases.by_count.split_off(&Some(count));
            }
            if one.counters(cpu).contains(&counter) && one.completes_in_order(cpu) && load.in_order {
                let later = std::mem::take(&mut cases.by_count)
                    .into_iter()
                    .map(|(count, case)| (count.map(|count| count + 1), case));
                cases.by_count = later.filter(|case| case.0 != Some(counter.limit(cpu))).collect();
            }
            if Source::of(one, load.is_for_kind) == Source::of(load.access, load.is_for_kind)
                && let Some((conditions, _)) = cases.by_count.get(&None).cloned()
            {
                cases.add(Some(0), conditions);
            }
        }
    }
}

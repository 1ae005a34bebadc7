//! Foresees how many vector registers LLVM's allocator will use, which can be far more than are live at once:
//! a tuple needs an aligned run, and a register that is carried round a loop keeps one place for the whole trip.
//!
//! Until it runs out, the greedy allocator takes the registers in an order of priority (`getPriority` in
//! RegAllocGreedy.cpp). Each gets the place of one that it is copied to or from if that is free, and otherwise the
//! lowest free place. This does the same, but never evicts or splits.

use std::cmp::Reverse;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::intervals::{Interval, intervals};
use super::{Liveness, Occupancy, Pressure};
use crate::ir::{Function, Register, VirtualId, VirtualRegister};
use crate::isa::{Bank, Cpu, Features, Lanes, RegisterCount};

/// More than any CPU has. A function that needs more is simply reported to need this many.
const MOST_REGISTERS: usize = 1100;
/// Tuples of this many words and more are never allocated in instruction order.
const ALWAYS_GLOBAL_WORDS: usize = 16;

/// The registers that `function` will be given in its present order. The scalar ones are left out.
pub fn allocated(function: &Function, liveness: &Liveness, cpu: Cpu) -> Pressure {
    let (intervals, points) = intervals(function, liveness);
    let ceiling = Occupancy::new(&function.attributes, cpu).ceiling;
    let wanted = intervals.iter_enumerated().filter(|(_, interval)| !interval.segments.is_empty());
    let mut queue: Vec<Request> =
        wanted.filter_map(|(id, interval)| Request::new(id, function.registers[id], interval, cpu)).collect();
    queue.sort_by_cached_key(|request| Reverse(request.priority(ceiling, points)));

    let (mut files, mut pinned_vgprs) = (Files { vgprs: Vec::new(), agprs: Vec::new(), points }, 0);
    let mut places: IndexVec<VirtualId, Option<RunStart>> = index_vec::index_vec![None; intervals.len()];
    for request in queue {
        let hints = request.interval.copies.iter().filter_map(|&other| match other {
            Register::Virtual { id, .. } => places[id],
            Register::Physical(own) => Some(RunStart { bank: own.bank, first: usize::from(own.first / 2) }),
        });
        let place = files.assign(&request, hints);
        places[request.id] = place;
        if request.bank == Bank::Vgpr {
            pinned_vgprs =
                pinned_vgprs.max(place.map_or(MOST_REGISTERS, |place| place.first + request.words));
        }
    }
    let [vgprs, agprs] = [files.vgprs, files.agprs].map(|file| file.len() as u32);
    Pressure::registers(vgprs + agprs, pinned_vgprs as u32, agprs, 0)
}

/// A vector register that wants a place.
struct Request<'a> {
    id: VirtualId,
    bank: Bank,
    words: usize,
    alignment: usize,
    interval: &'a Interval,
}

impl<'a> Request<'a> {
    fn new(id: VirtualId, register: VirtualRegister, interval: &'a Interval, cpu: Cpu) -> Option<Self> {
        let (bank, words) = (register.bank, register.lanes.count_ones().div_ceil(2) as usize);
        let aligns = words > 1 && cpu.has(Features::ALIGNED_TUPLES);
        let alignment = if aligns { 2 } else { 1 };
        (!matches!(bank, Bank::Sgpr | Bank::Special)).then_some(Self { id, bank, words, alignment, interval })
    }

    /// Arguments and results come first. Then come the global registers, and then those of one block in
    /// instruction order; of each, those that only one file can take lead, and the wide before the narrow.
    fn priority(&self, ceiling: RegisterCount, points: usize) -> impl Ord + use<> {
        let runs = |file: u32| (file as usize + 1).saturating_sub(self.words).div_ceil(self.alignment);
        let choices = match self.bank {
            Bank::Vgpr => runs(ceiling.vgprs),
            Bank::Agpr => runs(ceiling.agprs),
            _ => runs(ceiling.vgprs) + runs(ceiling.agprs),
        };
        let (start, length) = self.interval.extent();
        // A local register that lives long, for the places that it has to choose from, counts as global.
        let is_global =
            self.interval.crosses_blocks || self.words >= ALWAYS_GLOBAL_WORDS || length > 2 * choices;
        let has_fixed_hint = self.interval.copies.iter().any(|other| other.virtual_id().is_none());
        let is_pinned = self.bank != Bank::AnyVector;
        (has_fixed_hint, is_global, is_pinned, self.words, if is_global { length } else { points - start })
    }

    fn accepts(&self, place: RunStart) -> bool {
        let is_either = self.bank == Bank::AnyVector && matches!(place.bank, Bank::Vgpr | Bank::Agpr);
        (is_either || self.bank == place.bank) && place.first.is_multiple_of(self.alignment)
    }

    /// Each of its words with each span in which that is taken.
    fn pieces(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        const BOTH_HALVES: Lanes = 0b11;
        let early = usize::from(self.interval.early_clobber);
        self.interval.segments.iter().flat_map(move |(lanes, span)| {
            let held = (0..self.words).filter(move |word| lanes >> (2 * word) & BOTH_HALVES != 0);
            held.map(move |word| (word, span.start.saturating_sub(early)..span.end))
        })
    }
}

/// The start of a run of registers.
#[derive(Clone, Copy)]
struct RunStart {
    bank: Bank,
    first: usize,
}

/// For each register in use, the points at which it is taken.
struct Files {
    vgprs: Vec<FixedBitSet>,
    agprs: Vec<FixedBitSet>,
    points: usize,
}

impl Files {
    /// Takes the first of `hints` that is free, or else the lowest free run.
    fn assign(&mut self, request: &Request, hints: impl Iterator<Item = RunStart>) -> Option<RunStart> {
        let pieces: SmallVec<[_; 8]> = request.pieces().collect();
        let is_free = |place: &RunStart| {
            let file = if place.bank == Bank::Agpr { &self.agprs } else { &self.vgprs };
            let clashes = |(word, span): &(usize, Range<usize>)| {
                let taken = file.get(place.first + word);
                taken.is_some_and(|taken| taken[span.start] || taken.contains_any_in_range(span.clone()))
            };
            !pieces.iter().any(clashes)
        };
        let bank = if request.bank == Bank::Agpr { Bank::Agpr } else { Bank::Vgpr };
        let mut in_turn =
            (0..MOST_REGISTERS).step_by(request.alignment).map(|first| RunStart { bank, first });
        let hinted = hints.filter(|&place| request.accepts(place)).find(is_free);
        let place = hinted.or_else(|| in_turn.find(is_free))?;
        let file = if place.bank == Bank::Agpr { &mut self.agprs } else { &mut self.vgprs };
        file.resize_with(file.len().max(place.first + request.words), || {
            FixedBitSet::with_capacity(self.points)
        });
        pieces.into_iter().for_each(|(word, span)| file[place.first + word].insert_range(span));
        Some(place)
    }
}

//! Foresees how many vector registers LLVM's allocator will use, which can be far more than are live at once:
//! a tuple needs an aligned run, and a register that is carried round a loop keeps one place for the whole trip.
//!
//! Until it runs out, the greedy allocator gives each register the lowest place that is free, taking them in an
//! order of priority (`getPriority` in RegAllocGreedy.cpp). This does the same, without its copy hints.

use std::cmp::Reverse;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use smallvec::SmallVec;

use super::liveness::{reads, writes};
use super::{Liveness, Pressure};
use crate::ir::{Function, OperandFlags, VirtualId};
use crate::isa::{Bank, Cpu, Generation, Lanes};

/// More than any CPU has. A function that needs more is simply reported to need this many.
const MOST_REGISTERS: usize = 1100;
/// Tuples of this many words and more are never allocated in instruction order.
const ALWAYS_GLOBAL_WORDS: usize = 16;

/// Where one virtual register is live. Point `i` lies just after the function's `i`th instruction or label.
#[derive(Clone, Default)]
struct Interval {
    segments: SmallVec<[(Lanes, Range<usize>); 1]>,
    crosses_blocks: bool,
    early_clobber: bool,
}

/// The registers that `function` will be given in its present order. The scalar ones are left out.
pub fn allocated(function: &Function, liveness: &Liveness, cpu: Cpu) -> Pressure {
    let (intervals, points) = intervals(function, liveness);
    let words = |id: VirtualId| function.registers[id].lanes.count_ones().div_ceil(2) as usize;
    let is_vector = |id: &VirtualId| !matches!(function.registers[*id].bank, Bank::Sgpr | Bank::Special);
    let mut queue: Vec<_> =
        intervals.indices().filter(is_vector).filter(|&id| !intervals[id].segments.is_empty()).collect();
    queue.sort_by_cached_key(|&id| {
        let spans = || intervals[id].segments.iter().map(|segment| &segment.1);
        let (start, end) = (spans().map(|span| span.start).min(), spans().map(|span| span.end).max());
        let (start, end) = (start.unwrap_or(0), end.unwrap_or(0));
        let is_global = intervals[id].crosses_blocks || words(id) >= ALWAYS_GLOBAL_WORDS;
        let is_pinned = function.registers[id].bank != Bank::AnyVector;
        Reverse((is_pinned, words(id), is_global, if is_global { end - start } else { points - start }))
    });
    let aligns = !matches!(cpu.generation(), Generation::Gfx908 | Generation::Gfx1200);
    let (mut vgprs, mut agprs, mut pinned_vgprs) = (File::new(points), File::new(points), 0);
    for id in queue {
        let bank = function.registers[id].bank;
        let file = if bank == Bank::Agpr { &mut agprs } else { &mut vgprs };
        let end = file.place(&intervals[id], words(id), if aligns && words(id) > 1 { 2 } else { 1 });
        pinned_vgprs = pinned_vgprs.max(if bank == Bank::Vgpr { end } else { 0 });
    }
    let [vgprs, agprs] = [vgprs, agprs].map(|file| file.taken.len() as u32);
    Pressure::registers(vgprs + agprs, pinned_vgprs as u32, agprs, 0)
}

/// For each register of one file, the points at which it is taken.
struct File {
    taken: Vec<FixedBitSet>,
    points: usize,
}

impl File {
    fn new(points: usize) -> Self {
        Self { taken: Vec::new(), points }
    }

    /// Takes the lowest free run, and gives its end.
    fn place(&mut self, interval: &Interval, words: usize, alignment: usize) -> usize {
        let early = usize::from(interval.early_clobber);
        let pieces = interval.segments.iter().flat_map(|(lanes, span)| {
            let held = (0..words).filter(move |word| lanes >> (2 * word) & 3 != 0);
            held.map(move |word| (word, span.start.saturating_sub(early)..span.end))
        });
        let pieces: SmallVec<[_; 8]> = pieces.collect();
        let is_free = |&first: &usize| {
            let clashes = |taken: &FixedBitSet, span: &Range<usize>| {
                taken[span.start] || taken.contains_any_in_range(span.clone())
            };
            !pieces
                .iter()
                .any(|(word, span)| self.taken.get(first + word).is_some_and(|taken| clashes(taken, span)))
        };
        let Some(first) = (0..MOST_REGISTERS).step_by(alignment).find(is_free) else { return MOST_REGISTERS };
        self.taken
            .resize_with(self.taken.len().max(first + words), || FixedBitSet::with_capacity(self.points));
        pieces.into_iter().for_each(|(word, span)| self.taken[first + word].insert_range(span));
        first + words
    }
}

fn intervals(function: &Function, liveness: &Liveness) -> (IndexVec<VirtualId, Interval>, usize) {
    let mut intervals: IndexVec<VirtualId, Interval> =
        index_vec::index_vec![Interval::default(); function.registers.len()];
    // Walking backwards: the lanes that are live, each with the point where they stop being so.
    let mut open: IndexVec<VirtualId, SmallVec<[(Lanes, usize); 1]>> =
        intervals.iter().map(|_| SmallVec::new()).collect();
    let mut label = 0;
    for (block, body) in function.blocks.iter_enumerated() {
        let end = label + 1 + body.instructions.len();
        let mut opened: Vec<VirtualId> = Vec::new();
        for (id, lanes) in liveness.after(function, block).iter() {
            open[id].push((lanes, end));
            opened.push(id);
            intervals[id].crosses_blocks = true;
        }
        for (instruction, point) in
            body.instructions.iter().zip(label + 1..end).rev().filter(|(one, _)| !one.is_debug())
        {
            for write in writes(instruction) {
                let interval = &mut intervals[write.id];
                let ended = open[write.id].iter().map(|&(lanes, end)| (lanes & write.lanes, point..end));
                let known = interval.segments.len();
                interval.segments.extend(ended.filter(|segment| segment.0 != 0));
                if interval.segments.len() == known {
                    interval.segments.push((write.lanes, point..point + 1));
                }
                interval.early_clobber |=
                    instruction.registers().any(|one| one.flags.contains(OperandFlags::EARLY_CLOBBER));
                open[write.id].retain(|(lanes, _)| {
                    *lanes &= !write.ends;
                    *lanes != 0
                });
            }
            for (id, _, lanes) in reads(instruction) {
                let fresh = open[id].iter().fold(lanes, |fresh, live| fresh & !live.0);
                if fresh != 0 {
                    open[id].push((fresh, point));
                    opened.push(id);
                }
            }
        }
        for id in opened {
            intervals[id].segments.extend(open[id].drain(..).map(|(lanes, end)| (lanes, label..end)));
        }
        label = end;
    }
    (intervals, label + 1)
}

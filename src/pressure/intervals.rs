//! Where each virtual register is live, lane by lane, along the function's layout.
//!
//! Point `i` lies just after the function's `i`th instruction or label. Debug values are not counted, so that they
//! change no result.

use std::ops::Range;

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Liveness;
use super::liveness::{reads, writes};
use crate::ir::{Function, Instruction, OperandFlags, Register, VirtualId};
use crate::isa::{Bank, Lanes, Opcode};

#[derive(Clone, Default)]
pub struct Interval {
    pub segments: SmallVec<[(Lanes, Range<usize>); 1]>,
    pub crosses_blocks: bool,
    pub early_clobber: bool,
    /// The vector registers of its own shape that it is copied to or from.
    pub copies: Vec<Register>,
}

impl Interval {
    /// Its first point, and at how many points some lane is live.
    pub fn extent(&self) -> (usize, usize) {
        let mut spans: SmallVec<[_; 8]> =
            self.segments.iter().map(|(_, span)| (span.start, span.end)).collect();
        spans.sort_unstable();
        let (mut length, mut reached) = (0, 0);
        for &(start, end) in &spans {
            length += end.saturating_sub(start.max(reached));
            reached = reached.max(end);
        }
        (spans.first().map_or(0, |span| span.0), length)
    }
}

/// By register, and the number of points.
pub fn intervals(function: &Function, liveness: &Liveness) -> (IndexVec<VirtualId, Interval>, usize) {
    let mut intervals: IndexVec<VirtualId, Interval> =
        index_vec::index_vec![Interval::default(); function.registers.len()];
    // Walking backwards: the lanes that are live, each with the point where they stop being so.
    let mut open: IndexVec<VirtualId, SmallVec<[(Lanes, usize); 1]>> =
        intervals.iter().map(|_| SmallVec::new()).collect();
    let mut label = 0;
    for (block, body) in function.blocks.iter_enumerated() {
        let instructions: Vec<_> = body.instructions.iter().filter(|one| !one.is_debug()).collect();
        let end = label + 1 + instructions.len();
        let mut opened: Vec<VirtualId> = Vec::new();
        for (id, lanes) in liveness.after(function, block).iter() {
            open[id].push((lanes, end));
            opened.push(id);
            intervals[id].crosses_blocks = true;
        }
        for (instruction, point) in instructions.into_iter().zip(label + 1..end).rev() {
            if let Some([result, source]) = removable_copy(instruction, function) {
                for (own, other) in [(result, source), (source, result)] {
                    own.virtual_id().into_iter().for_each(|id| intervals[id].copies.push(other));
                }
            }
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

/// The result and the source of a `COPY` that would vanish if the two were given the same vector registers.
fn removable_copy(instruction: &Instruction, function: &Function) -> Option<[Register; 2]> {
    let mut operands = instruction.registers().map(|operand| operand.register);
    let pair =
        (instruction.opcode == Some(Opcode::COPY)).then(|| Some([operands.next()?, operands.next()?]))??;
    let shape = |register: Register| match register {
        Register::Virtual { id, lanes, .. } => {
            (function.registers[id].lanes.count_ones(), lanes.trailing_zeros())
        }
        Register::Physical(_) => (register.halves(), 0),
    };
    let is_vector = |register: &Register| !matches!(register.bank(), Bank::Sgpr | Bank::Special);
    (pair.iter().all(is_vector) && shape(pair[0]) == shape(pair[1])).then_some(pair)
}

//! A region's registers as values: runs of lanes with one writer and one set of readers.
//!
//! No legal order changes who reads what, so the registers live after any prefix of any order are those of
//! the values that it has written and not finished reading.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::liveness::{reads, writes};
use super::{LiveSet, Pressure};
use crate::graph::NodeId;
use crate::ir::{Instruction, VirtualId};
use crate::isa::{Bank, Lanes};

index_vec::define_index_type! {
    /// A value of one region.
    pub struct ValueId = u32;
}

type Readers = SmallVec<[NodeId; 4]>;

/// Lanes that are written together and die together.
pub struct Value {
    pub size: Pressure,
    /// Its readers; none if it outlives the region.
    pub readers: Readers,
}

/// The values that start or end in a region.
pub struct Values {
    pub values: IndexVec<ValueId, Value>,
    /// What is live on entry, including all that merely passes through.
    pub entry: Pressure,
    /// By node: the size of what it writes.
    pub written: IndexVec<NodeId, Pressure>,
    /// By node: the values that it reads and that end in the region.
    pub read: IndexVec<NodeId, SmallVec<[ValueId; 4]>>,
}

/// Lanes whose writer has not been met yet, walking backwards.
#[derive(Clone)]
struct UnwrittenLanes {
    bank: Bank,
    lanes: Lanes,
    readers: Readers,
    outlives: bool,
}

impl Values {
    /// `live` comes as the set after the region, and leaves as the set before it.
    pub fn new(instructions: &[&Instruction], live: &mut LiveSet) -> Self {
        let mut found = Self {
            values: IndexVec::new(),
            entry: Pressure::default(),
            written: instructions.iter().map(|_| Pressure::default()).collect(),
            read: instructions.iter().map(|_| SmallVec::new()).collect(),
        };
        let mut open: FxHashMap<VirtualId, SmallVec<[UnwrittenLanes; 1]>> = FxHashMap::default();
        let at_exit = |id, bank| match live.lanes(id) {
            0 => smallvec![],
            lanes => smallvec![UnwrittenLanes { bank, lanes, readers: Readers::new(), outlives: true }],
        };
        for (index, instruction) in instructions.iter().enumerate().rev() {
            let node = NodeId::from_usize(index);
            for write in writes(instruction) {
                let pieces = open.entry(write.id).or_insert_with(|| at_exit(write.id, write.bank));
                for piece in pieces.iter_mut().filter(|piece| piece.lanes & write.lanes != 0) {
                    found.close(piece, write.lanes, Some(node));
                }
                pieces.retain(|piece| {
                    piece.lanes &= !write.ends;
                    piece.lanes != 0
                });
            }
            for (id, bank, lanes) in reads(instruction) {
                add_reader(open.entry(id).or_insert_with(|| at_exit(id, bank)), bank, lanes, node);
            }
        }
        let mut entering: Vec<_> = open.iter().collect();
        entering.sort_unstable_by_key(|(id, _)| **id);
        for piece in entering.iter().flat_map(|(_, pieces)| *pieces).filter(|piece| !piece.outlives) {
            found.close(piece, piece.lanes, None);
        }
        instructions.iter().rev().for_each(|instruction| live.step_back(instruction));
        found.entry = live.pressure();
        found
    }

    fn close(&mut self, piece: &UnwrittenLanes, lanes: Lanes, writer: Option<NodeId>) {
        let size = Pressure::of(piece.bank, piece.lanes & lanes);
        let readers = if piece.outlives { Readers::new() } else { piece.readers.clone() };
        readers.iter().for_each(|&reader| self.read[reader].push(self.values.next_idx()));
        if let Some(writer) = writer {
            self.written[writer] += size;
        }
        self.values.push(Value { size, readers });
    }

    /// For each value, how many readers it has.
    pub fn reader_counts(&self) -> IndexVec<ValueId, u32> {
        self.values.iter().map(|value| value.readers.len() as u32).collect()
    }

    /// What is live after each instruction of `order`.
    pub fn profile(&self, order: &[NodeId]) -> impl Iterator<Item = Pressure> {
        let mut unread = self.reader_counts();
        order.iter().scan(self.entry, move |live, &node| {
            *live += self.written[node];
            for &value in &self.read[node] {
                unread[value] -= 1;
                if unread[value] == 0 {
                    *live -= self.values[value].size;
                }
            }
            Some(*live)
        })
    }

    /// The most that is live at once under each limit.
    pub fn peak(&self, order: &[NodeId]) -> Pressure {
        self.profile(order).fold(self.entry, Pressure::max)
    }
}

/// Splits the pieces that `lanes` cuts, so that every lane of a piece has the same readers.
fn add_reader(pieces: &mut SmallVec<[UnwrittenLanes; 1]>, bank: Bank, lanes: Lanes, node: NodeId) {
    let mut uncovered = lanes;
    for index in 0..pieces.len() {
        let piece = &pieces[index];
        uncovered &= !piece.lanes;
        if piece.lanes & lanes == 0 || piece.outlives || piece.readers.last() == Some(&node) {
            continue;
        }
        if piece.lanes & !lanes != 0 {
            pieces.push(UnwrittenLanes { lanes: piece.lanes & !lanes, ..piece.clone() });
        }
        pieces[index].lanes &= lanes;
        pieces[index].readers.push(node);
    }
    if uncovered != 0 {
        pieces.push(UnwrittenLanes { bank, lanes: uncovered, readers: smallvec![node], outlives: false });
    }
}

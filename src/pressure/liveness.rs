//! The lanes of virtual registers that are live between blocks.
//!
//! Each read is followed back along the control-flow graph until it is written, so the work is in
//! proportion to the size of the answer, not to blocks times registers.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::Pressure;
use crate::ir::{BlockId, Function, Instruction, OperandFlags, Register, RegisterOperand, VirtualId};
use crate::isa::{Bank, Lanes};

type LanesById = FxHashMap<VirtualId, Lanes>;

/// What is live at the end of each block.
pub struct Liveness {
    live_out: IndexVec<BlockId, LanesById>,
}

impl Liveness {
    pub fn new(function: &Function) -> Self {
        let blocks = &function.blocks;
        let predecessors = function.predecessors();
        let mut overwritten: IndexVec<BlockId, LanesById> = IndexVec::new();
        let mut wanted = Vec::new();
        for (block, body) in blocks.iter_enumerated() {
            let mut written = LanesById::default();
            for instruction in body.instructions.iter().filter(|instruction| !instruction.is_debug()) {
                for (id, _, lanes) in reads(instruction) {
                    let exposed = lanes & !written.get(&id).unwrap_or(&0);
                    wanted.extend((exposed != 0).then_some((block, id, exposed)));
                }
                for write in writes(instruction) {
                    *written.entry(write.id).or_default() |= write.ends;
                }
            }
            overwritten.push(written);
        }
        let mut live_out: IndexVec<BlockId, LanesById> = blocks.iter().map(|_| Default::default()).collect();
        while let Some((block, id, lanes)) = wanted.pop() {
            for &predecessor in &predecessors[block] {
                let live = live_out[predecessor].entry(id).or_default();
                let exposed = lanes & !*live & !overwritten[predecessor].get(&id).unwrap_or(&0);
                *live |= lanes;
                wanted.extend((exposed != 0).then_some((predecessor, id, exposed)));
            }
        }
        Self { live_out }
    }

    /// The set at the end of `block`.
    pub fn after(&self, function: &Function, block: BlockId) -> LiveSet {
        let lanes = self.live_out[block].clone();
        let each = lanes.iter().map(|(&id, &lanes)| Pressure::of(function.registers[id].bank, lanes));
        LiveSet { pressure: each.fold(Pressure::default(), |sum, one| sum + one), lanes }
    }
}

/// What is live at one point of a block.
#[derive(Clone, Default)]
pub struct LiveSet {
    lanes: LanesById,
    pressure: Pressure,
}

impl LiveSet {
    pub fn lanes(&self, id: VirtualId) -> Lanes {
        self.lanes.get(&id).copied().unwrap_or(0)
    }

    /// The live registers, by id.
    pub fn iter(&self) -> impl Iterator<Item = (VirtualId, Lanes)> + use<> {
        let mut live: Vec<_> =
            self.lanes.iter().map(|(&id, &lanes)| (id, lanes)).filter(|live| live.1 != 0).collect();
        live.sort_unstable();
        live.into_iter()
    }

    pub fn pressure(&self) -> Pressure {
        self.pressure
    }

    /// Moves the point from just after `instruction` to just before it.
    pub fn step_back(&mut self, instruction: &Instruction) {
        if instruction.is_debug() {
            return;
        }
        for write in writes(instruction) {
            if let Some(live) = self.lanes.get_mut(&write.id) {
                self.pressure -= Pressure::of(write.bank, *live & write.ends);
                *live &= !write.ends;
            }
        }
        for (id, bank, lanes) in reads(instruction) {
            let live = self.lanes.entry(id).or_default();
            self.pressure += Pressure::of(bank, lanes & !*live);
            *live |= lanes;
        }
    }
}

/// A write of a virtual register.
pub struct Write {
    pub id: VirtualId,
    pub bank: Bank,
    pub lanes: Lanes,
    /// The lanes whose old values end here: all of them, under `undef`.
    pub ends: Lanes,
}

pub fn writes(instruction: &Instruction) -> impl Iterator<Item = Write> {
    instruction.all_registers().filter_map(|operand| match operand.register {
        Register::Virtual { id, bank, lanes } if operand.is_def() => {
            let ends = if operand.flags.contains(OperandFlags::UNDEF) { Lanes::MAX } else { lanes };
            Some(Write { id, bank, lanes, ends })
        }
        _ => None,
    })
}

pub fn reads(instruction: &Instruction) -> impl Iterator<Item = (VirtualId, Bank, Lanes)> {
    instruction.all_registers().filter_map(|operand: RegisterOperand| match operand.register {
        Register::Virtual { id, bank, lanes } if operand.reads() => Some((id, bank, lanes)),
        _ => None,
    })
}

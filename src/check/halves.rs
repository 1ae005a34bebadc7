//! One numbering of the 16-bit halves of all registers, physical and virtual, and which of them are live.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use crate::ir::{BlockId, Function, OperandFlags, Register, RegisterOperand};
use crate::isa::{Lanes, PhysicalRegister};

pub struct Halves {
    /// Where each virtual register starts, and where the last one ends.
    starts: Vec<usize>,
}

impl Halves {
    pub fn new(function: &Function) -> Self {
        let mut starts = Vec::with_capacity(function.registers.len() + 1);
        let mut next = PhysicalRegister::UNITS;
        starts.push(next);
        for register in &function.registers {
            next += width(register.lanes);
            starts.push(next);
        }
        Self { starts }
    }

    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// The halves that an operand names. A register that never changes has none.
    #[inline]
    pub fn named(&self, register: Register) -> Range<usize> {
        let whole = self.whole(register);
        match register {
            Register::Virtual { lanes, .. } => {
                let end = whole.end.min(whole.start + width(lanes));
                end.min(whole.start + lanes.trailing_zeros() as usize)..end
            }
            Register::Physical(_) => whole,
        }
    }

    /// The halves of the whole register, whatever subregister index the operand has.
    #[inline]
    pub fn whole(&self, register: Register) -> Range<usize> {
        match register {
            Register::Virtual { id, .. } => self.starts[id.index()]..self.starts[id.index() + 1],
            Register::Physical(register) if register.is_constant() => 0..0,
            Register::Physical(register) => register.units(),
        }
    }

    /// The halves whose old values a write ends: under `undef`, the whole register.
    pub fn overwritten(&self, write: RegisterOperand) -> Range<usize> {
        if write.flags.contains(OperandFlags::UNDEF) {
            self.whole(write.register)
        } else {
            self.named(write.register)
        }
    }

    /// For each block, the halves that some path from its end reads before it writes them.
    pub fn live_out(&self, function: &Function) -> IndexVec<BlockId, FixedBitSet> {
        let empty = || function.blocks.iter().map(|_| FixedBitSet::with_capacity(self.count())).collect();
        let [mut live_in, mut live_out, mut written]: [IndexVec<BlockId, _>; 3] = [empty(), empty(), empty()];
        for (block, body) in function.blocks.iter_enumerated() {
            for instruction in body.instructions.iter().rev().filter(|instruction| !instruction.is_debug()) {
                for write in instruction.all_registers().filter(|operand| operand.is_def()) {
                    live_in[block].remove_range(self.overwritten(write));
                    written[block].insert_range(self.overwritten(write));
                }
                for read in instruction.all_registers().filter(|operand| operand.reads()) {
                    live_in[block].insert_range(self.named(read.register));
                }
            }
        }
        let mut growing = true;
        while std::mem::take(&mut growing) {
            for (block, body) in function.blocks.iter_enumerated().rev() {
                body.successors.iter().for_each(|&successor| live_out[block].union_with(&live_in[successor]));
                let mut through = live_out[block].clone();
                through.difference_with(&written[block]);
                growing |= !through.is_subset(&live_in[block]);
                live_in[block].union_with(&through);
            }
        }
        live_out
    }
}

fn width(lanes: Lanes) -> usize {
    (Lanes::BITS - lanes.leading_zeros()) as usize
}

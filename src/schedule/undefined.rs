//! Works round a fault in LLVM's `LiveRangeCalc::isDefOnEntry`.
//!
//! It takes a block whose `undef` write leaves some lanes undefined to have them undefined on entry too. If the block
//! first reads them, and they are live round a loop, the allocator is told that they are dead there. A stock compile
//! is spared, as it never computes those live ranges afresh. The plugin does, and so does an llc that reads MIR.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::flags::registers_mut;
use crate::ir::{Block, Function, OperandFlags, Register, VirtualId};
use crate::isa::Lanes;
use crate::pressure::{Liveness, reads, writes};

/// Takes `undef` from such writes, so that the lanes keep the value that they came in with.
pub fn keep_lanes_defined(function: &mut Function) {
    let liveness = LazyCell::new(|| Liveness::new(function));
    let mut found = Vec::new();
    for (block, body) in function.blocks.iter_enumerated() {
        let is_live =
            |&(id, lanes): &(VirtualId, Lanes)| liveness.after(function, block).lanes(id) & lanes != 0;
        found.extend(read_then_undefined(body).filter(is_live).map(|(id, _)| (block, id)));
    }
    for (block, wanted) in found {
        for operand in function.blocks[block].instructions.iter_mut().flat_map(registers_mut) {
            if operand.is_def() && matches!(operand.register, Register::Virtual { id, .. } if id == wanted) {
                operand.flags.remove(OperandFlags::UNDEF);
            }
        }
    }
}

#[derive(Default)]
struct Use {
    /// Read before anything in the block has ended their value.
    exposed: Lanes,
    ended: Lanes,
    undefined: Lanes,
}

/// The lanes that a block takes in and reads, and leaves undefined.
fn read_then_undefined(block: &Block) -> impl Iterator<Item = (VirtualId, Lanes)> {
    let mut uses = FxHashMap::<VirtualId, Use>::default();
    for instruction in block.instructions.iter().filter(|instruction| !instruction.is_debug()) {
        for (id, _, lanes) in reads(instruction) {
            let own = uses.entry(id).or_default();
            own.exposed |= lanes & !own.ended;
        }
        for write in writes(instruction) {
            let own = uses.entry(write.id).or_default();
            own.ended |= write.ends;
            own.undefined = (own.undefined | write.ends) & !write.lanes;
        }
    }
    uses.into_iter().map(|(id, own)| (id, own.exposed & own.undefined)).filter(|found| found.1 != 0)
}

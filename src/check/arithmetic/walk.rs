//! Runs every block after its predecessors, and every loop twice, so that what it carries reaches its users.

use index_vec::index_vec;

use super::state::LaneState;
use super::{Observation, step};
use crate::asm::Listing;
use crate::ir::{Block, BlockId, Function, Operand};

/// The events of each block's last run.
pub(super) fn events(listing: &Listing, kernel: &Function) -> Result<Vec<Observation>, String> {
    let cfg = kernel.cfg();
    let order = cfg.reverse_postorder();
    let mut position = index_vec![0; kernel.blocks.len()];
    order.iter().enumerate().for_each(|(at, &block)| position[block] = at);
    let mut arrivals: Vec<Vec<(usize, LaneState)>> = vec![Vec::new(); order.len()];
    let mut events = vec![Vec::new(); order.len()];
    let mut repeated = vec![false; order.len()];
    let (mut at, mut carried) = (0, None);
    while let Some(block) = order.get(at).map(|&id| &kernel.blocks[id]) {
        let mut state =
            carried.take().unwrap_or_else(|| LaneState::join(arrivals[at].iter().map(|path| &path.1)));
        events[at].clear();
        for instruction in &block.instructions {
            step::run(listing, instruction, &mut state, &mut events[at])?;
        }
        let mut next = at + 1;
        for &successor in &block.successors {
            let (to, mut state) = (position[successor], state.clone());
            state.skips += u32::from(is_skip(block, successor));
            if to > at {
                arrivals[to].retain(|path| path.0 != at);
                arrivals[to].push((at, state));
            } else if !std::mem::replace(&mut repeated[to], true) {
                (next, carried) = (to, Some(state));
            }
        }
        at = next;
    }
    Ok(events.concat())
}

/// Whether the edge is taken only when no lane is active.
fn is_skip(block: &Block, successor: BlockId) -> bool {
    let Some(branch) = block.instructions.last() else { return false };
    let taken = branch.operands.first() == Some(&Operand::Block(successor));
    let name = if taken { "S_CBRANCH_EXECZ" } else { "S_CBRANCH_EXECNZ" };
    branch.opcode.is_some_and(|opcode| opcode.name() == name)
}

//! Groups blocks into the runs of code that are timed together.

use super::regions::takes_part;
use crate::ir::{BlockId, Function, Instruction};
use crate::isa::Cpu;
use crate::timing::{Parameters, Program};

/// Instructions of a loop that are timed after the block that leads into it. The order of that block's last
/// loads decides what the waits inside the loop must wait for, on every trip.
const LOOKAHEAD: usize = 400;

/// An innermost loop's blocks in layout order, or else one block.
pub struct Trace {
    pub blocks: Vec<BlockId>,
    pub is_loop: bool,
    /// The header of the loop that it leads into.
    enters: Option<BlockId>,
}

impl Trace {
    /// The instructions that are timed, each with its block and its index there.
    pub fn steps<'a>(
        &self,
        function: &'a Function,
    ) -> impl Iterator<Item = (BlockId, usize, &'a Instruction)> {
        self.blocks.iter().flat_map(|&block| {
            let instructions = function.blocks[block].instructions.iter().enumerate();
            instructions.filter(|(_, one)| takes_part(one)).map(move |(index, one)| (block, index, one))
        })
    }

    /// Its steps, and then those that it looks ahead to.
    pub fn program(&self, function: &Function, cpu: Cpu) -> Program {
        let ahead = self.enters.iter().flat_map(|&header| &function.blocks[header].instructions);
        let ahead = ahead.filter(|instruction| takes_part(instruction)).take(LOOKAHEAD);
        let instructions: Vec<_> =
            self.steps(function).map(|(.., instruction)| instruction).chain(ahead).collect();
        Program::new(&instructions, self.is_loop, cpu, Parameters::of(cpu))
    }
}

/// Every block is in exactly one trace. They come in the order of their first blocks.
pub fn traces(function: &Function) -> Vec<Trace> {
    let blocks = function.blocks.iter_enumerated();
    let edges = blocks.flat_map(|(latch, block)| block.successors.iter().map(move |&header| (header, latch)));
    let mut back_edges: Vec<_> = edges.filter(|(header, latch)| header <= latch).collect();
    back_edges.sort_by_key(|&(header, latch)| (latch - header, header));
    let (mut taken, mut traces) = (vec![false; function.blocks.len()], Vec::new());
    for (header, latch) in back_edges {
        if taken[header.index()..=latch.index()].contains(&true) {
            continue;
        }
        let blocks = between(function, header, latch);
        if !blocks.is_empty() {
            blocks.iter().for_each(|block| taken[block.index()] = true);
            traces.push(Trace { blocks, is_loop: true, enters: None });
        }
    }
    let rest = function.blocks.indices().filter(|block| !taken[block.index()]);
    traces.extend(rest.map(|block| {
        let enters = function.blocks[block].successors.iter().copied().find(|next| taken[next.index()]);
        Trace { blocks: vec![block], is_loop: false, enters }
    }));
    traces.sort_by_key(|trace| trace.blocks[0]);
    traces
}

/// The blocks on the forward paths from `header` to `latch`.
fn between(function: &Function, header: BlockId, latch: BlockId) -> Vec<BlockId> {
    let span = || (header.index()..=latch.index()).map(BlockId::from_usize);
    let onward = |block: BlockId| {
        let successors = function.blocks[block].successors.iter();
        successors.filter(move |&&next| block < next && next <= latch).map(|&next| (next - header).index())
    };
    let (mut reached, mut reaches) = (vec![false; span().count()], vec![false; span().count()]);
    reached[0] = true;
    for (index, block) in span().enumerate() {
        let from_header = reached[index];
        onward(block).for_each(|next| reached[next] |= from_header);
    }
    for block in span().rev() {
        reaches[(block - header).index()] = block == latch || onward(block).any(|next| reaches[next]);
    }
    span()
        .enumerate()
        .filter(|&(index, _)| reached[index] && reaches[index])
        .map(|(_, block)| block)
        .collect()
}

//! Groups blocks into the runs of code that are timed together.

use rustc_hash::FxHashSet;

use super::regions::Region;
use super::spans::takes_part;
use crate::ir::{BlockId, Function, Instruction};
use crate::isa::Cpu;
use crate::timing::{Parameters, Program};

/// Instructions of a loop that are timed after the block that leads into it. The order of that block's last
/// loads decides what the waits inside the loop must wait for, on every trip. Half or twice as many
/// make no difference on the corpus, and none at all costs 0.1% on generated shapes.
const LOOKAHEAD: usize = 400;

/// An innermost loop's blocks from its header on, or else one block.
pub struct Trace {
    pub blocks: Vec<BlockId>,
    pub is_loop: bool,
    /// The header of the loop that it leads into.
    enters: Option<BlockId>,
}

impl Trace {
    /// The instructions that are timed.
    pub fn steps<'a>(&self, function: &'a Function) -> impl Iterator<Item = &'a Instruction> {
        self.blocks
            .iter()
            .flat_map(|&block| &function.blocks[block].instructions)
            .filter(|one| takes_part(one))
    }

    /// Its regions as they run: the index of each among all the function's `regions`, and its first step.
    pub fn regions(&self, function: &Function, regions: &[Region]) -> Vec<(usize, usize)> {
        let (mut found, mut steps) = (Vec::new(), 0);
        for &block in &self.blocks {
            let first = regions.partition_point(|region| region.block < block);
            let mut own =
                (first..regions.len()).take_while(|&index| regions[index].block == block).peekable();
            for (at, instruction) in function.blocks[block].instructions.iter().enumerate() {
                found.extend(
                    own.next_if(|&index| regions[index].span.start == at).map(|index| (index, steps)),
                );
                steps += usize::from(takes_part(instruction));
            }
        }
        found
    }

    /// Its steps, and then those that it looks ahead to.
    pub fn program(&self, function: &Function, cpu: Cpu) -> Program {
        let ahead = self.enters.iter().flat_map(|&header| &function.blocks[header].instructions);
        let ahead = ahead.filter(|instruction| takes_part(instruction)).take(LOOKAHEAD);
        let instructions: Vec<_> = self.steps(function).chain(ahead).collect();
        Program::new(&instructions, self.is_loop, cpu, Parameters::of(cpu))
    }
}

/// Every block is in exactly one trace. They come in the order of their first blocks.
pub fn traces(function: &Function) -> Vec<Trace> {
    let loops = function.cfg().innermost_loops();
    let in_loop: FxHashSet<BlockId> = loops.iter().flatten().copied().collect();
    let rest = function.blocks.indices().filter(|block| !in_loop.contains(block)).map(|block| {
        let enters = function.blocks[block].successors.iter().copied().find(|next| in_loop.contains(next));
        Trace { blocks: vec![block], is_loop: false, enters }
    });
    let loops = loops.into_iter().map(|blocks| Trace { blocks, is_loop: true, enters: None });
    let mut traces: Vec<Trace> = loops.chain(rest).collect();
    traces.sort_by_key(|trace| trace.blocks[0]);
    traces
}

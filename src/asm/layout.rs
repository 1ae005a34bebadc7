//! Cuts a program into functions and blocks, and drops the filler between functions.

use std::ops::Range;

use super::error::{Cause, ParseError};
use super::program::Assembled;
use crate::ir::{Block, BlockId, Function, Instruction, Operand};
use crate::isa::{Opcode, OpcodeFlags};

/// A jump's index in the program's code, and its target's.
type Jump = (usize, usize);

struct BlockFinder {
    /// For each instruction and for the end: whether a jump leads there, or stands directly before.
    leaders: Vec<bool>,
    /// Whether the instruction before each may run on into it.
    fallen_into: Vec<bool>,
    /// Whether each is a no-op that nothing reaches.
    filler: Vec<bool>,
}

/// `jumps` are in order.
pub(super) fn cut(program: &mut Assembled, mut jumps: &[Jump]) -> Result<Vec<Function>, ParseError> {
    let layout = BlockFinder::new(program, jumps);
    if let Some(&(_, line)) = program.run_into_data.iter().find(|(before, _)| !layout.filler[*before]) {
        return Err(Cause::DataInCode.at(line));
    }
    let starts = layout.function_starts(program, jumps);
    let ends = starts.iter().skip(1).map(|start| start.0).chain([program.code.len()]);
    let mut code = std::mem::take(&mut program.code).into_iter();
    let function = |(&(start, name), end): (&(usize, &str), usize)| {
        let own;
        (own, jumps) = jumps.split_at(jumps.partition_point(|jump| jump.0 < end));
        let mut function = layout.function(start..end, own, &mut code);
        function.name = name.trim_matches('"').into();
        let kernels = &program.kernels[program.kernels.partition_point(|kernel| kernel.0 < start)..];
        // Code that two kernels share may be started in either way.
        if let [(at, kernel)] = kernels[..kernels.partition_point(|kernel| kernel.0 < end)]
            && at == start
        {
            kernel.describe(&mut function.attributes);
        }
        function
    };
    Ok(starts.iter().zip(ends).map(function).collect())
}

impl BlockFinder {
    fn new(program: &Assembled, jumps: &[Jump]) -> Self {
        let length = program.code.len();
        let (mut leaders, mut entered) = (vec![false; length + 1], vec![false; length + 1]);
        for &(from, to) in jumps {
            (leaders[from + 1], leaders[to], entered[to]) = (true, true, true);
        }
        program.entries.iter().for_each(|entry| entered[entry.0] = true);
        let mut fallen_into = program.fallen_into.clone();
        fallen_into.push(program.code.last().is_some_and(|last| !last.is(OpcodeFlags::BARRIER)));
        let mut filler = vec![false; length];
        for at in 1..length {
            let is_nop = |opcode: Opcode| opcode == Opcode::S_NOP || opcode.name() == "S_CODE_END";
            filler[at] = !fallen_into[at] && !entered[at] && program.code[at].opcode.is_some_and(is_nop);
            fallen_into[at + 1] &= !filler[at];
        }
        Self { leaders, fallen_into, filler }
    }

    /// A function starts at an entry that no jump passes and nothing falls into.
    fn function_starts<'a>(&self, program: &Assembled<'a>, jumps: &[Jump]) -> Vec<(usize, &'a str)> {
        // First the changes from each gap to the next, then how many jumps pass the gap before each index.
        let mut passing = vec![0_i32; self.leaders.len() + 1];
        for &(from, to) in jumps {
            passing[from.min(to) + 1] += 1;
            passing[from.max(to) + 1] -= 1;
        }
        for at in 1..passing.len() {
            passing[at] += passing[at - 1];
        }
        let is_start =
            |&(at, _): &(usize, &str)| at < self.filler.len() && passing[at] == 0 && !self.fallen_into[at];
        let mut starts: Vec<_> =
            program.entries.iter().copied().filter(is_start).chain([(0, "code")]).collect();
        starts.sort_by_key(|start| start.0);
        starts.dedup_by_key(|start| start.0);
        starts
    }

    /// Takes this range's instructions from `code`.
    fn function(
        &self,
        range: Range<usize>,
        jumps: &[Jump],
        code: &mut impl Iterator<Item = Instruction>,
    ) -> Function {
        let Range { start, end } = range;
        let is_leader =
            |&at: &usize| at == start || (!self.filler[at] && (self.leaders[at] || !self.fallen_into[at]));
        // A jump to the very end of the code leads to an empty block.
        let last = Some(end).filter(|&end| jumps.iter().any(|jump| jump.1 == end));
        let firsts: Vec<usize> = (start..end).filter(is_leader).chain(last).collect();
        let mut function = Function::default();
        for (number, &first) in firsts.iter().enumerate() {
            let next = firsts.get(number + 1).copied();
            let mut instructions: Vec<_> = code.take(next.unwrap_or(end) - first).collect();
            instructions.truncate(
                self.filler[first..].iter().take(instructions.len()).filter(|&&filler| !filler).count(),
            );
            let fallen_into = next.filter(|&next| self.fallen_into[next]).map(|_| BlockId::new(number + 1));
            function.blocks.push(Block {
                number: number as u32,
                instructions,
                successors: fallen_into.into_iter().collect(),
            });
        }
        let block_of = |at: usize| BlockId::new(firsts.partition_point(|&first| first <= at) - 1);
        for &(from, to) in jumps {
            link(&mut function.blocks[block_of(from)], block_of(to));
        }
        function
    }
}

/// Points the jump that ends this block at its target.
fn link(block: &mut Block, target: BlockId) {
    if !block.successors.contains(&target) {
        block.successors.insert(0, target);
    }
    if let Some(jump) = block.instructions.last_mut().filter(|jump| jump.is(OpcodeFlags::SOPP)) {
        jump.operands[0] = Operand::Block(target);
    }
}

//! The library's unit of work: one region, from MIR or built in code, and `solve`.

mod builder;
mod context;
mod solve;

pub use builder::{InstructionBuilder, RegionBuilder, VirtualRegister};
pub use solve::{Schedule, Slot, solve, solve_with};

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use crate::Error;
use crate::ir::{
    Block, BlockId, Function, Instruction, Operand, OperandFlags, Origin, Register, RegisterOperand,
    VirtualId,
};
use crate::isa::Opcode;
use crate::pressure::Liveness;
use crate::schedule::spans::{spans, takes_part};
use context::Context;

/// The instructions between two scheduling boundaries, with the pipelines that they ask for and the registers
/// that are live around them. Instructions are numbered from 0 in their input order; hints and debug values
/// have no number.
#[derive(Clone, Debug)]
pub struct Region {
    /// The region is its first block. A second reads all that outlives the first.
    function: Function,
    texts: Vec<String>,
    /// `None` for one that was built in code, which nothing follows.
    context: Option<Arc<Context>>,
}

impl Region {
    /// Every region of a MIR file, in the file's order.
    ///
    /// ```
    /// let mir = std::fs::read_to_string("examples/attention.gfx942.mir")?;
    /// let regions = wavesched::Region::from_mir(&mir)?;
    /// assert_eq!(regions[0].function(), "attention");
    /// assert!(regions.iter().any(wavesched::Region::is_loop));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the text is not MIR, or a region is over the limits.
    pub fn from_mir(mir: &str) -> Result<Vec<Self>, Error> {
        let module = crate::text::read(mir)?;
        let mut regions = Vec::new();
        for (index, function) in module.functions.iter().enumerate() {
            let text =
                |instruction: &Instruction| instruction.origin.map(|at| module.text_of(index, at).to_owned());
            let context = Arc::new(Context::new(function.clone()));
            for alone in cut_out(function) {
                let texts = alone.blocks[0]
                    .instructions
                    .iter()
                    .filter(|one| takes_part(one))
                    .filter_map(text)
                    .collect();
                regions.push(Self { function: alone, texts, context: Some(Arc::clone(&context)) });
            }
        }
        Ok(regions)
    }

    /// The name of its function.
    pub fn function(&self) -> &str {
        &self.function.name
    }

    /// The N of its `bb.N`.
    pub fn block(&self) -> u32 {
        self.function.blocks[0].number
    }

    /// Whether it is the whole body of a loop, and so is timed in its steady state.
    pub fn is_loop(&self) -> bool {
        self.function.blocks[0].successors.contains(&BlockId::new(0))
    }

    /// Each instruction's MIR, or its opcode if it was built in code.
    pub fn instructions(&self) -> &[String] {
        &self.texts
    }
}

/// Each region of `function` as a function of its own.
fn cut_out(function: &Function) -> Vec<Function> {
    let liveness = Liveness::new(function);
    let loops: FxHashSet<_> = function.cfg().innermost_loops().into_iter().collect();
    let shell = Function { blocks: Default::default(), registers: Default::default(), ..function.clone() };
    let mut found = Vec::new();
    for (id, block) in function.blocks.iter_enumerated().rev() {
        let (mut live, mut below) = (liveness.after(function, id), block.instructions.len());
        let spans = spans(&block.instructions);
        let repeats = spans.len() == 1 && loops.contains(&[id][..]);
        for span in spans.into_iter().rev() {
            block.instructions[span.end..below]
                .iter()
                .rev()
                .for_each(|instruction| live.step_back(instruction));
            below = span.end;
            let outliving = live.iter().map(|(id, lanes)| Register::Virtual {
                id,
                bank: function.registers[id].bank,
                lanes,
            });
            let mut blocks = enclose(block.number, block.instructions[span].to_vec(), repeats, outliving);
            let registers = renumber(&mut blocks).into_iter().map(|old| function.registers[old]).collect();
            found.push(Function { blocks, registers, ..shell.clone() });
        }
    }
    found.reverse();
    found
}

/// Numbers the registers of `blocks` from 0 in their old sequence, and returns the old numbers. Many regions
/// would otherwise each hold a copy of every register of their function.
fn renumber(blocks: &mut IndexVec<BlockId, Block>) -> Vec<VirtualId> {
    let instructions = blocks.iter_mut().flat_map(|block| &mut block.instructions);
    let named = instructions.flat_map(Instruction::all_operands_mut).filter_map(|operand| match operand {
        Operand::Register(RegisterOperand { register: Register::Virtual { id, .. }, .. }) => Some(id),
        _ => None,
    });
    let named: Vec<&mut VirtualId> = named.collect();
    let mut old: Vec<VirtualId> = named.iter().map(|id| **id).collect();
    old.sort_unstable();
    old.dedup();
    named.into_iter().for_each(|id| *id = old.partition_point(|earlier| earlier < id).into());
    old
}

/// A block of these instructions, and one after it that reads the `outliving` registers.
fn enclose(
    number: u32,
    instructions: Vec<Instruction>,
    repeats: bool,
    outliving: impl Iterator<Item = Register>,
) -> IndexVec<BlockId, Block> {
    let successors = (usize::from(!repeats)..2).map(BlockId::new).collect();
    let read = |register| Operand::Register(RegisterOperand { register, flags: OperandFlags::IMPLICIT });
    let last = instructions.iter().flat_map(Instruction::members).filter_map(|one| one.origin).max();
    let origin = Some(last.map_or(Origin::new(0), |last| last + 1));
    let reader = Instruction {
        operands: outliving.map(read).collect(),
        origin,
        ..Instruction::new(Opcode::S_ENDPGM, None)
    };
    let exit = Block { instructions: vec![reader], ..Block::default() };
    index_vec::index_vec![Block { number, instructions, successors }, exit]
}

#[cfg(test)]
#[test]
fn a_region_keeps_only_the_registers_that_it_names_or_outlive_it() {
    let region =
        |number| format!("    %{number}:sreg_32 = S_MOV_B32 0\n    KILL %{number}\n    SCHED_BARRIER 0\n");
    let (first, rest) = ("    %0:sreg_64 = S_MOV_B64 0\n", (1..50).map(region).collect::<String>());
    let mir = format!("---\nname: f\nbody: |\n  bb.0:\n{first}{rest}    S_ENDPGM 0, implicit %0\n...\n");
    let regions = Region::from_mir(&mir).unwrap();
    let lanes = |region: &Region| region.function.registers.iter().map(|one| one.lanes).collect::<Vec<_>>();
    assert_eq!(regions.iter().map(lanes).collect::<Vec<_>>(), vec![[0b1111, 0b11]; 49]);
}

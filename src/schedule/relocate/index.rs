//! Who writes and who reads each virtual register.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{BlockId, Function, Instruction, ProgramPoint, VirtualId};
use crate::isa::{Opcode, OpcodeFlags};

type Places = IndexVec<VirtualId, SmallVec<[ProgramPoint; 1]>>;

pub struct DefUse {
    pub writers: Places,
    /// A moved reader counts at the point where it now stands.
    readers: Places,
}

impl DefUse {
    pub fn new(function: &Function) -> Self {
        let mut writers: Places = function.registers.iter().map(|_| SmallVec::new()).collect();
        let mut readers = writers.clone();
        for (block, body) in function.blocks.iter_enumerated() {
            for (index, instruction) in
                body.instructions.iter().enumerate().filter(|(_, one)| !one.is_debug())
            {
                for operand in instruction.all_registers() {
                    let list = if operand.is_def() { &mut writers } else { &mut readers };
                    operand.register.virtual_id().inspect(|&id| list[id].push(ProgramPoint { block, index }));
                }
            }
        }
        Self { writers, readers }
    }

    pub fn is_read_in(&self, id: VirtualId, block: BlockId) -> bool {
        self.readers[id].iter().any(|reader| reader.block == block)
    }

    /// In each block but `home` that reads `id`: the start of the first region that does. `None` if there is no
    /// such block, or a PHI reads it.
    pub fn sites(&self, function: &Function, id: VirtualId, home: BlockId) -> Option<Vec<ProgramPoint>> {
        let is_phi = |instruction: &Instruction| instruction.opcode == Some(Opcode::PHI);
        if self.readers[id].iter().any(|reader| is_phi(reader.of(function))) {
            return None;
        }
        let mut sites: Vec<ProgramPoint> =
            self.readers[id].iter().copied().filter(|reader| reader.block != home).collect();
        sites.sort_unstable();
        sites.dedup_by_key(|site| site.block);
        for site in &mut sites {
            let above = &function.blocks[site.block].instructions[..site.index];
            let first_terminator = above.iter().position(|one| one.is(OpcodeFlags::TERMINATOR));
            let above = &above[..first_terminator.unwrap_or(above.len())];
            site.index =
                above.iter().rposition(|one| one.is_boundary() || is_phi(one)).map_or(0, |last| last + 1);
        }
        Some(sites).filter(|sites| !sites.is_empty())
    }

    /// Notes that a reader of `inputs` now stands at each of `sites`, and has `left` its old place.
    pub fn move_reader(
        &mut self,
        inputs: &FxHashSet<VirtualId>,
        left: Option<ProgramPoint>,
        sites: &[ProgramPoint],
    ) {
        for &input in inputs {
            self.readers[input].retain(|reader| Some(*reader) != left);
            self.readers[input].extend_from_slice(sites);
        }
    }
}

pub fn virtual_reads(instruction: &Instruction) -> impl Iterator<Item = VirtualId> {
    instruction
        .all_registers()
        .filter(|operand| operand.reads())
        .filter_map(|operand| operand.register.virtual_id())
}

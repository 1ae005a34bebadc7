//! Functions and blocks.

use std::sync::Arc;

use index_vec::IndexVec;

use super::BlockId;
use super::{AliasFacts, Instruction, MemoryOrders, Origin, VirtualId};
use crate::isa::{Bank, Lanes};

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The N of `bb.N`, for messages.
    pub number: u32,
    /// A bundle counts as one.
    pub instructions: Vec<Instruction>,
    /// Every block that may run next, the one fallen into included.
    pub successors: Vec<BlockId>,
}

/// The class of a virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualRegister {
    /// The file that it will be allocated in.
    pub bank: Bank,
    /// All of its halves.
    pub lanes: Lanes,
    /// For a register that a pass made: the one whose class it has.
    pub copy_of: Option<VirtualId>,
}

/// What the compiler and the author say about a function. `None` means not stated.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// `target-cpu`, or the CPU that the triple names.
    pub cpu: Option<String>,
    /// `target-features`.
    pub features: Option<String>,
    /// `amdgpu-sched-strategy`.
    pub strategy: Option<String>,
    /// `amdgpu-waves-per-eu`: the least, and the most if given.
    pub waves_per_eu: Option<(u32, Option<u32>)>,
    /// `amdgpu-flat-work-group-size`: the least and the most.
    pub work_group_size: Option<(u32, u32)>,
    /// For a kernel in assembly or in a code object: in how many dimensions a wave starts with its work-item's id.
    pub work_item_ids: Option<u8>,
    /// The first number of `amdgpu-agpr-alloc`; 0 for `amdgpu-no-agpr`.
    pub agprs: Option<u32>,
    /// `amdgpu-num-vgpr`.
    pub max_vgprs: Option<u32>,
    /// `amdgpu-expert-scheduling-mode`: the hardware leaves more hazards to the compiler.
    pub expert_mode: bool,
    /// Bytes of static LDS for each work-group.
    pub lds_bytes: u32,
    /// `machineFunctionInfo`'s occupancy. A scheduler lowers it to what it reached.
    pub occupancy: Option<u32>,
}

/// A machine function, before or after register allocation.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Without quotes or escapes.
    pub name: String,
    /// In layout order, the entry first.
    pub blocks: IndexVec<BlockId, Block>,
    /// Every virtual register.
    pub registers: IndexVec<VirtualId, VirtualRegister>,
    /// Its limits and settings.
    pub attributes: Attributes,
    /// What its memory operands refer to.
    pub aliases: Arc<AliasFacts>,
    /// The answers of the compiler's own alias analysis. Where they reach, they stand in for ours.
    pub memory_orders: Option<MemoryOrders>,
    /// For a piece of a larger function: the pairs that the rest needs to stay in order.
    pub outer_orders: Vec<(Origin, Origin)>,
}

impl Function {
    /// In layout order. A bundle counts as one.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }
}

/// An instruction, or the point just before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgramPoint {
    pub block: BlockId,
    pub index: usize,
}

impl ProgramPoint {
    /// The instruction there.
    pub fn of(self, function: &Function) -> &Instruction {
        &function.blocks[self.block].instructions[self.index]
    }
}

//! What is known about the memory that an instruction touches.

use super::address::MachineAddress;
use super::alias::{PointerId, TagsId};
use super::{Function, Instruction, Origin};
use crate::isa::{Opcode, OpcodeFlags, PhysicalRegister};

bitflags::bitflags! {
    /// What an access does, and what the compiler promises about it. The names are MIR's.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemoryFlags: u8 {
        /// Reads memory.
        const LOAD = 1;
        /// Writes memory.
        const STORE = 1 << 1;
        /// Keeps its order with every other access.
        const VOLATILE = 1 << 2;
        /// Atomic, and at least `monotonic`: keeps its order with every other access.
        const ATOMIC = 1 << 3;
        /// Atomic, but `unordered`.
        const UNORDERED_ATOMIC = 1 << 4;
        /// Nothing changes the memory while it can be read.
        const INVARIANT = 1 << 5;
        /// The memory can be read throughout the function.
        const DEREFERENCEABLE = 1 << 6;
    }
}

/// One of the GPU's address spaces, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    /// Global memory, LDS or scratch: the address decides.
    pub const FLAT: Self = Self(0);
    /// Device memory.
    pub const GLOBAL: Self = Self(1);
    /// The global data share.
    pub const REGION: Self = Self(2);
    /// The work-group's local data share.
    pub const LDS: Self = Self(3);
    /// Device memory that the kernel does not write.
    pub const CONSTANT: Self = Self(4);
    /// Each lane's scratch memory.
    pub const PRIVATE: Self = Self(5);
    /// Device memory, through a buffer descriptor.
    pub const BUFFER: Self = Self(8);
}

/// What an access's offset counts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// Anywhere in its address space.
    #[default]
    Unknown,
    /// The start of an object that overlaps no other numbered object.
    Object(u32),
    /// A value of the function's LLVM IR.
    Pointer(PointerId),
    /// A constant pool, the global offset table or a jump table.
    Constant,
    /// One of the function's stack slots.
    Slot {
        /// Its number.
        index: u32,
        /// Made by the register allocator, so that no pointer reaches it.
        spill: bool,
    },
}

/// One memory operand.
///
/// Start from [`load`](Self::load) or [`store`](Self::store), and add what else is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryAccess {
    /// What it does.
    pub flags: MemoryFlags,
    /// Where it does so.
    pub address_space: AddressSpace,
    /// In bytes, for each lane.
    pub size: Option<u64>,
    /// What `offset` counts from.
    pub place: Place,
    /// In bytes.
    pub offset: i64,
    /// Its alias scopes and type, from LLVM's metadata.
    pub tags: Option<TagsId>,
}

impl MemoryAccess {
    /// A load of `bytes` from anywhere in the address space.
    pub fn load(address_space: AddressSpace, bytes: u64) -> Self {
        Self { flags: MemoryFlags::LOAD, address_space, size: Some(bytes), ..Self::default() }
    }

    /// A store of `bytes` to anywhere in the address space.
    pub fn store(address_space: AddressSpace, bytes: u64) -> Self {
        Self { flags: MemoryFlags::STORE, ..Self::load(address_space, bytes) }
    }

    /// The same access, `offset` bytes into an object. Objects with different numbers do not overlap.
    pub fn at(self, object: u32, offset: i64) -> Self {
        Self { place: Place::Object(object), offset, ..self }
    }

    /// The same access, kept in order with all others.
    pub fn volatile(self) -> Self {
        Self { flags: self.flags | MemoryFlags::VOLATILE, ..self }
    }

    /// The same access as an atomic one, kept in order with all others.
    pub fn atomic(self) -> Self {
        Self { flags: self.flags | MemoryFlags::ATOMIC, ..self }
    }

    /// The same load, from memory that never changes: it may cross stores and barriers.
    pub fn invariant(self) -> Self {
        Self { flags: self.flags | MemoryFlags::INVARIANT | MemoryFlags::DEREFERENCEABLE, ..self }
    }

    fn is_ordered(&self) -> bool {
        self.flags.intersects(MemoryFlags::VOLATILE | MemoryFlags::ATOMIC)
    }

    fn is_invariant(&self) -> bool {
        let promised = self.flags.contains(MemoryFlags::INVARIANT | MemoryFlags::DEREFERENCEABLE);
        (promised || self.place == Place::Constant)
            && !self.is_ordered()
            && !self.flags.contains(MemoryFlags::STORE)
    }
}

impl Instruction {
    /// The memory operands of the whole bundle.
    pub fn accesses(&self) -> impl Iterator<Item = &MemoryAccess> {
        self.members().flat_map(|member| &member.memory)
    }

    /// A load to LDS fills a run of bytes for the whole wave. Up to version 22, LLVM gives the size of one word.
    pub(crate) fn widen_transfer(&mut self) {
        const LANES: u64 = 64;
        let Some(opcode) = self.opcode.filter(|opcode| opcode.is(OpcodeFlags::LDS_DMA)) else { return };
        let bytes = LANES * u64::from(opcode.access_bytes().next_power_of_two().max(4));
        let is_packed = opcode.implicit_uses().contains(&PhysicalRegister::M0);
        for access in self.memory.iter_mut().filter(|one| is_packed && one.address_space == AddressSpace::LDS)
        {
            access.size = access.size.map(|size| size.max(bytes));
        }
    }

    /// Whether some of the memory that it touches has no operand. LLVM looks only at a bundle's head.
    fn lacks_memory_operand(&self) -> bool {
        let lacks = |member: &Self| member.memory.is_empty() && (member.may_load() || member.may_store());
        self.memory.is_empty() || self.bundled.iter().any(lacks)
    }

    /// Whether it stands for every load and store, as LLVM's "global memory objects" do: a call, a fence, a
    /// barrier, a volatile or atomic access, or an access with no memory operand. No such instruction
    /// passes another, nor any access but an invariant load.
    pub fn is_ordered(&self) -> bool {
        if self.is_hint() || self.opcode == Some(Opcode::SCHED_BARRIER) && self.bundled.is_empty() {
            return false;
        }
        self.is(OpcodeFlags::CALL)
            || self.has_side_effects()
            || (self.may_load() || self.may_store())
                && (self.lacks_memory_operand() || self.accesses().any(MemoryAccess::is_ordered))
    }

    /// Whether it only reads memory that never changes, so that no store or barrier matters to it.
    pub fn is_invariant_load(&self) -> bool {
        self.may_load()
            && !self.may_store()
            && !self.lacks_memory_operand()
            && self.accesses().all(MemoryAccess::is_invariant)
    }

    /// Whether it reads or writes memory that can change. A constant load and a lane permute do not, so no barrier or
    /// wait holds them, though they raise a counter.
    pub fn touches_mutable_memory(&self) -> bool {
        (self.may_load() || self.may_store()) && !self.is_invariant_load()
    }
}

impl Function {
    /// Whether two accesses that are not [ordered](Instruction::is_ordered) must keep their order: one
    /// stores, and they may touch the same memory. `earlier` stands above `later` in the input, in one
    /// region. Two accesses through a register that is rewritten between them are ordered by that register,
    /// and may be called free of conflict here.
    pub fn may_conflict(&self, earlier: &Instruction, later: &Instruction) -> bool {
        Footprint::of(earlier)
            .zip(Footprint::of(later))
            .is_some_and(|(a, b)| self.footprints_conflict(&a, &b))
    }

    /// [`may_conflict`](Self::may_conflict), for those who hold one access against many.
    pub(crate) fn footprints_conflict(&self, earlier: &Footprint, later: &Footprint) -> bool {
        if !earlier.stores && !later.stores {
            return false;
        }
        let (first, second) = (earlier.instruction, later.instruction);
        if let (Some(orders), Some(a), Some(b)) = (&self.memory_orders, first.origin, second.origin)
            && let Some(answer) = orders.between(a.min(b), a.max(b))
        {
            return answer;
        }
        !earlier.address.is_apart_from(&later.address) && self.aliases.may_alias(first, second)
    }
}

/// What the compiler's own alias analysis says of plain accesses. It speaks only of two in one span of the input,
/// so not of an instruction that has moved to another block.
#[derive(Clone, Debug, Default)]
pub struct MemoryOrders {
    /// The first access of each span, sorted.
    pub spans: Vec<Origin>,
    /// The pairs that must keep their order, sorted. Those that follow from others may be left out.
    pub pairs: Vec<(Origin, Origin)>,
}

impl MemoryOrders {
    /// Whether the pair is listed; `None` if they lie in different spans.
    fn between(&self, earlier: Origin, later: Origin) -> Option<bool> {
        let next_span = self.spans.get(self.spans.partition_point(|&first| first <= earlier));
        next_span
            .is_none_or(|&first| later < first)
            .then(|| self.pairs.binary_search(&(earlier, later)).is_ok())
    }
}

/// A store, or a load that a store could change.
pub(crate) struct Footprint<'i> {
    instruction: &'i Instruction,
    stores: bool,
    address: MachineAddress,
}

impl<'i> Footprint<'i> {
    pub fn of(instruction: &'i Instruction) -> Option<Self> {
        let stores = instruction.may_store();
        (stores || instruction.may_load() && !instruction.is_invariant_load()).then(|| Self {
            instruction,
            stores,
            address: MachineAddress::of(instruction),
        })
    }

    pub fn stores(&self) -> bool {
        self.stores
    }
}

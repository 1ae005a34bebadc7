//! Memory operands.

use super::{PointerId, TagsId};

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
pub enum AccessBase {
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
    Stack {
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
#[non_exhaustive]
pub struct MemoryAccess {
    /// What it does.
    pub flags: MemoryFlags,
    /// Where it does so.
    pub address_space: AddressSpace,
    /// In bytes, for each lane.
    pub size: Option<u64>,
    /// What `offset` counts from.
    pub place: AccessBase,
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
        Self { place: AccessBase::Object(object), offset, ..self }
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

    pub(super) fn is_ordered(&self) -> bool {
        self.flags.intersects(MemoryFlags::VOLATILE | MemoryFlags::ATOMIC)
    }

    pub(super) fn is_invariant(&self) -> bool {
        let promised = self.flags.contains(MemoryFlags::INVARIANT | MemoryFlags::DEREFERENCEABLE);
        (promised || self.place == AccessBase::Constant)
            && !self.is_ordered()
            && !self.flags.contains(MemoryFlags::STORE)
    }
}

//! What is known about the memory that an instruction touches.

use super::address::MachineAddress;
use super::{AddressSpace, Function, Instruction, MemoryAccess};
use crate::isa::{Opcode, OpcodeFlags, PhysicalRegister};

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

//! Asks the compiler which plain accesses must keep their order, with few questions.
//!
//! A pair is not asked about if an ordered instruction or a boundary stands between them, if neither stores,
//! if one touches only LDS and the other only device memory, or if earlier answers already chain them. So the
//! pairs found have the transitive closure of all the answers, and a run of stores that all conflict costs one
//! question each. A run of accesses is cut into spans, so that the questions grow no faster than the code.

use fixedbitset::FixedBitSet;

use crate::ir::{AddressSpace, Footprint, Function, Instruction, MemoryOrders, Origin};
use crate::isa::OpcodeFlags;

/// The most accesses in a span. LLVM's own graph stops asking at about as many.
const SPAN: usize = 1024;

/// The memories that never overlap, as bits.
const LDS: u8 = 1;
const DEVICE: u8 = 1 << 1;

/// A plain access.
struct Access {
    origin: Origin,
    stores: bool,
    /// A bit for each of the memories that it may reach.
    memories: u8,
}

/// The value for [`Function::memory_orders`].
pub fn memory_orders(function: &Function, mut may_alias: impl FnMut(u32, u32) -> bool) -> MemoryOrders {
    let mut orders = MemoryOrders::default();
    for block in &function.blocks {
        for run in
            block.instructions.split(|instruction| instruction.is_ordered() || instruction.is_boundary())
        {
            let accesses: Vec<_> = run.iter().filter_map(plain_access).collect();
            for span in accesses.chunks(SPAN) {
                orders.spans.push(span[0].origin);
                if span.iter().any(|access| access.stores) {
                    order_span(span, &mut may_alias, &mut orders.pairs);
                }
            }
        }
    }
    orders.pairs.sort_unstable();
    orders
}

fn order_span(
    accesses: &[Access],
    may_alias: &mut impl FnMut(u32, u32) -> bool,
    orders: &mut Vec<(Origin, Origin)>,
) {
    let mut ancestors: Vec<FixedBitSet> = Vec::with_capacity(accesses.len());
    for (index, later) in accesses.iter().enumerate() {
        let mut chained = FixedBitSet::with_capacity(index);
        for (above, earlier) in accesses[..index].iter().enumerate().rev() {
            let may_matter = (earlier.stores || later.stores) && earlier.memories & later.memories != 0;
            if may_matter && !chained[above] && may_alias(earlier.origin.raw(), later.origin.raw()) {
                orders.push((earlier.origin, later.origin));
                chained.insert(above);
                chained.union_with(&ancestors[above]);
            }
        }
        ancestors.push(chained);
    }
}

fn plain_access(instruction: &Instruction) -> Option<Access> {
    let stores = Footprint::of(instruction)?.stores();
    let memories = instruction.accesses().map(|access| match access.address_space {
        AddressSpace::LDS => LDS,
        AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::BUFFER => DEVICE,
        _ => LDS | DEVICE,
    });
    // A transfer between the two may have a memory operand for only one.
    let implied = if instruction.is(OpcodeFlags::LDS_DMA) { LDS | DEVICE } else { 0 };
    Some(Access {
        origin: instruction.origin?,
        stores,
        memories: memories.fold(implied, |all, one| all | one),
    })
}

//! Asks the compiler which plain accesses must keep their order, with few questions.
//!
//! A pair is not asked about if an ordered instruction or a boundary stands between them, if neither stores,
//! if one touches only LDS and the other only device memory, or if earlier answers already chain them. So the
//! pairs found have the transitive closure of all the answers, and a run of stores that all conflict costs one
//! question each.

use fixedbitset::FixedBitSet;

use crate::ir::{AddressSpace, Function, Instruction, Origin};

/// A plain access.
struct Access {
    origin: Origin,
    stores: bool,
    /// A bit for each of the memories that it may reach.
    memories: u8,
}

/// The value for [`Function::memory_orders`].
pub fn memory_orders(
    function: &Function,
    mut may_alias: impl FnMut(u32, u32) -> bool,
) -> Vec<(Origin, Origin)> {
    let mut orders = Vec::new();
    for block in &function.blocks {
        for run in
            block.instructions.split(|instruction| instruction.is_ordered() || instruction.is_boundary())
        {
            let accesses: Vec<_> = run.iter().filter_map(plain_access).collect();
            if accesses.iter().any(|access| access.stores) {
                order_run(&accesses, &mut may_alias, &mut orders);
            }
        }
    }
    orders.sort_unstable();
    orders
}

fn order_run(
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
    let stores = instruction.may_store();
    if !stores && (!instruction.may_load() || instruction.is_invariant_load()) {
        return None;
    }
    let operands = instruction.members().flat_map(|member| &member.memory);
    let memories = operands.map(|access| match access.address_space {
        AddressSpace::LDS => 0b01,
        AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::BUFFER => 0b10,
        _ => 0b11,
    });
    Some(Access { origin: instruction.origin?, stores, memories: memories.fold(0, |all, one| all | one) })
}

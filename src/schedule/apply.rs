//! Puts a region's instructions into a new order, and its hints and debug values where they still hold.

use rustc_hash::FxHashMap;

use super::flags;
use super::regions::Region;
use crate::graph::NodeId;
use crate::ir::{Function, Instruction, Operand, OperandFlags, RegisterOperand, VirtualId};

/// A copy of `function` with each region in its order.
pub fn reordered<'a>(
    function: &Function,
    regions: &[Region],
    orders: impl Iterator<Item = &'a Vec<NodeId>>,
) -> Function {
    let mut scheduled = function.clone();
    for (region, order) in regions.iter().zip(orders) {
        let order: Vec<_> = order.iter().map(|node| region.nodes[node.index()] - region.span.start).collect();
        reorder(&mut scheduled.blocks[region.block].instructions[region.span.clone()], &order);
    }
    scheduled
}

/// Reorders `region`. `order` lists the indices of all but its hints and debug values.
fn reorder(region: &mut [Instruction], order: &[usize]) {
    if order.is_sorted() {
        return;
    }
    flags::repair(region, order);
    // An instruction's place is the number of real instructions up to and including it.
    let mut places = vec![0; region.len()];
    for (place, &index) in order.iter().enumerate() {
        places[index] = place + 1;
    }
    place_hints(region, &mut places);
    place_debug_values(region, &mut places);
    let mut indices: Vec<usize> = (0..region.len()).collect();
    indices.sort_by_key(|&index| (places[index], region[index].is_hint(), region[index].is_debug()));
    let moved: Vec<_> = indices.iter().map(|&index| std::mem::take(&mut region[index])).collect();
    region.iter_mut().zip(moved).for_each(|(slot, instruction)| *slot = instruction);
}

/// A group takes only what stands above its barrier, so each hint stays below all that stood above it.
fn place_hints(region: &[Instruction], places: &mut [usize]) {
    let mut lowest = 0;
    for (instruction, place) in region.iter().zip(places) {
        lowest = lowest.max(*place);
        if instruction.is_hint() {
            *place = lowest;
        }
    }
}

/// A debug value follows the writes of what it names, or else the instruction that it followed, and stays
/// above any overwrite. Where no such place is left, it names nothing rather than a wrong value.
fn place_debug_values(region: &mut [Instruction], places: &mut [usize]) {
    if !region.iter().any(Instruction::is_debug) {
        return;
    }
    let mut writes: FxHashMap<Option<VirtualId>, Vec<(usize, RegisterOperand)>> = FxHashMap::default();
    for (index, instruction) in region.iter().enumerate() {
        for operand in instruction.all_registers().filter(|operand| operand.is_def()) {
            writes.entry(operand.register.virtual_id()).or_default().push((index, operand));
        }
    }
    let mut previous = 0;
    for (index, instruction) in region.iter_mut().enumerate() {
        if !instruction.is_debug() {
            previous = if instruction.is_hint() { previous } else { places[index] };
            continue;
        }
        let (mut written, mut overwritten) = (None, usize::MAX);
        for named in instruction.registers().map(|operand| operand.register) {
            let (mut own_write, others) =
                (None, writes.get(&named.virtual_id()).map_or(&[][..], Vec::as_slice));
            for &(writer, _) in others.iter().filter(|(_, write)| write.register.overlaps(named)) {
                if writer < index {
                    own_write = own_write.max(Some(places[writer]));
                } else {
                    overwritten = overwritten.min(places[writer]);
                }
            }
            // A write of other lanes ends these too, if it is `undef`.
            let wipes = others.iter().filter(|(_, write)| write.flags.contains(OperandFlags::UNDEF));
            let wipes = wipes.map(|&(writer, _)| places[writer]).filter(|&place| Some(place) > own_write);
            overwritten = wipes.fold(overwritten, usize::min);
            written = written.max(own_write);
        }
        places[index] = written.unwrap_or(previous.min(overwritten - 1));
        if places[index] >= overwritten {
            let named =
                instruction.operands.iter_mut().filter(|operand| matches!(operand, Operand::Register(_)));
            named.for_each(|operand| *operand = Operand::Other);
        }
    }
}

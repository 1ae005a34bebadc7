//! Makes `undef`, `killed` and `dead` true again after a region is reordered.
//!
//! A wrong `undef` is the dangerous one: llc's verifier accepts it, and the allocator drops live lanes.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Instruction, Operand, OperandFlags, Register, RegisterOperand, VirtualId};
use crate::isa::{Lanes, PhysicalRegister};

/// Repairs `region`, which is still in its old order, for the new `order` of its indices.
pub fn repair(region: &mut [Instruction], order: &[usize]) {
    let assembled = assembled_registers(region);
    if !assembled.is_empty() {
        move_undef(region, order, &assembled);
    }
    clear_early_kills(region, order, &assembled);
}

/// The registers that the region writes in parts.
fn assembled_registers(region: &[Instruction]) -> FxHashSet<VirtualId> {
    let operands = region.iter().flat_map(Instruction::all_registers);
    let partial =
        operands.filter(|operand| operand.flags.contains(OperandFlags::DEF | OperandFlags::SUBREGISTER));
    partial.filter_map(|operand| Some(virtual_part(operand)?.0)).collect()
}

/// A partial write is `undef` exactly when no other lane holds a value that is still wanted. Lanes that the
/// old order left undefined are wanted by nobody, and all that it left defined at its end count as wanted.
fn move_undef(region: &mut [Instruction], order: &[usize], assembled: &FxHashSet<VirtualId>) {
    let part = |operand| virtual_part(operand).filter(|(id, _)| assembled.contains(id));
    let mut defined: FxHashMap<VirtualId, Lanes> = assembled.iter().map(|&id| (id, Lanes::MAX)).collect();
    let mut wanted_by = vec![Vec::new(); region.len()];
    for &index in &sorted(order) {
        let operands = || region[index].all_registers().filter_map(|operand| Some((operand, part(operand)?)));
        let read = operands().filter(|(operand, _)| operand.reads());
        wanted_by[index].extend(read.map(|(_, (id, lanes))| (id, lanes & defined[&id])));
        let written = || operands().filter(|(operand, _)| operand.is_def());
        for (_, (id, _)) in written().filter(|(operand, _)| operand.flags.contains(OperandFlags::UNDEF)) {
            defined.insert(id, 0);
        }
        written().for_each(|(_, (id, lanes))| *defined.entry(id).or_default() |= lanes);
    }
    let mut wanted = defined;
    for &index in order.iter().rev() {
        let [mut had_undef, mut written_whole]: [SmallVec<[VirtualId; 2]>; 2] = Default::default();
        for operand in region[index].all_registers().filter(|operand| operand.is_def()) {
            if let Some((id, lanes)) = part(operand) {
                written_whole.extend((!operand.flags.contains(OperandFlags::SUBREGISTER)).then_some(id));
                *wanted.entry(id).or_default() &= !lanes;
                had_undef.extend(operand.flags.contains(OperandFlags::UNDEF).then_some(id));
            }
        }
        for operand in registers_mut(&mut region[index]).filter(|operand| operand.is_def()) {
            let Some((id, _)) = part(*operand) else { continue };
            let starts_afresh = wanted[&id] == 0;
            // One `undef` speaks for all of an instruction's writes to a register.
            if !written_whole.contains(&id) && starts_afresh != had_undef.contains(&id) {
                operand.flags.set(OperandFlags::UNDEF, starts_afresh);
            }
            // A later partial write now keeps the whole register alive.
            operand.flags.remove(OperandFlags::DEAD);
        }
        for &(id, lanes) in &wanted_by[index] {
            *wanted.entry(id).or_default() |= lanes;
        }
    }
}

/// Clears `killed` where another read of the value now comes later. A missing `killed` is always safe.
fn clear_early_kills(region: &mut [Instruction], order: &[usize], assembled: &FxHashSet<VirtualId>) {
    let mut virtuals = FxHashSet::default();
    let mut units = fixedbitset::FixedBitSet::with_capacity(PhysicalRegister::UNITS);
    for &index in order.iter().rev() {
        for operand in region[index].all_registers().filter(|operand| operand.is_def()) {
            match operand.register {
                Register::Virtual { id, .. } => _ = virtuals.remove(&id),
                Register::Physical(register) => units.remove_range(register.units()),
            }
        }
        for operand in registers_mut(&mut region[index]) {
            let lives_on = || match operand.register {
                Register::Virtual { id, .. } => virtuals.contains(&id) || assembled.contains(&id),
                Register::Physical(register) => units.contains_any_in_range(register.units()),
            };
            if operand.flags.contains(OperandFlags::KILLED) && lives_on() {
                operand.flags.remove(OperandFlags::KILLED);
            }
        }
        for operand in region[index].all_registers().filter(|operand| operand.reads()) {
            match operand.register {
                Register::Virtual { id, .. } => _ = virtuals.insert(id),
                Register::Physical(register) => units.insert_range(register.units()),
            }
        }
    }
}

fn sorted(order: &[usize]) -> Vec<usize> {
    let mut indices = order.to_vec();
    indices.sort_unstable();
    indices
}

/// A whole write covers every lane there could be, so later partial writes never seem to start afresh.
fn virtual_part(operand: RegisterOperand) -> Option<(VirtualId, Lanes)> {
    match operand.register {
        Register::Virtual { id, .. }
            if !operand.flags.contains(OperandFlags::SUBREGISTER) && operand.is_def() =>
        {
            Some((id, Lanes::MAX))
        }
        Register::Virtual { id, lanes, .. } => Some((id, lanes)),
        Register::Physical(_) => None,
    }
}

pub(super) fn registers_mut(instruction: &mut Instruction) -> impl Iterator<Item = &mut RegisterOperand> {
    instruction.all_operands_mut().filter_map(|operand| match operand {
        Operand::Register(register) => Some(register),
        _ => None,
    })
}

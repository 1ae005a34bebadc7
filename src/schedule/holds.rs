//! Keeps a WMMA's A and B operands alive to the end of its co-execution window.
//!
//! The allocator hands a register to the next result as soon as its last reader has issued. If that reader is a
//! WMMA and the result a VALU's, V_NOPs must stand between them, and no order can prevent it. A `KILL` after the
//! VALU emits no code, and makes the allocator choose another register.

use crate::hazard::Rules;
use crate::ir::{Function, Instruction, Operand, OperandFlags, Register, RegisterOperand};
use crate::isa::{Bank, Cpu, Opcode, OpcodeFlags, OperandName};
use crate::pressure::{LiveSet, Liveness, Occupancy, allocated};

/// Adds the `KILL`s, unless the registers that they hold would cost a wave or a spill.
pub fn add(function: &mut Function, cpu: Cpu) {
    let (liveness, rules) = (Liveness::new(function), Rules::new(cpu));
    let mut held = function.clone();
    for (block, body) in held.blocks.iter_mut_enumerated() {
        let mut kills = kills(&body.instructions, liveness.after(function, block), &rules);
        kills.sort_by_key(|kill| kill.0);
        let mut kills = kills.into_iter().peekable();
        for (index, instruction) in std::mem::take(&mut body.instructions).into_iter().enumerate() {
            body.instructions.push(instruction);
            while let Some((_, kill)) = kills.next_if(|&(after, _)| after == index) {
                body.instructions.push(kill);
            }
        }
    }
    let occupancy = Occupancy::new(&function.attributes, cpu);
    let waves = |function| occupancy.sure_waves(allocated(function, &liveness, cpu));
    if waves(&held) >= waves(function).max(Some(1)) {
        *function = held;
    }
}

/// Each `KILL`, with the index of the instruction that it is to follow. `live` is the set after the block.
fn kills(instructions: &[Instruction], mut live: LiveSet, rules: &Rules) -> Vec<(usize, Instruction)> {
    let mut kills = Vec::new();
    for (index, wmma) in instructions.iter().enumerate().rev() {
        let operands =
            [OperandName::Src0, OperandName::Src1].into_iter().filter(|_| wmma.is(OpcodeFlags::WMMA));
        for operand in operands.filter_map(|name| wmma.operand(name)) {
            if let Operand::Register(operand) = *operand
                && operand.flags.is_empty()
                && operand.register.virtual_id().is_some_and(|id| live.lanes(id) == 0)
                && let Some(distance) = last_threat(wmma, operand.register, &instructions[index + 1..], rules)
            {
                let operands = vec![Operand::Register(operand)];
                kills.push((
                    index + 1 + distance,
                    Instruction { opcode: Some(Opcode::KILL), operands, ..Default::default() },
                ));
            }
        }
        live.step_back(wmma);
    }
    kills
}

/// The last of `following` that would need V_NOPs if its result were given `register`.
fn last_threat(
    wmma: &Instruction,
    register: Register,
    following: &[Instruction],
    rules: &Rules,
) -> Option<usize> {
    let result = Operand::Register(RegisterOperand { register, flags: OperandFlags::DEF });
    let operands = vec![result, Operand::Immediate(0)];
    let overwrite = Instruction { opcode: Some(Opcode::V_MOV_B32_E32), operands, ..Default::default() };
    let window = rules.between((wmma, &rules.profile(wmma)), (&overwrite, &rules.profile(&overwrite))).valu;
    let is_untouched = |one: &&Instruction| {
        !one.is(OpcodeFlags::TERMINATOR)
            && one
                .all_registers()
                .all(|other| one.is_debug() || other.register.virtual_id() != register.virtual_id())
    };
    let writes_vector = |one: &Instruction| {
        one.registers().any(|result| result.is_def() && result.register.bank() == Bank::Vgpr)
    };
    let is_valu = |one: &Instruction| {
        one.is(OpcodeFlags::VALU) || one.opcode == Some(Opcode::COPY) && writes_vector(one)
    };
    let valus = following.iter().take_while(is_untouched).enumerate().filter(|(_, one)| is_valu(one));
    let threats =
        valus.take(window.into()).filter(|(_, one)| !one.is(OpcodeFlags::MATRIX) && writes_vector(one));
    threats.last().map(|(distance, _)| distance)
}

//! Checks and pads machine IR after register allocation.

use super::Options;
use crate::hazard::{Place, Report, Source, Survey, require_complete};
use crate::ir::{Function, Instruction, Origin};
use crate::isa::immediate::nop_counts;
use crate::isa::{Cpu, Opcode, OpcodeFlags};
use crate::mir::Module;
use crate::{Error, asm, target};

const TOO_EARLY: &str = "hazards depend on the final instructions and registers, so take the MIR from \
                         `llc -stop-before=post-RA-hazard-rec`";

impl Source for Module<'_> {
    fn place(&self, function: usize, origin: Origin) -> Place {
        Place {
            line: self.line_of(function, origin),
            text: self.text_of(function, origin).into(),
            used_at: None,
            address: None,
        }
    }
}

/// Puts `S_NOP`s into the module's functions.
pub(super) fn pad(module: &mut Module, options: &Options, wants_surplus: bool) -> Result<Report, Error> {
    let mut survey = Survey::new(&options.without_rules, wants_surplus)?;
    if let Some((name, line)) = module.unknown_opcodes().next() {
        return Err(Error::at(line, format!("the opcode {name} is unknown, so its hazards are too")));
    }
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        let cpu = target::cpu_of(function, options.cpu, module.line_of_function(index))?;
        require_complete(cpu)?;
        let instructions = function.blocks.iter().flat_map(|block| &block.instructions);
        if let Some((cause, origin)) =
            instructions.flat_map(Instruction::members).find_map(|each| refusal(each, cpu).zip(each.origin))
        {
            return Err(Error::at(module.line_of(index, origin), cause));
        }
        if let Some((origin, error)) = asm::read_inline(&mut module.functions[index], cpu, &options.assembler)
        {
            let cause = format!("in this inline assembly: {}", error.cause);
            return Err(Error::at(module.line_of(index, origin), cause));
        }
        let padding = survey.add(module, index, &module.functions[index], cpu)?;
        insert(&mut module.functions[index], &padding);
    }
    Ok(survey.finish())
}

/// Why an instruction's hazards cannot be judged on this CPU.
fn refusal(instruction: &Instruction, cpu: Cpu) -> Option<String> {
    let opcode = instruction.opcode.filter(|opcode| !opcode.is(OpcodeFlags::META))?;
    if instruction.registers().any(|operand| operand.register.virtual_id().is_some()) {
        Some(format!("this has a virtual register: {TOO_EARLY}"))
    } else if opcode.is(OpcodeFlags::UNEXPANDED) {
        Some(format!("{opcode} is not yet expanded: {TOO_EARLY}"))
    } else {
        opcode
            .is_foreign_to(cpu)
            .then(|| format!("{cpu} has no instruction {opcode}; is this code for another CPU?"))
    }
}

/// `padding` is in layout order.
fn insert(function: &mut Function, mut padding: &[(Origin, u32)]) {
    for block in &mut function.blocks {
        insert_among(&mut block.instructions, &mut padding);
    }
}

fn insert_among(instructions: &mut Vec<Instruction>, padding: &mut &[(Origin, u32)]) {
    if padding.is_empty() || instructions.is_empty() {
        return;
    }
    let mut padded = Vec::with_capacity(instructions.len() + padding.len().min(instructions.len()));
    for mut instruction in instructions.drain(..) {
        if let [(origin, wait_states), rest @ ..] = padding
            && instruction.origin == Some(*origin)
        {
            padded.extend(
                nop_counts(*wait_states).map(|count| Instruction::new(Opcode::S_NOP, Some(count.into()))),
            );
            *padding = rest;
        }
        insert_among(&mut instruction.bundled, padding);
        padded.push(instruction);
    }
    *instructions = padded;
}

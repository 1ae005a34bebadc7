//! Checks and pads MIR that is ready to be emitted.

use super::{Options, inline};
use crate::hazard::{Place, Report, Source, Survey, require_complete};
use crate::ir::{Function, Instruction, Operand, Origin, Register};
use crate::isa::immediate::nop_counts;
use crate::isa::{Opcode, OpcodeFlags};
use crate::mir::Module;
use crate::{Error, target};

const TOO_EARLY: &str = "hazards depend on the final instructions and registers, so take the MIR from \
                         `llc -stop-before=post-RA-hazard-rec`";

impl Source for Module<'_> {
    fn place(&self, function: usize, origin: Origin) -> Place {
        Place {
            line: self.line_of(function, origin),
            text: self.text_of(function, origin).into(),
            used_at: None,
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
        if let Some((origin, reason)) = unfinished(function) {
            return Err(Error::at(module.line_of(index, origin), format!("{reason}: {TOO_EARLY}")));
        }
        let fragments = inline::fragments(function, cpu, &options.assembler).map_err(|(origin, error)| {
            Error::at(module.line_of(index, origin), format!("in this inline assembly: {}", error.cause))
        })?;
        let padding = survey.add(module, index, function, cpu, &fragments)?;
        insert(&mut module.functions[index], &padding);
    }
    Ok(survey.finish())
}

/// The first instruction that a later pass of LLVM's would still change.
fn unfinished(function: &Function) -> Option<(Origin, String)> {
    let mut instructions =
        function.blocks.iter().flat_map(|block| &block.instructions).flat_map(Instruction::members);
    instructions.find_map(|instruction| {
        let opcode = instruction.opcode?;
        if instruction.own_flags().contains(OpcodeFlags::META) {
            None
        } else if instruction.registers().any(|operand| matches!(operand.register, Register::Virtual { .. }))
        {
            Some((instruction.origin?, "this has a virtual register".into()))
        } else {
            is_expanded_later(opcode)
                .then(|| Some((instruction.origin?, format!("{opcode} is not yet expanded"))))?
        }
    })
}

fn is_expanded_later(opcode: Opcode) -> bool {
    let name = opcode.name();
    matches!(
        opcode,
        Opcode::COPY | Opcode::PHI | Opcode::REG_SEQUENCE | Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG
    ) || name.ends_with("_PSEUDO")
        || ["SI_SPILL_", "SI_RESTORE_", "V_INDIRECT_", "V_SET_INACTIVE", "WWM_COPY"]
            .iter()
            .any(|start| name.starts_with(start))
}

/// `padding` is in layout order.
fn insert(function: &mut Function, padding: &[(Origin, u32)]) {
    let mut padding = padding;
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
            padded.extend(nop_counts(*wait_states).map(|count| Instruction {
                opcode: Some(Opcode::S_NOP),
                operands: vec![Operand::Immediate(count.into())],
                ..Instruction::default()
            }));
            *padding = rest;
        }
        insert_among(&mut instruction.bundled, padding);
        padded.push(instruction);
    }
    *instructions = padded;
}

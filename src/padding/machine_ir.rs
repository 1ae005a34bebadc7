//! Checks and pads machine IR after register allocation.

use rustc_hash::FxHashMap;

use super::Options;
use crate::findings::{Place, Purpose, Report, Source, Survey};
use crate::hazard::require_complete;
use crate::ir::{Function, Insertion, Instruction, Origin};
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

    /// MIR does not name the passes that it has been through. llc always prints the occupancy, which MIR that was
    /// written by hand for its wait states lacks, and leaves no soft wait once it has added its own.
    fn has_waits(&self, function: usize) -> bool {
        let function = &self.functions[function];
        function.attributes.occupancy.is_some()
            && !function.instructions().any(|one| one.opcode.is_some_and(Opcode::is_soft_wait))
    }
}

/// For a repair, puts waits and padding into the module's functions.
pub(super) fn pad(module: &mut Module, options: &Options, purpose: Purpose) -> Result<Report, Error> {
    let mut survey = Survey::new(&options.without_rules, purpose)?;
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

fn insert(function: &mut Function, insertions: &[Insertion]) {
    let mut before = FxHashMap::<Option<Origin>, Vec<Instruction>>::default();
    for one in insertions {
        before.entry(Some(one.site.origin())).or_default().push(Instruction::new(one.opcode, one.immediate));
    }
    function.blocks.iter_mut().for_each(|block| insert_among(&mut block.instructions, &mut before));
}

fn insert_among(
    instructions: &mut Vec<Instruction>,
    before: &mut FxHashMap<Option<Origin>, Vec<Instruction>>,
) {
    if before.is_empty() || instructions.is_empty() {
        return;
    }
    let mut repaired = Vec::with_capacity(instructions.len());
    for mut instruction in instructions.drain(..) {
        repaired.extend(before.remove(&instruction.origin).into_iter().flatten());
        insert_among(&mut instruction.bundled, before);
        repaired.push(instruction);
    }
    *instructions = repaired;
}

//! The text of one instruction: its original, with each changed register operand respelled, or all new.

use std::fmt::Write;

use index_vec::IndexVec;

use super::cursor::Cursor;
use super::layout::{FunctionText, Mention, span};
use super::operand::{class_annotation, is_implicit};
use crate::ir::{Function, Instruction, Operand, OperandFlags, Origin, Register, RegisterOperand, VirtualId};

/// The flags that depend on where an instruction stands, in the order that LLVM prints them.
const MOVABLE_FLAGS: [(OperandFlags, &str); 3] =
    [(OperandFlags::DEAD, "dead"), (OperandFlags::KILLED, "killed"), (OperandFlags::UNDEF, "undef")];

/// The flags that LLVM prints before those.
const LEADING_FLAGS: [&str; 4] = ["implicit", "implicit-def", "def", "internal"];

pub(super) struct Patcher<'w> {
    text: &'w str,
    function: &'w Function,
    layout: &'w FunctionText<'w>,
    /// The numbers of the registers that passes made, in order.
    fresh_numbers: Vec<u32>,
    /// The registers whose class nothing would state, unless their next mention does.
    needs_class: IndexVec<VirtualId, bool>,
}

fn id_of(operand: &RegisterOperand) -> Option<VirtualId> {
    operand.register.virtual_id()
}

fn operand_of<'i>(instruction: &'i Instruction, mention: &Mention) -> Option<&'i RegisterOperand> {
    match instruction.operands.get(mention.operand as usize) {
        Some(Operand::Register(operand)) => Some(operand),
        _ => None,
    }
}

impl<'w> Patcher<'w> {
    pub fn new(text: &'w str, function: &'w Function, layout: &'w FunctionText<'w>) -> Self {
        let unused =
            (layout.unused_number..).filter(|number| layout.huge_numbers.binary_search(number).is_err());
        let fresh_numbers =
            unused.take(function.registers.len().saturating_sub(layout.registers.len())).collect();
        let is_declared = |id: VirtualId| layout.registers.get(id).is_some_and(|register| register.declared);
        let mut needs_class: IndexVec<_, _> =
            function.registers.indices().map(|id| !is_declared(id)).collect();
        let members =
            function.blocks.iter().flat_map(|block| &block.instructions).flat_map(Instruction::members);
        for member in members {
            let mentions = member.origin.map_or(&[][..], |origin| layout.mentions_of(origin));
            let stating = mentions.iter().filter(|mention| mention.has_class);
            for id in stating.filter_map(|mention| id_of(operand_of(member, mention)?)) {
                needs_class[id] = false;
            }
        }
        Self { text, function, layout, fresh_numbers, needs_class }
    }

    /// Appends an instruction that was read from the text.
    pub fn write(&mut self, instruction: &Instruction, origin: Origin, output: &mut String) {
        let place = &self.layout.instructions[origin];
        let mut done = place.start;
        for mention in self.layout.mentions_of(origin) {
            let operand = operand_of(instruction, mention);
            let id = operand.and_then(id_of);
            let adds_class = id.is_some_and(|id| std::mem::take(&mut self.needs_class[id]));
            if operand.is_some_and(|operand| operand.flags == mention.flags)
                && id == mention.id
                && !adds_class
            {
                continue;
            }
            *output += &self.text[span(done, mention.start)];
            done = mention.end;
            let Some(operand) = operand else {
                *output += "$noreg";
                continue;
            };
            respell_flags(&self.text[span(mention.start, mention.sigil)], operand.flags, output);
            let written = &self.text[span(mention.sigil, mention.end)];
            match id.filter(|_| id != mention.id || adds_class) {
                Some(id) => self.respell_register(written, id, adds_class || mention.has_class, output),
                None => *output += written,
            }
        }
        *output += &self.text[span(done, place.end)];
    }

    /// Appends `written`, a virtual register with its subregister, class and type, as register `id`.
    fn respell_register(&self, written: &str, id: VirtualId, with_class: bool, output: &mut String) {
        let mut cursor = Cursor::over(&written[1..]);
        cursor.word();
        let subregister = cursor.name();
        class_annotation(&mut cursor);
        self.write_name(id, output);
        *output += subregister;
        if with_class {
            output.extend([":", self.class_of(id)]);
        }
        *output += cursor.rest();
    }

    fn write_name(&self, id: VirtualId, output: &mut String) {
        match self.layout.registers.get(id) {
            Some(register) => output.extend(["%", register.name]),
            None => _ = write!(output, "%{}", self.fresh_numbers[id.index() - self.layout.registers.len()]),
        }
    }

    fn class_of(&self, id: VirtualId) -> &'w str {
        std::iter::successors(Some(id), |&id| self.function.registers[id].copy_of)
            .find_map(|id| self.layout.registers.get(id))
            .expect("a register that a pass makes is a copy of one that was read")
            .class
    }

    /// An instruction that a pass made. It may name integers, blocks and whole registers.
    pub fn print(&mut self, instruction: &Instruction) -> String {
        let is_result = |operand: &&Operand| {
            !is_implicit(operand) && matches!(operand, Operand::Register(register) if register.is_def())
        };
        let (results, others) =
            instruction.operands.split_at(instruction.operands.iter().take_while(is_result).count());
        let mut list = |operands: &[Operand]| {
            operands.iter().map(|operand| self.print_operand(*operand)).collect::<Vec<_>>().join(", ")
        };
        let name = instruction.opcode.expect("a pass makes only known instructions").name();
        let equals = if results.is_empty() { "" } else { " = " };
        let blank = if others.is_empty() { "" } else { " " };
        [&list(results), equals, name, blank, &list(others)].concat()
    }

    fn print_operand(&mut self, operand: Operand) -> String {
        let operand = match operand {
            Operand::Register(operand) => operand,
            Operand::Immediate(value) => return value.to_string(),
            Operand::Block(id) => return format!("%bb.{}", self.function.blocks[id].number),
            Operand::Other => return "$noreg".to_owned(),
        };
        let mut output = String::new();
        let implicit = if operand.is_def() { "implicit-def" } else { "implicit" };
        respell_flags(
            if operand.flags.contains(OperandFlags::IMPLICIT) { implicit } else { "" },
            operand.flags,
            &mut output,
        );
        match operand.register {
            Register::Physical(register) => _ = write!(output, "${register}"),
            Register::Virtual { id, .. } => self.respell_register("%0", id, true, &mut output),
        }
        output
    }
}

/// Appends the flag words `written`, with `dead`, `killed` and `undef` as in `flags`.
fn respell_flags(written: &str, flags: OperandFlags, output: &mut String) {
    let kept = written.split_ascii_whitespace().filter(|word| MOVABLE_FLAGS.iter().all(|row| row.1 != *word));
    let movable = MOVABLE_FLAGS.iter().filter(|row| flags.contains(row.0)).map(|row| row.1);
    let leading = kept.clone().filter(|word| LEADING_FLAGS.contains(word));
    let trailing = kept.filter(|word| !LEADING_FLAGS.contains(word));
    output.extend(leading.chain(movable).chain(trailing).flat_map(|word| [word, " "]));
}

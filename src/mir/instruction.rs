//! Reads one instruction: `results = flags OPCODE operands, attachments :: memory operands`.

use super::body::BodyReader;
use super::cursor::{Cursor, unescape};
use super::error::{Cause, Result};
use super::operand::{is_implicit, register_flag, skip_operand};
use crate::ir::{self, InlineAsm, Instruction, Operand, OperandFlags};
use crate::isa::{Opcode, WaitField};

/// What may follow the operands, looking like one.
const ATTACHMENTS: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "mmra",
    "pcsections",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "cfi-type",
    "deactivation-symbol",
];

/// The opcodes whose integers the scheduler reads, how many each takes, and what they mean.
const HINTS: [(Opcode, usize, &str); 3] = [
    (Opcode::SCHED_GROUP_BARRIER, 3, "three integers: a mask, a size and a sync id"),
    (Opcode::SCHED_BARRIER, 1, "one integer: a mask"),
    (Opcode::IGLP_OPT, 1, "one integer: a strategy"),
];

/// The bits of an `INLINEASM`'s second operand, which newer LLVM prints as words.
const ASM_PROPERTIES: [(&str, i64); 3] =
    [("sideeffect", InlineAsm::SIDE_EFFECTS), ("mayload", InlineAsm::LOADS), ("maystore", InlineAsm::STORES)];

/// The kinds of an `INLINEASM`'s operand groups, from kind 1 on, as newer LLVM prints them.
const ASM_GROUPS: [&str; 7] = ["reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "func"];
/// In a group's descriptor, the count of its operands follows the three bits of its kind.
const ONE_OPERAND: i64 = 1 << 3;

impl<'a> BodyReader<'_, 'a> {
    /// Leaves the cursor at the end of the instruction's last token.
    pub fn instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Instruction> {
        let (start, first_mention) = (cursor.at, self.layout.mentions.len());
        let mut instruction = Instruction::default();
        self.operands.clear();
        self.results(cursor)?;
        let name = self.opcode(cursor, &mut instruction)?;
        if name.starts_with("INLINEASM") {
            instruction.inline_asm = Some(Box::new(self.inline_asm(cursor)?));
        } else if name == "CFI_INSTRUCTION" {
            // It has a grammar of its own, and only describes the registers that it names.
            while !ends_operands(cursor.clone().skip_blanks()) {
                cursor.skip_blanks().eat(b',');
                skip_operand(cursor)?;
            }
        } else {
            let written = *cursor;
            self.operand_list(cursor)?;
            self.read_meaning(&mut instruction, cursor.since(written.at));
            self.put_implicit_operands_last(first_mention);
        }
        instruction.operands = self.operands.clone();
        let mut after = *cursor;
        if after.skip_blanks().eat_str("::") {
            instruction.memory = self.memory.accesses(&mut after)?;
            *cursor = after;
        }
        instruction.widen_transfer();
        self.usage.operands += instruction.operands.len() + 2 * instruction.memory.len();
        if let Some(&(opcode, count, operands)) = HINTS.iter().find(|hint| Some(hint.0) == instruction.opcode)
            && (0..=count).any(|index| instruction.immediate(index).is_some() != (index < count))
        {
            return Err(cursor.fault_since(start, Cause::MalformedHint { opcode: opcode.name(), operands }));
        }
        Ok(instruction)
    }

    /// Takes in what fences and waits say in words, or by reference to the IR. `written` is the operands' text.
    fn read_meaning(&mut self, instruction: &mut Instruction, written: &str) {
        match (instruction.opcode, &mut self.operands[..]) {
            (
                Some(Opcode::ATOMIC_FENCE),
                &mut [Operand::Immediate(ordering), Operand::Immediate(scope), ..],
            ) => {
                let (scope, spaces) = self.memory.analysis.metadata.fence(scope, written);
                instruction.releases_lds = ir::releases_lds(ordering, scope, &spaces);
            }
            (Some(opcode), [operand @ Operand::Other]) if opcode.is_wait() => {
                *operand = named_wait(opcode, written).map_or(Operand::Other, Operand::Immediate);
            }
            _ => {}
        }
    }

    fn results(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let starts_register = match cursor.peek() {
            b'%' | b'$' | b'_' => true,
            letter => letter.is_ascii_lowercase() && register_flag(cursor.clone().word()).is_some(),
        };
        if !starts_register {
            return Ok(());
        }
        loop {
            let result = self.operand(cursor, OperandFlags::DEF)?;
            self.operands.push(result);
            if !cursor.skip_blanks().eat(b',') {
                break;
            }
            cursor.skip_blanks();
        }
        if cursor.eat(b'=') { Ok(()) } else { Err(cursor.expected("`=` after the instruction's results")) }
    }

    /// Reads flags such as `nuw`, which are in lower case, and then the opcode.
    fn opcode(&mut self, cursor: &mut Cursor<'a>, instruction: &mut Instruction) -> Result<&'a str> {
        let first = *cursor.skip_blanks();
        while cursor.peek().is_ascii_lowercase() && !cursor.clone().word().contains('_') {
            instruction.no_fp_exception |= cursor.word() == "nofpexcept";
            cursor.skip_blanks();
        }
        if !cursor.peek().is_ascii_uppercase() {
            return Err(first.expected("an instruction, with its opcode in LLVM's upper-case spelling"));
        }
        let start = cursor.at;
        let name = cursor.word();
        if name.starts_with("G_") {
            return Err(cursor.fault_since(start, Cause::Generic));
        }
        instruction.opcode = Opcode::from_name(name);
        if instruction.opcode.is_none() {
            self.unknown_opcodes.entry(name).or_insert(start);
        }
        Ok(name)
    }

    fn operand_list(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let mut next = *cursor;
        if ends_operands(next.skip_blanks()) {
            return Ok(());
        }
        loop {
            let may_be_attachment = matches!(next.peek(), b'c' | b'd' | b'h' | b'm' | b'p');
            if may_be_attachment && ATTACHMENTS.contains(&next.clone().word()) {
                skip_operand(&mut next)?;
            } else {
                let operand = self.operand(&mut next, OperandFlags::empty())?;
                self.operands.push(operand);
            }
            *cursor = next;
            if !next_operand(&mut next)? {
                return Ok(());
            }
        }
    }

    /// People may write an implicit operand early. LLVM moves it behind the explicit ones.
    fn put_implicit_operands_last(&mut self, first_mention: usize) {
        if self.operands.is_sorted_by_key(is_implicit) {
            return;
        }
        let mut order: Vec<usize> = (0..self.operands.len()).collect();
        order.sort_by_key(|&index| is_implicit(&self.operands[index]));
        let mut places = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&index, place)| places[index] = place);
        for mention in &mut self.layout.mentions[first_mention..] {
            mention.operand = places[mention.operand as usize];
        }
        self.operands.sort_by_key(is_implicit);
    }

    /// Reads `&"text", properties`, then groups of a descriptor and its operands.
    fn inline_asm(&mut self, cursor: &mut Cursor<'a>) -> Result<InlineAsm> {
        if !cursor.skip_blanks().eat(b'&') {
            return Err(cursor.expected("the assembly's text, as in `&\"s_nop 0\"`"));
        }
        let text = unescape(cursor.name()).into_owned();
        if !next_operand(cursor)? {
            return Err(cursor.expected("the assembly's properties"));
        }
        let words = skip_operand(cursor)?;
        let named = || ASM_PROPERTIES.iter().filter(|row| words.contains(row.0)).map(|row| row.1).sum();
        let properties = Cursor::over(words).integer().unwrap_or_else(named);
        let mut asm = InlineAsm::new(text, properties);
        self.operands.extend([Operand::Other, Operand::Immediate(properties)]);

        let (mut next, mut after_descriptor) = (*cursor, false);
        while next_operand(&mut next)? {
            let word = next.clone().word();
            let operand = match (1..).zip(ASM_GROUPS).find(|group| group.1 == word) {
                Some((kind, _)) => {
                    skip_operand(&mut next).map(|_| Some(Operand::Immediate(kind | ONE_OPERAND)))?
                }
                None if ATTACHMENTS.contains(&word) => skip_operand(&mut next).map(|_| None)?,
                None => Some(self.operand(&mut next, OperandFlags::empty())?),
            };
            if after_descriptor && operand.is_some() {
                asm.arguments.push(self.operands.len());
            }
            after_descriptor = !after_descriptor && matches!(operand, Some(Operand::Immediate(_)));
            self.operands.extend(operand);
            *cursor = next;
        }
        Ok(asm)
    }
}

/// LLVM 24 prints the counts of a wait by name, as in `.Vmcnt_1_Lgkmcnt_0`.
fn named_wait(opcode: Opcode, written: &str) -> Option<i64> {
    let words = written.trim_ascii().strip_prefix('.')?.split([',', ' ']).next()?;
    let format = opcode.wait_format(None).filter(|format| format.fields.len() > 1)?;
    let word =
        |field: &WaitField| words.split('_').skip_while(|word| !word.eq_ignore_ascii_case(field.name)).nth(1);
    let count = |field: &WaitField| word(field)?.parse().ok().filter(|&count| count <= field.most());
    format
        .fields
        .iter()
        .all(|field| word(field).is_some() == count(field).is_some())
        .then(|| format.encode(count))
}

fn ends_operands(cursor: &Cursor) -> bool {
    matches!(cursor.peek(), b'\n' | b';' | b'{' | b'}') || [cursor.peek(), cursor.peek_at(1)] == *b"::"
}

/// Moves past a comma to the next operand, if there is one. LLVM takes a comma after the last, too.
#[inline]
fn next_operand(cursor: &mut Cursor) -> Result<bool> {
    let has_comma = cursor.skip_blanks().eat(b',');
    match ends_operands(cursor.skip_blanks()) {
        true => Ok(false),
        false if has_comma => Ok(true),
        false => Err(cursor.expected("`,` before the next operand")),
    }
}

//! Reads statements into one run of instructions, with the labels, data and directives that shape its flow.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encoding::{Encoding, encoding_of};
use super::error::{Cause, ParseError};
use super::expand::Trail;
use super::form::Forms;
use super::instruction;
use super::position::TextPosition;
use super::section::Section;
use super::statement::{Statement, StatementKind, Statements, first_operand, first_word};
use super::symbol::{Kernel, Maker, Symbol};
use super::word::integer;
use super::{kernels, limits};
use crate::ir::{Instruction, Origin};
use crate::isa::{Cpu, Opcode, OpcodeFlags};
use crate::reading::excerpt;

/// The encoding of `s_nop 0`, which LLVM fills gaps in code with.
const NOP_WORD: i64 = 0xbf80_0000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Label {
    /// The instruction that follows; one past the last, at the end of the code.
    Code(usize),
    /// After the last instruction of a declared function. LLVM jumps there for `unreachable`.
    End,
    Data,
    /// A disassembly has several of this name.
    Repeated,
}

/// All of a text's instructions. An instruction's origin is its index.
#[derive(Default)]
pub(super) struct Assembled<'a> {
    pub code: Vec<Instruction>,
    pub places: IndexVec<Origin, TextPosition>,
    /// Whether the instruction before each may run on into it.
    pub fallen_into: Vec<bool>,
    /// The instructions that would run on into data, each with the data's line.
    pub run_into_data: Vec<(usize, u32)>,
    pub labels: FxHashMap<&'a str, Label>,
    /// The names that `.type` and the like declare to be functions.
    pub functions: FxHashSet<&'a str>,
    /// The labels that may start a function, in order.
    pub entries: Vec<(usize, &'a str)>,
    /// The entries that are kernels, in order.
    pub kernels: Vec<(usize, Kernel)>,
    /// The instructions that have data, alignment or another section before them, in order. With each is the
    /// alignment in bytes, if that is all there is.
    pub gaps: Vec<(usize, Option<u64>)>,
    /// Whether the text is not the user's own, but one that LLVM printed.
    pub is_expanded: bool,
    /// The text that it was read from, with its comments.
    pub text: &'a str,
    pub maker: Maker<'a>,
}

struct Reader<'a> {
    program: Assembled<'a>,
    forms: Forms,
    trail: Trail<'a>,
    /// The labels since the last instruction or data.
    pending: Vec<&'a str>,
    /// Whether the last instruction may run on to here.
    falls: bool,
    /// Whether this point is the start of a function.
    entered: bool,
    /// The user's line for the statement in hand.
    line: u32,
    kernels: FxHashMap<&'a str, Kernel>,
    section: Section<'a>,
    section_of_last: &'a str,
    lower_case: String,
}

impl<'a> Assembled<'a> {
    /// `trail` leads from `text` back to the user's own text.
    pub fn read(
        text: &'a str,
        statements: &'a Statements,
        cpu: Cpu,
        trail: Trail<'a>,
        maker: Maker<'a>,
    ) -> Result<Self, ParseError> {
        let mut reader = Reader {
            program: Self { text, maker, is_expanded: trail.is_marked(), ..Self::default() },
            forms: Forms::new(cpu),
            trail,
            pending: Vec::new(),
            falls: false,
            entered: true,
            line: 1,
            kernels: kernels::read(statements),
            section: Section::default(),
            section_of_last: ".text",
            lower_case: String::new(),
        };
        for statement in &statements.list {
            let code = statements.text_of(statement);
            reader.line = reader.trail.line_of(statement);
            let result = match statement.kind {
                StatementKind::Label | StatementKind::Symbol => {
                    reader.label(code, statement.kind == StatementKind::Symbol)
                }
                StatementKind::Directive if code.eq_ignore_ascii_case(".end") => break,
                StatementKind::Directive => reader.directive(code),
                StatementKind::Instruction => reader.instruction(code, statement),
            };
            let Self { code, labels, functions, .. } = &reader.program;
            let count = code.len() + labels.len().max(functions.len());
            result
                .and(limits::INSTRUCTIONS.check(count).map_err(Cause::Limit))
                .map_err(|cause| cause.at(reader.line))?;
        }
        Ok(reader.program)
    }

    /// What a disassembly says of this instruction.
    pub fn encoding(&self, at: usize) -> Option<Encoding<'a>> {
        encoding_of(&self.text[self.places.raw[at].span.end..])
    }
}

impl<'a> Reader<'a> {
    fn label(&mut self, name: &'a str, listed: bool) -> Result<(), Cause> {
        let at = self.program.code.len();
        let label = if self.section.is_code { Label::Code(at) } else { Label::Data };
        // A disassembly of several objects repeats its names, and its jumps are followed by address.
        if self.program.labels.insert(name, label).is_some() {
            if !listed {
                return Err(Cause::RepeatedLabel(excerpt(name)));
            }
            self.program.labels.insert(name, Label::Repeated);
        }
        if self.section.is_code {
            self.pending.push(name);
            self.trail.pass_label();
            let kernel = self.kernels.get(name).map(|&kernel| (at, kernel));
            let declared = listed || kernel.is_some() || self.program.functions.contains(name);
            self.program.kernels.extend(kernel);
            self.entered |= declared;
            if declared || (at == 0 && !name.starts_with(".L")) {
                self.program.entries.push((at, name));
            }
        }
        Ok(())
    }

    fn directive(&mut self, code: &'a str) -> Result<(), Cause> {
        let (name, rest) = first_word(code);
        match name.to_ascii_lowercase().as_str() {
            ".ident" => self.trail.pass_ident(rest),
            other if self.section.follow(other, rest) => {}
            ".p2align" | ".p2alignl" | ".p2alignw" => {
                self.align(rest, |power| 1_u64.checked_shl(power.try_into().ok()?))
            }
            ".align" | ".balign" | ".balignl" | ".balignw" => self.align(rest, |bytes| bytes.try_into().ok()),
            ".subsection" => return Err(Cause::SplitSection),
            ".type" if rest.to_ascii_lowercase().ends_with("function") => self.declare(rest),
            ".amdgpu_hsa_kernel" => self.declare(rest),
            // A function that ends in `unreachable` has no last jump.
            ".size"
                if self.program.functions.contains(first_operand(rest))
                    && self.pending.iter().any(|label| rest.contains(label)) =>
            {
                self.falls = false;
                let inner = self.pending.drain(..).filter(|label| *label != first_operand(rest));
                self.program.labels.extend(inner.map(|name| (name, Label::End)));
            }
            ".fill" if rest.rsplit(',').next().map(str::trim_ascii).and_then(integer) == Some(NOP_WORD) => {
                self.gap(None)
            }
            ".byte" | ".short" | ".hword" | ".word" | ".value" | ".long" | ".int" | ".quad" | ".octa"
            | ".2byte" | ".4byte" | ".8byte" | ".fill" | ".zero" | ".space" | ".skip" | ".org" | ".float"
            | ".single" | ".double" | ".ascii" | ".asciz" | ".string" | ".incbin" | ".sleb128"
            | ".uleb128" | ".inst" | "..." => {
                return self.data();
            }
            ".macro" | ".rept" | ".rep" | ".irp" | ".irpc" | ".include" | ".pushsection" | ".popsection"
            | ".previous" => return Err(Cause::Unexpanded(excerpt(name))),
            other if other.starts_with(".if") => return Err(Cause::Unexpanded(excerpt(name))),
            other if other.starts_with(".dc") || other.starts_with(".ds.") => return self.data(),
            _ => {}
        }
        Ok(())
    }

    fn declare(&mut self, operands: &'a str) {
        self.program.functions.insert(first_operand(operands));
    }

    fn align(&mut self, operands: &str, bytes: impl Fn(i64) -> Option<u64>) {
        // A third operand limits the filler.
        let bytes =
            integer(first_operand(operands)).and_then(bytes).filter(|_| operands.split(',').count() < 3);
        if bytes.is_none_or(|bytes| bytes > 4) {
            self.gap(bytes);
        }
    }

    fn gap(&mut self, alignment: Option<u64>) {
        self.program.gaps.extend(self.section.is_code.then_some((self.program.code.len(), alignment)));
    }

    fn data(&mut self) -> Result<(), Cause> {
        self.gap(None);
        if !self.section.is_code {
            return Ok(());
        }
        if self.entered {
            return Err(Cause::DataInCode);
        }
        if std::mem::take(&mut self.falls) {
            self.program.run_into_data.push((self.program.code.len() - 1, self.line));
        }
        self.program.labels.extend(self.pending.drain(..).map(|name| (name, Label::Data)));
        Ok(())
    }

    fn instruction(&mut self, code: &str, statement: &Statement) -> Result<(), Cause> {
        limits::INSTRUCTION_BYTES.check(code.len())?;
        self.lower_case.replace_range(.., code);
        self.lower_case.make_ascii_lowercase();
        let mut instruction = instruction::read(&mut self.forms, &self.lower_case)?;
        let origin = self.program.places.next_idx();
        if std::mem::replace(&mut self.section_of_last, self.section.name) != self.section.name {
            if self.falls {
                return Err(Cause::SplitSection);
            }
            self.gap(None);
        }
        instruction.origin = Some(origin);
        instruction.bundled.iter_mut().for_each(|member| member.origin = Some(origin));
        let address = encoding_of(&self.program.text[statement.span.end..]).map(|encoding| encoding.address);
        // A function that ends in `unreachable` has no last jump, and filler or the next function follows.
        if (self.entered || instruction.opcode == Some(Opcode::S_NOP))
            && address.is_some_and(|address| Symbol::ends_at(self.program.maker.symbols(), address))
        {
            self.falls = false;
        }
        let symbol =
            address.filter(|_| self.entered).and_then(|own| Symbol::at(self.program.maker.symbols(), own));
        self.program.kernels.extend(symbol.and_then(|symbol| Some((origin.index(), symbol.kernel?))));
        let falls = !instruction.is(OpcodeFlags::BARRIER);
        self.program.fallen_into.push(std::mem::replace(&mut self.falls, falls));
        self.program.places.push(TextPosition { address, ..self.trail.place(statement, origin) });
        self.program.code.push(instruction);
        self.entered = false;
        self.pending.clear();
        Ok(())
    }
}

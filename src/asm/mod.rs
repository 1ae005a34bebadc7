//! Finished assembly, read into the same [`Function`]s as MIR: a compiler's output, a hand-written kernel,
//! an `llvm-objdump -d` listing or a profiler's.
//!
//! Whatever might be executed is either understood or refused: an unknown mnemonic, data among the code
//! and a jump that cannot be followed are all errors. Plain assembly needs no other program.

mod addresses;
mod compiled;
mod computed;
mod decode;
mod encoding;
mod error;
mod expand;
mod form;
mod immediate;
mod inline;
mod instruction;
mod jumps;
mod kernels;
mod layout;
pub(crate) mod limits;
mod offsets;
mod position;
mod program;
mod repair;
mod section;
mod size;
mod statement;
mod symbol;
mod targets;
mod template;
#[cfg(test)]
mod tests;
mod trace;
mod word;

use index_vec::IndexVec;

pub use compiled::without_unreadable;
pub use encoding::encoding_of;
pub use error::{Cause, ParseError};
pub use expand::Assembler;
pub use inline::read_inline;
pub use repair::{Lines, spelled, with_lines};
pub use symbol::{Kernel, Symbol};
pub use template::spelled_register;
pub(crate) use word::{Value, Words, Written, integer};

use crate::ir::{Function, Origin};
use crate::isa::{Cpu, Features};
use crate::reading::excerpt;
use expand::{Expansion, Trail};
use offsets::Relative;
use position::TextPosition;
use program::Assembled;
use statement::{StatementKind, Statements, first_word};
use symbol::Maker;

/// A file of assembly.
#[derive(Debug)]
pub struct Listing<'a> {
    /// In the file's order. Origins are distinct across all of them.
    pub functions: Vec<Function>,
    /// The CPU that it was read for.
    pub cpu: Cpu,
    /// Whether it is the output of `llvm-objdump -d`, or of a profiler.
    pub disassembled: bool,
    text: &'a str,
    /// The text that was read, if the user's had to be expanded, decoded or converted.
    expanded: Option<String>,
    places: IndexVec<Origin, TextPosition>,
    /// The jumps that are written as numbers.
    relative: Vec<Relative>,
}

impl<'a> Listing<'a> {
    /// Reads assembly for this CPU, or else for the one that its `.amdgcn_target` names.
    pub fn parse(text: &'a str, cpu: Option<Cpu>) -> Result<Self, ParseError> {
        Self::parse_with(text, cpu, &Assembler::default())
    }

    /// The same with another llvm-mc.
    pub fn parse_with(text: &'a str, cpu: Option<Cpu>, assembler: &Assembler) -> Result<Self, ParseError> {
        Self::parse_as(text, cpu, assembler, Maker::Unknown)
    }

    /// Reads LLVM's own output, where a jump through a register never leads into a function.
    pub fn parse_compiled(text: &'a str, cpu: Cpu, assembler: &Assembler) -> Result<Self, ParseError> {
        Self::parse_as(text, Some(cpu), assembler, Maker::Compiler)
    }

    /// Reads llvm-objdump's listing of a section with these functions, from so many lines on. An error's line is
    /// still counted from the start of `text`.
    pub fn parse_object(
        text: &'a str,
        cpu: Cpu,
        symbols: &[Symbol],
        lines_before: u32,
    ) -> Result<Self, ParseError> {
        let none = Assembler { programs: Vec::new(), arguments: Vec::new() };
        let mut listing = Self::parse_as(text, Some(cpu), &none, Maker::Disassembler(symbols))?;
        for place in &mut listing.places {
            place.marker.line = place.marker.line.saturating_add(lines_before);
        }
        for function in &mut listing.functions {
            let start =
                function.instructions().next().and_then(|first| listing.places[first.origin?].address);
            if let Some(symbol) = start.and_then(|start| Symbol::at(symbols, start)) {
                function.name.clone_from(&symbol.name);
            }
        }
        Ok(listing)
    }

    fn parse_as(
        text: &'a str,
        cpu: Option<Cpu>,
        assembler: &Assembler,
        maker: Maker,
    ) -> Result<Self, ParseError> {
        limits::BYTES.check(text.len()).map_err(Cause::Limit)?;
        let listing = |(functions, places, relative), cpu, disassembled, expansion: Option<Expansion>| {
            let expanded = expansion.map(|expansion| expansion.text);
            Self { functions, cpu, disassembled, text, expanded, places, relative }
        };
        let is_file = matches!(maker, Maker::Unknown);
        if is_file && let Some(trace) = trace::read(text)? {
            let cpu = cpu.ok_or(Cause::NoCpu)?;
            return match read_marked(&trace, cpu, maker) {
                Err(ParseError { cause: Cause::DataInCode, line }) => {
                    Err(ParseError { cause: Cause::GapInTrace, line })
                }
                code => Ok(listing(code?, cpu, true, Some(trace))),
            };
        }
        let statements = Statements::split(text)?;
        if statements.list.is_empty() {
            return Err(Cause::Empty.into());
        }
        let (cpu, disassembled) = (settle_cpu(&statements, cpu)?, statements.disassembled);
        let error = match read(text, &statements, cpu, Trail::default(), maker) {
            Err(error) if error.cause.may_need_expansion() && !assembler.programs.is_empty() => error,
            plain => return Ok(listing(plain?, cpu, disassembled, None)),
        };
        let mut expansion = if disassembled {
            expand::mark(text, statements)
        } else {
            assembler.expand(text, statements, cpu, error.clone())?
        };
        let mut code = if disassembled { Err(error) } else { read_marked(&expansion, cpu, maker) };
        if let Err(error) = &code
            && (disassembled || error.cause.may_need_decoding())
            && is_file
            && cpu.has(Features::GFX9_ENCODING)
        {
            let statements = Statements::split(&expansion.text).map_err(|error| error.cause)?;
            let decoded = decode::decode(&expansion.text, &statements, cpu, assembler);
            if let Some(text) = decoded.map_err(|cause| ParseError { cause, line: error.line })? {
                expansion.text = text;
                code = read_marked(&expansion, cpu, maker);
            }
        }
        Ok(listing(code?, cpu, disassembled, Some(expansion)))
    }

    /// Every instruction's origin.
    pub fn origins(&self) -> impl Iterator<Item = Origin> {
        self.places.indices()
    }

    /// Whether llvm-mc had to expand it.
    pub fn was_expanded(&self) -> bool {
        self.expanded.is_some()
    }

    /// An instruction as it was written, or as llvm-mc expanded it, without its comment.
    pub fn text_of(&self, origin: Origin) -> &str {
        &self.expanded.as_deref().unwrap_or(self.text)[self.places[origin].span.clone()]
    }

    /// The line that an instruction was read from, counted from 1. For one from an included file, it is the
    /// line that includes the file or uses its macro.
    pub fn line_of(&self, origin: Origin) -> u32 {
        self.places[origin].marker.line
    }

    /// An instruction's address, in a listing that states it.
    pub fn address_of(&self, origin: Origin) -> Option<u64> {
        self.places[origin].address
    }

    /// For an instruction inside a macro or a repetition, the line that uses it.
    pub fn used_at(&self, origin: Origin) -> Option<u32> {
        self.places[origin].used_at
    }

    /// The nearest instruction, at or before this one, that padding can be written in front of. It is an
    /// earlier one only for what comes from an included file.
    pub fn site_of(&self, origin: Origin) -> Origin {
        self.places[origin].site
    }
}

type Read = (Vec<Function>, IndexVec<Origin, TextPosition>, Vec<Relative>);

fn read_marked(expansion: &Expansion, cpu: Cpu, maker: Maker) -> Result<Read, ParseError> {
    let statements = Statements::split(&expansion.text).map_err(|error| error.cause)?;
    read(&expansion.text, &statements, cpu, Trail::through(&expansion.markers), maker)
}

fn read<'a>(
    text: &'a str,
    statements: &'a Statements,
    cpu: Cpu,
    trail: Trail<'a>,
    maker: Maker<'a>,
) -> Result<Read, ParseError> {
    let mut program = Assembled::read(text, statements, cpu, trail, maker)?;
    if program.code.is_empty() {
        return Err(Cause::Empty.into());
    }
    let (functions, relative) = jumps::functions(&mut program, statements, cpu)?;
    Ok((functions, program.places, relative))
}

/// The CPU that was asked for takes the file's features, unless it names its own.
fn settle_cpu(statements: &Statements, asked: Option<Cpu>) -> Result<Cpu, ParseError> {
    let Some((name, line)) = stated_cpu(statements) else {
        return asked.ok_or(Cause::NoCpu.into());
    };
    match (Cpu::for_target(&name), asked) {
        (stated, None) => stated.map_err(|error| Cause::from(error).at(line)),
        (_, Some(asked)) if name.starts_with("gfx") && !asked.runs(&name) => {
            let stated = name.split(':').next().unwrap_or_default().into();
            Err(Cause::OtherCpu { stated, asked: asked.name() }.at(line))
        }
        (Ok(stated), Some(asked)) => Ok(asked.with_xnack_of(stated).with_xnack_of(asked)),
        (Err(_), Some(asked)) => Ok(asked),
    }
}

/// The CPU and features that `.amdgcn_target` names, and its line.
fn stated_cpu(statements: &Statements) -> Option<(String, u32)> {
    let mut directives =
        statements.list.iter().filter(|statement| statement.kind == StatementKind::Directive);
    directives.find_map(|statement| {
        let (name, target) = first_word(statements.text_of(statement));
        let target =
            name.eq_ignore_ascii_case(".amdgcn_target").then(|| excerpt(target.trim_matches('"')))?;
        let target = target.to_ascii_lowercase();
        Some((target[target.find("gfx").unwrap_or(0)..].to_owned(), statement.line))
    })
}

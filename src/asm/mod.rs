//! Finished assembly, read into the same [`Function`]s as MIR: a compiler's output, a hand-written kernel,
//! or an `llvm-objdump -d` listing.
//!
//! Whatever might be executed is either understood or refused: an unknown mnemonic, data among the code
//! and a jump that cannot be followed are all errors. Plain assembly needs no other program.

mod addresses;
mod compiled;
mod encoding;
mod error;
mod expand;
mod form;
mod immediate;
mod inline;
mod instruction;
mod jumps;
mod layout;
pub(crate) mod limits;
mod position;
mod program;
mod repair;
mod statement;
mod symbol;
mod template;
#[cfg(test)]
mod tests;
mod word;

use index_vec::IndexVec;

pub use compiled::{with_compiled_lines, without_unreadable};
pub use encoding::encoding_of;
pub use error::{Cause, ParseError};
pub use expand::Assembler;
pub use inline::read_inline;
pub use repair::{Lines, spelled, with_lines};
pub use symbol::{Kernel, Symbol};
pub use template::spelled_register;
pub(crate) use word::{Value, Words, Written, integer};

use crate::ir::{Function, Origin};
use crate::isa::Cpu;
use crate::reading::excerpt;
use expand::Trail;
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
    /// Whether it is the output of `llvm-objdump -d`.
    pub disassembled: bool,
    text: &'a str,
    /// llvm-mc's output, if it was needed.
    expanded: Option<String>,
    places: IndexVec<Origin, TextPosition>,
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
                symbol.kernel.unwrap_or_default().describe(&mut function.attributes);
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
        let statements = Statements::split(text)?;
        if statements.list.is_empty() {
            return Err(Cause::Empty.into());
        }
        let (cpu, disassembled) = (settle_cpu(&statements, cpu)?, statements.disassembled);
        let listing =
            |(functions, places), expanded| Self { functions, cpu, disassembled, text, expanded, places };
        match read(text, &statements, cpu, Trail::default(), maker) {
            Err(error) if error.cause.may_need_expansion() && !disassembled => {
                let expansion = assembler.expand(text, statements, cpu, error)?;
                let statements = Statements::split(&expansion.text).map_err(|error| error.cause)?;
                let code =
                    read(&expansion.text, &statements, cpu, Trail::through(&expansion.markers), maker)?;
                Ok(listing(code, Some(expansion.text)))
            }
            plain => Ok(listing(plain?, None)),
        }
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

type Read = (Vec<Function>, IndexVec<Origin, TextPosition>);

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
    Ok((jumps::functions(&mut program, statements)?, program.places))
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

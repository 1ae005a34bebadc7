//! Finished assembly, read into the same [`Function`]s as MIR: a compiler's output, a hand-written kernel,
//! or an `llvm-objdump -d` listing.
//!
//! Whatever might be executed is either understood or refused: an unknown mnemonic, data among the code
//! and a jump that cannot be followed are all errors. Plain assembly needs no other program.

mod error;
mod expand;
mod form;
mod immediate;
mod instruction;
mod jumps;
mod layout;
mod program;
mod repair;
mod statement;
#[cfg(test)]
mod tests;
mod word;

use index_vec::IndexVec;

pub use error::{Cause, ParseError};
pub use expand::Assembler;

use crate::ir::{Function, Origin};
use crate::isa::Cpu;
use expand::Trail;
use program::{Place, Program};
use statement::{Kind, Statements, first_word};

/// The longest text that is read, before or after expansion.
const MOST_BYTES: usize = 256 << 20;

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
    places: IndexVec<Origin, Place>,
}

impl<'a> Listing<'a> {
    /// Reads assembly for this CPU, or else for the one that its `.amdgcn_target` names.
    pub fn parse(text: &'a str, cpu: Option<Cpu>) -> Result<Self, ParseError> {
        let listing = Self::parse_with(text, cpu, &Assembler::default())?;
        if listing.functions.is_empty() { Err(Cause::Empty.into()) } else { Ok(listing) }
    }

    /// The same with another llvm-mc, and without refusing a text that has no instruction.
    pub fn parse_with(text: &'a str, cpu: Option<Cpu>, assembler: &Assembler) -> Result<Self, ParseError> {
        if text.len() > MOST_BYTES {
            return Err(Cause::Limit { most: MOST_BYTES, what: "bytes of assembly" }.into());
        }
        let statements = Statements::split(text)?;
        let (cpu, disassembled) = (settle_cpu(&statements, cpu)?, statements.disassembled);
        let ((functions, places), expanded) = match read(text, &statements, cpu, Trail::default()) {
            Err(error) if error.cause.may_need_expansion() && !disassembled => {
                let expansion = assembler.expand(text, &statements, cpu, error)?;
                let statements = Statements::split(&expansion.text)?;
                (
                    read(&expansion.text, &statements, cpu, Trail::through(&expansion.markers))?,
                    Some(expansion.text),
                )
            }
            plain => (plain?, None),
        };
        Ok(Self { functions, cpu, disassembled, text, expanded, places })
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
    pub fn text_of(&self, _function: usize, origin: Origin) -> &str {
        &self.expanded.as_deref().unwrap_or(self.text)[self.places[origin].span.clone()]
    }

    /// The line that an instruction was read from, counted from 1. For one from an included file, it is the
    /// line that includes the file or uses its macro.
    pub fn line_of(&self, _function: usize, origin: Origin) -> u32 {
        self.places[origin].marker.line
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

type Read = (Vec<Function>, IndexVec<Origin, Place>);

fn read<'a>(
    text: &'a str,
    statements: &'a Statements,
    cpu: Cpu,
    trail: Trail<'a>,
) -> Result<Read, ParseError> {
    let mut program = Program::read(text, statements, cpu, trail)?;
    let functions =
        if program.code.is_empty() { Vec::new() } else { jumps::functions(&mut program, &statements.code)? };
    Ok((functions, program.places))
}

/// The CPU that was asked for takes the file's features, unless it names its own.
fn settle_cpu(statements: &Statements, asked: Option<Cpu>) -> Result<Cpu, ParseError> {
    let directives = statements.list.iter().filter(|statement| statement.kind == Kind::Directive);
    let mut words = directives.map(|statement| (first_word(statements.text_of(statement)), statement.line));
    let stated = words.find(|((name, _), _)| name.eq_ignore_ascii_case(".amdgcn_target")).map(
        |((_, target), line)| {
            let target = target.trim_matches('"').to_ascii_lowercase();
            let cpu = target.find("gfx").map_or(target.as_str(), |start| &target[start..]);
            match (cpu.parse::<Cpu>(), asked) {
                (Ok(stated), Some(asked)) if stated.name() != asked.name() => {
                    Err(Cause::OtherCpu { stated: stated.name(), asked: asked.name() }.at(line))
                }
                (Ok(stated), _) if asked.is_none_or(|asked| stated.name().parse() == Ok(asked)) => Ok(stated),
                // A generic target, such as gfx9-4-generic, runs on the CPU that was asked for.
                (stated, _) => asked.map_or(stated, Ok).map_err(|error| Cause::from(error).at(line)),
            }
        },
    );
    stated.unwrap_or(asked.ok_or(Cause::NoCpu.into()))
}

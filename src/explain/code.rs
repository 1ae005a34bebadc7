//! The way back from an instruction to what the user wrote.

use crate::asm::Listing;
use crate::ir::{Function, Instruction, SourceLocation};
use crate::mir::Module;

/// The file that is explained.
#[allow(clippy::large_enum_variant, reason = "a run has one")]
pub enum Code<'a> {
    Mir(Module<'a>),
    Assembly(Listing<'a>),
}

/// One of its functions.
#[derive(Clone, Copy)]
pub struct Quoter<'a> {
    pub code: &'a Code<'a>,
    pub function: usize,
}

impl Code<'_> {
    pub fn functions(&self) -> &[Function] {
        match self {
            Self::Mir(module) => &module.functions,
            Self::Assembly(listing) => &listing.functions,
        }
    }
}

impl<'a> Quoter<'a> {
    pub fn text(self, instruction: &Instruction) -> &'a str {
        instruction.origin.map_or("", |origin| match self.code {
            Code::Mir(module) => module.text_of(self.function, origin),
            Code::Assembly(listing) => listing.text_of(origin),
        })
    }

    pub fn line(self, instruction: &Instruction) -> u32 {
        instruction.origin.map_or(0, |origin| match self.code {
            Code::Mir(module) => module.line_of(self.function, origin),
            Code::Assembly(listing) => listing.line_of(origin),
        })
    }

    /// The kernel's source line, if there is debug information.
    pub fn source(self, instruction: &Instruction) -> Option<SourceLocation> {
        let Code::Mir(module) = self.code else { return None };
        module.source_location(self.function, instruction.origin?)
    }

    /// The kernel's source line if it is known, and else the line of the input.
    pub fn place(self, instruction: &Instruction) -> String {
        match self.source(instruction) {
            Some(source) => format!("{}:{}", source.file.rsplit('/').next().unwrap_or_default(), source.line),
            None => format!("line {}", self.line(instruction)),
        }
    }

    /// Its text, and that of the rest of its bundle, without what says nothing about order: implicit operands,
    /// register classes, arithmetic flags and metadata.
    pub fn brief(self, instruction: &Instruction) -> String {
        let members =
            instruction.members().filter(|member| member.opcode != Some(crate::isa::Opcode::BUNDLE));
        let brief = |member: &Instruction| match self.code {
            Code::Mir(_) => brief_mir(self.text(member)),
            Code::Assembly(_) => self.text(member).split_whitespace().collect::<Vec<_>>().join(" "),
        };
        members.map(brief).collect::<Vec<_>>().join("; ")
    }

    /// Its memory operands as written.
    pub fn memory(self, instruction: &Instruction) -> Option<&'a str> {
        let is_mir = matches!(self.code, Code::Mir(_));
        instruction
            .members()
            .filter(|_| is_mir)
            .find_map(|member| Some(self.text(member).rsplit_once(" :: ")?.1))
    }

    /// The name of its opcode, as written.
    pub fn opcode(self, instruction: &Instruction) -> String {
        let brief = self.brief(instruction);
        let operation = brief.split_once(" = ").map_or(&*brief, |(_, operation)| operation);
        operation.split(' ').next().unwrap_or_default().to_owned()
    }
}

fn brief_mir(text: &str) -> String {
    const NOISE: [&str; 14] = [
        "nofpexcept",
        "contract",
        "nnan",
        "ninf",
        "nsz",
        "arcp",
        "afn",
        "reassoc",
        "nuw",
        "nsw",
        "disjoint",
        "killed",
        "renamable",
        "early-clobber",
    ];
    let tails = [" :: ", " implicit", " debug-location "].into_iter().filter_map(|tail| text.find(tail));
    let words = text[..tails.min().unwrap_or(text.len())].split(' ').filter(|word| !NOISE.contains(word));
    let without_class = |word: &str| match word.split_once(':').filter(|_| word.starts_with('%')) {
        Some((register, class)) => format!("{register}{}", if class.ends_with(',') { "," } else { "" }),
        None => word.to_owned(),
    };
    words.map(without_class).collect::<Vec<_>>().join(" ").trim_end_matches(',').to_owned()
}

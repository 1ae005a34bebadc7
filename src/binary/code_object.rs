//! The code for one GPU, and its way to a [`Listing`].

use std::fmt;

use super::disassembler::Disassembler;
use super::pieces::{self, Piece};
use super::{elf, functions, target};
use crate::Error;
use crate::asm::{Cause, Listing, ParseError, Symbol, encoding_of};
use crate::isa::Cpu;
use crate::reading::excerpt;

/// The code for one GPU, from [`code_objects`](crate::padding::code_objects).
#[derive(Clone)]
pub struct CodeObject {
    /// Empty if the file is itself the code object. Otherwise its target, such as `gfx942:xnack-`, after the name of
    /// an archive's member if there is one: `gemm.o/gfx942`. The second with one name ends in `#2`, and so on.
    pub name: String,
    /// The CPU, and then any features.
    pub(super) target: String,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// Empty for a CPU that has no model.
    Elf(Box<[u8]>),
    Bitcode,
    SpirV,
    Unknown,
}

impl CodeObject {
    /// LLVM's name for its CPU, such as `gfx1100` or `gfx9-4-generic`. It is empty if the file does not say.
    pub fn cpu_name(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }

    /// The CPU that it is checked for, with its XNACK mode. It is `None` for one that has no model.
    pub fn cpu(&self) -> Option<Cpu> {
        Cpu::for_target(&self.target).ok()
    }

    /// Whether it is for this CPU, or for a generic target that covers it.
    pub fn runs_on(&self, cpu: Cpu) -> bool {
        cpu.runs(&self.target)
    }

    /// The CPU to check it for. The one that was `asked` for settles only what the file leaves open.
    pub(crate) fn settle_cpu(&self, asked: Option<Cpu>) -> Result<Cpu, Error> {
        self.elf()?;
        let stated = self
            .cpu()
            .ok_or_else(|| Error::new(format!("this code is for {}, which has no rules", self.cpu_name())))?;
        match asked {
            None => Ok(stated),
            Some(asked) if self.runs_on(asked) => Ok(asked.with_xnack_of(stated)),
            Some(asked) => {
                Err(Error::new(Cause::OtherCpu { stated: self.cpu_name().into(), asked: asked.name() }))
            }
        }
    }

    /// Decodes it, and calls `each` with one run of its functions after another.
    pub(crate) fn read(
        &self,
        cpu: Cpu,
        disassembler: &Disassembler,
        mut each: impl FnMut(&Listing) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let file = elf::File::parse(self.elf()?).map_err(elf::damaged)?;
        if file.elf_section_table().is_empty() {
            return Err(Error::new("this code object has no section headers, so its code cannot be found"));
        }
        let sections = functions::code_sections(&file)?;
        // A source file without kernels still gets a code object.
        if sections.is_empty() {
            return Ok(());
        }
        let mut bytes = elf::with_branches_linked(&file)?;
        target::modernize(&mut bytes);
        pieces::cut(disassembler.list(&bytes)?, &sections, |piece| {
            let listing = Listing::parse_object(&piece.text, cpu, piece.functions, piece.lines_before);
            each(&listing.map_err(|error| at_address(piece, error))?)
        })
    }

    fn elf(&self) -> Result<&[u8], Error> {
        Err(Error::new(match &self.content {
            Content::Elf(bytes) => return Ok(bytes),
            Content::Bitcode => {
                "this is LLVM bitcode, as -fgpu-rdc and -flto leave it, and has no instructions yet: check the linked \
                 program or library"
            }
            Content::SpirV => "this is SPIR-V, which has no instructions until it is loaded",
            Content::Unknown => "this entry of the bundle is not a code object",
        }))
    }
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeObject")
            .field("name", &self.name)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}

/// The user has not seen the listing, so its line would tell them nothing.
fn at_address(piece: &Piece, error: ParseError) -> Error {
    let lines = piece.text.lines().take(error.line.unwrap_or(0) as usize);
    let Some(address) = lines.filter_map(encoding_of).last().map(|encoding| encoding.address) else {
        return Error::new(error.cause);
    };
    let function =
        Symbol::around(piece.functions, address).map(|own| format!(" in `{}`", excerpt(&own.name)));
    Error::new(format!("at {address:#x}{}: {}", function.unwrap_or_default(), error.cause))
}

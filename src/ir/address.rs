//! What two memory instructions show of their addresses by themselves: the kind of memory that each
//! reaches, and constant offsets from the same registers. These are the cases of LLVM's
//! `areMemAccessesTriviallyDisjoint`.

use super::alias::ranges_apart;
use super::{Instruction, Operand, Register};
use crate::isa::{OpcodeFlags, OperandName};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Path {
    Lds,
    Buffer,
    Scalar,
    Flat,
    Global,
    Scratch,
    Image,
    /// A bundle, a transfer between two kinds of memory, or no memory instruction of the hardware.
    Other,
}

#[derive(Clone, Copy, Debug)]
struct Bytes {
    base: [Option<Register>; 3],
    offset: i64,
    size: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct MachineAddress {
    path: Path,
    bytes: Option<Bytes>,
}

impl MachineAddress {
    pub fn of(instruction: &Instruction) -> Self {
        const PATHS: [(OpcodeFlags, Path); 8] = [
            (OpcodeFlags::LDS_DMA, Path::Other),
            (OpcodeFlags::DS, Path::Lds),
            (OpcodeFlags::MUBUF.union(OpcodeFlags::MTBUF), Path::Buffer),
            (OpcodeFlags::SMRD, Path::Scalar),
            (OpcodeFlags::GLOBAL, Path::Global),
            (OpcodeFlags::SCRATCH, Path::Scratch),
            (OpcodeFlags::FLAT, Path::Flat),
            (OpcodeFlags::IMAGE, Path::Image),
        ];
        let path = PATHS.iter().find(|row| instruction.bundled.is_empty() && instruction.is(row.0));
        let path = path.map_or(Path::Other, |row| row.1);
        Self { path, bytes: bytes(instruction, path) }
    }

    /// LLVM tells a flat, global or scratch access from another kind only when it comes second.
    pub fn is_apart_from(&self, later: &Self) -> bool {
        use Path::{Buffer, Flat, Global, Image, Lds, Scalar, Scratch};
        match (self.path, later.path) {
            (Lds, Buffer | Scalar | Global | Scratch | Image) | (Buffer | Scalar, Lds) => true,
            (Global, Scratch) | (Scratch, Global) => true,
            (Lds, Lds) | (Buffer, Buffer) | (Flat | Global | Scratch, Flat | Global | Scratch) => {
                matches!((&self.bytes, &later.bytes), (Some(a), Some(b))
                    if ranges_apart(a.offset, Some(a.size), b.offset, Some(b.size)) && a.base == b.base)
            }
            _ => false,
        }
    }
}

fn bytes(instruction: &Instruction, path: Path) -> Option<Bytes> {
    let [access] = &instruction.memory[..] else { return None };
    let size = access.size?;
    let immediate = |name| instruction.immediate(instruction.operand_index(name)?);
    // An operand that is there but is no register, such as a frame index, hides the address.
    let register = |name| match instruction.operand(name) {
        Some(Operand::Register(operand)) => Some(Some(operand.register)),
        Some(_) => None,
        None => Some(None),
    };
    let (base, offset) = match path {
        Path::Lds => {
            let offset = immediate(OperandName::Offset).or_else(|| {
                // Of the forms with two offsets, only one for two neighbouring elements is a single run.
                let (first, second) = (immediate(OperandName::Offset0)?, immediate(OperandName::Offset1)?);
                let is_run = (0..255).contains(&first)
                    && second == first + 1
                    && !instruction.opcode?.name().contains("ST64");
                let is_whole = size == u64::from(instruction.opcode?.access_bytes());
                (is_run && is_whole).then(|| first * (size / 2).cast_signed())
            })?;
            ([Some(register(OperandName::Addr)??), None, None], offset)
        }
        Path::Buffer => {
            let (scalar, extra) = match immediate(OperandName::Soffset) {
                Some(extra) => (None, extra),
                None => (register(OperandName::Soffset)?, 0),
            };
            let base = [Some(register(OperandName::Srsrc)??), register(OperandName::Vaddr)?, scalar];
            (base, immediate(OperandName::Offset)?.checked_add(extra)?)
        }
        Path::Flat | Path::Global | Path::Scratch => {
            let base = [register(OperandName::Vaddr)?, register(OperandName::Saddr)?, None];
            (Some(base).filter(|base| *base != [None; 3])?, immediate(OperandName::Offset)?)
        }
        Path::Scalar | Path::Image | Path::Other => return None,
    };
    Some(Bytes { base, offset, size })
}

//! What the readers of a code object's ELF file share.

use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use super::bundle::printable;
use crate::Error;

pub(super) const MAGIC: &[u8] = b"\x7fELF";
const R_AMDGPU_REL16: u32 = 14;

pub(super) type Header = FileHeader64<LittleEndian>;
pub(super) type File<'a> = ElfFile64<'a, LittleEndian>;

pub(super) fn is_for_gpu(bytes: &[u8]) -> bool {
    let machine = bytes.get(std::mem::offset_of!(Header, e_machine)..).unwrap_or_default();
    bytes.starts_with(MAGIC) && machine.starts_with(&EM_AMDGPU.0.to_le_bytes())
}

pub(super) fn header(bytes: &[u8]) -> Result<&Header, Error> {
    Header::parse(bytes).map_err(damaged)
}

pub(super) fn damaged(error: object::Error) -> Error {
    Error::new(format!("this ELF file is cut short or damaged: {error}"))
}

/// A copy of the file with the offsets that a linker would give to its branches. Until then, a branch to a global
/// label looks like one to itself.
pub(super) fn with_branches_linked(file: &File) -> Result<Vec<u8>, Error> {
    let mut bytes = file.data().to_vec();
    for section in file.sections() {
        for (offset, relocation) in section.relocations() {
            let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) =
                (relocation.flags(), relocation.target())
            else {
                continue;
            };
            if r_type.0 != R_AMDGPU_REL16 {
                continue;
            }
            let symbol = file.symbol_by_index(index).map_err(damaged)?;
            let mut link = || {
                symbol.section_index().filter(|&own| own == section.index())?;
                let target = symbol.address().checked_add_signed(relocation.addend())?;
                let words = i16::try_from((i128::from(target) - i128::from(offset) - 4) / 4).ok()?;
                let at = usize::try_from(section.file_range()?.0.checked_add(offset)?).ok()?;
                bytes.get_mut(at..)?.first_chunk_mut().map(|field| *field = words.to_le_bytes())
            };
            link().ok_or_else(|| {
                let name = printable(symbol.name_bytes().unwrap_or_default());
                Error::new(format!("at {offset:#x}: cannot follow the jump to `{name}` until this is linked"))
            })?;
        }
    }
    Ok(bytes)
}

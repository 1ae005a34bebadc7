//! A code object's functions, from its symbols, and what its descriptors and its metadata say about the kernels.

use object::read::elf::SectionHeader;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionIndex, SectionKind};
use rmpv::Value;
use rustc_hash::FxHashMap;

use super::bundle::printable;
use super::elf::{File, damaged};
use crate::Error;
use crate::asm::{Kernel, Symbol};

const STT_FUNC: u8 = 2;
/// A kernel of code object version 2, which has a header in front of its code.
const STT_AMDGPU_HSA_KERNEL: u8 = 10;
const NT_AMDGPU_METADATA: u32 = 32;
/// The offset of `compute_pgm_rsrc2` in a kernel descriptor.
const RSRC2: u64 = 52;
/// The first of the two bits of `ENABLE_VGPR_WORKITEM_ID` in it.
const WORK_ITEM_ID_BIT: u32 = 11;
/// Metadata is five levels deep, and the decoder counts each more than once.
const METADATA_DEPTH: usize = 64;

/// A section that llvm-objdump lists.
pub(super) struct CodeSection {
    /// By address.
    pub functions: Vec<Symbol>,
}

/// The sections with code, in the file's order.
pub(super) fn code_sections(file: &File) -> Result<Vec<CodeSection>, Error> {
    let symbols = || file.symbols().chain(file.dynamic_symbols());
    let sizes = work_group_sizes(file);
    let kernels: FxHashMap<_, _> = symbols()
        .filter_map(|symbol| {
            let name = symbol.name().ok()?;
            let kernel = name.strip_suffix(".kd")?;
            let work_item_ids = work_item_ids(file, symbol.section_index()?, symbol.address());
            Some((kernel, Kernel { work_item_ids, work_group_size: sizes.get(name).copied() }))
        })
        .collect();
    let mut by_section = FxHashMap::<_, Vec<_>>::default();
    for symbol in symbols() {
        let (name, kind) = (symbol.name_bytes().map_err(damaged)?, symbol.elf_symbol().st_type().0);
        if kind == STT_AMDGPU_HSA_KERNEL {
            let name = printable(name);
            return Err(Error::new(format!(
                "`{name}` is of code object version 2, which LLVM no longer decodes"
            )));
        }
        let name = String::from_utf8_lossy(name);
        let kernel = kernels.get(&*name).copied();
        if kind == STT_FUNC || kernel.is_some() || kind == 0 && symbol.is_global() {
            let (start, name) = (symbol.address(), name.into_owned());
            let end = start.checked_add(symbol.size()).filter(|&end| end > start);
            let rank = (kernel.is_none(), kind != STT_FUNC);
            by_section
                .entry(symbol.section_index())
                .or_default()
                .push((rank, Symbol { name, start, end, kernel }));
        }
    }
    let code = file.sections().filter(|section| section.kind() == SectionKind::Text && section.size() > 0);
    let sections = code.map(|section| {
        let mut ranked = by_section.remove(&Some(section.index())).unwrap_or_default();
        ranked.sort_by_key(|(rank, symbol)| (symbol.start, *rank));
        // A label inside a function is no function, even if it is global.
        ranked.dedup_by(|(rank, next), (_, own)| {
            next.start == own.start || *rank == (true, true) && Some(next.start) < own.end
        });
        CodeSection { functions: ranked.into_iter().map(|(_, symbol)| symbol).collect() }
    });
    Ok(sections.collect())
}

fn work_item_ids(file: &File, section: SectionIndex, descriptor: u64) -> Option<u8> {
    let field = file.section_by_index(section).ok()?.data_range(descriptor.checked_add(RSRC2)?, 4).ok()??;
    Kernel::dimensions((u32::from_le_bytes(field.try_into().ok()?) >> WORK_ITEM_ID_BIT & 3).into())
}

/// By the name of the kernel's descriptor. Metadata that cannot be read states nothing, and the check assumes less.
fn work_group_sizes(file: &File) -> FxHashMap<String, u32> {
    let notes =
        file.elf_section_table().iter().filter_map(|own| own.notes(LittleEndian, file.data()).ok()?);
    let documents = notes
        .flat_map(|notes| notes.map_while(Result::ok))
        .filter(|note| note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA)
        .filter_map(|note| rmpv::decode::read_value_with_max_depth(&mut note.desc(), METADATA_DEPTH).ok());
    let size = |kernel: &Value| {
        let size = kernel[".max_flat_workgroup_size"].as_u64()?.try_into().ok()?;
        Some((kernel[".symbol"].as_str()?.to_owned(), size))
    };
    let mut sizes = FxHashMap::default();
    for document in documents {
        sizes.extend(document["amdhsa.kernels"].as_array().into_iter().flatten().filter_map(size));
    }
    sizes
}

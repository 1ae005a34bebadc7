//! Finds the code objects in a file, whatever holds them.

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, archive};
use rustc_hash::FxHashMap;

use super::bundle::{self, BUNDLE, COMPRESSED, Entry, OFFLOAD_BINARY, printable};
use super::code_object::{CodeObject, Content};
use super::{elf, target};
use crate::Error;
use crate::isa::Cpu;
use crate::reading::Limit;

const BITCODE: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
const SPIR_V: &[u8] = b"\x03\x02\x23\x07";

const OBJECTS: Limit = Limit { most: 1_000_000, what: "code objects in a file" };
const KEPT_MIB: Limit = Limit { most: 4096, what: "MiB of code objects in a file" };

/// Whether a file with this start is for [`code_objects`]: ELF, an offload bundle or a static archive.
pub fn is_binary(bytes: &[u8]) -> bool {
    [elf::MAGIC, BUNDLE, COMPRESSED, OFFLOAD_BINARY, &archive::MAGIC, &archive::THIN_MAGIC]
        .iter()
        .any(|magic| bytes.starts_with(magic))
}

/// The code for AMD GPUs in a code object, an offload bundle, a host object, a program, or a shared or static
/// library, in the file's order. A host file without any gives an empty list.
pub fn code_objects(bytes: &[u8]) -> Result<Vec<CodeObject>, Error> {
    if !is_binary(bytes) {
        return Err(Error::new("this is not an ELF file, an offload bundle or a static archive"));
    }
    let mut finder = Finder::default();
    if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) {
        finder.archive(bytes)?;
    } else {
        finder.file(bytes, "")?;
    }
    Ok(finder.found)
}

#[derive(Default)]
struct Finder {
    found: Vec<CodeObject>,
    /// How often each name has been met.
    names: FxHashMap<String, usize>,
    kept_bytes: usize,
}

impl Finder {
    fn archive(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let damaged = |error| Error::new(format!("this archive is damaged: {error}"));
        let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
        if archive.is_thin() {
            return Err(Error::new("a thin archive holds no code: give the files that it names"));
        }
        for member in archive.members() {
            let member = member.map_err(damaged)?;
            let name = printable(member.name());
            self.file(member.data(bytes).map_err(damaged)?, &name).map_err(|error| within(&name, error))?;
        }
        Ok(())
    }

    /// `name` is that of an archive's member, or empty.
    fn file(&mut self, bytes: &[u8], name: &str) -> Result<(), Error> {
        if elf::is_for_gpu(bytes) {
            self.code_object(bytes, name.into())
        } else if bytes.starts_with(elf::MAGIC) {
            self.host(bytes, name)
        } else if is_binary(bytes) {
            self.bundles(bytes, name)
        } else if is_bitcode(bytes) {
            // With -flto even the host's code is bitcode, and the device's is somewhere inside.
            self.add(name.into(), String::new(), Content::Bitcode)
        } else {
            Ok(())
        }
    }

    fn host(&mut self, bytes: &[u8], name: &str) -> Result<(), Error> {
        let file = object::File::parse(bytes).map_err(elf::damaged)?;
        if file.sections().next().is_none() {
            return Err(Error::new(
                "this ELF file has no section headers, so its device code cannot be found",
            ));
        }
        for section in file.sections() {
            let title = section.name_bytes().map_err(elf::damaged)?;
            let data = || section.data().map_err(elf::damaged);
            if title == b".hip_fatbin" || title.starts_with(b".llvm.offloading") {
                let place = format!("section {}", printable(title));
                self.bundles(data()?, name).map_err(|error| within(&place, error))?;
            } else if let Some(id) = title.strip_prefix(BUNDLE) {
                self.entry(&Entry::new(id, data()?), name)?;
            }
        }
        Ok(())
    }

    /// A linker joins the bundles of its inputs, with zeros between them.
    fn bundles(&mut self, bytes: &[u8], name: &str) -> Result<(), Error> {
        let mut at = 0;
        while let Some(zeros) = bytes[at..].iter().position(|&byte| byte != 0) {
            at += zeros;
            let place = |error| if at == 0 { error } else { within(&format!("offset {at:#x}"), error) };
            at += if bytes[at..].starts_with(COMPRESSED) {
                let (unpacked, length) = bundle::decompressed(&bytes[at..]).map_err(place)?;
                self.bundle(&unpacked, name).map_err(place)?;
                length
            } else {
                self.bundle(&bytes[at..], name).map_err(place)?
            };
        }
        Ok(())
    }

    /// Returns its length.
    fn bundle(&mut self, bytes: &[u8], name: &str) -> Result<usize, Error> {
        let (entries, length) = if bytes.starts_with(BUNDLE) {
            bundle::bundle(bytes)?
        } else if bytes.starts_with(OFFLOAD_BINARY) {
            bundle::offload_binary(bytes).map(|(entry, length)| (vec![entry], length))?
        } else {
            return Err(Error::new("this is not an offload bundle in any known format"));
        };
        entries.iter().try_for_each(|entry| self.entry(entry, name))?;
        Ok(length)
    }

    fn entry(&mut self, entry: &Entry, outer: &str) -> Result<(), Error> {
        let Some(target) = entry.target() else { return Ok(()) };
        let own = if target.is_empty() { &entry.id } else { target };
        let name = if outer.is_empty() { own.into() } else { format!("{outer}/{own}") };
        let content = match entry.image {
            image if elf::is_for_gpu(image) => {
                return self.code_object(image, name).map_err(|error| within(own, error));
            }
            image if is_bitcode(image) => Content::Bitcode,
            image if image.starts_with(SPIR_V) => Content::SpirV,
            _ => Content::Unknown,
        };
        self.add(name, target.into(), content)
    }

    fn code_object(&mut self, bytes: &[u8], name: String) -> Result<(), Error> {
        let target = target::of(bytes)?;
        // A library may have a dozen other targets, each as large.
        let kept = if Cpu::for_target(&target).is_ok() { bytes } else { &[] };
        self.kept_bytes += kept.len();
        KEPT_MIB.check(self.kept_bytes >> 20).map_err(Error::new)?;
        self.add(name, target, Content::Elf(kept.into()))
    }

    fn add(&mut self, mut name: String, target: String, content: Content) -> Result<(), Error> {
        OBJECTS.check(self.found.len() + 1).map_err(Error::new)?;
        // The number counts one target's code objects, so building for another CPU as well does not change it.
        while let Some(count) = self.names.get_mut(&name) {
            *count += 1;
            name = format!("{name}#{count}");
        }
        self.names.insert(name.clone(), 1);
        self.found.push(CodeObject { name, target, content });
        Ok(())
    }
}

fn is_bitcode(bytes: &[u8]) -> bool {
    BITCODE.iter().any(|magic| bytes.starts_with(magic))
}

fn within(place: &str, error: Error) -> Error {
    Error::new(format!("{place}: {}", error.cause))
}

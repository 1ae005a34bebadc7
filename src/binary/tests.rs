//! Containers that are built here byte by byte. Those that clang builds are in tests/llvm/test_binaries.py.

use std::io::Write;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::functions::CodeSection;
use super::{code_objects, is_binary, pieces};
use crate::asm::{Kernel, Listing, Symbol};

const GFX942: u32 = 0x54c;
const GFX1100: u32 = 0x41;

/// The header of a code object, and nothing else.
fn elf(abi_version: u8, flags: u32) -> Vec<u8> {
    let mut bytes = [&b"\x7fELF\x02\x01\x01\x40"[..], &[abi_version], &[0; 55]].concat();
    bytes[18] = 224;
    bytes[48..52].copy_from_slice(&flags.to_le_bytes());
    bytes
}

fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let number = |number: usize| (number as u64).to_le_bytes();
    let mut header = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &number(entries.len())].concat();
    let (start, mut images) =
        (entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>() + header.len(), Vec::new());
    for (id, image) in entries {
        header.extend(
            [start + images.len(), image.len(), id.len()].into_iter().flat_map(number).chain(id.bytes()),
        );
        images.extend_from_slice(image);
    }
    [header, images].concat()
}

fn fat() -> Vec<u8> {
    bundle(&[
        ("host-x86_64-unknown-linux-gnu-", b""),
        ("hipv4-amdgcn-amd-amdhsa--gfx1100", &elf(3, GFX1100)),
        ("hipv4-amdgcn-amd-amdhsa--gfx942", &elf(3, GFX942)),
    ])
}

fn compressed(version: u8, method: u8, bytes: &[u8]) -> Vec<u8> {
    let stream = if method == 0 {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    } else {
        compress_to_vec(bytes, CompressionLevel::Fastest)
    };
    let (total_width, size_width) = [(0, 4), (4, 4), (8, 8)][usize::from(version - 1)];
    let [total, size] =
        [16 + total_width + size_width + stream.len(), bytes.len()].map(|own| (own as u64).to_le_bytes());
    [&b"CCOB"[..], &[version, 0, method, 0], &total[..total_width], &size[..size_width], &[0; 8], &stream]
        .concat()
}

fn names(bytes: &[u8]) -> Vec<String> {
    assert!(is_binary(bytes));
    code_objects(bytes).unwrap().into_iter().map(|object| object.name).collect()
}

#[test]
fn the_flags_give_the_cpu_and_xnack() {
    for (abi_version, flags, name, checked_as) in [
        (3, GFX942, "gfx942", "gfx942"),
        (2, 0x63f, "gfx90a", "gfx90a:xnack-"),
        (4, 0x74f, "gfx950", "gfx950:xnack+"),
        (1, 0x230, "gfx908", "gfx908:xnack-"),
        (1, 0x330, "gfx908", "gfx908"),
        (3, 0x540, "gfx940", "gfx942"),
        (3, 0x54b, "gfx941", "gfx942"),
        (4, 0x0100_065f, "gfx9-4-generic", "gfx950:xnack-"),
        (3, GFX1100, "gfx1100", ""),
        (3, 0xee, "unknown-0xee", ""),
    ] {
        let object = code_objects(&elf(abi_version, flags)).unwrap().remove(0);
        assert_eq!((&*object.name, object.cpu_name(), object.cpu()), ("", name, checked_as.parse().ok()));
    }
}

#[test]
fn the_caller_settles_only_what_the_file_leaves_open() {
    let settled =
        |flags, asked: &str| code_objects(&elf(4, flags)).unwrap()[0].settle_cpu(asked.parse().ok()).ok();
    assert_eq!(settled(GFX942, "gfx942:xnack-"), "gfx942:xnack-".parse().ok());
    assert_eq!(settled(0x74c, "gfx942:xnack-"), "gfx942:xnack+".parse().ok());
    assert_eq!(settled(0x55f, "gfx942"), "gfx942".parse().ok());
    assert_eq!(settled(GFX942, "gfx950"), None);
}

#[test]
fn joined_bundles_are_read_in_every_form() {
    for (version, method) in [1, 2, 3].into_iter().flat_map(|version| [(version, 0), (version, 1)]) {
        let packed = compressed(version, method, &fat());
        let joined = [&packed[..], &packed, &[0; 9], &fat(), &[0; 3]].concat();
        assert_eq!(names(&joined), ["gfx1100", "gfx942", "gfx1100#2", "gfx942#2", "gfx1100#3", "gfx942#3"]);
    }
}

#[test]
fn an_archive_names_its_members() {
    let member = |name: &str, bytes: &[u8]| {
        let header = format!("{:48}{:<10}`\n", format!("{name}/"), bytes.len());
        [header.as_bytes(), bytes, &b"\n"[..bytes.len() % 2]].concat()
    };
    let members = [member("a.co", &elf(3, GFX942)), member("notes", b"text"), member("b.hipfb", &fat())];
    assert_eq!(
        names(&[&b"!<arch>\n"[..], &members.concat()].concat()),
        ["a.co", "b.hipfb/gfx1100", "b.hipfb/gfx942"]
    );
}

#[test]
fn a_container_that_is_cut_short_is_refused() {
    for whole in [fat(), compressed(3, 1, &fat()), compressed(1, 0, &fat()), elf(3, GFX942)] {
        for length in 0..whole.len() {
            assert!(code_objects(&whole[..length]).is_err(), "{length} of {whole:?}");
        }
    }
}

#[test]
fn faults_have_their_cause() {
    let patched = |at: usize, byte| {
        let mut bytes = compressed(3, 1, &fat());
        bytes[at] = byte;
        bytes
    };
    for (bytes, cause) in [
        (patched(4, 9), "has version 9"),
        (patched(6, 2), "neither zlib nor zstd"),
        (patched(17, 9), "does not hold the"),
        (patched(21, 1), "the limit is"),
        ([fat(), b"text".into()].concat(), "not an offload bundle"),
        (b"!<thin>\n".into(), "thin archive"),
    ] {
        let error = code_objects(&bytes).expect_err(cause);
        assert!(error.cause.contains(cause), "{error}");
    }
    let bitcode =
        code_objects(&bundle(&[("hip-amdgcn-amd-amdhsa--gfx90a:xnack-", b"BC\xc0\xde")])).unwrap().remove(0);
    assert_eq!(bitcode.cpu_name(), "gfx90a");
    assert!(bitcode.settle_cpu(None).unwrap_err().cause.contains("-fgpu-rdc"));
}

#[test]
fn a_long_listing_is_cut_between_functions_and_keeps_its_lines() {
    const LENGTH: u64 = 60_000;
    let (mut listing, mut functions) = (String::from("Disassembly of section .text:\n"), Vec::new());
    for start in [0, 4 * LENGTH, 8 * LENGTH] {
        let kernel = Some(Kernel { work_item_ids: Some(2), work_group_size: None });
        functions.push(Symbol { name: format!("k{start}"), start, end: None, kernel });
        listing += &format!("{start:016x} <label_0000>:\n");
        for address in (start..start + 4 * LENGTH).step_by(4) {
            listing += &format!("\ts_endpgm     // {address:012X}: BF810000\n");
        }
        listing += &format!("{:016x} <label_end>:\n", start + 1);
    }
    let mut pieces = Vec::new();
    pieces::cut(listing.as_bytes(), &[CodeSection { functions }], |piece| {
        let own = Listing::parse_object(
            &piece.text,
            "gfx942".parse().unwrap(),
            piece.functions,
            piece.lines_before,
        )?;
        assert!(own.functions.iter().all(|function| function.attributes.work_item_ids == Some(2)));
        let names: Vec<_> = own.functions.iter().map(|function| function.name.as_str()).collect();
        pieces.push((names.join(" "), own.line_of(own.origins().next().unwrap())));
        Ok(())
    })
    .unwrap();
    assert_eq!(pieces, [("k0 k240000".into(), 3), ("k480000".into(), 120_007)]);
}

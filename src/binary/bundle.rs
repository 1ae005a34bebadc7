//! Clang's formats for device code: the offload bundle, its compressed form, and the offload binary.
//!
//! Each function reads one from the start of some bytes and also returns its length, as a linker joins many.

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;
use ruzstd::decoding::{DEFAULT_MAX_WINDOW_SIZE, StreamingDecoder};

use super::fields::Fields;
use crate::Error;
use crate::reading::{Limit, excerpt};

pub(super) const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED: &[u8] = b"CCOB";
pub(super) const OFFLOAD_BINARY: &[u8] = b"\x10\xff\x10\xad";

const UNPACKED_BYTES: Limit = Limit { most: 2 << 30, what: "bytes in a bundle, once it is decompressed" };

/// The code for one target.
pub(super) struct Entry<'a> {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub id: String,
    pub image: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn new(id: &[u8], image: &'a [u8]) -> Self {
        Self { id: printable(id), image }
    }

    /// The CPU and its features, if this is for an AMD GPU.
    pub fn target(&self) -> Option<&str> {
        let (_, after) = self.id.split_once("-amd-")?;
        let start = after.find("gfx").or(after.rfind('-').map(|dash| dash + 1));
        Some(&after[start.unwrap_or(after.len())..])
    }
}

/// A name from a binary file, fit for a message.
pub(super) fn printable(name: &[u8]) -> String {
    excerpt(&String::from_utf8_lossy(&name[..name.len().min(256)]))
}

pub(super) fn bundle(bytes: &[u8]) -> Result<(Vec<Entry<'_>>, usize), Error> {
    let [mut header, mut images] = [(); 2].map(|()| Fields::new(bytes, "offload bundle"));
    let mut entries = Vec::new();
    for _ in 0..header.seek(BUNDLE.len() as u64)?.number(8)? {
        let (offset, size, id_length) = (header.number(8)?, header.number(8)?, header.number(8)?);
        let id = header.bytes(id_length)?;
        // The host's entry is empty, and its offset is only aligned.
        if size > 0 {
            entries.push(Entry::new(id, images.seek(offset)?.bytes(size)?));
        }
    }
    if entries.iter().map(|entry| entry.image.len()).sum::<usize>() > images.end {
        return Err(Error::new("this offload bundle is damaged: its entries overlap"));
    }
    Ok((entries, header.end.max(images.end)))
}

pub(super) fn offload_binary(bytes: &[u8]) -> Result<(Entry<'_>, usize), Error> {
    let [mut header, mut parts] = [(); 2].map(|()| Fields::new(bytes, "offload binary"));
    let version = header.seek(OFFLOAD_BINARY.len() as u64)?.number(4)?;
    if version != 1 {
        return Err(Error::new(format!("this offload binary has version {version}, and only 1 is known")));
    }
    let (size, entry) = (header.number(8)?, header.number(8)?);
    parts.bytes(size)?;
    let _kinds_and_flags = header.seek(entry)?.number(8)?;
    let (strings, count) = (header.number(8)?, header.number(8)?);
    let (offset, length) = (header.number(8)?, header.number(8)?);
    let image = parts.seek(offset)?.bytes(length)?;
    let (mut triple, mut arch) = (&[][..], &[][..]);
    header.seek(strings)?;
    for _ in 0..count {
        let (key, value) = (parts.seek(header.number(8)?)?.string(), parts.seek(header.number(8)?)?.string());
        match key {
            b"triple" => triple = value,
            b"arch" => arch = value,
            _ => {}
        }
    }
    Ok((Entry::new(&[triple, b"--", arch].concat(), image), header.end.max(parts.end)))
}

pub(super) fn decompressed(bytes: &[u8]) -> Result<(Vec<u8>, usize), Error> {
    let mut header = Fields::new(bytes, "compressed bundle");
    let (version, method) = (header.seek(COMPRESSED.len() as u64)?.number(2)?, header.number(2)?);
    let refused = |cause: String| Error::new(format!("this compressed bundle {cause}"));
    let (total_width, size_width) = match version {
        1 => (0, 4),
        2 => (4, 4),
        3 => (8, 8),
        _ => return Err(refused(format!("has version {version}, and only 1 to 3 are known"))),
    };
    // Version 1 has no total, so the end of the stream is what counts in all of them.
    let (_total, size, _hash) = (header.number(total_width)?, header.number(size_width)?, header.number(8)?);
    UNPACKED_BYTES.check(usize::try_from(size).unwrap_or(usize::MAX)).map_err(Error::new)?;
    let (mut stream, mut unpacked) = (header.rest, Vec::new());
    let mut unpack = |decoder: &mut dyn Read| decoder.take(size + 1).read_to_end(&mut unpacked);
    let length = match method {
        0 => unpack(&mut ZlibDecoder::new(&mut stream)),
        1 => StreamingDecoder::new_with_max_window_size(&mut stream, size.max(DEFAULT_MAX_WINDOW_SIZE))
            .map_err(io::Error::other)
            .and_then(|mut decoder| unpack(&mut decoder)),
        _ => return Err(refused(format!("uses method {method}, which is neither zlib nor zstd"))),
    };
    if length.map_err(|error| refused(format!("is damaged: {error}")))? as u64 != size {
        return Err(refused(format!("is damaged: it does not hold the {size} bytes that it states")));
    }
    Ok((unpacked, bytes.len() - stream.len()))
}

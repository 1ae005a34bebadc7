//! Loads and stores, byte by byte, so that it does not matter how they are merged. Only spills are remembered.

use super::operands::{Decoded, Format, field, value_of, words_of, write};
use super::state::{LaneState, Location, hash};
use crate::asm::{Value, Written};

/// Makes scalar loads positive multiples of 16, which compilers may assume of a kernel's arguments.
const ARGUMENT_MASK: [u8; 4] = [0xf0, 0xff, 0xff, 0x7f];

pub(super) fn load(operation: &Decoded, state: &mut LaneState) {
    let Some((result, address)) = operation.words.operands.split_first() else { return };
    let old = words_of(state, result);
    let size = short_size(operation).unwrap_or(4 * old.len());
    let (space, is_scalar) = (space(operation, state), operation.mnemonic.starts_with("s_"));
    let byte = |at: u32| match space {
        None => state.get(Location::Scratch(at)) as u8,
        Some(space) if is_scalar => hash((space, at)) as u8 & ARGUMENT_MASK[at as usize % 4],
        Some(space) => hash((space, at)) as u8,
    };
    let bytes: Vec<u8> = addresses(operation, state, address, size).map(byte).collect();
    let word = |bytes: &[u8]| {
        let value = bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low));
        let signed =
            ["_sbyte", "_sshort", "_i8", "_i16"].iter().any(|part| operation.mnemonic.contains(part));
        let value = field(value, 0, 8 * bytes.len() as u32, signed) as u32;
        match operation.mnemonic {
            name if name.contains("d16_hi") => value << 16 | old[0] & 0xffff,
            name if name.contains("d16") => value & 0xffff | old[0] & 0xffff_0000,
            _ => value,
        }
    };
    let words: Vec<u32> = bytes.chunks(4).map(word).collect();
    write(state, result, &words);
}

/// Gives a hash for each byte that others can see.
pub(super) fn store(operation: &Decoded, state: &mut LaneState) -> Vec<u64> {
    let mut address = operation.words.operands.to_vec();
    let first = usize::from(!operation.mnemonic.starts_with("buffer")).min(address.len());
    let last = (first + if is_pair(operation) { 2 } else { 1 }).min(address.len());
    let data = address.drain(first..last).flat_map(|data| words_of(state, &data)).flat_map(u32::to_le_bytes);
    let skipped = if operation.mnemonic.contains("d16_hi") { 2 } else { 0 };
    let bytes: Vec<u8> = data.skip(skipped).take(short_size(operation).unwrap_or(usize::MAX)).collect();
    let stored = addresses(operation, state, &address, bytes.len()).zip(bytes);
    if let Some(space) = space(operation, state) {
        return stored.map(|byte| hash((space, byte))).collect();
    }
    stored.for_each(|(at, byte)| state.set(Location::Scratch(at), byte.into()));
    Vec::new()
}

/// What tells memories apart, and LDS from what it was before a barrier. `None` is private memory.
fn space(operation: &Decoded, state: &LaneState) -> Option<u64> {
    let name = operation.mnemonic;
    // Without flat scratch, a spill is a buffer access with no VGPR offset.
    let is_off = operation.words.operands.get(1).is_some_and(|offset| offset.value == Value::Off);
    let barriers = name.starts_with("ds_").then(|| state.get(Location::Barriers));
    let rearranged = ["_tr", "format", "addtid"].iter().any(|part| name.contains(part)).then_some(name);
    (!(name.starts_with("scratch") || name.starts_with("buffer") && is_off))
        .then(|| hash((barriers, rearranged)))
}

/// The low word of each byte's address. A buffer's descriptor starts with its base.
fn addresses(
    operation: &Decoded,
    state: &LaneState,
    parts: &[Written],
    size: usize,
) -> impl Iterator<Item = u32> + use<> {
    let number = |name| operation.number(name).unwrap_or(0) as u32;
    let size = size as u32;
    let scaled =
        operation.words.modifier("scale_offset").map(|_| usize::from(operation.mnemonic.starts_with("s_")));
    let part = |(index, part)| {
        (value_of(state, part, Format("b32")) as u32).wrapping_mul(if scaled == Some(index) {
            size
        } else {
            1
        })
    };
    let base = parts.iter().enumerate().map(part).fold(number("offset"), u32::wrapping_add);
    let element = if is_pair(operation) { size / 2 } else { size };
    let stride = element
        * if operation.mnemonic.contains("st64") || operation.mnemonic.contains("stride64") { 64 } else { 1 };
    let starts = ["offset0", "offset1"].map(|name| base.wrapping_add(number(name).wrapping_mul(stride)));
    starts
        .into_iter()
        .flat_map(move |start| (0..element).map(move |byte| start.wrapping_add(byte)))
        .take(size as usize)
}

fn is_pair(operation: &Decoded) -> bool {
    ["read2", "write2", "2addr"].iter().any(|part| operation.mnemonic.contains(part))
}

/// The bytes of an access that is narrower than a register.
fn short_size(operation: &Decoded) -> Option<usize> {
    operation.mnemonic.split('_').filter(|_| !operation.mnemonic.contains("_tr")).find_map(
        |part| match part {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => Some(1),
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => Some(2),
            _ => None,
        },
    )
}

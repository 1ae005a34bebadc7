//! The integer and bit operations that compilers choose between, for addresses and for packing. Carries are left out.

use super::operands::{Decoded, field};
use super::state::{either, hash};

/// `None` for an operation that is not known. A source that is missing is 0.
pub(super) fn evaluate(operation: &Decoded, name: &str, old: u64, [a, b, c]: [u64; 3]) -> Option<u64> {
    let (input, bits) = (operation.input.0, operation.result.bits());
    let signed = input.starts_with('i');
    let extend =
        |value| field(value, 0, if input.ends_with("24") { 24 } else { operation.input.bits() }, signed);
    let product = extend(a).wrapping_mul(extend(b));
    let count = |value: u64| value as u32 % bits;
    let clamps = operation.words.modifier("clamp").is_some();
    let short = field(a, 0, 16, true);
    Some(match name.trim_end_matches("_ci").trim_end_matches("_co").trim_end_matches("_nc") {
        "sub" if clamps && !signed => a.saturating_sub(b),
        "subrev" if clamps && !signed => b.saturating_sub(a),
        _ if clamps => return None,
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" | "readfirstlane" => a,
        "cndmask" | "cselect" => either([a, b].into_iter()),
        "cmov" => either([a, old].into_iter()),
        "movk" => short,
        "addk" => old.wrapping_add(short),
        "mulk" => old.wrapping_mul(short),
        "add" | "addc" => a.wrapping_add(b),
        "sub" | "subb" => a.wrapping_sub(b),
        "subrev" | "subbrev" => b.wrapping_sub(a),
        "add3" => a.wrapping_add(b).wrapping_add(c),
        "xad" => (a ^ b).wrapping_add(c),
        "mul" | "mul_lo" => product,
        "mul_hi" => product >> 32,
        "mad" => product.wrapping_add(c),
        "not" => !a,
        "and" => a & b,
        "andn2" | "and_not1" => a & !b,
        "or" | "or3" => a | b | c,
        "xor" | "xor3" => a ^ b ^ c,
        "and_or" => a & b | c,
        "bfi" => a & b | !a & c,
        "bitop2" | "bitop3" => truth_table(operation.number("bitop3").unwrap_or(0), [a, b, c]),
        "bitset0" => old & !(1 << count(a)),
        "bitset1" => old | 1 << count(a),
        "brev" | "bfrev" => a.reverse_bits() >> (64 - bits),
        "lshl" => a << count(b),
        "lshlrev" => b << count(a),
        "lshr" | "ashr" => field(extend(a), count(b), bits - count(b), signed),
        "lshrrev" | "ashrrev" => field(extend(b), count(a), bits - count(a), signed),
        "lshl_or" => a << count(b) | c,
        "lshl_add" => (a << count(b)).wrapping_add(c),
        "add_lshl" => a.wrapping_add(b) << count(c),
        "lshl1_add" => (a << 1).wrapping_add(b),
        "lshl2_add" => (a << 2).wrapping_add(b),
        "lshl3_add" => (a << 3).wrapping_add(b),
        "lshl4_add" => (a << 4).wrapping_add(b),
        "sext" => field(a, 0, if input == "i8" { 8 } else { 16 }, true),
        "bfe" if operation.mnemonic.starts_with('s') => field(a, count(b), (b >> 16 & 127) as u32, signed),
        "bfe" => field(a, count(b), count(c), signed),
        "alignbit" => (a << 32 | b) >> count(c),
        "perm" => (0..4).map(|at| permuted(a << 32 | b, c >> (8 * at) & 255) << (8 * at)).sum(),
        "pack" | "pack_ll" => b << 16 | a & 0xffff,
        _ => return None,
    })
}

/// Minima and maxima, of floats too, as operations that lose no operand but can be regrouped as they can.
pub(super) fn extremum(name: &str, kind: &str, sources: &[u64]) -> Option<u64> {
    let name = name.trim_end_matches("_num").trim_end_matches('3');
    let merge: fn(u64, u64) -> u64 = match name {
        "max" | "maximum" => u64::wrapping_add,
        "min" | "minimum" => |a, b| a ^ b,
        _ => return None,
    };
    sources.iter().copied().reduce(|a, b| if a == b { a } else { merge(merge(a, b), hash((name, kind))) })
}

fn truth_table(table: u64, [a, b, c]: [u64; 3]) -> u64 {
    let pick = |value: u64, set: u64| if set == 0 { !value } else { value };
    (0..8)
        .filter(|row| table >> row & 1 != 0)
        .map(|row| pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1))
        .sum()
}

/// One byte of `v_perm_b32`.
fn permuted(bytes: u64, selector: u64) -> u64 {
    match selector {
        0..8 => bytes >> (8 * selector) & 255,
        8..12 => (bytes >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}

//! Register classes and subregister indices. Both are read from their names, so a class that a later LLVM adds
//! in the same style needs no new row.

use super::{Bank, Lanes};

const PREFIXES: [(&str, Bank); 13] = [
    ("vgpr_", Bank::Vgpr),
    ("vreg_", Bank::Vgpr),
    ("sreg_", Bank::Sgpr),
    ("sgpr_", Bank::Sgpr),
    ("av_", Bank::AnyVector),
    ("areg_", Bank::Agpr),
    ("agpr_", Bank::Agpr),
    ("vs_", Bank::Vgpr),
    ("ttmp_", Bank::Sgpr),
    ("ccr_sgpr_", Bank::Sgpr),
    ("gfx_ccr_sgpr_", Bank::Sgpr),
    ("vregorlds_", Bank::Vgpr),
    ("sregorlds_", Bank::Sgpr),
];

/// The bank and the lanes of a class such as `vreg_128_align2`.
pub fn register_class(name: &str) -> Option<(Bank, Lanes)> {
    let (rest, bank) =
        PREFIXES.iter().find_map(|&(prefix, bank)| Some((name.strip_prefix(prefix)?, bank)))?;
    let (bits, constraints) = rest.split_once('_').unwrap_or((rest, ""));
    let halves = match bits {
        "lo16" | "hi16" => 1,
        // A lane mask before it is lowered.
        "1" => 2,
        _ => {
            bits.parse().ok().filter(|bits: &u32| bits.is_multiple_of(16) && (16..=1024).contains(bits))? / 16
        }
    };
    // An intersection that LLVM made up, such as `av_64_with_sub0_in_agpr_32`, lies in the narrower bank.
    let names = |bank| PREFIXES.iter().any(|known| known.1 == bank && constraints.contains(known.0));
    let narrower =
        [Bank::Agpr, Bank::Vgpr].into_iter().find(|&other| bank == Bank::AnyVector && names(other));
    Some((narrower.unwrap_or(bank), Lanes::MAX >> (Lanes::BITS - halves)))
}

/// The lanes of an index such as `sub2_sub3`, `hi16` or `sub1_lo16`.
pub fn subregister(name: &str) -> Option<Lanes> {
    const LOW_HALVES: Lanes = 0x5555_5555_5555_5555;
    let (words, halves) = match name.split_at_checked(name.len().saturating_sub(4))? {
        ("", "lo16") => return Some(1),
        ("", "hi16") => return Some(2),
        (words, "lo16") => (words.strip_suffix('_')?, LOW_HALVES),
        (words, "hi16") => (words.strip_suffix('_')?, !LOW_HALVES),
        _ => (name, Lanes::MAX),
    };
    words.split('_').try_fold(0, |lanes, word| {
        let number =
            word.strip_prefix("sub")?.parse().ok().filter(|&number: &u32| number < Lanes::BITS / 2)?;
        Some(lanes | (0b11 << (2 * number)) & halves)
    })
}

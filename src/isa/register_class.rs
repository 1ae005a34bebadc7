//! Register classes and subregister indices. Both are read from their names, so a class that a later LLVM adds
//! in the same style needs no new row.

use super::{Bank, Lanes};

const PREFIXES: [(&str, Bank); 14] = [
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
    ("pseudo_sreg_", Bank::Sgpr),
];

/// The bank and the lanes of a class such as `vreg_128_align2`.
pub fn register_class(name: &str) -> Option<(Bank, Lanes)> {
    // These two do not spell their size.
    let name = match name {
        "scc_class" => "sreg_32",
        "aperture_class" => "sreg_64",
        _ => name,
    };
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

/// The lanes of an index such as `sub2_sub3`, `hi16` or `sub1_lo16`. Where LLVM had to make a name up, it lists
/// every half: `lo16_hi16_sub1_lo16_sub1_hi16`.
pub fn subregister(name: &str) -> Option<Lanes> {
    let half = |part: &str| ["lo16", "hi16"].iter().position(|half| *half == part).map(|bit| 1 << bit);
    let (mut parts, mut lanes) = (name.split('_').peekable(), 0);
    // The halves of the first word go without its name.
    while let Some(first) = parts.next_if(|part| half(part).is_some()) {
        lanes |= half(first)?;
    }
    while let Some(word) = parts.next() {
        let number =
            word.strip_prefix("sub")?.parse().ok().filter(|&number: &u32| number < Lanes::BITS / 2)?;
        let halves: Lanes = parts.next_if(|part| half(part).is_some()).map_or(Some(0b11), half)?;
        lanes |= halves << (2 * number);
    }
    Some(lanes)
}

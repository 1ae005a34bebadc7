//! Registers, measured in 16-bit halves, the smallest part that an instruction can name.

use std::fmt;
use std::ops::Range;

/// The file that a register lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    /// Scalar registers.
    Sgpr,
    /// Vector registers.
    Vgpr,
    /// Accumulation registers.
    Agpr,
    /// A virtual register that the allocator may put in either vector file.
    AnyVector,
    /// EXEC, VCC, SCC, M0, MODE, the trap temporaries and the like.
    Special,
}

/// A set of the 16-bit halves of a virtual register, the lowest bit first.
pub type Lanes = u64;

/// A run of halves in one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhysicalRegister {
    /// Never [`Bank::AnyVector`].
    pub bank: Bank,
    /// The first half: `v3` starts at 6.
    pub first: u16,
    /// How many halves it covers.
    pub halves: u16,
}

const SGPRS: u16 = 106;
const VGPRS: u16 = 1024;
const AGPRS: u16 = 256;
const TTMPS: u16 = 16;
/// The words of the special bank: the trap temporaries, then those in [`NAMED`].
const SPECIAL_WORDS: u16 = 58;
/// The words of the special bank that always hold the same value.
const CONSTANT_WORDS: Range<u16> = 46..56;

const fn special(word: u16, words: u16) -> PhysicalRegister {
    PhysicalRegister { bank: Bank::Special, first: 2 * word, halves: 2 * words }
}

/// Registers with names of their own. The words of a pair are also `NAME_lo` and `NAME_hi`.
const NAMED: [(&str, PhysicalRegister); 30] = [
    ("exec", PhysicalRegister::EXEC),
    ("mode", PhysicalRegister::MODE),
    ("scc", PhysicalRegister::SCC),
    ("vcc", PhysicalRegister::VCC),
    ("m0", PhysicalRegister::M0),
    ("flat_scr", PhysicalRegister::FLAT_SCR),
    ("asynccnt", PhysicalRegister::ASYNCCNT),
    ("tensorcnt", PhysicalRegister::TENSORCNT),
    ("xnack_mask", special(27, 2)),
    ("tba", special(29, 2)),
    ("tma", special(31, 2)),
    ("pc_reg", special(33, 2)),
    ("fp_reg", special(35, 1)),
    ("sp_reg", special(36, 1)),
    ("private_rsrc_reg", special(37, 4)),
    ("src_vccz", PhysicalRegister::VCCZ),
    ("src_execz", PhysicalRegister::EXECZ),
    ("src_scc", special(43, 1)),
    ("src_pops_exiting_wave_id", special(44, 1)),
    ("lds_direct", PhysicalRegister::LDS_DIRECT),
    ("sgpr_null", PhysicalRegister::SGPR_NULL),
    ("sgpr_null_hi", special(47, 1)),
    ("sgpr_null64", special(46, 2)),
    ("sgpr_null128", special(46, 2)),
    ("sgpr_null256", special(46, 2)),
    ("src_shared_base", special(48, 2)),
    ("src_shared_limit", special(50, 2)),
    ("src_private_base", special(52, 2)),
    ("src_private_limit", special(54, 2)),
    ("src_flat_scratch_base", special(56, 2)),
];

/// LLVM has a second name for a register that some generations encode in their own way.
const ENCODINGS: [&str; 5] = ["_ci", "_vi", "_gfx9plus", "_gfxpre11", "_gfx11plus"];

/// The numbered registers: prefix, bank and count.
const NUMBERED: [(&str, Bank, u16); 4] = [
    ("vgpr", Bank::Vgpr, VGPRS),
    ("sgpr", Bank::Sgpr, SGPRS),
    ("agpr", Bank::Agpr, AGPRS),
    ("ttmp", Bank::Special, TTMPS),
];

impl PhysicalRegister {
    /// The mask of active lanes.
    pub const EXEC: Self = special(16, 2);
    /// The vector condition code.
    pub const VCC: Self = special(18, 2);
    /// The scalar condition code.
    pub const SCC: Self = special(20, 1);
    /// The register that LDS, messages and relative moves read.
    pub const M0: Self = special(21, 1);
    /// Rounding and denormal modes.
    pub const MODE: Self = special(22, 1);
    /// The base of scratch memory.
    pub const FLAT_SCR: Self = special(23, 2);
    /// LLVM's stand-in for the counter of async loads and stores.
    pub const ASYNCCNT: Self = special(25, 1);
    /// LLVM's stand-in for the counter of tensor loads and stores.
    pub const TENSORCNT: Self = special(26, 1);
    /// Whether VCC is zero, as a source.
    pub const VCCZ: Self = special(41, 1);
    /// Whether EXEC is zero, as a source.
    pub const EXECZ: Self = special(42, 1);
    /// s[30:31], where the calling convention keeps the return address.
    pub const RETURN_ADDRESS: Self = Self { bank: Bank::Sgpr, first: 60, halves: 4 };
    /// Reads LDS at the address in M0.
    pub const LDS_DIRECT: Self = special(45, 1);
    /// Reads as 0 and drops what is written.
    pub const SGPR_NULL: Self = special(46, 1);
    /// How many halves all the banks have together.
    pub const UNITS: usize = 2 * (SPECIAL_WORDS + SGPRS + AGPRS + VGPRS) as usize;

    /// The registers `first` to `last` of a bank, if it has them. Those of the special bank are the trap temporaries.
    pub fn numbered(bank: Bank, first: u16, last: u16) -> Option<Self> {
        let &(.., count) = NUMBERED.iter().find(|known| known.1 == bank)?;
        (first <= last && last < count).then(|| Self {
            bank,
            first: 2 * first,
            halves: 2 * (last - first + 1),
        })
    }

    /// The register that MIR spells this way after its `$`.
    pub fn from_name(name: &str) -> Option<Self> {
        let half = |suffix, offset| {
            let word = Self::from_whole_name(name.strip_suffix(suffix)?).filter(|word| word.halves == 2)?;
            Some(Self { first: word.first + offset, halves: 1, ..word })
        };
        Self::from_whole_name(name).or_else(|| half("_lo16", 0)).or_else(|| half("_hi16", 1))
    }

    fn from_whole_name(name: &str) -> Option<Self> {
        let name = ENCODINGS.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
        let named = |name| NAMED.iter().find(|known| known.0 == name).map(|known| known.1);
        let word = |suffix, offset| {
            let pair = named(name.strip_suffix(suffix)?).filter(|pair| pair.halves == 4)?;
            Some(Self { first: pair.first + offset, halves: 2, ..pair })
        };
        Self::from_numbers(name).or_else(|| named(name)).or_else(|| word("_lo", 0)).or_else(|| word("_hi", 2))
    }

    /// Reads `vgpr4_vgpr5`.
    fn from_numbers(name: &str) -> Option<Self> {
        let &(prefix, bank, _) = NUMBERED.iter().find(|known| name.starts_with(known.0))?;
        let mut numbers = name.split('_').map(|word| word.strip_prefix(prefix)?.parse::<u16>().ok());
        let first = numbers.next()??;
        let last = numbers
            .try_fold(first, |last, number| number.filter(|number| number.checked_sub(last) == Some(1)))?;
        Self::numbered(bank, first, last)
    }

    /// Whether the two share a half.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.bank == other.bank
            && self.first < other.first + other.halves
            && other.first < self.first + self.halves
    }

    /// Whether it always reads the same, so that no access to it orders anything.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.bank == Bank::Special && CONSTANT_WORDS.contains(&(self.first / 2))
    }

    /// Its halves, numbered across all banks below [`Self::UNITS`].
    #[inline]
    pub fn units(self) -> Range<usize> {
        let words_before = match self.bank {
            Bank::Special => 0,
            Bank::Sgpr => SPECIAL_WORDS,
            Bank::Agpr => SPECIAL_WORDS + SGPRS,
            Bank::Vgpr | Bank::AnyVector => SPECIAL_WORDS + SGPRS + AGPRS,
        };
        let first = usize::from(2 * words_before + self.first);
        first..first + usize::from(self.halves)
    }
}

/// MIR's spelling, without the `$`.
impl fmt::Display for PhysicalRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.halves == 1 {
            let word = Self { first: self.first & !1, halves: 2, ..*self };
            return write!(f, "{word}_{}16", if word.first == self.first { "lo" } else { "hi" });
        }
        if let Some((name, _)) = NAMED.iter().find(|known| known.1 == *self) {
            return f.write_str(name);
        }
        if let Some((name, pair)) = NAMED.iter().find(|known| known.1.overlaps(*self)) {
            return write!(f, "{name}_{}", if pair.first == self.first { "lo" } else { "hi" });
        }
        let prefix = NUMBERED.iter().find(|known| known.1 == self.bank).map_or("vgpr", |known| known.0);
        let first = self.first / 2;
        write!(f, "{prefix}{first}")?;
        (first + 1..first + self.halves / 2).try_for_each(|number| write!(f, "_{prefix}{number}"))
    }
}

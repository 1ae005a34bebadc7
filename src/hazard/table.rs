//! The rules of models/hazards.toml as constants: for each CPU, one row for each case of a rule.

use std::fmt;

use serde::Serialize;

use super::class::{Class, OperandTags, RegisterKind, Role};

/// A bit for each of a CPU's rows.
pub(super) type RowSet = u128;

/// A hazard, under the name that reports and `--without-rule` use.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Such as `mfma-valu-read`.
    pub name: &'static str,
    /// What goes wrong, as a clause.
    pub about: &'static str,
    /// That of its findings. A rule that is only a note has none: it keeps padding from being called surplus.
    pub level: Level,
    /// Where its figures come from.
    pub source: &'static str,
    /// The rule whose name turns this one off too.
    pub part_of: Option<&'static str>,
    /// Its index in [`RULES`].
    pub(super) number: usize,
}

/// One case of a rule, on one CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Row {
    /// An index into [`RULES`].
    pub rule: usize,
    pub producer: Side,
    pub consumer: Side,
    /// If not empty, the row holds only where such an instruction stands between the two.
    pub between: Class,
    pub link: Link,
    pub when: When,
    pub counts: Counted,
    pub scope: Scope,
    /// For a producer of 2, 4, 8 and 16 passes.
    pub waits: [u8; 4],
}

/// What one of a row's two instructions must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Side {
    /// It has one of these classes,
    pub any: Class,
    /// none of these,
    pub none: Class,
    /// and an operand with one of these tags.
    pub operands: OperandTags,
}

/// How the two tagged operands must relate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    Overlap,
    Identical,
    /// They overlap, but are not identical.
    Partial,
    None,
}

/// A further condition on the pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum When {
    Always,
    DifferentOpcode,
    /// They differ by more than LLVM's suffixes, such as `_mac` and `_vgprcd`.
    DifferentMnemonic,
    DifferentPasses,
    SameHardwareRegister,
    /// The instruction that the row wants between the two may be on another path to the consumer.
    OnAnyPath,
}

/// What fills the gap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Counted {
    WaitStates,
    Valu,
}

/// How much code a row looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scope {
    Pair,
    /// A run of adjacent instructions of the row's class.
    Clause,
    /// One instruction, and the registers of its whole function.
    LastVgpr,
}

impl Side {
    #[inline]
    pub fn matches(self, class: Class, operands: OperandTags) -> bool {
        class.intersects(self.any) & !class.intersects(self.none) & operands.intersects(self.operands)
    }
}

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// No source needs this wait or this padding.
    Note,
    /// Only LLVM or one doubtful source says that it is wrong, or that depends on what cannot be seen.
    Warning,
    /// AMD's guide or a failure on hardware says that it is wrong; or LLVM does, where no guide reaches.
    Error,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

include!(concat!(env!("OUT_DIR"), "/hazards.rs"));

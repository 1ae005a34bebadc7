//! The rules of models/hazards.toml as constants: for each CPU, one row for each case of a rule.

use super::class::{Class, OperandTags, RegisterKind, Role};

/// A hazard, under the name that reports and `--without-rule` use.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Such as `mfma-valu-read`.
    pub name: &'static str,
    /// What goes wrong, as a clause.
    pub about: &'static str,
    /// Where its figures come from.
    pub source: &'static str,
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

include!(concat!(env!("OUT_DIR"), "/hazards.rs"));

//! What a file states about its functions, beside their code.

use crate::ir::Attributes;

/// How a kernel is started. `None` means not stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// In how many dimensions a wave is given its work-item's id.
    pub work_item_ids: Option<u8>,
    /// The most work-items in a work-group.
    pub work_group_size: Option<u32>,
}

impl Kernel {
    /// [`Self::work_item_ids`], from the descriptor's field.
    pub fn dimensions(field: i64) -> Option<u8> {
        matches!(field, 0..=2).then(|| field as u8 + 1)
    }

    pub(super) fn describe(self, attributes: &mut Attributes) {
        attributes.work_item_ids = self.work_item_ids;
        attributes.work_group_size = self.work_group_size.filter(|&most| most > 0).map(|most| (1, most));
    }
}

/// A function of a code object. Those of a section are kept in the order of their addresses.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub start: u64,
    /// Hand-written code seldom states it.
    pub end: Option<u64>,
    pub kernel: Option<Kernel>,
}

impl Symbol {
    /// The last that starts at or before this address.
    pub fn around(symbols: &[Self], address: u64) -> Option<&Self> {
        symbols[..symbols.partition_point(|symbol| symbol.start <= address)].last()
    }

    /// The one that starts at this address.
    pub fn at(symbols: &[Self], address: u64) -> Option<&Self> {
        Self::around(symbols, address).filter(|symbol| symbol.start == address)
    }

    /// Whether one is stated to end at this address.
    pub(super) fn ends_at(symbols: &[Self], address: u64) -> bool {
        Self::around(symbols, address.wrapping_sub(1)).is_some_and(|symbol| symbol.end == Some(address))
    }
}

/// What made a text.
#[derive(Clone, Copy, Default)]
pub(super) enum Maker<'a> {
    #[default]
    Unknown,
    /// The author of one statement of inline assembly. Lines are added to it in a compiler's text, which leaves
    /// no way to rewrite an offset.
    InlineAuthor,
    /// LLVM, whose jumps through a register never lead into a function.
    Compiler,
    /// llvm-objdump, from a section with these functions.
    Disassembler(&'a [Symbol]),
}

impl<'a> Maker<'a> {
    pub fn symbols(self) -> &'a [Symbol] {
        if let Self::Disassembler(symbols) = self { symbols } else { &[] }
    }
}

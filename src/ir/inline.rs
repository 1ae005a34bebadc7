//! Inline assembly: what its author declared, and what its text really does.

use std::sync::Arc;

use super::{Function, RegisterOperand};

/// The text of an `INLINEASM`, and what is known about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InlineAsm {
    /// The template, unescaped, with `$0` and the like still in it.
    pub text: String,
    /// For each `$N`, its index among the instruction's operands.
    pub arguments: Vec<usize>,
    /// Declared `volatile`, or seen to touch memory or to wait.
    pub side_effects: bool,
    /// May read memory.
    pub may_load: bool,
    /// May write memory.
    pub may_store: bool,
    /// Its instructions, once they have been read.
    pub code: Option<Arc<InlineCode>>,
    /// The registers that its instructions use and its operands leave out, such as M0 and SCC.
    pub undeclared: Vec<RegisterOperand>,
}

impl InlineAsm {
    /// The bits of an `INLINEASM`'s second operand.
    pub const SIDE_EFFECTS: i64 = 1;
    pub const LOADS: i64 = 8;
    pub const STORES: i64 = 16;

    /// Assembly with those bits, and as yet no arguments.
    pub fn new(text: String, properties: i64) -> Self {
        Self {
            text,
            side_effects: properties & Self::SIDE_EFFECTS != 0,
            may_load: properties & Self::LOADS != 0,
            may_store: properties & Self::STORES != 0,
            ..Self::default()
        }
    }
}

/// The instructions of one statement, with its operands filled in.
#[derive(Clone, Debug, Default)]
pub struct InlineCode {
    /// One, unless the text declares more.
    pub functions: Vec<Function>,
    /// Each instruction's text, by its origin.
    pub texts: Vec<String>,
    /// By origin: the offset in the template at which a line can be put before the instruction.
    pub offsets: Vec<usize>,
}

/// The rest follows from the texts and the statement's operands.
impl PartialEq for InlineCode {
    fn eq(&self, other: &Self) -> bool {
        self.texts == other.texts
    }
}

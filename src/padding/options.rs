//! What a check takes, and what a repair gives.

use crate::asm::Assembler;
use crate::binary::Disassembler;
use crate::findings::Report;
use crate::isa::Cpu;

/// How to check or pad.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The CPU. By default, the one that the text names.
    pub cpu: Option<Cpu>,
    /// The names of [`rules`](super::rules) to turn off.
    pub without_rules: Vec<String>,
    /// What expands macros and symbols, if the text has any.
    pub assembler: Assembler,
    /// What decodes code objects.
    pub disassembler: Disassembler,
}

/// A text with its hazards padded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Padded {
    /// The input, byte for byte, with lines of padding added.
    pub text: String,
    /// The hazards of the input. Any that is not [`repairable`](super::Finding::repairable) is still there.
    pub report: Report,
}

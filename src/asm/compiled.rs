//! Prepares a compiler's own output for reading.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Assembler;
use super::inline::read_statement;
use crate::isa::Cpu;

/// The comments that LLVM puts around a statement of inline assembly.
const START: &str = ";;#ASMSTART\n";
const END: &str = ";;#ASMEND\n";

/// The text with blanks in place of each statement of inline assembly that cannot be read by itself, as
/// [`read_inline`](super::read_inline) leaves it out too. All else keeps its offset.
pub fn without_unreadable<'a>(text: &'a str, cpu: Cpu, assembler: &Assembler) -> Cow<'a, str> {
    let (mut readable, mut is_readable) = (Cow::Borrowed(text), FxHashMap::default());
    for (mark, _) in text.match_indices(START) {
        let start = mark + START.len();
        let statement = text[start..].split(END).next().unwrap_or_default();
        if !*is_readable.entry(statement).or_insert_with(|| read_statement(statement, cpu, assembler).is_ok())
        {
            let blanks: String =
                statement.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            readable.to_mut().replace_range(start..start + statement.len(), &blanks);
        }
    }
    readable
}

//! Keeps the scope of each fence through MIR text.
//!
//! `ATOMIC_FENCE` holds its scope as a bare number, which llc gives to each name as it first meets it. The IR in a MIR
//! file has lost dead code and is in another order than the input, so there the same number can mean another scope.

use crate::mir::{FIXED_SCOPES, numbered_scopes, scope_names};

const FENCE: &str = "ATOMIC_FENCE ";
const ORDERINGS: [(&str, &str); 4] = [("4", "acquire"), ("5", "release"), ("6", "acq_rel"), ("7", "seq_cst")];

/// The names of the scopes, each at its number, once llc has read this text or bitcode.
pub fn numbering(module: &[u8]) -> Vec<String> {
    match super::setup::is_bitcode(module) {
        true => numbered_scopes(in_bitcode(module)),
        false => numbered_scopes(scope_names(module).map(String::from)),
    }
}

/// A function's MIR with its fences taken from one numbering to another. `None` if some fence would then be unlike
/// every fence of its `definition` in IR, which shows that the first numbering is not llc's.
pub fn renumbered(function: &str, definition: &str, from: &[String], to: &[String]) -> Option<String> {
    let mut text = String::with_capacity(function.len());
    for line in function.split_inclusive('\n') {
        let Some((flags, operands)) = line.split_once(FENCE).filter(|(flags, _)| !flags.contains('"')) else {
            text += line;
            continue;
        };
        let (ordering, scope) = operands.split_once(", ")?;
        let rest = scope.trim_start_matches(|character: char| character.is_ascii_digit());
        let name = from.get(scope[..scope.len() - rest.len()].parse::<usize>().ok()?)?;
        let (_, word) = ORDERINGS.iter().find(|(number, _)| *number == ordering)?;
        let spelled = if name.is_empty() { String::new() } else { format!("syncscope(\"{name}\") ") };
        if !definition.contains(&format!(" fence {spelled}{word}")) {
            return None;
        }
        let scope = to.iter().position(|other| other == name)?;
        text.extend([flags, FENCE, ordering, ", ", &scope.to_string(), rest]);
    }
    Some(text)
}

/// The names are a block of plain records that starts at a 32-bit word and opens with the fixed two. That is enough
/// to find it without reading the rest. If there is not just one such block, no name is known.
fn in_bitcode(module: &[u8]) -> Vec<String> {
    let mut blocks = (0..module.len()).step_by(4).filter_map(|start| {
        let mut bits = Bits { bytes: &module[start..], position: 0 };
        FIXED_SCOPES.iter().all(|fixed| bits.name().as_deref() == Some(fixed)).then_some(bits)
    });
    match (blocks.next(), blocks.next()) {
        (Some(mut bits), None) => std::iter::from_fn(|| bits.name()).collect(),
        _ => Vec::new(),
    }
}

struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    /// The next record, if it is a scope's name.
    fn name(&mut self) -> Option<String> {
        const UNABBREVIATED: u32 = 3;
        const SCOPE_NAME: u32 = 1;
        if self.fixed(2)? != UNABBREVIATED || self.variable()? != SCOPE_NAME {
            return None;
        }
        (0..self.variable()?).map(|_| char::from_u32(self.variable()?)).collect()
    }

    fn fixed(&mut self, width: usize) -> Option<u32> {
        let start = self.position;
        self.position += width;
        (start..self.position)
            .rev()
            .try_fold(0, |value, bit| Some(value << 1 | u32::from(self.bytes.get(bit / 8)? >> (bit % 8) & 1)))
    }

    /// Five bits at a time, each followed by a bit that says whether more follow. Two such hold any byte.
    fn variable(&mut self) -> Option<u32> {
        let low = self.fixed(5)?;
        if self.fixed(1)? == 0 {
            return Some(low);
        }
        self.fixed(6).filter(|&high| high < 32).map(|high| high << 5 | low)
    }
}

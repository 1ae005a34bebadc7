//! Keeps jumps that are written as numbers, and addresses that count from `s_getpc_b64`, on their targets when lines
//! are added.

use std::collections::BTreeMap;
use std::ops::Range;

use super::error::{Cause, ParseError};
use super::position::TextPosition;
use super::statement::{first_word, is_name};
use super::word::integer;

/// A jump or a call by a number of bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Relative {
    /// The index of the instruction that it is counted from, and that of its target if the distance can be kept.
    pub from: usize,
    pub to: Option<usize>,
}

/// The addition of a symbol to the result of `s_getpc_b64`, by their indices. Its constant is the distance of the two.
#[derive(Clone, Copy)]
pub(super) struct Relocation {
    pub base: usize,
    pub addition: usize,
}

/// The words that are added around an instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Growth {
    /// After its labels, so a jump to it runs them.
    pub before: u32,
    pub after: u32,
}

/// The operands to replace in the user's text, by rising offset.
pub(super) fn rewritten(
    text: &str,
    places: &[TextPosition],
    jumps: &[Relative],
    relocations: &[Relocation],
    growth: &[Growth],
) -> Result<Vec<(Range<usize>, String)>, ParseError> {
    let mut above = vec![0_i64];
    above.extend(growth.iter().scan(0, |sum, own| {
        *sum += i64::from(own.before + own.after);
        Some(*sum)
    }));
    // A line in a macro has one operand for all of its expansions.
    let mut changes = BTreeMap::new();
    let between = |from: usize, to: usize| above[to] - above[from] - i64::from(growth[from].before);
    let jumps = jumps.iter().map(|&Relative { from, to }| (from, to.map(|to| between(from, to))));
    let relocations = relocations.iter().map(|&Relocation { base, addition }| {
        (addition, Some(between(base, addition) + i64::from(growth[addition].before)))
    });
    for (at, change) in jumps.chain(relocations) {
        let place = &places[at];
        let fixed = || Cause::FixedJump.at(place.marker.line);
        let change = change.ok_or_else(fixed)?;
        // The addresses in a listing's comments would go stale.
        if changes.entry(place.statement).or_insert((change, place)).0 != change
            || change != 0 && place.address.is_some()
        {
            return Err(fixed());
        }
    }
    let changed = changes.into_values().filter(|&(change, _)| change != 0);
    changed
        .map(|(change, place)| {
            moved(text, place.statement, change).ok_or(Cause::FixedJump.at(place.marker.line))
        })
        .collect()
}

/// The operand of the branch or the addition at this offset, and the same so many words further. `None` if it is not a plain number.
fn moved(text: &str, statement: usize, words: i64) -> Option<(Range<usize>, String)> {
    let (mnemonic, mut rest) = first_word(&text[statement..]);
    match mnemonic.to_ascii_lowercase().as_str() {
        "s_call_b64" => rest = rest.split_once(',')?.1.trim_ascii_start(),
        name if name == "s_branch" || name.starts_with("s_cbranch_") => {}
        "s_add_u32" | "s_addc_u32" => {
            let line = rest.split(['\n', ';', '/']).next()?;
            let at = line.find("rel32@")?;
            let end = text.len() - rest.len()
                + line[..line[at..].find(',').map_or(line.len(), |end| at + end)].trim_ascii_end().len();
            return Some((end..end, format!("+{}", 4 * words)));
        }
        _ => return None,
    }
    let (written, after) =
        rest.split_at(rest.bytes().take_while(|&byte| is_name(byte) || byte == b'-').count());
    let after = after.trim_start_matches([' ', '\t']);
    let is_alone = after.is_empty() || ["\n", "\r", ";", "//", "/*"].iter().any(|end| after.starts_with(end));
    let old = integer(&written.to_ascii_lowercase()).filter(|_| is_alone)?;
    let new = i16::try_from(i64::from(old as i16) + words).ok()?;
    let start = text.len() - rest.len();
    Some((start..start + written.len(), if old < 0 { new.to_string() } else { (new as u16).to_string() }))
}

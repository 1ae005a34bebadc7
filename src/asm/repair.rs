//! Writes padding into the user's own text. Nothing of it is changed or lost: `s_nop`s are only added.

use std::collections::BTreeMap;

use super::Listing;
use crate::ir::Origin;
use crate::isa::immediate::nop_counts;

impl Listing<'_> {
    /// The text with so many wait states before each of these instructions. A line inside a macro or a
    /// repetition gets the most that any of its expansions needs.
    pub fn padded(&self, padding: impl IntoIterator<Item = (Origin, u32)>) -> String {
        let mut by_offset = BTreeMap::<usize, u32>::new();
        for (origin, wait_states) in padding {
            let most = by_offset.entry(self.places[origin].marker.offset).or_default();
            *most = wait_states.max(*most);
        }
        let first_line = self.text.split_inclusive('\n').next().unwrap_or_default();
        let newline = if first_line.ends_with("\r\n") { "\r\n" } else { "\n" };
        let mut padded = String::with_capacity(self.text.len() + 16 * by_offset.len());
        let mut copied = 0;
        for (offset, wait_states) in by_offset {
            let before = &self.text[copied..offset];
            let line_so_far = before.rsplit('\n').next().unwrap_or_default();
            let indent = if line_so_far.trim_ascii().is_empty() { line_so_far } else { "\t" };
            padded.push_str(before);
            padded.extend(nop_counts(wait_states).map(|count| format!("s_nop {count}{newline}{indent}")));
            copied = offset;
        }
        padded + &self.text[copied..]
    }
}

//! What a fence's operands refer to in the IR.

use super::scopes::{FIXED_SCOPES, TARGET_SCOPES};
use super::{Metadata, metadata_number};

impl<'a> Metadata<'_, 'a> {
    /// The name of a fence's scope, and the address spaces that an `mmra` among its `operands` confines it to.
    pub fn fence(self, scope: i64, operands: &str) -> (&'a str, Vec<&'a str>) {
        let standard = || FIXED_SCOPES.into_iter().chain(TARGET_SCOPES).nth(scope as usize);
        let name = self.document.scopes.get(scope as usize).copied().or_else(standard).unwrap_or("unknown");
        let Some((_, mark)) = operands.split_once("mmra ") else { return (name, Vec::new()) };
        // The node is one pair of a key and an address space, or a list of such nodes.
        let node = metadata_number(mark).and_then(|number| self.node(number)).unwrap_or_default();
        let listed = node.match_indices('!').filter_map(|(at, _)| self.node(metadata_number(&node[at..])?));
        let spaces = listed.chain([node]).filter_map(|pair| pair.split('"').nth(3));
        (name, spaces.chain(["unknown"]).collect())
    }
}

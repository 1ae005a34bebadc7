//! Source locations, from debug metadata.

use super::{Metadata, metadata_number};
use crate::ir::SourceLocation;
use crate::mir::cursor::{Cursor, split_commas, unescape};

/// How far a chain of inlined calls or of scopes is followed. Only a cycle is longer.
const LONGEST_CHAIN: usize = 256;

impl<'a> Metadata<'_, 'a> {
    /// The location that `reference` starts with, and then each call that it was inlined at.
    pub fn frames(self, reference: &'a str) -> Vec<SourceLocation> {
        self.chain(reference, "inlinedAt").filter_map(|location| self.frame(location)).collect()
    }

    fn frame(self, location: &'a str) -> Option<SourceLocation> {
        let line = field(location, "line")?.parse().ok().filter(|&line| line != 0)?;
        let column = field(location, "column").and_then(|column| column.parse().ok()).unwrap_or(0);
        let file = self.chain(field(location, "scope")?, "scope").find_map(|scope| field(scope, "file"))?;
        let file = self.resolve(file)?;
        let name = unescape(field(file, "filename")?);
        let path = match field(file, "directory").map(unescape) {
            Some(folder) if !name.starts_with('/') && !matches!(&*folder, "" | ".") => {
                format!("{folder}/{name}").into()
            }
            _ => name,
        };
        Some(SourceLocation { file: path.into(), line, column })
    }

    /// A node, the one that its field `link` names, and so on.
    fn chain(self, reference: &'a str, link: &'static str) -> impl Iterator<Item = &'a str> {
        let next = move |node: &&'a str| self.resolve(field(node, link)?);
        std::iter::successors(self.resolve(reference), next).take(LONGEST_CHAIN)
    }

    /// The node that `!7` names, or one that is written in place.
    fn resolve(self, reference: &'a str) -> Option<&'a str> {
        metadata_number(reference).map_or(Some(reference), |number| self.node(number))
    }
}

/// The value of `key` in a node such as `!DILocation(line: 3, scope: !7)`.
fn field<'a>(node: &'a str, key: &str) -> Option<&'a str> {
    let fields = Cursor::over(&node[node.find('(')?..]).bracketed(b'(', b')')?;
    split_commas(fields).find_map(|field| field.strip_prefix(key)?.strip_prefix(':')).map(str::trim_ascii)
}

//! The LLVM IR that a MIR file starts with. It is indexed by line, and a line is parsed only when something
//! refers to it. What is not understood is unknown, and never an error.

mod attributes;
mod debug;
mod definitions;
mod fences;
mod integers;
mod operation;
mod pointers;
mod scopes;
mod settings;
mod tags;
mod types;
mod values;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use attributes::read_attributes;
pub(super) use pointers::Analysis;
pub use scopes::{FIXED_SCOPES, numbered_scopes, scope_names};
pub(super) use tags::TagNodes;
pub(super) use types::pointer_bits;

use super::cursor::{Cursor, Line, unescape};
use settings::AttributeText;

/// A name without its sigil, the same however it was quoted.
type Name<'a> = Cow<'a, str>;

fn name_of(written: &str) -> Name<'_> {
    // Quotes tell the name "7" from the number 7.
    let needs_unquoting =
        written.starts_with('"') && !written.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
    if needs_unquoting { unescape(written) } else { written.into() }
}

#[derive(Default)]
pub(super) struct IrDocument<'a> {
    pub triple: Option<&'a str>,
    /// The names of the synchronisation scopes, by LLVM's numbers for them.
    scopes: Vec<&'a str>,
    /// From the `(` after a function's name to the end of its body.
    functions: FxHashMap<Name<'a>, &'a str>,
    /// These three hold what follows the `=`.
    globals: FxHashMap<Name<'a>, &'a str>,
    types: FxHashMap<Name<'a>, &'a str>,
    metadata: FxHashMap<u32, &'a str>,
    attribute_groups: FxHashMap<u32, Box<AttributeText<'a>>>,
}

impl<'a> IrDocument<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut document = Self { scopes: scopes::scopes(text), ..Self::default() };
        let mut next = Line::at(text, 0);
        while let Some(line) = next {
            next = Line::at(text, line.next);
            let mut cursor = line.cursor(text);
            if !cursor.eat_str("define") {
                document.take(cursor);
                continue;
            }
            let ends_body = |line: &Line| {
                let written = line.text(text);
                written.starts_with(['}', '@', '!'])
                    || ["define ", "attributes "].iter().any(|word| written.starts_with(word))
            };
            next = Line::all(text, line.next).find(ends_body);
            let mut cursor = Cursor::new(text, cursor.at..next.map_or(text.len(), |next| next.start));
            if cursor.skip_to(b"@").is_some() && cursor.eat(b'@') {
                document.functions.insert(unescape(cursor.name()), cursor.skip_blanks().rest());
            }
        }
        document
    }

    /// Takes in a line outside any function.
    fn take(&mut self, mut cursor: Cursor<'a>) -> Option<()> {
        let value =
            |mut cursor: Cursor<'a>| cursor.skip_blanks().eat(b'=').then(|| cursor.skip_blanks().rest());
        if cursor.eat(b'!') {
            self.metadata.insert(cursor.number()?.try_into().ok()?, value(cursor)?);
        } else if cursor.eat(b'@') {
            self.globals.insert(name_of(cursor.name()), value(cursor)?);
        } else if cursor.eat(b'%') {
            self.types.insert(name_of(cursor.name()), value(cursor)?.strip_prefix("type")?);
        } else if cursor.eat_str("attributes") && cursor.skip_blanks().eat(b'#') {
            self.attribute_groups
                .insert(cursor.number()?.try_into().ok()?, AttributeText::read(value(cursor)?).into());
        } else if cursor.eat_str("target") && cursor.skip_blanks().eat_str("triple") {
            self.triple = Cursor::over(value(cursor)?).string();
        }
        Some(())
    }

    /// The triple, if it is that of some other processor.
    pub fn foreign_triple(&self) -> Option<&'a str> {
        self.triple.filter(|triple| {
            !triple.is_empty() && !triple.starts_with("amdgcn") && !triple.starts_with("amdgpu")
        })
    }
}

/// The metadata that a machine function can name: the module's, and its own.
#[derive(Clone, Copy)]
pub(super) struct Metadata<'r, 'a> {
    pub document: &'r IrDocument<'a>,
    /// Sorted.
    pub own: &'r [(u32, &'a str)],
}

impl<'a> Metadata<'_, 'a> {
    /// The node's text, without `distinct`.
    fn node(self, number: u32) -> Option<&'a str> {
        let own = || self.own.binary_search_by_key(&number, |row| row.0).ok().map(|index| self.own[index].1);
        let text = self.document.metadata.get(&number).copied().or_else(own)?;
        Some(text.strip_prefix("distinct").unwrap_or(text).trim_ascii_start())
    }
}

/// The N of a text that starts with `!N`.
pub(super) fn metadata_number(text: &str) -> Option<u32> {
    Cursor::over(text.strip_prefix('!')?).number()?.try_into().ok()
}

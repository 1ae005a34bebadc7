//! The synchronisation scopes that IR names.

use memchr::memmem;

const KEYWORD: &[u8] = b"syncscope";
/// These have their numbers from the start. The second is the system scope.
pub const FIXED_SCOPES: [&str; 2] = ["singlethread", ""];
/// The target adds these after those of the module.
pub(super) const TARGET_SCOPES: [&str; 3] = ["agent", "workgroup", "wavefront"];
const MOST_SCOPES: usize = 256;

/// The names of the scopes, by number.
pub(super) fn scopes(ir: &str) -> Vec<&str> {
    numbered_scopes(scope_names(ir.as_bytes()).chain(TARGET_SCOPES))
}

/// Each scope at its number. LLVM numbers them as it first meets them.
pub fn numbered_scopes<'a, T: PartialEq + From<&'a str>>(names: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut numbered = Vec::from(FIXED_SCOPES.map(T::from));
    for name in names {
        if numbered.len() < MOST_SCOPES && !numbered.contains(&name) {
            numbered.push(name);
        }
    }
    numbered
}

/// The string after each `syncscope` in IR text, outside comments and other strings.
pub fn scope_names(ir: &[u8]) -> impl Iterator<Item = &str> {
    // Most modules have none, and need no closer look.
    let (mut text, mut is_scope) = (memmem::find(ir, KEYWORD).map_or(&[][..], |_| ir), false);
    std::iter::from_fn(move || {
        loop {
            let start = memchr::memchr3(b'"', b';', b'/', text)?;
            let code = text[..start].trim_ascii_end();
            let code = code.strip_suffix(b"(").unwrap_or(code).trim_ascii_end();
            if !code.is_empty() {
                is_scope = code.ends_with(KEYWORD) && ends_in_keyword(code);
            }
            let (opening, closing) = match text[start] {
                b'"' => ("\"", "\""),
                b';' => (";", "\n"),
                _ => ("/*", "*/"),
            };
            let inside = text.get(start + opening.len()..)?;
            let end = memmem::find(inside, closing.as_bytes())?;
            text = &inside[end + closing.len()..];
            if closing == "\"" && std::mem::take(&mut is_scope) {
                return Some(str::from_utf8(&inside[..end]).unwrap_or("unknown"));
            }
        }
    })
}

/// Whether the last word is no part of a name, as it is in `@syncscope`.
fn ends_in_keyword(code: &[u8]) -> bool {
    let before = code.iter().rev().find(|byte| !byte.is_ascii_lowercase());
    before.is_none_or(|byte| byte.is_ascii_whitespace() || b")>]}".contains(byte))
}

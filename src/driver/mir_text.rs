//! What the steps need to know of the MIR that llc prints. It is llc's own layout, so little of YAML is needed.

use std::ops::Range;

/// The first document is the IR, and each further one is a function.
const FUNCTION_START: &str = "\n---\nname:";

/// Whether any function has spills or a stack.
pub fn has_frame(mir: &str) -> bool {
    functions(mir).map(record).flat_map(fields).any(|(key, value)| match key {
        "hasSpilledSGPRs" | "hasSpilledVGPRs" => value == "true",
        "stackSize" => value != "0",
        _ => false,
    })
}

pub fn loads_into_lds(mir: &str) -> bool {
    let mut opcodes = mir.lines().filter_map(|line| line.split_whitespace().next());
    opcodes.any(|opcode| opcode.contains("LOAD_") && opcode.contains("_LDS"))
}

/// The name and the stated occupancy of each function. Before scheduling, that is all the waves that its LDS, its
/// work-group size and its attributes allow.
pub fn occupancies(mir: &str) -> impl Iterator<Item = (&str, u64)> {
    functions(mir)
        .filter_map(|function| Some((name_of(function), field(record(function), "occupancy")?.parse().ok()?)))
}

/// `base` with the named functions of `other`. Both come from the same IR, so they refer to it alike.
pub fn with_functions_of(base: &str, other: &str, names: &[&str]) -> Option<String> {
    let [ours, theirs] = [base, other].map(|mir| mir.split(FUNCTION_START).collect::<Vec<_>>());
    if ours.len() != theirs.len() || ours[0] != theirs[0] {
        return None;
    }
    let is_named = |document: &str| names.contains(&name_of(document));
    let documents: Vec<_> =
        ours.iter().zip(theirs).map(|(&own, other)| if is_named(own) { other } else { own }).collect();
    let found = ours.iter().filter(|document| is_named(document)).count();
    (found == names.len()).then(|| documents.join(FUNCTION_START))
}

/// The IR at the head of the file.
pub fn ir(mir: &str) -> &str {
    mir.split(FUNCTION_START).next().unwrap_or(mir)
}

/// The document of each function, from its name on.
pub fn functions(mir: &str) -> impl Iterator<Item = &str> {
    mir.split(FUNCTION_START).skip(1)
}

pub fn map_functions(mir: &str, mut edit: impl FnMut(&str) -> String) -> String {
    functions(mir).fold(ir(mir).into(), |text: String, function| text + FUNCTION_START + &edit(function))
}

pub fn name_of(function: &str) -> &str {
    function.lines().next().unwrap_or("").trim().trim_matches('\'')
}

/// All of a function's document but its instructions.
pub fn record(function: &str) -> &str {
    ["\nbody:", "\n..."].iter().fold(function, |text, end| text.split(end).next().unwrap_or(text))
}

/// The keys in a piece of YAML, at any depth, with their values. The value of a nested record is empty.
pub fn fields(yaml: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut keys = keys(yaml).peekable();
    std::iter::from_fn(move || {
        let key = keys.next()?;
        let value = &yaml[key.end + 1..keys.peek().map_or(yaml.len(), |next| next.start)];
        Some((&yaml[key], value.trim_start().trim_end_matches([' ', '\n', ',', '{', '}', '-'])))
    })
}

/// The first value of this key.
pub fn field<'a>(yaml: &'a str, key: &str) -> Option<&'a str> {
    fields(yaml).find_map(|(other, value)| (other == key).then_some(value))
}

/// `yaml` with another first value for this key, if it has the key.
pub fn with_field(yaml: &str, key: &str, value: &str) -> String {
    let Some(old) = field(yaml, key) else { return yaml.into() };
    let start = old.as_ptr().addr() - yaml.as_ptr().addr();
    [&yaml[..start], value, &yaml[start + old.len()..]].concat()
}

/// The words before a colon, outside quotes.
fn keys(yaml: &str) -> impl Iterator<Item = Range<usize>> {
    let (mut quote, mut is_escaped, mut word) = (None, false, 0);
    yaml.bytes().enumerate().filter_map(move |(offset, byte)| {
        match (quote, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(b'"'), b'\\') => is_escaped = true,
            (Some(opening), _) if opening == byte => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b' ' | b'\n') => word = offset + 1,
            (None, b':') => return Some(std::mem::replace(&mut word, offset + 1)..offset),
            _ => {}
        }
        None
    })
}

//! Repairs to the stack frame in a function's MIR document.

use super::mir_text::{field, record, with_field};

const DEBUG_FIELDS: [&str; 3] = ["debug-info-variable", "debug-info-expression", "debug-info-location"];

/// LLVM packs the local objects into a block, and may then address one from another. MIR text does not say whether
/// it did, so a resumed llc places them one by one. That gives the same distances if the first is aligned as the
/// block would be.
pub fn with_aligned_block(function: &str) -> String {
    let locals = || objects(function).filter(|object| field(object, "local-offset").is_some());
    match locals().next().zip(locals().filter_map(|object| number(object, "alignment")).max()) {
        Some((first, alignment)) => {
            function.replacen(first, &with_field(first, "alignment", &alignment.to_string()), 1)
        }
        None => function.into(),
    }
}

/// Whether frame lowering has left the local objects at the distances that they had in the block.
pub fn keeps_block(function: &str) -> bool {
    let mut starts = objects(function)
        .filter_map(|object| Some(number(object, "offset").unwrap_or(0) - number(object, "local-offset")?));
    starts.next().is_none_or(|first| starts.all(|start| start == first))
}

/// Branch relaxation saves a register in the scavenger's slot. llc prints the slot's id, which counts dead objects,
/// but reads it as a position among the live ones. `None` if the slot is not among them.
pub fn with_scavenger_position(function: &str) -> Option<String> {
    let Some(slot) = field(record(function), "scavengeFI") else { return Some(function.into()) };
    let id = slot.trim_matches('\'').strip_prefix("%stack.")?;
    let position = objects(function).position(|object| field(object, "id") == Some(id))?;
    Some(with_field(function, "scavengeFI", &format!("'%stack.{position}'")))
}

/// Where variables share a slot, llc prints their debug information run together, and cannot read that. This keeps
/// the first of each slot. `None` if no slot is shared.
pub fn with_one_variable_per_slot(function: &str) -> Option<String> {
    let is_shared =
        |object: &&str| field(object, DEBUG_FIELDS[0]).is_some_and(|all| first_node(all).is_some());
    objects(function).filter(is_shared).fold(None, |repaired: Option<String>, object| {
        let single = DEBUG_FIELDS.iter().fold(object.to_owned(), |single, key| {
            let first = field(object, key).and_then(first_node);
            first.map(|first| with_field(&single, key, &format!("{first}'"))).unwrap_or(single)
        });
        Some(repaired.as_deref().unwrap_or(function).replacen(object, &single, 1))
    })
}

/// What comes before the second metadata node, as in `'!4!7'` or `'!DIExpression()!DIExpression()'`.
fn first_node(nodes: &str) -> Option<&str> {
    let mut depth = 0;
    let mut starts = nodes.bytes().enumerate().filter(|&(_, byte)| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b'!' && depth == 0
    });
    starts.nth(1).map(|(second, _)| &nodes[..second])
}

/// The items of `stack`.
fn objects(function: &str) -> impl Iterator<Item = &str> {
    let list = record(function).split_once("\nstack:").map_or("", |(_, rest)| rest);
    let end = list.match_indices('\n').find(|&(newline, _)| !list[newline + 1..].starts_with(' '));
    list[..end.map_or(list.len(), |(newline, _)| newline)].split("\n  - ").skip(1)
}

fn number(object: &str, key: &str) -> Option<i128> {
    field(object, key)?.parse::<i64>().ok().map(i128::from)
}

//! What the steps need to know of the MIR that llc prints. It is llc's own layout, so lines are enough.

/// The first document is the IR, and each further one is a function.
const FUNCTION_START: &str = "\n---\nname:";

/// Whether any function has spills or a stack.
pub fn has_frame(mir: &str) -> bool {
    entries(mir).any(|(key, value)| match key {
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
    mir.split(FUNCTION_START).skip(1).filter_map(|document| {
        let (_, waves) = entries(document).find(|&(key, _)| key == "occupancy")?;
        Some((name_of(document), waves.parse().ok()?))
    })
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

fn name_of(document: &str) -> &str {
    document.lines().next().unwrap_or("").trim().trim_matches('\'')
}

/// The keys and values one level down, as under `frameInfo` and `machineFunctionInfo`.
fn entries(mir: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = mir.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(':'));
    entries.map(|(key, value)| (key, value.trim()))
}

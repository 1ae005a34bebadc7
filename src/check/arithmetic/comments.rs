//! Writes out as code what LLVM says about registers only in comments.

pub(super) fn spelled_out(text: &str) -> String {
    let line = |line: &str| match line.trim_start().strip_prefix("; implicit-def: $") {
        Some(registers) => cleared(registers),
        None => with_high_registers(line),
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// What an undefined register holds depends on allocation, and would spoil the merge with another path's value.
fn cleared(registers: &str) -> String {
    let clear = |register: &str| match register.split_once("gpr")? {
        ("v", number) => Some(format!("v_mov_b32 v{}, 0\n", number.parse::<u16>().ok()?)),
        ("s", number) => Some(format!("s_mov_b32 s{}, 0\n", number.parse::<u16>().ok()?)),
        _ => None,
    };
    registers.split('_').map(clear).collect::<Option<_>>().unwrap_or_default()
}

/// After `s_set_vgpr_msb`, the register that is meant follows the one that is encoded: `v0 /*v256*/`.
fn with_high_registers(line: &str) -> String {
    let mut parts = line.split(" /*v");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let bar = if result.ends_with('|') { "|" } else { "" };
        result.truncate(result.rfind('v').map_or(0, |letter| letter + 1));
        result += &part.replacen("*/", bar, 1);
    }
    result
}

//! The rules and the pass, tried on small texts.

mod each_rule;
mod levels;
mod model;
mod paths;
mod query;

use crate::padding::{Assembler, Options, Report, check};

/// Options that never run llvm-mc.
pub fn on(cpu: &str) -> Options {
    let assembler = Assembler { programs: Vec::new(), ..Assembler::default() };
    Options { cpu: Some(cpu.parse().unwrap()), assembler, ..Options::default() }
}

pub fn checked(cpu: &str, text: &str) -> Report {
    check(text, &on(cpu)).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// Each finding on wait states: its rule, those needed, and those to add.
pub fn found(cpu: &str, text: &str) -> Vec<(&'static str, u32, u32)> {
    checked(cpu, text)
        .findings
        .iter()
        .filter(|finding| finding.wait.is_none())
        .map(|finding| (finding.rule, finding.needed, finding.add))
        .collect()
}

/// So many wait states that touch nothing.
fn filler(wait_states: u32) -> String {
    "s_mov_b32 s90, 0\n".repeat(wait_states as usize)
}

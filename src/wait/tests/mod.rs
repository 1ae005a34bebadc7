//! The rules on counters and barriers, tried on small texts and against a machine that takes every path.

mod needless;
mod paths;
mod races;
mod random;
mod registers;

use crate::hazard::tests::{checked, on};
use crate::padding::{Level, pad};

/// Each finding on counters: its rule, level, the lines of its producer and consumer, and the wait that it needs.
fn found(text: &str) -> Vec<(&'static str, Level, u32, u32, String)> {
    let findings = checked(CPU, text).findings.into_iter().filter(|finding| finding.needed == 0);
    let wait =
        |finding: &crate::padding::Finding| finding.wait.map(|wait| wait.to_string()).unwrap_or_default();
    findings.map(|one| (one.rule, one.level, one.producer.line, one.consumer.line, wait(&one))).collect()
}

fn rules(text: &str) -> Vec<&'static str> {
    found(text).iter().map(|finding| finding.0).collect()
}

fn repaired(text: &str) -> String {
    pad(text, &on(CPU)).unwrap().text
}

const CPU: &str = "gfx950:xnack-";
const NONE: [&str; 0] = [];

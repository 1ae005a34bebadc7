//! Any rows of a profiler's listing are refused or checked, never with a panic, and none is repaired.

#![no_main]

use wavesched::padding::{Assembler, Options, check, pad};

/// What comes before and after the rows. The first byte picks one.
const FORMATS: [(&str, &str); 4] = [
    ("\"CodeObj\",\"Vaddr\",\"Instruction\",\"Hitcount\"\n", ""),
    ("Instruction\tLatency\n", ""),
    ("{\"code\":[", "]}"),
    ("", ""),
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (before, after) = FORMATS[usize::from(text.bytes().next().unwrap_or(0)) % FORMATS.len()];
    let text = [before, text.get(1..).unwrap_or(text), after].concat();
    let assembler = Assembler { programs: Vec::new(), arguments: Vec::new() };
    let options = Options { cpu: "gfx950".parse().ok(), assembler, ..Options::default() };
    if check(&text, &options).is_ok() && !before.is_empty() && !text.contains("\nbody:") {
        assert!(pad(&text, &options).is_err());
    }
});

//! Any text is refused or scheduled, never with a panic, and what is written can be read again.

#![no_main]

use wavesched::{Cpu, Options, Solver, schedule};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options { solver: Solver::Greedy, ..Options::default() };
    let cpu: Option<Cpu> = "gfx90a".parse().ok();
    if let Ok(scheduled) = schedule(text, cpu, &options) {
        schedule(&scheduled.text, cpu, &options).unwrap();
    }
});

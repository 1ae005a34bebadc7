//! Any text is refused or checked, never with a panic, and padding cures every hazard that it claims to.

#![no_main]

use wavesched::Cpu;
use wavesched::padding::{Assembler, Options, check, pad};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The first byte picks the CPU. Those with incomplete rules are read before they are refused.
    let cpus: Vec<Cpu> = Cpu::all().collect();
    let cpu = text.bytes().next().map(|byte| cpus[usize::from(byte) % cpus.len()]);
    let assembler = Assembler { programs: Vec::new(), arguments: Vec::new() };
    let options = Options { cpu, assembler, ..Options::default() };
    let text = text.get(1..).unwrap_or(text);
    if check(text, &options).is_ok()
        && let Ok(padded) = pad(text, &options)
        && padded.report.findings.iter().all(|finding| finding.repairable)
    {
        assert_eq!(check(&padded.text, &options).unwrap().findings, []);
    }
});

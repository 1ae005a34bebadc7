//! `wavesched schedule`, as a user runs it.

use std::fs;

use assert_cmd::Command;
use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::Value;
use tempfile::tempdir;

const KERNEL: &str = "examples/attention.gfx942.mir";

fn schedule() -> Command {
    let mut command = cargo_bin_cmd!("wavesched");
    command.arg("schedule");
    command
}

fn function(body: &[&str]) -> String {
    format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n    S_ENDPGM 0\n...\n", body.join("\n    "))
}

/// Standard output and standard error of a run on standard input that ends with `status`.
fn run(arguments: &[&str], input: impl Into<Vec<u8>>, status: i32) -> (String, String) {
    let done = schedule().args(arguments).arg("-").write_stdin(input).assert().code(status);
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
    (text(&done.get_output().stdout), text(&done.get_output().stderr))
}

#[test]
fn the_example_gains_slots_and_cycles_and_loses_no_line() {
    let folder = tempdir().unwrap();
    let (input, report) = (fs::read_to_string(KERNEL).unwrap(), folder.path().join("report.json"));
    let (output, summary) = run(&["--no-remat", "--report", report.to_str().unwrap()], input.clone(), 0);
    let lines = |text: &str| {
        let bare = |line: &str| line.replace("undef ", "").replace("killed ", "").replace("dead ", "");
        let mut lines: Vec<_> = text.lines().filter(|line| !line.contains("occupancy:")).map(bare).collect();
        lines.sort();
        lines
    };
    assert_eq!(lines(&output), lines(&input));
    assert!(["slots", "cycles", "registers"].iter().all(|word| summary.contains(word)), "{summary}");

    let report: Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    let hot = report["regions"].as_array().unwrap().iter().find(|region| region["in_loop"] == true).unwrap();
    assert_eq!(
        (&report["format"], &hot["function"], &hot["block"]),
        (&1.into(), &"attention".into(), &1.into())
    );
    assert!(hot["filled"].as_u64() > hot["before"]["filled"].as_u64());
    assert!(hot["cycles"].as_u64() < hot["before"]["cycles"].as_u64());
    assert!(
        hot["bound"].as_u64() <= hot["asked"].as_u64() && hot["vgprs"].is_u64() && hot["proved"].is_boolean()
    );
}

#[test]
fn any_number_of_threads_gives_the_same_bytes() {
    let output = |threads| schedule().arg(KERNEL).env("RAYON_NUM_THREADS", threads).output().unwrap();
    let one = output("1");
    assert!(one.status.success() && one == output("2") && one == output("7"));
}

#[test]
fn bad_input_is_refused_with_its_place_and_cause() {
    let kernel = fs::read_to_string(KERNEL).unwrap();
    let name_line = 1 + kernel.lines().position(|line| line.starts_with("name:")).unwrap();
    let cut = &kernel[..kernel.rfind("S_ENDPGM").unwrap() - 300];
    let cases: [(&[&str], Vec<u8>, String); 7] = [
        (&[], cut.into(), "cut off".into()),
        (
            &["--cpu", "gfx950"],
            kernel.clone().into(),
            format!("<stdin>:{name_line}: error: `attention` is for gfx942"),
        ),
        (&["--cpu", "gfx9000"], kernel.clone().into(), "gfx90a".into()),
        (&[], function(&[]).into(), "<stdin>:2: error: `f` has no target-cpu".into()),
        (&[], "define void @f() {\n  ret void\n}\n".into(), "<stdin>:1:1: error: this is LLVM IR".into()),
        (&[], "\t.text\nf:\n\ts_endpgm\n".into(), "this is assembly".into()),
        (&[], b"---\n\xff".into(), "<stdin>:2: error: this is not UTF-8".into()),
    ];
    for (arguments, input, cause) in cases {
        let (output, message) = run(arguments, input, 2);
        assert!(output.is_empty() && message.contains(&cause), "{cause}: {message}");
    }
}

#[test]
fn ignored_requests_are_warned_of() {
    let add = "%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec";
    let cases = [
        (function(&[add, "IGLP_OPT 4"]), "<stdin>:6: warning: IGLP_OPT 4 is not a strategy"),
        (function(&[add, "IGLP_OPT 1"]), "<stdin>:6: warning: IGLP_OPT 1 (single-wave GEMM) does not suit"),
        (
            function(&[add, "IGLP_OPT 0", "SCHED_GROUP_BARRIER 2, 1, 0"]),
            "<stdin>:6: warning: IGLP_OPT 0 is overridden",
        ),
        (function(&[add, "V_FROB", "V_FROB"]), "<stdin>:6: warning: unknown opcode V_FROB"),
        (function(&["$sgpr0 = S_MOV_B32 0", "S_WAITCNT 0"]), "<stdin>:6: warning: `f` already has its waits"),
    ];
    for (input, warning) in cases {
        let (output, message) = run(&["--cpu", "gfx942"], input.clone(), 0);
        assert!(
            output == input && message.contains(warning) && message.matches("warning").count() == 1,
            "{message}"
        );
    }
}

#[test]
fn a_group_of_two_billion_slots_costs_nothing_special() {
    let input =
        function(&["%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec", "SCHED_GROUP_BARRIER 2, 2147483648, 0"]);
    assert!(run(&["--cpu", "gfx942"], input, 0).1.contains("1 of 2147483648 filled; proved"));
}

#[test]
fn a_region_over_a_limit_is_refused() {
    for (line, count, cause) in [
        (
            "$sgpr0 = S_MOV_B32 0",
            30_001,
            "<stdin>:5: error: this region has 30001 instructions, and the limit is 30000",
        ),
        (
            "SCHED_GROUP_BARRIER 2, 1, 0",
            10_001,
            "<stdin>:5: error: this region has 10001 groups, and the limit is 10000",
        ),
    ] {
        assert!(run(&["--cpu", "gfx942"], function(&vec![line; count]), 2).1.contains(cause));
    }
}

#[test]
fn a_program_that_is_not_started_is_a_warning() {
    let messages = run(&["--solver", "ilp"], fs::read_to_string(KERNEL).unwrap(), 0).1;
    assert_eq!(
        messages.matches("warning: this region's integer program is too large").count(),
        1,
        "{messages}"
    );
}

//! `wavesched export`, as a user runs it.

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use tempfile::tempdir;

const PIPELINE: [&str; 4] = [
    "%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec",
    "%1:sreg_32 = S_MOV_B32 0",
    "SCHED_GROUP_BARRIER 4, 1, 7",
    "SCHED_GROUP_BARRIER 2, 1, 7",
];

fn function(name: &str, body: &[&str]) -> String {
    format!("---\nname: '{name}'\nbody: |\n  bb.0:\n    {}\n    S_ENDPGM 0\n...\n", body.join("\n    "))
}

/// The names of the files in `folder` afterwards, and standard error.
fn export(input: String, folder: &Path, status: i32) -> (Vec<String>, String) {
    let mut command = cargo_bin_cmd!("wavesched");
    let done = command
        .args(["export", "--cpu", "gfx942", "-", "-o"])
        .arg(folder)
        .write_stdin(input)
        .assert()
        .code(status);
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    (names, String::from_utf8(done.get_output().stderr.clone()).unwrap())
}

#[test]
fn a_region_becomes_its_program() {
    let folder = tempdir().unwrap();
    assert_eq!(export(function("f", &PIPELINE), folder.path(), 0).0, ["f.bb0.line5.lp"]);
    let text = fs::read_to_string(folder.path().join("f.bb0.line5.lp")).unwrap();
    assert!(
        text.contains("\\ Pipeline 0 has sync id 7.\n\\ Instruction 0 is line 5: V_MOV_B32_e32\n"),
        "{text}"
    );
    let program = "Maximize\n objective: + fills_0_0_1 + fills_0_1_0\nSubject To\n \
                   + fills_0_0_1 - by_0_0_1 <= 0\n + fills_0_0_1 <= 1\n + fills_0_1_0 + by_0_0_0 <= 1\n + fills_0_1_0 <= 1\n";
    assert!(text.contains(program), "{text}");
}

#[test]
fn any_name_gives_a_plain_file_of_its_own_inside_the_folder() {
    let folder = tempdir().unwrap();
    let input = ["../f", "..?f", &"x".repeat(400)].map(|name| function(name, &PIPELINE)).concat();
    let names = export(input, &folder.path().join("new/deep"), 0).0;
    assert_eq!(names[..2], ["___f.bb0.line15.lp", "___f.bb0.line5.lp"]);
    assert_eq!(names[2].len(), 114);
}

#[test]
fn code_without_groups_is_told_so() {
    let (names, messages) = export(function("f", &PIPELINE[..2]), tempdir().unwrap().path(), 0);
    assert!(names.is_empty() && messages.contains("no region has a slot to fill"), "{messages}");
}

#[test]
fn a_region_that_has_no_program_does_not_cost_the_others_theirs() {
    let reads = (0..3000).map(|number| format!("%{number}:vgpr_32 = V_MOV_B32_e32 0, implicit $exec"));
    let huge: Vec<_> = reads.chain(vec![PIPELINE[3].to_owned(); 3000]).collect();
    let unreadable = [&["INLINEASM &\"s_waitcnt vmcnt(99)\", 1"][..], &PIPELINE].concat();
    let input = function("f", &PIPELINE)
        + &function("g", &unreadable)
        + &function("h", &huge.iter().map(String::as_str).collect::<Vec<_>>());
    let (names, messages) = export(input, tempdir().unwrap().path(), 2);
    assert_eq!(names, ["f.bb0.line5.lp"]);
    assert!(messages.contains("<stdin>:15: error: `g` has no program: its inline assembly"), "{messages}");
    assert!(
        messages.contains("<stdin>:26: error: this region's program has over 8000000 rows"),
        "{messages}"
    );
}

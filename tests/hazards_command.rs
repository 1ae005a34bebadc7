//! `wavesched hazards`, as a user and a CI job run it.

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const HEAD: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\nk:\n";
/// An error, whose consumer is its second line.
const ERROR: &str = "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0\nv_add_f32 v8, v0, v1\n";
/// A warning, of a rule that is part of `mfma-overwrite`.
const WARNING: &str = "v_mfma_f32_16x16x16_f16 v[10:13], v[4:5], v[6:7], 0\nds_read_b32 v10, v9\n";
const CLEAN: &str = "v_mov_b32 v0, 0\n";
const WAIVER: &str = "; wavesched: allow(mfma-valu-read) it is dead\n";

/// A folder of kernels.
struct Project(TempDir);

impl Project {
    fn with(kernels: &[(&str, &str)]) -> Self {
        let project = Self(tempdir().unwrap());
        kernels.iter().for_each(|(name, body)| project.kernel(name, body));
        project
    }

    fn kernel(&self, name: &str, body: &str) {
        self.write(name, format!("{HEAD}{body}s_endpgm\n"));
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Standard error of a run that ends with `status`.
    fn run_in(&self, folder: &str, arguments: &str, status: i32) -> String {
        let mut command = cargo_bin_cmd!("wavesched");
        command.current_dir(self.0.path().join(folder)).arg("hazards").args(arguments.split(' '));
        String::from_utf8(command.assert().code(status).get_output().stderr.clone()).unwrap()
    }

    fn check(&self, arguments: &str, status: i32) -> String {
        self.run_in(".", &format!("--check {arguments}"), status)
    }
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts
        .iter()
        .fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("{part:?} in\n{text}")).1);
}

fn waived() -> String {
    ERROR.replace("v_add", &format!("{WAIVER}v_add"))
}

#[test]
fn folders_are_checked_in_sorted_order_and_a_refusal_stops_nothing() {
    let project = Project::with(&[("k/z.s", ERROR), ("k/a/b.S", ERROR), ("k/clean.asm", CLEAN)]);
    project.write("k/bad.s", b"\n\xff");
    project.write("k/notes.txt", ERROR);
    project.write("k/empty", "");
    let said = project.check("k missing.s k/z.s --report r.json", 2);
    let places = ["k/a/b.S:4: error: ", "k/bad.s:2: error: ", "k/z.s:4: error: ", "missing.s: error: "];
    assert_in_order(&said, &places);
    assert_in_order(
        &said,
        &["kernels\nmfma-valu-read  error           2        2\n", "3 inputs checked; 2 refused"],
    );
    assert!(!said.contains("clean.asm") && !said.contains("notes.txt"), "{said}");

    let report = project.json("r.json");
    let inputs = report["inputs"].as_array().unwrap();
    let statuses: Vec<_> = inputs.iter().map(|input| input["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["checked", "refused", "checked", "checked", "refused"]);
    assert_eq!(
        inputs[1],
        json!({"file": "k/bad.s", "status": "refused", "line": 2, "cause": "this is not UTF-8 text"})
    );
    assert!(inputs[3]["findings"][0]["consumer"]["line"] == 4 && report["summary"]["errors"] == 2);
}

#[test]
fn the_order_holds_for_more_files_than_are_checked_at_once() {
    let project = Project::with(&[]);
    let names: Vec<_> = (0..300).map(|number| format!("k/{number:03}.s")).collect();
    for (number, name) in names.iter().enumerate() {
        project.kernel(name, &(CLEAN.repeat(number % 7 * 300) + ERROR));
    }
    assert_in_order(&project.check("k", 1), &names.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn nothing_to_check_is_an_error() {
    let project = Project::with(&[("k.s", CLEAN)]);
    project.write("docs/a.md", "text");
    assert_in_order(
        &project.check("docs k.s", 2),
        &["docs: error: this folder has nothing", "1 input checked"],
    );
    assert_eq!(project.check("k.s", 0), "k.s: 0 errors, 0 warnings, 0 notes in 2 instructions\n");
    assert_eq!(project.check("k.s docs --without-rule frob", 2).matches("no rule `frob`").count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_host_binary_is_passed_over_only_in_a_folder() {
    let project = Project::with(&[("k/a.s", CLEAN)]);
    let link = |to: &str, name: &str| std::os::unix::fs::symlink(to, project.0.path().join(name)).unwrap();
    link(env!("CARGO_BIN_EXE_wavesched"), "k/host");
    link(".", "k/loop");
    link("nowhere", "k/dangling");
    link("a.s", "k/b.s");
    assert_eq!(project.check("k", 0), "k/a.s: 0 errors, 0 warnings, 0 notes in 2 instructions\n");
    assert_eq!(project.check("k/host", 2), "k/host: error: this binary has no code for an AMD GPU\n");
    project.write("k/cut", b"\x7fELF\x02\x01");
    assert_in_order(&project.check("k", 2), &["k/cut: error: "]);
}

#[test]
fn a_repair_takes_one_text_file() {
    let project = Project::with(&[("k/a.s", ERROR), ("k/b.s", &waived())]);
    project.write("k.co", b"\x7fELF\x02\x01");
    for (arguments, cause) in
        [("k/a.s k/b.s", "one file"), ("k", "a folder"), ("k.co", "a binary"), ("k/a.s --sarif s", "--check")]
    {
        assert_in_order(&project.run_in(".", arguments, 2), &[cause]);
    }
    assert_eq!(project.run_in(".", "k/b.s -o out.s --report r.json", 0), "");
    assert!(project.read("out.s").contains("s_nop 6\nv_add"));
    assert_eq!(project.json("r.json")["waivers"][0]["findings"][0]["add"], 7);
}

#[test]
fn repeats_are_folded_and_the_report_has_them_all() {
    let project = Project::with(&[("k.s", &ERROR.repeat(8))]);
    let said = project.check("k.s --report r.json", 1);
    assert_in_order(
        &said,
        &["k.s:4: error", "= 7 more like it, at lines 6, 8, 10, 12, 14, ...", "k.s: 8 errors"],
    );
    assert_eq!(said.matches(": error: ").count(), 1);
    assert_eq!(project.check("k.s --show-all", 1).matches(": error: ").count(), 8);
    let report = project.json("r.json");
    assert!(report["functions"] == 1 && report["inputs"].is_null());
    assert_eq!(report["findings"].as_array().unwrap().len(), 8);
}

#[test]
fn warnings_come_after_errors_and_fail_only_when_denied() {
    let project = Project::with(&[("w.s", WARNING), ("both.s", &format!("{WARNING}{ERROR}"))]);
    assert_in_order(&project.check("w.s", 0), &["w.s:4: warning: ", "0 errors, 1 warning,"]);
    project.check("w.s --deny-warnings", 1);
    assert_in_order(&project.check("both.s", 1), &["both.s:6: error: ", "both.s:4: warning: "]);

    project.check("w.s --baseline b.json --update-baseline", 0);
    project.check("w.s --baseline b.json --update-baseline --without-rule mfma-overwrite", 0);
    project.check("w.s --baseline b.json --deny-warnings", 0);
}

#[test]
fn the_hint_on_xnack_is_given_only_while_the_mode_is_open() {
    let clause = "global_load_dword v0, v[0:1], off\nglobal_load_dword v2, v[4:5], off\n";
    let project = Project::with(&[("k.s", clause)]);
    assert!(project.check("k.s", 0).contains("add `:xnack-`"));
    assert!(!project.check("k.s --cpu gfx942:xnack+", 1).contains("add `:xnack-`"));
}

#[test]
fn a_repair_leaves_a_doubtful_race_without_failing_and_fails_on_an_error_that_it_leaves() {
    let race = "ds_write_b32 v0, v1\ns_barrier\nds_read_b32 v2, v3\n";
    let project = Project::with(&[("race.s", race), ("shift.s", "v_lshlrev_b64 v[0:1], v7, v[2:3]\n")]);
    let said = project.run_in(".", "race.s", 0);
    assert!(said.contains(": warning: ") && !said.contains("mend it"), "{said}");
    assert_in_order(&project.run_in(".", "shift.s", 1), &["shift.s:3: error: ", "mend it"]);
}

#[test]
fn needless_waits_are_listed_by_the_cycles_that_they_cost() {
    let load = "global_load_dword v2, v[0:1], off\ns_waitcnt vmcnt(0)\n";
    let work = "v_add_f32 v5, v6, v7\n";
    let body =
        [2, 30].map(|count| format!("{load}{}s_waitcnt vmcnt(0)\nv_mov_b32 v3, v2\n", work.repeat(count)));
    let project = Project::with(&[("k.s", &body.concat())]);
    let said = project.check("k.s --deny-warnings", 0);
    let saved =
        said.split("which saves ").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap());
    let saved: Vec<u32> = saved.collect();
    assert!(saved.is_sorted_by(|a, b| a >= b) && saved.first() > saved.last(), "{said}");
}

#[test]
fn notes_are_capped_and_never_fail() {
    let project = Project::with(&[("k.s", &(format!("{CLEAN}s_nop 1\n").repeat(25) + WAIVER))]);
    let said = project.check("k.s --deny-warnings", 0);
    assert_eq!(said.matches("`s_nop 1` is not needed").count(), 20);
    assert_in_order(
        &said,
        &["all 25 such", "k.s:53: note: this waiver", "26 notes", "50 wait states not needed"],
    );
    assert_eq!(project.check("k.s --show-all", 0).matches("`s_nop 1` is not needed").count(), 25);
}

#[test]
fn a_baseline_survives_edits_and_moves_but_not_a_second_copy() {
    let project = Project::with(&[("one/k/a.s", ERROR)]);
    assert_in_order(
        &project.check("one/k --baseline one/b.json", 2),
        &["no such baseline; --update-baseline"],
    );
    assert_in_order(&project.check("one/k --baseline one/b.json --update-baseline", 0), &["1 finding added"]);
    project.write("two/b.json", project.read("one/b.json").replace('\n', "\r\n"));
    let edited =
        format!("{CLEAN}\n{}", ERROR.to_uppercase().replace(", ", " ,/* x */").replace('\n', " ; y\r\n"));
    project.kernel("two/k/a.s", &edited);
    let said = project.run_in("two/k", "--check ./a.s --baseline ../b.json --report r.json", 0);
    assert_in_order(&said, &["0 errors", "1 in the baseline"]);
    assert_eq!(project.json("two/k/r.json")["baselined"][0]["consumer"]["line"], 6);

    project.kernel("two/k/a.s", &ERROR.repeat(2));
    assert_in_order(&project.check("two --baseline two/b.json", 1), &["a.s:6: error", "1 error,"]);
    project.kernel("two/k/a.s", CLEAN);
    assert_in_order(
        &project.check("two --baseline two/b.json", 0),
        &["note: 1 finding in the baseline no longer"],
    );
}

#[test]
fn an_update_keeps_what_the_run_did_not_see() {
    let project = Project::with(&["fixed.s", "gone.s", "other.s", "refused.s"].map(|name| (name, ERROR)));
    let update = "--baseline b.json --update-baseline";
    project.check(&format!(". {update}"), 0);
    let before = project.read("b.json");
    project.check(&format!("other.s fixed.s {update} --without-rule mfma-valu-read"), 0);
    assert_eq!(project.read("b.json"), before);

    project.kernel("fixed.s", CLEAN);
    project.write("refused.s", b"\xff");
    fs::remove_file(project.0.path().join("gone.s")).unwrap();
    assert_in_order(
        &project.check(&format!("fixed.s refused.s {update}"), 2),
        &["0 findings added, 1 removed"],
    );
    let kept: Vec<_> = before.lines().filter(|line| !line.contains("fixed.s")).collect();
    assert_eq!((project.read("b.json").lines().collect::<Vec<_>>(), kept.len()), (kept.clone(), 5));
    assert_in_order(&project.check(". --baseline b.json", 2), &["gone.s no longer exists"]);
}

#[test]
fn a_baseline_of_another_format_is_neither_used_nor_overwritten() {
    let project = Project::with(&[("k.s", CLEAN)]);
    project.write("b.json", r#"{"format": 9}"#);
    assert_in_order(
        &project.check("k.s --baseline b.json --update-baseline", 2),
        &["b.json: error: ", "format 9"],
    );
    assert_eq!(project.read("b.json"), r#"{"format": 9}"#);
}

#[test]
fn sarif_has_every_finding_with_its_suppression_and_every_refusal() {
    let project = Project::with(&[("k/a é#.s", &(waived() + ERROR))]);
    project.check("k --baseline b.json --update-baseline --sarif before.sarif", 0);
    project.kernel("k/a é#.s", &format!("\n{}{ERROR}{ERROR}", waived()));
    project.write("k/bad.s", b"\xff");
    project.check("./k --baseline b.json --sarif out.sarif", 2);
    let (before, log) = (project.json("before.sarif"), project.json("out.sarif"));
    let run = &log["runs"][0];
    let each = |run: &Value, pointer: &str| -> Value {
        run["results"].as_array().unwrap().iter().map(|result| result.pointer(pointer).cloned()).collect()
    };
    assert_eq!(each(run, "/suppressions/0/kind"), json!(["inSource", "external", null]));
    assert_eq!(each(run, "/locations/0/physicalLocation/region/startLine"), json!([6, 8, 10]));
    assert_eq!(each(run, "/relatedLocations/0/physicalLocation/region/startLine"), json!([4, 7, 9]));
    assert_eq!(each(run, "/locations/0/physicalLocation/artifactLocation/uri")[0], "k/a%20%C3%A9%23.s");
    let prints = each(run, "/partialFingerprints");
    assert_eq!(each(&before["runs"][0], "/partialFingerprints"), json!([prints[0], prints[1]]));
    assert!(prints[1] != prints[2] && log["version"] == "2.1.0");
    assert!(
        run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == "mfma-valu-read")
    );
    let invocation = &run["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert_eq!(invocation["toolExecutionNotifications"][0]["message"]["text"], "this is not UTF-8 text");
}

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let project = Project::with(&[("k/a.s", ERROR)]);
    project.check("k --baseline b.json --update-baseline", 0);
    let before = ["k/a.s", "b.json"].map(|name| project.read(name));
    for outputs in [
        "--sarif k/a.s",
        "--report ./k/../k/a.s",
        "--baseline k/a.s --update-baseline",
        "--baseline b.json --sarif b.json",
        "--baseline new --update-baseline --report new",
        "--report new --sarif new",
        "--report - --sarif -",
    ] {
        assert_in_order(&project.check(&format!("k {outputs}"), 2), &["error: ", "; name a"]);
    }
    assert_eq!(["k/a.s", "b.json"].map(|name| project.read(name)), before);
    assert!(!project.0.path().join("new").exists());
}

#[cfg(unix)]
#[test]
fn names_cannot_steer_a_terminal() {
    let project = Project::with(&[("k/\x1b[2J\n.s", ERROR)]);
    project.write("k/\x1b]0;\u{202e}.s", b"\xff");
    let said = project.check("k", 2);
    assert_in_order(&said, &["k/\\u{1b}[2J\\n.s:4: error", "k/\\u{1b}]0;\\u{202e}.s:1: error"]);
    assert!(!said.contains('\x1b'));
}

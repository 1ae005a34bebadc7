//! What the user reads, for loops that are each wrong in one way.

use crate::explain::{Explanation, Style};
use crate::{Objective, Options, schedule};

const READ: &str = "%N:vgpr_32 = DS_READ_B32_gfx9 %0, N, 0, implicit $exec :: (load (s32), addrspace 3)";
const WRITE: &str = "DS_WRITE_B32_gfx9 %0, %0, 0, 0, implicit $exec :: (store (s32), addrspace 3)";
const MFMA: &str =
    "%N:vreg_128 = V_MFMA_F32_16X16X4F32_vgprcd_e64 %0, %0, 0, 0, 0, 0, implicit $mode, implicit $exec";

fn group(mask: u32, size: u32, sync_id: u32) -> String {
    format!("SCHED_GROUP_BARRIER {mask}, {size}, {sync_id}")
}

/// A loop of these lines. Each `N` in a line becomes a number of its own.
fn kernel(name: &str, lines: &[&str]) -> String {
    let numbered = lines.iter().zip(1..).map(|(line, number)| {
        format!("    {}\n", line.replace("%N", &format!("%{number}")).replace(" N,", &format!(" {number},")))
    });
    format!(
        "---\nname: '{name}'\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    successors: %bb.1\n    \
         %0:vgpr_32 = IMPLICIT_DEF\n  bb.1:\n    successors: %bb.1\n{}    S_BRANCH %bb.1\n...\n",
        numbered.collect::<String>()
    )
}

fn explained<'a>(mir: &'a str, options: &Options) -> Explanation<'a> {
    Explanation::new(mir, "gfx942".parse().ok(), options).unwrap()
}

#[track_caller]
fn says(lines: &[&str], expected: &[&str]) -> String {
    let text = explained(&kernel("f", lines), &Options::default()).text(&Style::default());
    expected.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
    text
}

#[test]
fn a_met_pipeline_gets_no_warning() {
    let (read, matrix) = (group(256, 1, 0), group(8, 1, 0));
    let lines = [READ, READ, MFMA, MFMA, &read, &matrix, &read, &matrix];
    assert!(!says(&lines, &["as asked   (DS_READ x1, MFMA x1) x2"]).contains("warning"));
}

#[test]
fn stale_counts_are_named_and_corrected() {
    let text = says(
        &[READ, READ, MFMA, MFMA, MFMA, &group(256, 4, 0), &group(8, 1, 0)],
        &["2 slots stay empty", "DS_READ: asked 4, the region has 2", "MFMA: asked 1, the region has 3"],
    );
    assert!(text.contains("(0x100, 2, 0);") && text.contains("(0x008, 3, 0);"), "{text}");
}

#[test]
fn barriers_at_the_top_of_a_loop_are_told_so() {
    says(
        &[&group(256, 1, 0), &group(8, 1, 0), MFMA, READ],
        &["the barriers stand at the top of the loop", "help: move the barriers to the end of the region"],
    );
}

#[test]
fn a_boundary_is_named() {
    says(
        &[READ, READ, "SCHED_BARRIER 0", MFMA, &group(256, 2, 0), &group(8, 1, 0)],
        &["stand beyond a region boundary", "2 DS_READ stand beyond `SCHED_BARRIER 0` (line 12)"],
    );
}

#[test]
fn an_alias_is_shown_with_both_memory_operands() {
    says(
        &[WRITE, READ, &group(256, 1, 0), &group(512, 1, 0)],
        &["dependences forbid", "may alias", "(store (s32), addrspace 3)", "(load (s32), addrspace 3)"],
    );
}

#[test]
fn conflicting_sync_ids_are_named() {
    says(
        &[READ, MFMA, &group(256, 1, 3), &group(8, 1, 3), &group(8, 1, 7), &group(256, 1, 7)],
        &["1 slot stays empty: sync ids 3 and 7 ask for conflicting orders"],
    );
}

#[test]
fn registers_are_blamed_only_under_a_limit() {
    let mut lines = Vec::new();
    for pair in 0..40 {
        lines.push(
            "%N:vreg_128 = DS_READ_B128_gfx9 %0, 0, 0, implicit $exec :: (load (s128), addrspace 3)".into(),
        );
        lines.push(format!(
            "%N:vgpr_32 = V_MOV_B32_e32 %{}.sub0, implicit $exec, implicit %{0}",
            2 * pair + 1
        ));
    }
    lines.extend([group(256, 40, 0), group(2, 40, 0)]);
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    says(&lines, &["exceeds the register budget", "an order that fills 80 needs 161 vector registers"]);
    let (mir, options) = (kernel("f", &lines), Options { ignore_pressure: true, ..Options::default() });
    assert!(!explained(&mir, &options).text(&Style::default()).contains("warning"));
}

#[test]
fn the_order_is_the_one_that_schedule_writes() {
    let mir = std::fs::read_to_string("examples/attention.gfx942.mir").unwrap();
    for objective in [Objective::Hints, Objective::Cycles] {
        let options = Options { objective, ..Options::default() };
        let (explanation, scheduled) = (explained(&mir, &options), schedule(&mir, None, &options).unwrap());
        assert_eq!(*explanation.report(), scheduled.report);
        let timed = explanation.functions[0].timed(&explanation.code.functions()[0]);
        for (view, steps) in &timed[0].regions {
            let Some(report) = view.report() else { continue };
            assert_eq!(crate::pipeline::fit(&view.region.problem.pipelines, view.order), report.after.filled);
            assert_eq!(timed[0].outcome().cycles_in(steps.clone()), report.after.cycles as i32);
        }
    }
}

#[test]
fn a_loop_of_several_regions_has_one_figure() {
    let waits_for_read = "%N:vgpr_32 = V_MOV_B32_e32 %2, implicit $exec";
    let mir = kernel("f", &[MFMA, READ, "SCHED_BARRIER 0", waits_for_read, "S_SETPRIO 1", MFMA, READ]);
    let explanation = explained(&mir, &Options::default());
    let (cycles, text) = (explanation.report().cycles(), explanation.text(&Style::default()));
    let timed = &explanation.functions[0].timed(&explanation.code.functions()[0])[0];
    assert_eq!(
        [cycles.before, cycles.after],
        [&timed.before, timed.outcome()].map(|trip| trip.cycles as u64)
    );
    assert!(text.contains(&format!("-> {} a loop trip", cycles.after)), "{text}");
    assert!(text.contains(&format!("of {} modelled cycles in loop bb.1", cycles.after)), "{text}");
}

#[test]
fn a_constant_that_is_moved_above_assembly_is_explained_there() {
    let set = r#"INLINEASM &"s_mov_b32 m0, 4", 1"#;
    let reader = "S_SENDMSG 1, implicit $exec, implicit $m0";
    let lines = [set, "$m0 = S_MOV_B32 0", reader, set, reader, READ, MFMA];
    let mir = kernel("f", &lines);
    let explanation = explained(&mir, &Options::default());
    let view = explanation.functions[0].study.as_ref().unwrap().view(1);
    let place = |node| view.order.iter().position(|&own| own == node);
    assert!(view.region.problem.graph.edges().all(|edge| place(edge.from) < place(edge.to)));
    assert!(view.report().is_some());
}

#[test]
fn people_read_the_name_and_programs_the_symbol() {
    let mir = kernel("_Z4gemmILi64EEvPf", &[READ, MFMA]);
    let (explanation, style) = (explained(&mir, &Options::default()), Style::default());
    assert!(explanation.text(&style).starts_with("gemm<64>(float*) (gfx942)\n"));
    assert!(!explanation.html(&style).contains("_Z4gemm"));
    assert!(explanation.report().to_json().contains(r#""function": "_Z4gemmILi64EEvPf""#));
    assert!(explained("_Z1fv:\n s_endpgm\n", &Options::default()).text(&style).starts_with("f() (gfx942)"));
}

#[test]
fn assembly_is_timed_as_it_stands() {
    let assembly = "f:\n ds_read_b32 v1, v0\n s_waitcnt lgkmcnt(0)\n v_add_u32 v2, v1, v1\n s_endpgm\n";
    let text = explained(assembly, &Options::default()).text(&Style::default());
    assert!(text.contains("s_waitcnt (line 3): LDS wait, on ds_read_b32 (line 2)"), "{text}");
}

#[test]
fn a_loop_is_found_whatever_its_layout() {
    let assembly = "f:\n.La:\n global_load_dword v2, v[0:1], off\n s_branch .Lc\n.Lb:\n v_add_f32 v3, v2, v3\n \
                    s_cbranch_scc0 .La\n s_endpgm\n.Lc:\n s_waitcnt vmcnt(0)\n s_branch .Lb\n";
    let text = explained(assembly, &Options::default()).text(&Style::default());
    assert!(text.contains("of 84 modelled cycles in loop"), "{text}");
    assert!(text.contains("s_waitcnt (line 10): memory wait, on global_load_dword (line 3)"), "{text}");
}

#[test]
fn names_stay_text() {
    let mir = kernel("</script><img src=x>\u{1b}[2J<!--", &[READ, MFMA, &group(256, 2, 0)]);
    let (explanation, style) =
        (explained(&mir, &Options::default()), Style { name: "<b>\u{7}", ..Style::default() });
    let page = explanation.html(&style);
    assert!(!page.contains("<img") && !page.contains("<b>") && !page.contains("<!--"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(!explanation.text(&style).contains(['\u{1b}', '\u{7}']));
}

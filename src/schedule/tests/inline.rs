//! Inline assembly that uses more than it declares.

use super::mir;
use crate::{Options, Scheduled, schedule};

const ZERO: &str = "$m0 = S_MOV_B32 0";
const FILL: &str = "BUFFER_LOAD_DWORD_LDS_OFFEN %0, %1, 0, 0, 0, 0, implicit $exec, implicit $m0";
const SET: &str = "INLINEASM &\"s_mov_b32 m0, $0\", 1, 9, %3";
const SAVE: &str = "INLINEASM &\"s_mov_b32 $0, m0\", 1, 10, def %4:sreg_32";
const RESTORE: &str = "INLINEASM &\"s_mov_b32 m0, $0\", 1, 9, %4";
const OWN_FILL: &str = "INLINEASM &\"global_load_lds_dword $0, $1\", 1, 9, %0, 9, %1.sub0_sub1";

/// The lines, under a pipeline that wants the compiler's scalar instructions first.
fn scheduled_for(cpu: &str, lines: &[&str]) -> Scheduled {
    let text = mir(&format!(
        "bb.0:\n%0:vgpr_32 = IMPLICIT_DEF\n%1:sgpr_128 = IMPLICIT_DEF\n%3:sreg_32 = IMPLICIT_DEF
        %2:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)
        {}\nSCHED_GROUP_BARRIER 4, 1, 0\nSCHED_GROUP_BARRIER 256, 1, 0\nS_ENDPGM 0, implicit %2",
        lines.join("\n")
    ));
    let scheduled = schedule(&text, cpu.parse().ok(), &Options::default()).unwrap();
    assert!(!scheduled.report.functions.is_empty() || scheduled.text == text);
    scheduled
}

fn scheduled(lines: &[&str]) -> Scheduled {
    scheduled_for("gfx942", lines)
}

/// Why the function stays as it came.
fn objection(cpu: &str, lines: &[&str]) -> Option<String> {
    let report = scheduled_for(cpu, lines).report;
    report.functions.is_empty().then(|| report.warnings[0].message.clone())
}

fn is_hoisted(compilers: &str, above: &[&str]) -> bool {
    let Scheduled { text, report } = scheduled(&[above, &[compilers]].concat());
    assert_eq!(report.warnings, []);
    text.find(compilers) < text.find(above[above.len() - 1])
}

#[test]
fn assembly_that_sets_m0_for_the_compilers_loads_reaches_the_first_too() {
    let Scheduled { text, report } = scheduled(&[SET, ZERO, FILL, SET, FILL]);
    assert!(text.find(ZERO) < text.find(SET));
    assert_eq!(report.warnings.iter().map(|warning| warning.line).collect::<Vec<_>>(), [Some(9)]);
}

#[test]
fn a_restored_m0_gives_way_to_the_compilers() {
    assert!(!is_hoisted(ZERO, &[SAVE, SET, OWN_FILL, RESTORE]));
    assert!(!is_hoisted(ZERO, &[SAVE, "%5:sreg_32 = COPY %4", &RESTORE.replace("%4", "%5")]));
}

#[test]
fn an_m0_that_may_be_meant_either_way_is_not_scheduled() {
    let other = ZERO.replace(" 0", " 64");
    for lines in [
        &[SET, ZERO, FILL][..],
        &[SET, &other, FILL, SET, FILL],
        &[SET, OWN_FILL, SET, ZERO, FILL, SET, FILL],
        &[SET, "SCHED_BARRIER 1", ZERO, FILL, SET, FILL],
        &[&other, SET, FILL],
        &[ZERO, SET, OWN_FILL, "SCHED_BARRIER 0", FILL],
        &[SAVE, &other, OWN_FILL, RESTORE, FILL],
    ] {
        assert!(objection("gfx942", lines).unwrap().contains("does not settle"), "{lines:?}");
    }
    let by_itself = "INLINEASM &\"s_mov_b32 $0, m0\\0As_mov_b32 m0, $1\\0As_mov_b32 m0, $0\", 1, 11, def %4:sreg_32, 9, %3";
    for lines in [
        &[ZERO, SET, FILL][..],
        &[&other, SAVE, SET, OWN_FILL, RESTORE, FILL],
        &[&other, by_itself, FILL],
        &[SET, OWN_FILL, &other, FILL],
    ] {
        assert_eq!(objection("gfx942", lines), None, "{lines:?}");
    }
}

#[test]
fn special_registers_order_assembly_that_does_not_declare_them() {
    let compare = "S_CMP_LT_U32 %3, 7, implicit-def $scc";
    for (compilers, assembly, is_free) in [
        (ZERO, "s_nop 0", true),
        (ZERO, "s_sendmsg 1", false),
        (ZERO, "s_mov_b32 m0, 64\\0As_sendmsg 1", false),
        (compare, "s_mov_b32 m0, 64", true),
        (compare, "s_add_u32 m0, m0, 64", false),
        (compare, "s_mov_b64 exec, 1", false),
        (compare, "s_mov_b64 exec, 1\\0As_mov_b64 exec, -1", true),
    ] {
        assert_eq!(is_hoisted(compilers, &[&format!("INLINEASM &\"{assembly}\", 1")]), is_free, "{assembly}");
    }
}

#[test]
fn assembly_that_counts_on_luck_is_not_scheduled() {
    let reason =
        |cpu, assembly: &str| objection(cpu, &[&format!("INLINEASM &\"{assembly}")]).unwrap_or_default();
    assert!(reason("gfx942", "v_mov_b32 v7, $0\", 1, 9, %0").ends_with("uses v7 and does not declare it"));
    assert!(reason("gfx942", "v_cmp_eq_u32 vcc, 0, $0\", 1, 9, %0").contains("uses vcc and"));
    assert!(reason("gfx942", ".long 0\", 1").contains("cannot be read"));
    assert_eq!(reason("gfx942", "v_mov_b32 v7, $0\", 1, 9, %0, 12, implicit-def early-clobber $vgpr7"), "");
    let from_scalar = "v_mov_b32 $0, $1\", 1, 10, def %5:vgpr_32, 9, %3";
    assert!(reason("gfx1201", from_scalar).contains("`v_mov_b32`, whose hazards"));
    assert_eq!(reason("gfx1250", from_scalar), "");
    assert_eq!(reason("gfx1201", &from_scalar.replace("%3", "%0")), "");
}

#[test]
fn a_fixed_vector_register_is_held_no_longer() {
    let compare = "S_CMP_LT_U32 %3, 7, implicit-def $scc";
    assert!(is_hoisted(compare, &["INLINEASM &\"\", 1, 12, implicit-def dead early-clobber $vgpr7"]));
    assert!(!is_hoisted(compare, &["$vgpr7 = COPY %2", "INLINEASM &\"\", 1, 9, $vgpr7"]));
}

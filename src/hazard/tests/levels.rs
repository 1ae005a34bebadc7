//! Errors, warnings and notes among the rules on wait states.

use super::{checked, filler, on};
use crate::padding::{Level, Options, check, pad};

/// The rules that only a test of this file reaches, since another finds their pairs first.
pub const OWN: [&str; 2] = ["dgemm-overwrite", "mfma-overwrite-c-margin"];

fn levels(cpu: &str, text: &str) -> Vec<(&'static str, Level, u32)> {
    checked(cpu, text).findings.iter().map(|finding| (finding.rule, finding.level, finding.add)).collect()
}

fn mfma(first: u32) -> String {
    format!("v_mfma_f32_16x16x16_f16 v[{first}:{}], v[40:41], v[42:43], 0\n", first + 3)
}

const READ: &str = "v_add_f32 v30, v0, v1\n";

#[test]
fn an_mfma_that_another_follows_fills_its_passes() {
    let after = |others: u32| (0..=others).map(|index| mfma(4 * index)).collect::<String>() + READ;
    assert_eq!(levels("gfx942", &after(0)), [("mfma-valu-read", Level::Error, 7)]);
    assert_eq!(
        levels("gfx942", &after(1)),
        [("mfma-valu-read", Level::Error, 3), ("mfmas-between", Level::Warning, 3)]
    );
    assert_eq!(levels("gfx942", &after(2)), [("mfmas-between", Level::Warning, 5)]);
    assert!(pad(&after(2), &on("gfx942")).unwrap().text.contains("s_nop 4\nv_add"));
    let without = Options { without_rules: vec!["mfmas-between".into()], ..on("gfx942") };
    assert!(check(&after(2), &without).unwrap().is_clean());
}

#[test]
fn what_issues_in_an_mfmas_shadow_counts_once() {
    let text = mfma(0) + &filler(3) + &mfma(4) + &filler(2) + READ;
    assert_eq!(levels("gfx942", &text), [("mfma-valu-read", Level::Error, 1)]);
}

#[test]
fn passes_count_only_on_the_path_that_has_the_mfmas() {
    let text = format!(
        "{}s_cbranch_scc1 other\n{}{}join: {READ}s_endpgm\nother: {}s_branch join",
        mfma(0),
        mfma(4),
        mfma(8),
        filler(2)
    );
    assert_eq!(levels("gfx942", &text)[0], ("mfma-valu-read", Level::Error, 3));
}

#[test]
fn an_mfma_of_another_unit_holds_nothing_up() {
    let text = mfma(0) + "v_mfma_f32_16x16x4_f32 v[8:11], v40, v41, 0\n" + &mfma(4) + READ;
    assert_eq!(levels("gfx942", &text)[0], ("mfma-valu-read", Level::Error, 5));
}

#[test]
fn a_salu_write_ends_the_error_on_the_registers_that_it_replaces() {
    let text =
        |written: &str| format!("v_cmp_eq_u32 s[2:3], v0, v1\ns_and_b32 {written}, s2, 7\nv_mov_b32 v3, s2");
    assert_eq!(levels("gfx942", &text("s2")), [("sgpr-rewritten", Level::Warning, 1)]);
    assert_eq!(levels("gfx942", &text("s3")), [("sgpr-valu", Level::Error, 1)]);
    let text = "v_readfirstlane_b32 s2, v0\ns_cbranch_scc1 on\ns_mov_b32 s2, 0\non: global_load_dword v1, v0, s[2:3]";
    assert_eq!(levels("gfx942", text), [("sgpr-vmem", Level::Error, 4)]);
}

#[test]
fn the_padding_for_a_warning_hides_no_error() {
    let text = "v_readfirstlane_b32 s2, v0\nv_cndmask_b32 v2, v0, v1, s[2:3]\nv_mov_b32 v3, s2";
    assert_eq!(
        levels("gfx942", text),
        [("sgpr-select-mask", Level::Warning, 2), ("sgpr-valu", Level::Error, 1)]
    );
    assert_eq!(pad(text, &on("gfx942")).unwrap().text, text.replace("v_cnd", "s_nop 1\nv_cnd"));
}

#[test]
fn a_clause_is_an_error_only_where_xnack_is_known_to_be_on() {
    let text = "global_load_dword v2, v[0:1], off\nglobal_load_dword v1, v[4:5], off";
    assert_eq!(levels("gfx942", text), [("xnack-clause", Level::Warning, 1)]);
    assert_eq!(levels("gfx942:xnack+", text), [("xnack-clause", Level::Error, 1)]);
}

#[test]
fn the_name_of_a_rule_turns_its_parts_off() {
    let text = "v_cmp_eq_u32 v0, v1\nv_cndmask_b32 v2, v0, v1\nv_mov_b32 v3, vcc_lo";
    let left = |name: &str| {
        let options = Options { without_rules: vec![name.into()], ..on("gfx942") };
        check(text, &options).unwrap().findings.iter().map(|finding| finding.rule).collect::<Vec<_>>()
    };
    assert_eq!(left("sgpr-select-mask"), ["sgpr-valu"]);
    assert_eq!(left("sgpr-valu"), [""; 0]);
}

#[test]
fn a_long_dgemm_is_overwritten_no_sooner_than_it_is_read() {
    let text = format!("v_mfma_f64_16x16x4_f64 v[0:7], v[10:11], v[12:13], 0\n{}v_mov_b32 v0, 0", filler(11));
    assert_eq!(levels("gfx950", &text), [(OWN[0], Level::Warning, 8)]);
    assert_eq!(levels("gfx942", &text), []);
}

#[test]
fn padding_that_any_source_needs_is_not_surplus() {
    let around =
        |nops: &str| format!("v_mfma_f32_16x16x16f16 v[0:3], v[4:5], v[6:7], v[8:11]\n{nops}v_mov_b32 v8, 0");
    assert_eq!(levels("gfx90a", &around("s_nop 6\n")), []);
    assert_eq!(checked("gfx90a", &around("s_nop 10\n")).surplus, []);
    assert_eq!(checked("gfx90a", &around("s_nop 12\n")).surplus[0].unneeded, 2);
    let without = Options { without_rules: vec!["m0-read".into()], ..on("gfx942") };
    let text = "s_mov_b32 m0, 0\ns_nop 0\nbuffer_load_dword v0, s[0:3], 0 offen lds";
    assert_eq!(check(text, &without).unwrap().surplus, []);
}

#[test]
fn only_a_field_with_vskip_holds_up_vector_instructions() {
    for (field, count) in
        [("HW_REG_MODE", 1), ("HW_REG_MODE, 0, 28", 0), ("HW_REG_MODE, 29, 3", 0), ("HW_REG_TRAPSTS", 0)]
    {
        assert_eq!(
            levels("gfx942", &format!("s_setreg_b32 hwreg({field}), s0\nv_mov_b32 v0, 0")).len(),
            count,
            "{field}"
        );
    }
}

#[test]
fn a_salu_write_of_all_of_exec_ends_the_error_too() {
    let text = |restore: &str| format!("v_cmpx_eq_u32 vcc, v0, v1\n{restore}\nv_readfirstlane_b32 s2, v5");
    assert_eq!(levels("gfx942", &text("s_mov_b64 exec, -1")), [("sgpr-rewritten", Level::Warning, 3)]);
    assert_eq!(levels("gfx942", &text("s_mov_b32 exec_lo, -1")), [("exec-lane", Level::Error, 3)]);
}

#[test]
fn padding_beside_code_that_cannot_be_seen_is_not_surplus() {
    let far = filler(25);
    for text in [
        format!("v_readfirstlane_b32 s4, v0\ns_nop 4\ns_swappc_b64 s[30:31], s[8:9]\n{far}s_nop 0\ns_endpgm"),
        format!("s_swappc_b64 s[30:31], s[8:9]\ns_nop 4\n{far}s_nop 0\ns_endpgm"),
        format!("s_waitcnt 0\ns_nop 4\n{far}s_nop 0\n{far}s_nop 4\ns_setpc_b64 s[30:31]"),
    ] {
        let surplus = checked("gfx942", &text).surplus;
        assert_eq!(
            surplus.iter().map(|nop| nop.nop.text.as_str()).collect::<Vec<_>>(),
            ["s_nop 0"],
            "{text}"
        );
    }
}

#[test]
fn a_waived_error_hides_no_other() {
    let text = mfma(0) + "v_mov_b32 v8, v0 ; wavesched: allow(mfma-valu-read)\nv_mov_b32 v9, v1";
    assert_eq!(levels("gfx942", &text), [("mfma-valu-read", Level::Error, 6)]);
    let text = "ds_read_b32 v2, v0\nds_read_b32 v3, v0\nv_mov_b32 v8, v3 ; wavesched: allow(load-in-flight)\nv_mov_b32 v9, v2";
    assert_eq!(checked("gfx942", text).findings.iter().map(|one| one.consumer.line).collect::<Vec<_>>(), [4]);
    let mut plain = checked("gfx942", &text.replace("allow", ""));
    assert_eq!(plain.findings.len(), 1);
    plain.reveal(|_| true);
    assert_eq!(plain.findings.len(), 2);
}

//! Padding is written into MIR and assembly with nothing else changed, and what cannot be checked is refused.

use super::{Options, check, pad};
use crate::hazard::tests::{checked, found, on};

const MFMA: &str = "$vgpr0_vgpr1_vgpr2_vgpr3 = V_MFMA_F32_16X16X16F16_vgprcd_e64 $vgpr8_vgpr9, $vgpr8_vgpr9, 0, 0, \
                    0, 0, implicit $mode, implicit $exec";
const READ: &str = "$vgpr20 = V_MOV_B32_e32 $vgpr0, implicit $exec";

fn mir(body: &str) -> String {
    format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n...\n", body.replace('\n', "\n    "))
}

fn padded(cpu: &str, text: &str) -> String {
    pad(text, &on(cpu)).unwrap().text
}

/// Inline assembly that writes v20 as `$0`, and reads v0 as `$1`.
fn inline(template: &str) -> String {
    format!("INLINEASM &\"{template}\", 1, 1245194, def $vgpr20, 1245193, $vgpr0")
}

#[test]
fn padding_is_split_at_s_nop_7() {
    let expected = mir(&format!("{MFMA}\nKILL $vgpr9\nS_NOP 7\nS_NOP 2\n{READ}"));
    assert_eq!(padded("gfx90a", &mir(&format!("{MFMA}\nKILL $vgpr9\n{READ}"))), expected);
}

#[test]
fn a_bundle_is_padded_inside() {
    let bundle = |nop: &str| mir(&format!("BUNDLE implicit-def $vgpr20 {{\n  {MFMA}\n{nop}  {READ}\n}}"));
    assert_eq!(padded("gfx942", &bundle("")), bundle("  S_NOP 6\n"));
}

#[test]
fn inline_assembly_produces_consumes_and_fills() {
    let producer = inline("v_mfma_f32_16x16x16_f16 v[0:3], v[8:9], v[8:9], 0");
    assert_eq!(
        padded("gfx942", &mir(&format!("{producer}\n{READ}"))),
        mir(&format!("{producer}\nS_NOP 6\n{READ}"))
    );
    let consumer = inline("s_nop 1\\0A\\09v_mov_b32 $0, ${1} ; $$");
    assert_eq!(
        padded("gfx942", &mir(&format!("{MFMA}\n{consumer}"))),
        mir(&format!("{MFMA}\nS_NOP 4\n{consumer}"))
    );
    assert_eq!(found("gfx942", &mir(&format!("{MFMA}\n{}\n{READ}", inline("s_nop 6")))), []);
    assert_eq!(found("gfx942", &mir(&format!("{MFMA}\n{}\n{READ}", inline(""))))[0].2, 7);
}

#[test]
fn a_branch_inside_inline_assembly_is_followed() {
    let skip = inline("s_cbranch_scc1 .Lskip${:uid}\\0As_nop 7\\0A.Lskip${:uid}:");
    assert_eq!(found("gfx942", &mir(&format!("{MFMA}\n{skip}\n{READ}"))), [("mfma-valu-read", 7, 6)]);
}

#[test]
fn a_hazard_within_one_statement_is_reported_and_left() {
    let text = mir(&inline("v_exp_f32 $0, $1\\0Av_mul_f32 $0, $0, $0"));
    let result = pad(&text, &on("gfx942")).unwrap();
    let finding = &result.report.findings[0];
    assert_eq!((finding.repairable, finding.consumer.text.as_str()), (false, "v_mul_f32 v20, v20, v20"));
    assert_eq!(result.text, text);
}

#[test]
fn unfinished_foreign_or_unknown_mir_is_refused() {
    for (body, cause) in [
        ("%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec", "virtual register"),
        ("$vgpr0 = COPY $vgpr1", "COPY is not yet expanded"),
        ("ATOMIC_FENCE 5, 2", "ATOMIC_FENCE is not yet expanded"),
        ("SI_END_CF $sgpr0_sgpr1", "SI_END_CF is not yet expanded"),
        ("$vgpr0_vgpr1 = V_MOV_B64_PSEUDO 0", "V_MOV_B64_PSEUDO is not yet expanded"),
        ("$vgpr0, $vgpr1 = V_PERMLANE32_SWAP_B32_e32 $vgpr0, $vgpr1", "gfx942 has no instruction V_PERM"),
        ("$vgpr0, $vgpr1 = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx12 0, 0", "gfx942 has no instruction V_DUAL"),
        ("$vgpr0 = V_FROB_B32_e32 $vgpr1", "V_FROB_B32_e32 is unknown"),
        (&inline("v_frob $0"), "no instruction `v_frob`"),
        (&inline("v_mov_b32 $0, $7"), "cannot read"),
    ] {
        let error = check(&mir(body), &on("gfx942")).unwrap_err();
        assert!(error.cause.contains(cause) && error.line == Some(5), "{error}");
    }
}

#[test]
fn incomplete_cpus_are_refused_before_anything_that_the_user_could_mend() {
    for cpu in ["gfx1200", "gfx1201", "gfx1250"] {
        for text in ["s_endpgm", &mir("%0:vgpr_32 = COPY $vgpr0")] {
            let error = check(text, &on(cpu)).unwrap_err();
            assert!(error.cause.contains("incomplete"), "{error}");
        }
    }
}

#[test]
fn what_is_neither_assembly_nor_mir_is_named() {
    for (text, cause) in
        [("", "no instruction"), ("; ModuleID = 'k'\ndefine void @k() {\n}\n", "this is LLVM IR")]
    {
        for options in [Options { cpu: None, ..on("gfx942") }, on("gfx942")] {
            let error = check(text, &options).unwrap_err();
            assert!(error.cause.contains(cause), "{error}");
        }
    }
}

#[test]
fn inline_assembly_counts_towards_the_limit() {
    let statement = inline(&"s_nop 0\\0A".repeat(10_000)) + "\n";
    let error = check(&mir(&statement.repeat(101)), &on("gfx942")).unwrap_err();
    assert!(error.cause.contains("the limit is 1000000 instructions") && error.line == Some(105), "{error}");
}

#[test]
fn an_unknown_rule_is_refused() {
    let error =
        check("s_endpgm", &Options { without_rules: vec!["mfma".into()], ..on("gfx942") }).unwrap_err();
    assert!(error.cause.contains("no rule `mfma`") && error.cause.contains("mixed-accumulator"));
}

#[test]
fn assembly_keeps_its_comments_labels_and_line_ends() {
    let text = "\u{feff}é: V_EXP_F32 V0, V1 ; ünï\r\n/* a\r\n b */ body:  v_mov_b32 v2, v0 // c\r\n  v_rcp_f32 v0, v1\r\n  v_mov_b32 v2, v0";
    let expected =
        text.replace("body:  ", "body:  s_nop 0\r\n\t").replace("\n  v_mov", "\n  s_nop 0\r\n  v_mov");
    assert_eq!(padded("gfx942", text), expected);
    assert!(checked("gfx942", &expected).is_clean());
}

#[test]
fn two_byte_order_marks_are_read_as_one() {
    let text = "\u{feff}\u{feff}v_rcp_f32 v0, v1\nv_mov_b32 v2, v0\n";
    assert_eq!(checked("gfx942", text).findings[0].rule, "trans-valu");
    assert_eq!(padded("gfx942", text), text.replace("v_mov", "s_nop 0\nv_mov"));
}

#[test]
fn a_finding_shows_its_lines_path_and_counts() {
    let text = "f:\n v_readfirstlane_b32 s0, v0\n s_branch g\n s_endpgm\ng: global_load_dword v1, v2, s[0:1]";
    let expected = "\
sgpr-vmem: a VMEM instruction reads an SGPR that a VALU instruction wrote
      2 | v_readfirstlane_b32 s0, v0
      3 | s_branch g    (taken)
      5 | global_load_dword v1, v2, s[0:1]
        = in `f`; wait states: 5 needed, 1 present, 4 to add";
    assert_eq!(checked("gfx90a", text).findings[0].to_string(), expected);
}

#[test]
fn a_disassembly_is_checked_but_not_repaired() {
    let text =
        "0000000000000000 <f>:\n\tv_exp_f32_e32 v0, v1 // 000000000000: 7E004101\n\tv_mov_b32_e32 v2, v0";
    assert_eq!(found("gfx942", text), [("trans-valu", 1, 1)]);
    assert!(pad(text, &on("gfx942")).unwrap_err().cause.contains("use --check"));
}

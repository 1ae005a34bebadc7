//! Registers whose loads are in flight, calls, and write-backs.

use super::{CPU, NONE, found, repaired, rules};
use crate::hazard::tests::{checked, on};
use crate::padding::Level::{Error, Warning};
use crate::padding::pad;

#[test]
fn a_read_or_a_write_needs_the_count_of_later_accesses() {
    let loads = "global_load_dword v0, v[8:9], off\nglobal_store_dword v[8:9], v7, off\nds_read_b32 v1, v8\n";
    for user in
        ["v_mov_b32 v2, v0", "v_mov_b32 v0, 0", "ds_read_b32 v0, v8", "global_load_dword v0, v0, s[0:1]"]
    {
        let text = format!("{loads}s_waitcnt vmcnt(2)\n{user}");
        assert_eq!(found(&text), [("load-in-flight", Error, 1, 5, "vmcnt(1)".into())]);
        assert_eq!(repaired(&text), text.replace("(2)\n", "(2)\ns_waitcnt vmcnt(1)\n"));
        assert_eq!(rules(&text.replace("(2)", "(1)")), NONE);
    }
    assert_eq!(rules(&format!("{loads}global_load_dword v0, v[8:9], off\nv_mov_b32 v7, 0")), NONE);
}

#[test]
fn the_path_with_fewest_later_accesses_decides_and_is_shown() {
    let text = "ds_read_b32 v0, v8\nds_read_b32 v1, v8\ns_cbranch_scc1 skip\nds_read_b32 v2, v8\nskip: s_cbranch_vccz use\n\
                s_waitcnt lgkmcnt(0)\nuse: s_waitcnt lgkmcnt(2)\nv_mov_b32 v3, v0";
    let expected = "\
load-in-flight: a register is read or overwritten while its load is in flight
      1 | ds_read_b32 v0, v8
      3 | s_cbranch_scc1 skip    (taken)
      5 | s_cbranch_vccz use    (taken)
      8 | v_mov_b32 v3, v0
        = in `code`; `s_waitcnt lgkmcnt(1)` is needed";
    assert_eq!(checked(CPU, text).findings.iter().map(|one| one.to_string()).collect::<Vec<_>>(), [expected]);
}

#[test]
fn a_load_comes_round_a_loop() {
    let text = "top: v_mov_b32 v3, v0\nds_read_b32 v0, v8\nds_write_b32 v8, v3\ns_cbranch_scc1 top\ns_endpgm";
    assert_eq!(found(text), [("load-in-flight", Error, 2, 1, "lgkmcnt(1)".into())]);
    assert_eq!(checked(CPU, text).findings[0].path[0].line, 4);
    assert_eq!(rules(&repaired(text)), NONE);
}

#[test]
fn scalar_loads_keep_no_order() {
    let text =
        "s_load_dword s4, s[0:1], 0\ns_load_dword s5, s[0:1], 4\ns_waitcnt lgkmcnt(1)\ns_mov_b32 s6, s4";
    assert_eq!(found(text), [("load-in-flight", Error, 1, 4, "lgkmcnt(0)".into())]);
    let text = "ds_read_b32 v0, v8\ns_load_dword s5, s[0:1], 4\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v2, v0";
    assert_eq!(found(text), [("load-in-flight", Error, 1, 4, "lgkmcnt(0)".into())]);
    let text = text.replace("s_load", "ds_read_b32 v1, v8\ns_load");
    assert_eq!(found(&text), [("count-out-of-order", Warning, 1, 5, "lgkmcnt(0)".into())]);
    assert!(repaired(&text).ends_with("s_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v0"));
}

#[test]
fn a_flat_load_needs_both_counters_and_covers_for_no_other() {
    let text = "flat_load_dword v0, v[8:9]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v0";
    assert_eq!(found(text), [("load-in-flight", Error, 1, 3, "lgkmcnt(0)".into())]);
    let text = "global_load_dword v0, v[8:9], off\nflat_store_dword v[8:9], v1\ns_waitcnt vmcnt(1)\nv_mov_b32 v2, v0";
    assert_eq!(found(text), [("load-in-flight", Error, 1, 4, "vmcnt(0)".into())]);
}

#[test]
fn a_full_counter_is_only_a_warning() {
    let after = |count| {
        format!(
            "ds_read_b32 v0, v8\n{}s_waitcnt lgkmcnt(15)\nv_mov_b32 v2, v0",
            "ds_write_b32 v8, v9\n".repeat(count)
        )
    };
    assert_eq!(found(&after(14)), [("load-in-flight", Error, 1, 17, "lgkmcnt(14)".into())]);
    assert_eq!(found(&after(15)), [("counter-overflow", Warning, 1, 18, "lgkmcnt(14)".into())]);
    assert_eq!(rules(&repaired(&after(40))), NONE);
}

#[test]
fn the_wait_for_a_warning_hides_no_error() {
    let text = "ds_read_b32 v1, v8\nds_read_b32 v0, v8\nds_read_b32 v0, v9\nv_mov_b32 v2, v1";
    assert_eq!(rules(text), ["lds-load-overwrite", "load-in-flight"]);
    assert_eq!(rules("ds_read_u16_d16 v0, v8\nds_read_u16_d16_hi v0, v9"), NONE);
}

#[test]
fn a_call_needs_its_target_and_completes_the_rest() {
    let text = "global_load_dword v0, v[8:9], off\ns_load_dwordx2 s[4:5], s[0:1], 0\ns_swappc_b64 s[30:31], s[4:5]\n\
                v_mov_b32 v1, v0\ns_endpgm";
    assert_eq!(found(text), [("load-in-flight", Error, 2, 3, "lgkmcnt(0)".into())]);
}

#[test]
fn a_callee_waits_on_entry_and_before_it_returns() {
    let body = "global_load_dword v0, v[0:1], off\ns_setpc_b64 s[30:31]";
    assert_eq!(found(&format!("s_waitcnt 0\n{body}")), [("load-at-return", Error, 2, 3, "vmcnt(0)".into())]);
    assert_eq!(rules(body), ["callee-entry", "callee-entry", "load-at-return"]);
    assert_eq!(rules(&repaired(body)), NONE);
}

#[test]
fn a_subroutine_is_followed_and_waits_if_its_caller_does_not() {
    let text = |before: &str, inside: &str| {
        format!(
            "ds_read_b32 v0, v8\n{before}s_swappc_b64 s[6:7], s[4:5]\ns_endpgm\nv_mov_b32 v1, v0\n{inside}s_setpc_b64 s[6:7]"
        )
    };
    assert_eq!(rules(&text("", "")), ["callee-entry"; 2]);
    assert_eq!(rules(&text("s_waitcnt 0\n", "")), NONE);
    let inside = "ds_read_b32 v2, v8\ns_cbranch_scc1 on\ns_waitcnt 0\non: v_mov_b32 v1, v2\n";
    assert_eq!(rules(&text("s_waitcnt 0\n", inside)), ["load-in-flight"]);
}

#[test]
fn dead_code_leaves_nothing_in_flight() {
    assert_eq!(rules("s_branch on\nds_read_b32 v0, v8\non: v_mov_b32 v1, v0\ns_endpgm"), NONE);
}

#[test]
fn a_write_back_completes_before_the_next_store() {
    let text = "buffer_wbl2 sc1\nglobal_load_dword v4, v0, s[0:1]\nglobal_atomic_add v0, v2, s[2:3] sc1";
    assert_eq!(found(text), [("write-back", Error, 1, 3, "vmcnt(1)".into())]);
    assert_eq!(rules(&repaired(text)), NONE);
}

#[test]
fn an_invalidate_counts_on_vmcnt() {
    assert_eq!(
        rules("global_load_dword v0, v1, s[0:1]\nbuffer_inv sc1\ns_waitcnt vmcnt(1)\nv_mov_b32 v1, v0"),
        NONE
    );
}

#[test]
fn a_scalar_store_is_written_back_on_every_path() {
    let text = "s_store_dword s4, s[0:1], 0\ns_cbranch_scc1 end\ns_dcache_wb\nend: s_endpgm";
    assert_eq!(found(text), [("scalar-store-write-back", Warning, 1, 4, String::new())]);
    assert_eq!(rules(&repaired(text)), NONE);
    assert_eq!(rules(&text.replace(", 0\n", ", 0 glc\n")), NONE);
}

#[test]
fn a_new_wait_is_a_wait_state() {
    let text = "ds_read_b32 v1, v8\nv_exp_f32 v0, v2\nv_add_f32 v3, v0, v1";
    assert_eq!(repaired(text), text.replace("v_add", "s_waitcnt lgkmcnt(0)\nv_add"));
}

#[test]
fn mir_is_checked_once_llc_has_added_its_waits() {
    let mir = |info: &str, wait: &str| {
        format!(
            "---\nname: f\n{info}body: |\n  bb.0:\n    $vgpr0 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec\n{wait}    \
             $vgpr2 = V_MOV_B32_e32 $vgpr0, implicit $exec\n...\n"
        )
    };
    let printed = "machineFunctionInfo:\n  occupancy: 8\n";
    assert_eq!(pad(&mir(printed, ""), &on(CPU)).unwrap().text, mir(printed, "    S_WAITCNT 49279\n"));
    for text in [mir("", ""), mir(printed, "    S_WAITCNT_soft 3952\n")] {
        let report = checked(CPU, &text);
        assert_eq!((report.findings, report.without_waits), (vec![], 1));
    }
}

#[test]
fn no_call_loses_what_is_in_flight() {
    let call = "s_call_b64 s[20:21], f\ns_endpgm\nf:";
    assert_eq!(rules(&format!("{call} ds_read_b32 v2, v0\ns_setpc_b64 s[20:21]")), ["access-at-exit"]);
    assert_eq!(rules("s_waitcnt 0\nds_write_b32 v1, v0\ns_setpc_b64 s[30:31]"), ["access-at-exit"]);
    assert_eq!(rules(&format!("ds_write_b32 v1, v0\n{call} s_setpc_b64 s[20:21]")), ["callee-entry"; 2]);
    assert_eq!(rules(&format!("ds_read_b32 v1, v0\n{call} v_mov_b32 v2, v1\ns_endpgm")), ["callee-entry"; 2]);
}

#[test]
fn odd_readers_and_spellings_are_seen() {
    assert_eq!(rules("s_load_dwordx2 vcc, s[0:1], 0\nv_mov_b32 v0, src_vccz"), ["load-in-flight"]);
    assert_eq!(
        rules("global_load_dword v0, v1, s[0:1]\ns_waitcnt vmcnt(0) vmcnt(1)\nv_mov_b32 v1, v0"),
        ["load-in-flight"]
    );
    let text = "image_sample v0, v[4:5], s[8:15], s[16:19] dmask:0x1\nglobal_load_dword v0, v1, s[0:1]";
    assert_eq!(checked("gfx908:xnack-", text).findings[0].rule, "load-in-flight");
}

#[test]
fn a_repair_keeps_an_address_that_counts_from_the_pc() {
    let text = |wait: &str, more: &str| {
        format!(
            "ds_read_b32 v2, v0\ns_getpc_b64 s[4:5]\n{wait}v_mov_b32 v3, v2\ns_add_u32 s4, s4, d@rel32@lo+8{more} ; low\n\
             s_addc_u32 s5, d@gotpcrel32@hi+16{more}, s5\ns_endpgm"
        )
    };
    assert_eq!(repaired(&text("", "")), text("s_waitcnt lgkmcnt(0)\n", "+4"));
    let by_label = text("", "").replace("d@rel32@lo+8", "d");
    assert_eq!(pad(&by_label, &on(CPU)).unwrap_err().line, Some(4));
}

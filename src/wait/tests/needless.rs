//! Waits that could be weaker, and those that some source needs.

use super::CPU;
use crate::hazard::tests::checked;

fn notes(text: &str) -> Vec<(u32, String)> {
    let notes = checked(CPU, text).needless_waits.into_iter();
    notes.map(|note| (note.wait.line, note.enough.iter().map(|wait| wait.to_string()).collect())).collect()
}

const MFMA: &str = "v_mfma_f32_32x32x16_f16 a[0:15], v[8:11], v[12:15], a[0:15]\n";

#[test]
fn the_wait_that_stalls_goes_and_the_idle_one_takes_over() {
    let text = format!(
        "top: {}s_waitcnt lgkmcnt(0)\nv_mov_b32 v4, v0\nds_read_b128 v[0:3], v20\ns_waitcnt lgkmcnt(0)\ns_cbranch_scc0 top\ns_endpgm",
        MFMA.repeat(4)
    );
    assert_eq!(notes(&text), [(8, String::new())]);
    let note = &checked(CPU, &text).needless_waits[0];
    assert!(note.cycles_saved > 8, "{note}");
    assert!(note.to_string().starts_with("`s_waitcnt lgkmcnt(0)` can go, which saves"));
}

#[test]
fn a_count_rises_as_far_as_the_next_wait_allows() {
    let text = "ds_read_b32 v0, v9\nds_read_b32 v1, v9\nds_read_b32 v2, v9\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v0\n\
                s_waitcnt lgkmcnt(1)\nv_mov_b32 v3, v1\ns_endpgm";
    assert_eq!(notes(text), [(4, "lgkmcnt(2)".into())]);
    assert_eq!(notes(&text.replace("v3, v1", "v3, v2")), [(6, String::new())]);
}

#[test]
fn a_wait_that_may_be_a_fence_stays() {
    for (access, after) in [
        ("global_store_dword v0, v1, s[0:1]", "global_store_dword v0, v2, s[2:3]"),
        ("global_store_dword v0, v1, s[0:1]", "s_barrier"),
        ("global_load_dword v1, v0, s[0:1]", "ds_write_b32 v0, v2"),
        ("global_load_dword v1, v0, s[0:1]", "buffer_inv sc1"),
        ("global_load_dword v1, v0, s[0:1] sc0 sc1", "global_load_dword v2, v0, s[0:1]"),
        ("buffer_load_dword v0, s[4:7], 0 offen lds", "ds_read_b32 v1, v2"),
        ("ds_read_b32 v1, v2", "buffer_load_dword v0, s[4:7], 0 offen lds"),
        ("ds_write_b32 v0, v2", "s_barrier"),
        ("ds_write_b32 v0, v2", "s_memtime s[0:1]"),
        ("s_load_dword s4, s[0:1], 0", "global_store_dword v0, v2, s[0:1]"),
        ("s_sendmsg sendmsg(MSG_INTERRUPT)", "s_nop 0"),
        ("s_swappc_b64 s[30:31], s[4:5]", "s_nop 0"),
        ("ds_read_b32 v1, v2", "s_set_gpr_idx_on s0, 1"),
    ] {
        let text = format!(
            "{access}\ns_waitcnt vmcnt(0) lgkmcnt(0)\n{after}\ns_waitcnt vmcnt(0) lgkmcnt(0)\ns_barrier\ns_endpgm"
        );
        assert!(checked(CPU, &text).needless_waits.iter().all(|note| note.wait.line != 2), "{text}");
    }
    let plain = "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nglobal_load_dword v2, v0, s[0:1]\ns_waitcnt vmcnt(0)\ns_barrier";
    assert_eq!(notes(plain), [(2, String::new())]);
}

#[test]
fn a_scalar_load_in_flight_allows_no_count_above_zero() {
    let text = "s_load_dword s4, s[0:1], 0\nds_read_b32 v0, v9\nds_read_b32 v1, v9\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v0\ns_endpgm";
    assert_eq!(notes(text), []);
    assert_eq!(notes(text.split_once('\n').unwrap().1), [(3, "lgkmcnt(1)".into())]);
}

#[test]
fn a_wait_for_earlier_trips_or_for_one_path_stays() {
    let transfer = "buffer_load_dword v0, s[4:7], 0 offen lds\n";
    assert_eq!(
        notes(&format!("top: {transfer}s_waitcnt vmcnt(3)\ns_barrier\ns_cbranch_scc1 top\ns_endpgm")),
        []
    );
    assert_eq!(
        notes(&format!("{transfer}s_cbranch_scc1 on\n{transfer}on: s_waitcnt vmcnt(1)\ns_barrier\ns_endpgm")),
        []
    );
}

#[test]
fn a_callee_keeps_the_wait_for_its_callers_loads() {
    assert_eq!(notes("s_waitcnt vmcnt(0) lgkmcnt(0)\nv_mov_b32 v0, v1\ns_setpc_b64 s[30:31]"), []);
    assert_eq!(notes("s_waitcnt 0\nv_mov_b32 v0, v1\ns_waitcnt 0\ns_endpgm"), [(3, String::new())]);
}

#[test]
fn a_wait_that_is_also_a_wait_state_stays() {
    let text = "v_exp_f32 v0, v1\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v0\ns_endpgm";
    assert_eq!(notes(text), []);
    assert_eq!(notes(&text.replace("v2, v0", "v2, v1")), [(2, String::new())]);
}

#[test]
fn no_count_rises_past_an_invalidate() {
    assert_eq!(
        notes(
            "global_load_dword v0, v1, s[0:1]\nbuffer_inv sc1\ns_waitcnt vmcnt(0)\nv_mov_b32 v1, v0\ns_endpgm"
        ),
        []
    );
}

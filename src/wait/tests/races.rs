//! LDS accesses in flight at barriers, and what is known of their addresses.

use super::{CPU, NONE, found, repaired, rules};
use crate::hazard::tests::checked;
use crate::padding::Level::{Error, Warning};
use crate::wait::ranges::Bounds;

/// Leaves four times the lane's number in v1.
const LANE: &str = "v_mbcnt_lo_u32_b32 v1, -1, 0\nv_mbcnt_hi_u32_b32 v1, -1, v1\nv_lshlrev_b32 v1, 2, v1\n";

fn transfer(to: u32) -> String {
    format!("s_mov_b32 m0, {to}\ns_nop 0\nbuffer_load_dword v0, s[4:7], 0 offen lds\n")
}

#[test]
fn unknown_addresses_give_a_warning_that_is_left() {
    for (before, after, rule, wait) in [
        ("ds_write_b32 v1, v2", "ds_read_b32 v3, v4", "write-at-barrier", "lgkmcnt(0)"),
        ("ds_read_b32 v3, v4", "ds_write_b32 v1, v2", "read-at-barrier", "lgkmcnt(0)"),
        ("flat_store_dword v[0:1], v2", "ds_read_b32 v3, v4", "write-at-barrier", "lgkmcnt(0)"),
        (
            "global_load_lds_dword v[0:1], off",
            "global_load_lds_dword v[2:3], off",
            "transfer-at-barrier",
            "vmcnt(0)",
        ),
    ] {
        let text = format!("{before}\ns_barrier\n{after}\ns_endpgm");
        assert_eq!(found(&text), [(rule, Warning, 1, 2, wait.into())]);
        assert_eq!(repaired(&text), text);
        assert_eq!(rules(&text.replace("s_barrier", &format!("s_waitcnt {wait}\ns_barrier"))), NONE);
    }
}

#[test]
fn a_wait_after_the_barrier_is_too_late() {
    assert_eq!(
        rules("ds_write_b32 v1, v2\ns_barrier\ns_waitcnt 0\nds_read_b32 v3, v4"),
        ["write-at-barrier"]
    );
}

#[test]
fn reads_and_permutes_do_not_race() {
    assert_eq!(
        rules(
            "ds_read_b32 v3, v4\ns_barrier\nds_read_b32 v5, v4\ns_waitcnt 0\ns_barrier\nds_write_b32 v1, v2"
        ),
        NONE
    );
    assert_eq!(rules("ds_bpermute_b32 v3, v4, v5\ns_barrier\nds_write_b32 v1, v2"), NONE);
}

#[test]
fn buffers_that_are_surely_apart_give_nothing() {
    let text =
        |offset| format!("{LANE}{}s_barrier\nds_read_b32 v2, v1 offset:{offset}\ns_endpgm", transfer(1024));
    assert_eq!(rules(&text(768)), NONE);
    assert_eq!(rules(&text(1280)), NONE);
    assert_eq!(rules(&text(772)), ["transfer-at-barrier", "transfer-in-flight"]);
}

#[test]
fn a_sure_race_is_an_error_and_gets_the_weakest_wait() {
    let text =
        format!("{LANE}{}{}s_barrier\nds_read_b32 v2, v1 offset:1024\ns_endpgm", transfer(1024), transfer(0));
    assert_eq!(found(&text)[0], ("lds-race", Error, 6, 10, "vmcnt(1)".into()));
    assert!(repaired(&text).contains("s_waitcnt vmcnt(1)\ns_barrier"));
    assert_eq!(rules(&repaired(&text)), NONE);
    let text =
        "v_mov_b32 v1, 64\nds_write_b64 v1, v[2:3]\ns_barrier\nds_read2_b32 v[4:5], v1 offset0:9 offset1:1";
    assert_eq!(found(text), [("lds-race", Error, 2, 3, "lgkmcnt(0)".into())]);
    assert_eq!(rules(&text.replace("offset1:1", "offset1:2")), NONE);
}

#[test]
fn nothing_is_sure_under_a_mask_until_it_is_restored() {
    let text = |restore: &str| {
        format!(
            "v_mov_b32 v1, 0\ns_and_saveexec_b64 s[0:1], vcc\n{restore}ds_write_b32 v1, v2\ns_barrier\nds_read_b32 v3, v1"
        )
    };
    assert_eq!(rules(&text("")), ["write-at-barrier"]);
    assert_eq!(rules(&text("s_or_b64 exec, exec, s[0:1]\n")), ["lds-race"]);
}

#[test]
fn a_masked_write_keeps_the_other_lanes_addresses() {
    let text = format!(
        "v_mov_b32 v1, 0\ns_mov_b64 exec, s[0:1]\nv_mov_b32 v1, 512\ns_mov_b64 exec, -1\n{}ds_read_b32 v2, v1",
        transfer(0)
    );
    assert_eq!(rules(&text), ["transfer-in-flight"]);
}

#[test]
fn an_address_that_grows_in_a_loop_may_reach_anything() {
    let text = format!(
        "{LANE}top: {}ds_read_b32 v2, v1\ns_waitcnt 0\nv_add_u32 v1, 4, v1\ns_cbranch_scc1 top\ns_endpgm",
        transfer(32768)
    );
    assert_eq!(rules(&text), ["transfer-in-flight"]);
    assert_eq!(rules(&text.replace("v_add_u32 v1, 4", "v_xor_b32 v1, 0x100")), NONE);
}

#[test]
fn waves_with_jobs_of_their_own_meet_at_different_barriers() {
    let text = "s_cbranch_scc1 reader\nds_write_b32 v1, v2\ns_barrier\ns_endpgm\nreader: s_barrier\nds_read_b32 v3, v4\ns_endpgm";
    assert_eq!(rules(text), ["write-at-barrier"]);
}

#[test]
fn each_trip_has_transfers_of_its_own() {
    let in_flight = |count: u32| {
        let text = format!(
            "top: buffer_load_dword v0, s[4:7], 0 offen lds\ns_waitcnt vmcnt({count})\ns_barrier\ns_cbranch_scc1 top\ns_endpgm"
        );
        checked(CPU, &text).findings.first().map_or(0, |finding| finding.race.as_ref().unwrap().in_flight)
    };
    assert_eq!([0, 1, 2, 7].map(in_flight), [0, 1, 2, 7]);
}

#[test]
fn bounds_hold_every_value() {
    type Operation = (fn(Bounds, Bounds) -> Bounds, fn(u32, u32) -> u32);
    let operations: [Operation; 9] = [
        (Bounds::add, u32::wrapping_add),
        (Bounds::subtract, u32::wrapping_sub),
        (Bounds::multiply, u32::wrapping_mul),
        (Bounds::shift_left, u32::wrapping_shl),
        (Bounds::shift_right, u32::wrapping_shr),
        (Bounds::and, |a, b| a & b),
        (Bounds::or, |a, b| a | b),
        (Bounds::xor, |a, b| a ^ b),
        (Bounds::hull, |a, b| if (a ^ b) & 4 == 0 { a } else { b }),
    ];
    let (mut random, mut narrow) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let mut values = Vec::new();
        for _ in 0..3 {
            let most = random.u32(..) >> random.u32(0..32);
            values.push((Bounds::up_to(most), random.u32(0..=most)));
            values.push([most, !most].map(|value| (Bounds::exactly(value), value))[random.usize(..2)]);
        }
        for _ in 0..20 {
            let [a, b] = [(); 2].map(|()| values[random.usize(..values.len())]);
            let (on_bounds, on_values) = operations[random.usize(..operations.len())];
            let (bounds, value) = (on_bounds(a.0, b.0), on_values(a.1, b.1));
            assert!(bounds.holds(value), "{a:?} {b:?} {bounds:?} {value}");
            narrow += usize::from(bounds.most - bounds.least < 1 << 16);
            values.push((bounds, value));
        }
    }
    assert!(narrow > 10_000, "{narrow}");
}

#[test]
fn a_function_that_is_too_much_work_is_still_checked_without_addresses() {
    let transfers: String =
        (0..600).map(|at| format!("s_cbranch_scc1 l{at}\n{}l{at}:\n", transfer(1024))).collect();
    let text = |end: &str| {
        format!(
            "{LANE}{transfers}{end}s_barrier\nds_read_b32 v2, v1\nv_mov_b32 v3, v2\ns_waitcnt 0\ns_endpgm"
        )
    };
    assert_eq!(rules(&text("")), ["transfer-at-barrier", "transfer-in-flight", "load-in-flight"]);
    assert_eq!(rules(&text("s_waitcnt vmcnt(0)\n")), ["load-in-flight"]);
    assert_eq!(checked(CPU, &text("")).needless_waits, []);
}

#[test]
fn no_race_is_sure_on_an_impossible_path() {
    let text = "v_mov_b32 v1, 0\ns_cmp_eq_u32 s4, 0\ns_cbranch_scc1 a\nds_write_b32 v1, v2\na: s_cmp_eq_u32 s4, 0\n\
                s_cbranch_scc1 b\ns_waitcnt 0\nb: s_barrier\nds_read_b32 v3, v1\ns_endpgm";
    assert_eq!(rules(text), ["write-at-barrier"]);
    assert_eq!(rules(&text.replace("a: s_cmp_eq_u32 s4", "a: s_cmp_eq_u32 s5")), ["lds-race"]);
}

//! Branches that test one register twice.

use super::{NONE, repaired, rules};

/// The load is skipped on one test, and its wait on the other.
fn skipping(first: &str, between: &str, second: &str) -> String {
    format!(
        "{first}\ns_cbranch_scc1 a\nds_read_b32 v0, v8\na: {between}\n{second}\ns_cbranch_scc1 b\ns_waitcnt 0\nb: v_mov_b32 v1, v0"
    )
}

#[test]
fn a_path_is_ruled_out_exactly_if_no_value_takes_it() {
    let constants = [0, 1, 2, -1, i32::MAX, i32::MIN];
    let values =
        || constants.into_iter().flat_map(|near: i32| (-3..=3).map(move |step| near.wrapping_add(step)));
    let mut tests = Vec::new();
    for (relation, holds) in [("eq", 2), ("lg", 5), ("lt", 1), ("le", 3), ("gt", 4), ("ge", 6)] {
        for (kind, constant) in
            ["u32", "i32"].into_iter().flat_map(|kind| constants.map(|constant| (kind, constant)))
        {
            let is_set = move |value: i32| {
                let order =
                    if kind == "i32" { value.cmp(&constant) } else { (value as u32).cmp(&(constant as u32)) };
                holds >> (order as i32 + 1) & 1 == 1
            };
            tests.push((format!("s_cmp_{relation}_{kind} s4, {constant}"), is_set));
        }
    }
    tests.retain(|test| values().any(test.1) && !values().all(test.1));
    let (mut random, mut ruled_out) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let ([first, second], step) =
            ([(); 2].map(|()| &tests[random.usize(..tests.len())]), random.i32(-1..=1));
        let is_possible = values().any(|value| !first.1(value) && second.1(value.wrapping_add(step)));
        let is_reached = values().any(|value| second.1(value));
        let text = skipping(&first.0, &format!("s_add_i32 s4, s4, {step}"), &second.0);
        assert_eq!(
            rules(&text),
            [if is_possible || !is_reached { "load-in-flight" } else { "impossible-path" }],
            "{text}"
        );
        ruled_out += usize::from(!is_possible);
    }
    assert!(ruled_out > 100, "{ruled_out}");
}

#[test]
fn a_write_or_a_call_ends_what_is_known() {
    let test = "s_cmpk_eq_i32 s4, 0xffff";
    for between in [
        "s_mov_b64 s[4:5], s[6:7]",
        "v_readfirstlane_b32 s4, v9",
        "s_lshr_b32 s4, s4, 1",
        "s_movreld_b32 s0, s1",
    ] {
        assert_eq!(rules(&skipping(test, between, test)), ["load-in-flight"], "{between}");
    }
    assert_eq!(rules(&skipping(test, "s_mov_b32 s5, 0", "s_cmp_eq_u32 s4, -1")), ["impossible-path"]);
    assert_eq!(rules(&skipping("s_cmp_eq_u32 s4, s5", "s_nop 0", "s_nop 0")), ["impossible-path"]);
    assert_eq!(
        rules(&skipping(test, "s_nop 0", &format!("{test}\ns_add_u32 s6, s6, 1"))),
        ["load-in-flight"]
    );
    let copied = "s_add_u32 s6, s4, 0\ns_mov_b32 s6, s7\ns_mov_b32 s4, s6";
    assert_eq!(rules(&skipping(test, copied, test)), ["load-in-flight"]);
    assert_eq!(rules(&repaired(&skipping(test, "s_nop 0", test))), NONE);
}

#[test]
fn each_count_has_its_own_conditions() {
    let text = "ds_read_b32 v0, v8\ns_cmp_eq_u32 s4, 1\ns_cbranch_scc1 a\nds_read_b32 v2, v8\na: s_cmp_eq_u32 s4, 1\n\
                s_cbranch_scc1 end\ns_waitcnt lgkmcnt(1)\nv_mov_b32 v1, v0\nend: s_endpgm";
    assert_eq!(rules(text), ["impossible-path"]);
    assert_eq!(rules(&text.replace("lgkmcnt(1)", "lgkmcnt(2)")), ["load-in-flight"]);
}

#[test]
fn a_counter_that_runs_down_takes_every_value() {
    let text = "s_mov_b32 s4, 40\ntop: s_cmp_eq_u32 s4, 3\ns_cbranch_scc1 on\ns_waitcnt 0\non: v_mov_b32 v1, v0\nds_read_b32 v0, v8\n\
                s_sub_u32 s4, s4, 1\ns_cmp_lg_u32 s4, 0\ns_cbranch_scc1 top\ns_endpgm";
    assert_eq!(rules(text), ["load-in-flight"]);
}

#[test]
fn the_wait_for_an_impossible_path_hides_no_error() {
    let test = "s_cmp_eq_u32 s4, 0";
    let text = format!("ds_read_b32 v5, v8\n{}\nv_mov_b32 v1, v5", skipping(test, "s_nop 0", test));
    assert_eq!(rules(&text), ["impossible-path", "load-in-flight"]);
}

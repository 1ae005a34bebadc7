//! Flags, hints and debug values after a reordering.

use super::{committed, mir};
use crate::{Options, Strategy, schedule};

fn check(input: &str, order: &[usize], expected: &str) {
    let (written, warnings) = committed(&mir(input), |_| order.iter().map(|&node| node.into()).collect());
    assert_eq!((written, warnings), (mir(expected), vec![]));
}

#[test]
fn undef_goes_to_the_new_first_write() {
    check(
        "bb.0:
        undef %0.sub0:sreg_64 = S_MOV_B32 1
        %0.sub1:sreg_64 = S_MOV_B32 2
        S_ENDPGM 0, implicit %0",
        &[1, 0],
        "bb.0:
        undef %0.sub1:sreg_64 = S_MOV_B32 2
        %0.sub0:sreg_64 = S_MOV_B32 1
        S_ENDPGM 0, implicit %0",
    );
}

#[test]
fn undef_is_dropped_above_a_read_of_the_old_value() {
    check(
        "bb.0:
        %0:sreg_64 = S_MOV_B64 0
        %1:sreg_32 = S_MOV_B32 %0.sub1
        undef %0.sub0:sreg_64 = S_MOV_B32 1
        S_ENDPGM 0, implicit %0.sub0, implicit %1",
        &[0, 2, 1],
        "bb.0:
        %0:sreg_64 = S_MOV_B64 0
        %0.sub0:sreg_64 = S_MOV_B32 1
        %1:sreg_32 = S_MOV_B32 %0.sub1
        S_ENDPGM 0, implicit %0.sub0, implicit %1",
    );
}

#[test]
fn killed_is_dropped_where_a_read_now_follows() {
    check(
        "bb.0:
        %0:sreg_32 = S_CSELECT_B32 1, 2, implicit $scc
        %1:sreg_32 = S_CSELECT_B32 3, 4, implicit killed $scc
        S_ENDPGM 0, implicit %0, implicit %1",
        &[1, 0],
        "bb.0:
        %1:sreg_32 = S_CSELECT_B32 3, 4, implicit $scc
        %0:sreg_32 = S_CSELECT_B32 1, 2, implicit $scc
        S_ENDPGM 0, implicit %0, implicit %1",
    );
}

#[test]
fn debug_values_follow_their_definitions_and_hints_stay_below_their_candidates() {
    check(
        "bb.0:
        %0:sreg_32 = S_MOV_B32 1
        SCHED_GROUP_BARRIER 4, 1, 0
        %1:sreg_32 = S_MOV_B32 2
        DBG_VALUE %0, $noreg
        DBG_VALUE %1, $noreg
        S_ENDPGM 0, implicit %0, implicit %1",
        &[1, 0],
        "bb.0:
        %1:sreg_32 = S_MOV_B32 2
        DBG_VALUE %1, $noreg
        %0:sreg_32 = S_MOV_B32 1
        DBG_VALUE %0, $noreg
        SCHED_GROUP_BARRIER 4, 1, 0
        S_ENDPGM 0, implicit %0, implicit %1",
    );
}

#[test]
fn flags_that_still_hold_are_left_alone() {
    let (first, second) = ("%1:sreg_32 = S_MOV_B32 1", "%2:sreg_32 = S_MOV_B32 2");
    let rest = "%0:vreg_64 = IMPLICIT_DEF
        %0.sub0:vreg_64 = V_MOV_B32_e32 0, implicit $exec
        %0.sub1:vreg_64 = V_MOV_B32_e32 1, implicit $exec
        %3:vreg_64 = IMPLICIT_DEF
        undef %3.sub0:vreg_64, %3.sub1:vreg_64 = V_SWAP_B32 %0.sub0, %0.sub1, implicit $exec
        %4.sub0:vreg_64 = COPY %3.sub0, implicit-def %4
        S_ENDPGM 0, implicit %0, implicit %1, implicit %2, implicit %3, implicit %4";
    check(
        &format!("bb.0:\n{first}\n{second}\n{rest}"),
        &[1, 0, 2, 3, 4, 5, 6, 7],
        &format!("bb.0:\n{second}\n{first}\n{rest}"),
    );
}

#[test]
fn coexec_holds_a_wmmas_dying_operand_past_the_valu_in_its_window() {
    let wmma = "%2:vreg_256_align2 = V_WMMA_F32_16X16X32_F16_w32_twoaddr 8, %0, 8, %1, 8, %2, 0, 0, 0, 0, implicit $exec";
    let valu = "%3:vgpr_32 = V_MOV_B32_e32 1, implicit $exec";
    let text = mir(&format!(
        "bb.0:\n%0:vreg_256_align2 = IMPLICIT_DEF\n%1:vreg_256_align2 = IMPLICIT_DEF\n%2:vreg_256_align2 = IMPLICIT_DEF
        {wmma}\nSCHED_BARRIER 0\n{valu}\nS_ENDPGM 0, implicit %1, implicit %2, implicit %3"
    ));
    let scheduled = |strategy| {
        let options = Options { strategy: Some(strategy), ..Options::default() };
        schedule(&text, "gfx1250".parse().ok(), &options).unwrap().text
    };
    assert!(
        scheduled(Strategy::Coexec).contains(&format!("{valu}\n    KILL %0:vreg_256_align2\n    S_ENDPGM"))
    );
    assert!(!scheduled(Strategy::MaxOccupancy).contains("KILL"));
}

#[test]
fn lanes_that_a_loop_reads_and_carries_are_not_left_undefined() {
    let scheduled = |target: &str| {
        let text = mir(&format!(
            "bb.0:
            %0:sreg_64 = S_MOV_B64 0
            bb.1:
            %1:sreg_32 = S_MOV_B32 %0.sub1
            undef %0.sub0:sreg_64 = S_MOV_B32 %1
            S_CBRANCH_SCC1 {target}, implicit undef $scc
            bb.2:
            S_ENDPGM 0, implicit %0.sub0"
        ));
        schedule(&text, "gfx942".parse().ok(), &Options::default()).unwrap().text
    };
    assert!(scheduled("%bb.1").contains("    %0.sub0:sreg_64 = S_MOV_B32 %1"));
    assert!(scheduled("%bb.2").contains("    undef %0.sub0:sreg_64 = S_MOV_B32 %1"));
}

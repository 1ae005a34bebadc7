//! Sinking, rematerialising and rolling back.

use super::{mir, parsed};
use crate::schedule::{analysis::Analysis, relocate};
use crate::{Options, Scheduled, schedule};

const LOAD: &str =
    "%1:vreg_128_align2 = DS_READ_B128_gfx9 %0, 0, 0, implicit $exec :: (load (s128), addrspace 3)";
const CONSTANT: &str = "%1:vreg_64_align2 = V_MOV_B64_PSEUDO 5, implicit $exec";

/// On gfx1200, `definition` is held across a block that needs 96 registers without it. 96 allow 16 waves.
fn crowded(definition: &str, between: &str, exit: &str) -> String {
    let wide = ["vreg_1024", "vreg_1024", "vreg_512", "vreg_384", "vreg_96"];
    let classes = (2..).zip(wide).map(|(number, class)| format!("%{number}:{class} = IMPLICIT_DEF\n"));
    mir(&format!(
        "bb.0:\n%0:vgpr_32 = COPY $vgpr0\n{definition}\nbb.1:\n{between}\n{}
        KILL %2, %3, %4, %5, %6\nbb.2:\n{exit}\nS_ENDPGM 0, implicit %0, implicit %1",
        classes.collect::<String>()
    ))
}

fn scheduled(text: &str, no_remat: bool) -> Scheduled {
    schedule(text, "gfx1200".parse().ok(), &Options { no_remat, ..Options::default() }).unwrap()
}

fn is_sunk(definition: &str, between: &str) -> bool {
    let Scheduled { text, report } = scheduled(&crowded(definition, between, ""), false);
    assert_eq!(report.warnings, []);
    text.find(definition) > text.find("bb.2:")
}

#[test]
fn a_load_sinks_to_gain_a_wave() {
    let text = crowded(LOAD, "", "");
    assert_eq!(scheduled(&text, true).report.functions[0].occupancy, 12);
    assert_eq!(scheduled(&text, false).report.functions[0].occupancy, 16);
    assert!(is_sunk(LOAD, ""));
}

#[test]
fn a_load_passes_no_ordered_reference_and_no_store() {
    for between in [
        "ATOMIC_FENCE 5, 2",
        "S_BARRIER_WAIT -1",
        "%9:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (volatile load (s32), addrspace 3)",
        "DS_WRITE_B32_gfx9 %0, %0, 0, 0, implicit $exec :: (store (s32), addrspace 3)",
    ] {
        assert!(!is_sunk(LOAD, between), "{between}");
        assert!(is_sunk(CONSTANT, between), "{between}");
    }
}

#[test]
fn nothing_passes_a_change_of_what_it_reads() {
    assert!(!is_sunk(CONSTANT, "$exec_lo = S_MOV_B32 1"));
    assert!(!is_sunk(LOAD, "%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec"));
    let rounds = "%1:vreg_64_align2 = nofpexcept V_CVT_F64_F32_e32 0, implicit $mode, implicit $exec";
    assert!(!is_sunk(rounds, "S_ROUND_MODE 1, implicit-def $mode, implicit $mode"));
}

#[test]
fn a_value_that_its_own_block_reads_is_copied() {
    let Scheduled { text, report } = scheduled(&crowded(&format!("{CONSTANT}\nKILL %1"), "", ""), false);
    assert_eq!((text.matches("V_MOV_B64_PSEUDO").count(), report.functions[0].occupancy), (2, 16));
}

#[test]
fn moves_that_gain_nothing_are_rolled_back() {
    // The crowded block reads the value at its peak, which the estimate does not see.
    let text = crowded(CONSTANT, "", "").replace("KILL %2", "KILL %1, %2");
    let (function, cpu) = (parsed(&text), "gfx1200".parse().unwrap());
    assert!(relocate::propose(&Analysis::new(&function, cpu, &Options::default())).is_some());
    assert_eq!(scheduled(&text, false).text, scheduled(&text, true).text);
}

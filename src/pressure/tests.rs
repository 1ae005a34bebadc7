//! The trial allocation on small functions. Each count is the one that llc 22 gives.

use super::{Liveness, allocated};
use crate::mir::Module;

/// The VGPRs and the AGPRs of a function of these lines.
fn files(cpu: &str, lines: &[&str]) -> (u32, u32) {
    let indent = |line: &&str| format!("  {}{line}\n", if line.starts_with("bb.") { "" } else { "  " });
    let text =
        format!("---\nname: f\nbody: |\n  bb.0:\n{}...\n", lines.iter().map(indent).collect::<String>());
    let function = Module::parse(&text).unwrap().functions.remove(0);
    let registers = allocated(&function, &Liveness::new(&function), cpu.parse().unwrap());
    (registers.vector() - registers.agprs(), registers.agprs())
}

#[test]
fn a_global_register_is_placed_before_a_wider_local_one() {
    let lines = [
        "%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec",
        "bb.1:",
        "%1:vreg_64_align2 = V_MOV_B64_e32 1, implicit $exec",
        "S_ENDPGM 0, implicit %0, implicit %1",
    ];
    assert_eq!(files("gfx942", &lines), (4, 0));
    assert_eq!(files("gfx942", &[lines[0], lines[2], lines[3]]), (3, 0));
}

#[test]
fn a_register_of_either_file_follows_its_copy() {
    let lines = [
        "%0:agpr_32 = V_ACCVGPR_WRITE_B32_e64 0, implicit $exec",
        "%1:av_32 = COPY %0",
        "S_ENDPGM 0, implicit %1",
    ];
    assert_eq!(files("gfx908", &lines), (0, 1));
}

#[test]
fn an_argument_stays_where_it_came() {
    let lines = [
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vreg_64_align2 = V_MOV_B64_e32 1, implicit $exec",
        "S_ENDPGM 0, implicit %0, implicit %1",
    ];
    assert_eq!(files("gfx942", &lines), (4, 0));
}

#[test]
fn a_long_local_register_counts_as_global_but_not_for_debug_values() {
    let vgprs = |filler| {
        let (first, last) =
            ("%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec", "S_ENDPGM 0, implicit %0, implicit %1");
        let pair = "%1:vreg_64_align2 = V_MOV_B64_e32 1, implicit $exec";
        files("gfx942", &[&[first][..], &[filler; 600], &[pair, last]].concat()).0
    };
    assert_eq!([vgprs("S_NOP 0"), vgprs("DBG_VALUE %0, $noreg")], [4, 3]);
}

//! Inline assembly that uses M0 and does not say so.

use super::{cpu, mir};
use crate::{Options, Scheduled, schedule};

const CONSTANT: &str = "$m0 = S_MOV_B32 -1";

/// The assembly, the compiler's constant, and a load that a pipeline wants after two scalar instructions.
fn scheduled(assembly: &str) -> Scheduled {
    let text = mir(&format!(
        "bb.0:\n%0:vgpr_32 = IMPLICIT_DEF\n%1:sgpr_128 = IMPLICIT_DEF
        %2:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)
        INLINEASM &\"{assembly}\", 1\n{CONSTANT}
        BUFFER_LOAD_DWORD_LDS_OFFEN %0, %1, 0, 0, 0, 0, implicit $exec, implicit $m0
        SCHED_GROUP_BARRIER 4, 1, 0\nSCHED_GROUP_BARRIER 256, 1, 0\nS_ENDPGM 0, implicit %2"
    ));
    schedule(&text, Some(cpu()), &Options::default()).unwrap()
}

#[test]
fn assembly_that_only_sets_m0_reaches_its_load() {
    let Scheduled { text, report } = scheduled("s_mov_b32 m0, 64");
    assert!(text.find(CONSTANT) < text.find("INLINEASM"));
    assert_eq!(report.warnings.iter().map(|warning| warning.line).collect::<Vec<_>>(), [Some(8)]);
}

fn is_hoisted(assembly: &str) -> bool {
    let Scheduled { text, report } = scheduled(assembly);
    assert_eq!(report.warnings, []);
    text.find(CONSTANT) < text.rfind("INLINEASM")
}

#[test]
fn the_compilers_m0_is_not_hoisted_over_assembly_that_clobbers_it() {
    assert!(is_hoisted("s_sendmsg 1"));
    assert!(!is_hoisted("s_mov_b32 m0, 64\\0As_sendmsg 1"));
}

#[test]
fn the_compilers_m0_stays_below_assembly_that_may_read_the_assemblys() {
    assert!(!is_hoisted("s_mov_b32 m0, 64\", 1\nINLINEASM &\"s_sendmsg 1"));
}

//! The model on small listings with known answers.

use super::units::Units;
use super::wave::Wave;
use super::*;
use crate::asm::{self, Assembler, Listing};
use crate::isa::Cpu;
use crate::mir::Module;

fn program(cpu: Cpu, assembly: &str, repeats: bool) -> Program {
    let text = format!("f:\n{assembly}\ns_endpgm\n");
    let listing = Listing::parse(&text, Some(cpu)).unwrap();
    let mut instructions: Vec<_> =
        listing.functions[0].blocks.iter().flat_map(|block| &block.instructions).collect();
    instructions.pop();
    Program::new(&instructions, repeats, cpu, Parameters::of(cpu))
}

fn timed(program: &Program) -> Timeline {
    Timeline::new(program, &(0..program.steps.len()).collect::<Vec<_>>())
}

fn timeline(cpu: &str, lines: &[&str], repeats: bool) -> Timeline {
    let cpu = cpu.parse().unwrap();
    timed(&program(cpu, &lines.join("\n"), repeats))
}

fn last_issue(cpu: &str, lines: &[&str]) -> (Cycle, Option<Stall>) {
    let last = *timeline(cpu, lines, false).issues.last().unwrap();
    (last.time, last.stall.map(|stall| stall.1))
}

const MFMA: &str = "v_mfma_f32_32x32x8_f16 v[0:15], v[20:21], v[22:23], v[0:15]";
const OTHER_MFMA: &str = "v_mfma_f32_32x32x8_f16 v[32:47], v[20:21], v[22:23], v[32:47]";
const READ: &str = "ds_read_b128 v[24:27], v30";
const ADD: &str = "v_add_f32 v28, v29, v29";

#[test]
fn each_stall_has_its_reason() {
    assert_eq!(last_issue("gfx942", &[MFMA, ADD]), (1, None));
    assert_eq!(last_issue("gfx942", &[MFMA, OTHER_MFMA]), (8, Some(Stall::Unit)));
    assert_eq!(last_issue("gfx90a", &["v_exp_f32 v29, v1", ADD]), (4, Some(Stall::Operand(0))));
    assert_eq!(last_issue("gfx942", &[MFMA, "v_add_f32 v28, v0, v0"]), (12, Some(Stall::Hazard(0))));
    assert_eq!(last_issue("gfx942", &[READ, "s_waitcnt lgkmcnt(0)"]), (15, Some(Stall::Wait(0))));
    assert_eq!(last_issue("gfx950", &[MFMA, ADD]), (2, Some(Stall::CoIssue)));
    assert_eq!(
        last_issue("gfx950", &[MFMA, "v_pk_mul_f32 v[28:29], v[28:29], v[28:29]"]),
        (8, Some(Stall::CoIssue))
    );
}

#[test]
fn a_missing_wait_is_foreseen_and_a_present_one_is_not_doubled() {
    let user = "v_add_f32 v28, v24, v24";
    assert_eq!(last_issue("gfx942", &[READ, user]).0, 16);
    assert_eq!(last_issue("gfx942", &[READ, "s_waitcnt lgkmcnt(0)", user]).0, 16);
}

#[test]
fn queues_drain_at_a_rate_that_follows_the_width() {
    let trip = |cpu, access| timeline(cpu, &[access; 8], true).cycles / 8;
    assert_eq!(
        [trip("gfx942", READ), trip("gfx950", READ), trip("gfx942", "ds_read_b64 v[24:25], v30")],
        [8, 4, 4]
    );
    assert_eq!(trip("gfx950", "ds_write_b128 v30, v[24:27]"), 5);
    assert_eq!(trip("gfx942", "global_store_dwordx4 v[0:1], v[4:7], off"), 16);
}

#[test]
fn a_load_is_carried_round_the_back_edge() {
    let body = ["s_waitcnt vmcnt(0)", "v_add_f32 v3, v2, v3", "global_load_dword v2, v[0:1], off", ADD];
    assert_eq!([timeline("gfx942", &body, false).cycles, timeline("gfx942", &body, true).cycles], [4, 82]);
}

#[test]
fn valu_work_fills_a_wmma_window() {
    let wmma = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    let issues = timeline("gfx1250", &[wmma, ADD, ADD, ADD, ADD, ADD], false).issues;
    assert_eq!(issues.iter().map(|issue| issue.time).collect::<Vec<_>>(), [0, 2, 3, 6, 7, 9]);
}

#[test]
fn a_wait_for_n_outstanding_is_charged_for_the_load_that_it_waits_for() {
    let counter = "implicit-def dead $tensorcnt, implicit $tensorcnt";
    let load = format!("TENSOR_LOAD_TO_LDS_d2 undef %0:sgpr_128, undef %1:sgpr_256, 0, 0, {counter}");
    let waited = |outstanding: u32| {
        let wait = format!("S_WAIT_TENSORCNT {outstanding}, {counter}");
        timed_mir("gfx1250", &[&load, "S_NOP 9", &load, &wait]).issues[3].time
    };
    assert_eq!([waited(0), waited(1), waited(2)], [332, 320, 14]);
}

fn timed_mir(cpu: &str, lines: &[&str]) -> Timeline {
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n    S_ENDPGM 0\n...\n", lines.join("\n    "));
    let (mut function, cpu) = (Module::parse(&text).unwrap().functions.remove(0), cpu.parse().unwrap());
    assert_eq!(asm::read_inline(&mut function, cpu, &Assembler::default()), None);
    timed(&Program::new(&function.instructions().collect::<Vec<_>>(), false, cpu, Parameters::of(cpu)))
}

#[test]
fn inline_assembly_is_timed_as_its_instructions_are() {
    let end = |lines: &[&str]| timed_mir("gfx942", lines).issues.last().unwrap().time;
    let load = "%1:vgpr_32 = GLOBAL_LOAD_DWORD undef %0:vreg_64, 0, 0, implicit $exec";
    let own_load =
        r#"INLINEASM &"global_load_dword $0, $1, off", 1, 10, def %1:vgpr_32, 9, undef %0:vreg_64"#;
    let wait = r#"INLINEASM &"s_waitcnt vmcnt($0)", 1, 13, 0"#;
    let both = own_load.replace("off", r"off\0As_waitcnt vmcnt(0)");
    let literal = end(&[load, "S_WAITCNT 3952"]);
    assert_eq!([literal, end(&[load, wait]), end(&[own_load, wait]), end(&[&both])], [81; 4]);

    let mfma =
        r#"INLINEASM &"v_mfma_f32_32x32x8_f16 $0, $1, $1, 0", 0, 10, def %1:vreg_512, 9, undef %0:vreg_64"#;
    let user = "%2:vgpr_32 = V_MOV_B32_e32 %1.sub0, implicit $exec";
    assert_eq!(timed_mir("gfx942", &[mfma, user]).issues[1].stall, Some((11, Stall::Hazard(0))));
}

#[test]
fn two_waves_meet_only_in_the_units() {
    let cpu = "gfx942".parse().unwrap();
    let program = program(cpu, &[MFMA, ADD].join("\n"), false);
    let (mut waves, mut units) = ([0, 1].map(|_| Wave::new(&program)), Units::new(Contention::Quiet));
    let mut issue = |wave: usize, step| {
        let ready = waves[wave].readiness(step);
        waves[wave].issue(step, &ready, &mut units).time
    };
    assert_eq!([issue(0, 0), issue(0, 1), issue(1, 0), issue(1, 1)], [0, 1, 8, 9]);
}

//! The model on small listings with known answers, and against llvm-mca.

use std::process::Command;

use super::*;
use crate::asm::Listing;
use crate::isa::Cpu;
use crate::mir::Module;

fn program(cpu: Cpu, assembly: &str, repeats: bool, parameters: &Parameters) -> Program {
    let text = format!("f:\n{assembly}\ns_endpgm\n");
    let listing = Listing::parse(&text, Some(cpu)).unwrap();
    let mut instructions: Vec<_> =
        listing.functions[0].blocks.iter().flat_map(|block| &block.instructions).collect();
    instructions.pop();
    Program::new(&instructions, repeats, cpu, parameters)
}

fn timed(program: &Program) -> Timeline {
    Timeline::new(program, &(0..program.steps.len()).collect::<Vec<_>>())
}

fn timeline(cpu: &str, lines: &[&str], repeats: bool) -> Timeline {
    let cpu = cpu.parse().unwrap();
    timed(&program(cpu, &lines.join("\n"), repeats, Parameters::of(cpu)))
}

fn last_issue(cpu: &str, lines: &[&str]) -> (Slot, Option<Stall>) {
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
    let trip = |cpu, access| timeline(cpu, &[access; 8], true).slots / 8;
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
    assert_eq!([timeline("gfx942", &body, false).slots, timeline("gfx942", &body, true).slots], [4, 82]);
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
        let lines =
            [&load, "S_NOP 9", &load, &format!("S_WAIT_TENSORCNT {outstanding}, {counter}"), "S_ENDPGM 0"];
        let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n...\n", lines.join("\n    "));
        let (module, cpu) = (Module::parse(&text).unwrap(), "gfx1250".parse().unwrap());
        let instructions: Vec<_> = module.functions[0].blocks[0].instructions.iter().collect();
        timed(&Program::new(&instructions, false, cpu, Parameters::of(cpu))).issues[3].time
    };
    assert_eq!([waited(0), waited(1), waited(2)], [332, 320, 14]);
}

/// Prints the CPU, llvm-mca's cycles for a trip and the lines that it timed, for each gfx9 kernel.
const HOT_LOOPS: &str = r#"
from llvm_view import *
for path in sorted(Path("../corpus/clang/ll").glob("*.gfx9*.ll")):
    cpu = path.suffixes[-2][1:]
    block = hottest_block(timed(llc(cpu, path))[0])
    print(path.name, cpu, simulate(cpu, block)[0], HANGS.sub("v_nop", "\n".join(block)), end="\f")
"#;

#[test]
#[ignore = "needs LLVM"]
fn with_llvms_parameters_it_is_within_three_percent_of_llvm_mca() {
    const TRIPS: usize = 10;
    let judge =
        std::env::var("WAVESCHED_SHARED").expect("WAVESCHED_SHARED names the shared folder") + "/judge";
    let output = Command::new("python3").args(["-B", "-c", HOT_LOOPS]).current_dir(judge).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut errors = Vec::new();
    for kernel in String::from_utf8(output.stdout).unwrap().split_terminator('\x0c') {
        let [name, cpu, theirs, assembly] = kernel.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("{kernel}")
        };
        let (cpu, theirs): (Cpu, f64) = (cpu.parse().unwrap(), theirs.parse().unwrap());
        let program = program(cpu, assembly, true, &Parameters::llvm(cpu));
        let mut machine = Machine::new(&program, Contention::Quiet);
        machine.run((0..TRIPS).flat_map(|_| 0..program.steps.len()));
        // llvm-mca counts until the last instruction is complete.
        let ours = f64::from(machine.marks.iter().map(|mark| mark.done).max().unwrap() + 1) / TRIPS as f64;
        println!("{name}: {ours} against {theirs}");
        errors.push((ours / theirs - 1.0).abs());
    }
    assert!(errors.len() > 20 && errors.iter().all(|&error| error <= 0.03), "{errors:.3?}");
}

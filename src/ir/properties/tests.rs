//! Bundles, inline assembly and boundaries.

use std::process::Command;

use crate::ir::Instruction;
use crate::isa::{Opcode, OpcodeFlags, class};
use crate::mir::Module;

const READ: &str = "$vgpr0 = DS_READ_B32_gfx9 $vgpr1, 0, 0, implicit $exec";
const WRITE: &str = "DS_WRITE_B32_gfx9 $vgpr1, $vgpr2, 0, 0, implicit $exec";

fn function_text(name: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {}\n...\n",
        body.replace('\n', "\n    ")
    )
}

fn parse(body: &str) -> Instruction {
    Module::parse(&function_text("test", body)).unwrap().functions[0].blocks[0].instructions.remove(0)
}

fn bundle(first: &str, second: &str) -> Instruction {
    parse(&format!("BUNDLE implicit $exec {{\n  {first}\n  {second}\n}}"))
}

#[test]
fn a_bundle_does_what_any_member_does_and_answers_to_what_all_do() {
    let mixed = bundle(READ, WRITE);
    assert!(mixed.may_load() && mixed.may_store() && !mixed.is(OpcodeFlags::META) && !mixed.is_boundary());
    assert_eq!(mixed.classes(), class::DS);
    assert_eq!(bundle(READ, READ).classes(), class::DS | class::DS_READ);
    assert!(bundle(READ, "S_SETPRIO 0").is_boundary());
    let timing = mixed.timing("gfx942".parse().unwrap());
    assert_eq!((timing.latency, timing.micro_ops, timing.busy), (6, 2, 2));
}

#[test]
fn boundaries_are_llvms() {
    for line in [
        "SCHED_BARRIER 0",
        "S_SETREG_IMM32_B32 0, 1",
        "$exec_hi = COPY $sgpr0",
        "S_BRANCH %bb.0",
        "NOT_KNOWN",
    ] {
        assert!(parse(line).is_boundary(), "{line}");
    }
    for line in
        ["SCHED_BARRIER 1", "S_BARRIER", "$sgpr0 = COPY $exec_lo", "S_WAITCNT 0", "INLINEASM &\"\", 1"]
    {
        assert!(!parse(line).is_boundary(), "{line}");
    }
}

#[test]
fn matrix_formats_decide_the_time() {
    let latency = |formats: &str| {
        let operands = format!("%1:vreg_256, %2:vreg_256, 0, {formats}, implicit $mode, implicit $exec");
        let mfma = parse(&format!("%0:vreg_128 = V_MFMA_F32_16X16X128_F8F6F4_f8_f8_vgprcd_e64 {operands}"));
        mfma.timing("gfx950".parse().unwrap()).latency
    };
    assert_eq!(["0, 0", "1, 4", "4, 0", "2, 4"].map(latency), [8, 8, 8, 4]);
}

#[test]
fn inline_assembly_is_classed_by_its_operands() {
    let classes = |rest| parse(&format!("INLINEASM &\"\", {rest}")).classes();
    assert_eq!(classes("0, 10, def %0:vgpr_32, 9, %1:sreg_32"), class::ALU | class::VALU);
    assert_eq!(classes("8, 10, def %0:vreg_128, 9, %1:vgpr_32"), class::DS | class::DS_READ);
    assert_eq!(classes("16, 9, %1:vreg_64"), class::VMEM | class::VMEM_WRITE);
    assert_eq!(classes("25"), 0);
}

/// Inline assembly with every mix of memory effects and of up to two operands.
fn inline_assembly() -> Vec<String> {
    let classes =
        "vgpr_32 vreg_64_align2 vreg_96_align2 vreg_128_align2 vreg_160_align2 agpr_32 av_32 sgpr_64 sgpr_96";
    let reads: Vec<_> = classes.split(' ').map(|class| format!(", 9, undef %0:{class}")).collect();
    let writes: Vec<_> = classes.split(' ').map(|class| format!(", 10, def %1:{class}")).collect();
    let mut lines = Vec::new();
    for effects in [0, 8, 16] {
        for write in writes.iter().map(String::as_str).chain([""]) {
            let reads = reads.iter().map(String::as_str).chain([""]);
            lines.extend(reads.map(|read| format!("INLINEASM &\"\", {effects}{write}{read}")));
        }
    }
    lines
}

/// LLVM does not print a class. But an instruction is in one exactly if two opposite pipelines can put it on
/// either side of another instruction.
#[test]
#[ignore = "needs LLVM"]
fn inline_assembly_is_classed_as_llvm_24_does() {
    const MARKER: &str = "%2:vgpr_32 = nofpexcept V_EXP_F32_e32 0, implicit $mode, implicit $exec";
    let lines = inline_assembly();
    let masks: Vec<_> = (0..class::TRANS.ilog2()).map(|bit| 1 << bit).collect();
    let mut text = String::new();
    for (number, line) in lines.iter().enumerate() {
        for &mask in &masks {
            for [first, second] in [[mask, class::TRANS], [class::TRANS, mask]] {
                let groups = format!("SCHED_GROUP_BARRIER {first}, 1, 0\nSCHED_GROUP_BARRIER {second}, 1, 0");
                text += &function_text(
                    &format!("f{number}_{first}_{second}"),
                    &format!("{line}\n{MARKER}\n{groups}"),
                );
            }
        }
    }
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    let options = ["corpus/llvm24.py", "--cpu=gfx942", "--no-verify", "schedule"];
    let output = Command::new("python3").args(options).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let scheduled = String::from_utf8(output.stdout).unwrap();
    let functions = Module::parse(&scheduled).unwrap().functions;
    let mut asm_leads = functions.iter().map(|function| {
        let first = function.blocks[0].instructions.iter().find(|instruction| !instruction.is_hint());
        first.unwrap().opcode == Some(Opcode::INLINEASM)
    });
    let mut wrong = Vec::new();
    for line in &lines {
        let obeyed =
            masks.iter().filter(|_| [asm_leads.next(), asm_leads.next()] == [Some(true), Some(false)]);
        let (theirs, ours) = (obeyed.sum::<u32>(), parse(line).classes());
        wrong.extend((theirs != ours).then(|| format!("{line}: {ours}, not {theirs}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

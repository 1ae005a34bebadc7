//! Finished assembly with a fault, and the same with the least that cures it. A line that starts with `+` is one that
//! the guard must add.

use super::{ByFunction, assembly};
use crate::asm::{self, Assembler};
use crate::ir::Instruction;
use crate::isa::Cpu;
use crate::mir::Module;
use crate::wait::Demands;

fn texts(lines: &str) -> (String, String) {
    let lines = || lines.split(['\n', '|']).map(str::trim);
    let input = lines().filter(|line| !line.starts_with('+')).flat_map(|line| [line, "\n"]).collect();
    (input, lines().flat_map(|line| [line.trim_start_matches('+'), "\n"]).collect())
}

/// `machine_ir` is the function before LLVM's wait pass. All its LDS accesses may alias.
fn assert_repairs(cpu: &str, machine_ir: &str, lines: &str) {
    let cpu: Cpu = cpu.parse().unwrap();
    let body: String = machine_ir.split('|').map(|line| format!("  {}\n", line.trim())).collect();
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n{body}...\n");
    let mut function = Module::parse(&text).unwrap().functions.remove(0);
    assert_eq!(asm::read_inline(&mut function, cpu, &Assembler::default()), None);
    let demands = Demands::new(&function, cpu, |_: &Instruction, _: &Instruction| true);
    let demands = ByFunction::from_iter([("code".to_owned(), demands)]);
    let (input, expected) = texts(lines);
    for text in [&input, &expected] {
        let guarded = assembly(text, cpu, &demands, &ByFunction::default()).unwrap();
        assert_eq!((guarded.text.as_str(), guarded.misaligned.len()), (expected.as_str(), 0));
    }
}

const WRITE: &str = "DS_WRITE_B32_gfx9 $vgpr0, $vgpr1, 0, 0, implicit $exec :: (store (s32), addrspace 3)";
const READ: &str = "$vgpr1 = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec :: (load (s32), addrspace 3)";
const FILL: &str = "GLOBAL_LOAD_LDS_DWORD $vgpr2_vgpr3, 0, 0, implicit $m0, implicit $exec";
const LOAD: &str = "$vgpr4 = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, 0, 0, implicit $exec";
const FENCE: &str = "S_WAITCNT_soft 49279";
const LOOP: &str = "S_CBRANCH_SCC1 %bb.1, implicit $scc | bb.2: | S_ENDPGM 0";

#[test]
fn a_fence_gets_its_wait_back() {
    let looping =
        ".L1: | +s_waitcnt lgkmcnt(0) | s_barrier | ds_write_b32 v0, v1 | s_cbranch_scc1 .L1 | s_endpgm";
    for fence in [FENCE, "S_WAITCNT_soft .Lgkmcnt_0"] {
        assert_repairs("gfx942", &format!("bb.1: | {fence} | S_BARRIER | {WRITE} | {LOOP}"), looping);
    }
    assert_repairs("gfx942", &format!("bb.1: | {FENCE} | bb.3: | S_BARRIER | {WRITE} | {LOOP}"), looping);
    let unfenced = looping.replace("+s_waitcnt lgkmcnt(0) |", "");
    assert_repairs("gfx942", &format!("bb.1: | S_BARRIER | {WRITE} | {LOOP}"), &unfenced);
    assert_repairs(
        "gfx1201",
        &format!("bb.1: | S_WAIT_DSCNT_soft 0 | S_BARRIER_SIGNAL_IMM -1 | {WRITE} | {LOOP}"),
        ".L1: | +s_wait_dscnt 0x0 | s_barrier_signal -1 | ds_store_b32 v0, v1 | s_cbranch_scc1 .L1 | s_endpgm",
    );
}

#[test]
fn a_fence_at_the_end_of_its_block_waits_there() {
    assert_repairs(
        "gfx942",
        &format!("{WRITE} | {FENCE} | bb.1: | S_BARRIER | {LOOP}"),
        "ds_write_b32 v0, v1 | s_mov_b32 s0, 0 | +s_waitcnt lgkmcnt(0) | .L1: | s_barrier | s_cbranch_scc1 .L1 | s_endpgm",
    );
}

#[test]
fn so_it_does_where_the_block_has_run_together_with_the_next() {
    assert_repairs(
        "gfx942",
        &format!("{WRITE} | {FENCE} | bb.1: | S_BARRIER"),
        "ds_write_b32 v0, v1 | +s_waitcnt lgkmcnt(0) | s_barrier",
    );
}

#[test]
fn a_jump_to_the_end_of_a_function_does_not_enter_the_next() {
    assert_repairs(
        "gfx942",
        &format!("{WRITE} | {FENCE} | bb.1: | S_BARRIER"),
        ".type code,@function | code: | ds_write_b32 v0, v1 | +s_waitcnt lgkmcnt(0) | s_cbranch_scc1 .L1 | s_barrier
         s_endpgm | .L1: | .Lend: | .size code, .Lend-code | .type next,@function | next: | s_barrier | s_endpgm",
    );
}

#[test]
fn a_shift_by_the_last_vgpr_borrows_a_low_pair() {
    let guarded = |cpu: &str, code: &str| {
        let text = assembly(code, cpu.parse().unwrap(), &ByFunction::default(), &ByFunction::default());
        text.unwrap().text.replace("\n\t", " | ")
    };
    for (before, low, after) in [
        ("v_lshlrev_b64 v[2:3], v7, s[0:1]", 0, "v_lshlrev_b64 v[2:3], v1, s[0:1]"),
        ("v_lshrrev_b64 v[0:1], v7, v[2:3]", 4, "v_lshrrev_b64 v[0:1], v5, v[2:3]"),
        ("v_ashrrev_i64 v[6:7], v7, v[6:7]", 0, "v_ashrrev_i64 v[0:1], v1, v[0:1]"),
        ("v_lshlrev_b64 v[0:1], v7, -1", 2, "v_lshlrev_b64 v[0:1], v3, -1"),
        ("v_lshrrev_b64 v[6:7], v7, 2.0", 0, "v_lshrrev_b64 v[0:1], v1, 2.0"),
    ] {
        let swaps = format!("v_swap_b32 v{low}, v6 | v_swap_b32 v{}, v7", low + 1);
        assert_eq!(guarded("gfx942", before), format!("{swaps} | {after} | {swaps}"));
        for (cpu, safe) in [("gfx908", before), ("gfx950", &format!("{before}\nv_mov_b32 v8, 0"))] {
            assert_eq!(guarded(cpu, safe), safe);
        }
    }
    let in_flight = guarded("gfx950", "ds_read_b32 v0, v2\n\tv_lshlrev_b64 v[2:3], v7, 1");
    assert!(
        in_flight.starts_with("ds_read_b32 v0, v2 | s_waitcnt lgkmcnt(0) | v_swap_b32 v0"),
        "{in_flight}"
    );
}

#[test]
fn a_shift_in_inline_assembly_borrows_one_too() {
    let swaps = "v_swap_b32 v0, v6\n\tv_swap_b32 v1, v7";
    let around = |shift: &str| format!(";;#ASMSTART\n\t{shift}\n\ts_nop 0\n;;#ASMEND\n");
    let cured = format!("{swaps}\n\tv_lshlrev_b64 v[2:3], v1, 1\n\t{swaps}");
    let (cpu, none) = ("gfx942".parse().unwrap(), ByFunction::default());
    let guarded =
        assembly(&around("V_LSHLREV_B64 v[2:3], v7, 1"), cpu, &ByFunction::default(), &none).unwrap();
    assert_eq!((guarded.text, guarded.errors), (around(&cured), vec![]));

    let statement = r#"INLINEASM &"s_nop 0\0Av_lshlrev_b64 v[2:3], $0, 1\0As_nop 1", 1, 1245193, $vgpr7"#;
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {statement}\n...\n");
    let mut function = Module::parse(&text).unwrap().functions.remove(0);
    asm::read_inline(&mut function, cpu, &Assembler::default());
    assert_eq!(super::shift::templates(&function, cpu)[0].1, format!("s_nop 0\n{cured}\ns_nop 1"));
    assert!(super::lacks(&function, cpu, &Demands::default(), None).error.is_some());
}

#[test]
fn every_error_of_the_checker_is_repaired_and_no_doubtful_race() {
    for code in [
        "buffer_wbl2 sc1 | +s_waitcnt vmcnt(0) | global_store_dword v0, v2, s[2:3] sc1 | s_endpgm",
        "s_waitcnt 0 | ds_read_b32 v0, v1 | +s_waitcnt lgkmcnt(0) | s_setpc_b64 s[30:31]",
        "v_mov_b32 v1, 0 | ds_write_b32 v1, v2 | +s_waitcnt lgkmcnt(0) | s_barrier | ds_read_b32 v3, v1 | s_endpgm",
        "ds_write_b32 v1, v2 | s_barrier | ds_read_b32 v3, v1 | s_endpgm",
        "v_dot2c_f32_f16 v0, v10, v11 | +s_nop 2 | v_mfma_f32_16x16x4_f32 v[4:7], v0, v1, v[4:7] | s_endpgm",
    ] {
        assert_repairs("gfx942", "S_ENDPGM 0", code);
    }
}

#[test]
fn a_wait_is_not_put_into_a_clause() {
    assert_repairs(
        "gfx1201",
        &format!("{WRITE} | {LOAD} | S_WAIT_DSCNT_soft 0 | {LOAD}"),
        "ds_store_b32 v0, v1 | +s_wait_dscnt 0x0 | s_clause 0x1 | global_load_b32 v4, v[2:3], off
         global_load_b32 v5, v[2:3], off",
    );
}

#[test]
fn a_fence_waits_for_loads_to_lds_and_no_later_ones() {
    let code = "global_load_lds_dword v[2:3], off | global_load_dword v4, v[2:3], off | +s_waitcnt vmcnt(1) | s_barrier";
    for fence in [&format!("{FENCE} | S_WAITCNT_lds_direct"), FENCE] {
        assert_repairs("gfx942:xnack-", &format!("{FILL} | {LOAD} | {fence} | S_BARRIER"), code);
    }
    let asynchronous = FILL.replace("0, 0,", "0, 0, 1,");
    let unawaited = code.replace("+s_waitcnt vmcnt(1) |", "");
    assert_repairs(
        "gfx942",
        &format!("{asynchronous} | {LOAD} | S_WAITCNT_lds_direct | S_BARRIER"),
        &unawaited,
    );
}

#[test]
fn a_read_waits_for_a_load_to_lds_unless_the_author_counts_them() {
    let (fill, read) = ("global_load_lds_dword v[2:3], off", "ds_read_b32 v1, v0");
    assert_repairs("gfx950", &format!("{FILL} | {READ}"), &format!("{fill} | +s_waitcnt vmcnt(0) | {read}"));
    assert_repairs(
        "gfx950",
        &format!("{FILL} | {FILL} | S_WAITCNT 3953 | {READ}"),
        &format!("{fill} | {fill} | s_waitcnt vmcnt(1) | {read}"),
    );
}

#[test]
fn a_register_is_not_touched_while_its_load_is_in_flight() {
    for (cpu, lines) in [
        (
            "gfx950",
            "ds_read_b32 v1, v0 | global_load_lds_dword v[2:3], off | s_waitcnt lgkmcnt(1) | +s_waitcnt lgkmcnt(0)
             v_mov_b32 v5, v1",
        ),
        ("gfx942", "ds_read_b32 v1, v0 | ds_read_b32 v2, v0 | +s_waitcnt lgkmcnt(1) | v_mov_b32 v1, 0"),
        ("gfx942", "ds_read_b32 v1, v0 | ds_read_b32 v1, v0 | ds_read_u16_d16_hi v1, v0"),
        ("gfx942", "s_load_dword s2, s[0:1], 0 | ds_read_b32 v1, v0 | +s_waitcnt lgkmcnt(0) | s_mov_b32 s3, s2"),
        ("gfx942", "flat_load_dword v4, v[0:1] | ds_read_b32 v5, v0 | +s_waitcnt vmcnt(0) lgkmcnt(0) | v_mov_b32 v6, v4"),
        (
            "gfx942",
            "ds_read_b32 v1, v0 | s_cbranch_scc1 .L1 | ds_read_b32 v2, v0 | .L1: | +s_waitcnt lgkmcnt(0) | v_mov_b32 v3, v1",
        ),
        ("gfx942", "ds_read_b32 v1, v0 | s_swappc_b64 s[30:31], s[0:1] | v_mov_b32 v3, v1"),
        ("gfx1201", "global_load_b32 v4, v[0:1], off | global_store_b32 v[0:1], v2, off | +s_wait_loadcnt 0x0 | v_mov_b32 v5, v4"),
    ] {
        assert_repairs(cpu, "", lines);
    }
}

#[test]
fn tensor_transfers_have_a_wait_between_them() {
    let load = "tensor_load_to_lds s[0:3], s[4:11]";
    let cure = "+s_wait_tensorcnt 0xa";
    assert_repairs("gfx1250", "", &format!("{load} | {cure} | {load} | s_wait_tensorcnt 0xa | {load}"));
    assert_repairs(
        "gfx1250",
        "",
        &format!(".L1: | s_wait_tensorcnt 11 | {cure} | {load} | s_cbranch_scc1 .L1"),
    );
}

#[test]
fn hazards_are_padded_on_every_cpu() {
    let wmma = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[24:31]";
    let pair = |to: u32| format!("v_dual_mov_b32 v40, v41 :: v_dual_mov_b32 v{to}, v42");
    for (cpu, lines) in [
        ("gfx950", "buffer_store_dwordx4 v[4:7], v0, s[8:11], s2 offen | +s_nop 0 | v_mov_b32 v5, 0".into()),
        ("gfx90a", "buffer_store_dwordx4 v[4:7], v0, s[8:11], s2 offen | v_mov_b32 v5, 0".into()),
        ("gfx1250", format!("{wmma} | s_nop 7 | {} | v_nop | +v_nop | +v_nop | {}", pair(43), pair(25))),
        (
            "gfx1250",
            format!(
                ".L1: | +v_nop | +v_nop | +v_nop | +v_nop | v_mov_b32 v24, 0 | {wmma} | s_cbranch_scc1 .L1"
            ),
        ),
    ] {
        assert_repairs(cpu, "", &lines);
    }
}

#[test]
fn unreadable_inline_assembly_is_passed_over() {
    let store = "buffer_store_dwordx4 v[4:7], v0, s[8:11], s2 offen";
    assert_repairs(
        "gfx950",
        "",
        &format!("{store} | ;;#ASMSTART | .long 0 | ;;#ASMEND | +s_nop 0 | v_mov_b32 v5, 0"),
    );
}

#[test]
fn no_barrier_sees_more_than_in_another_build() {
    let cpu = "gfx942".parse().unwrap();
    let (write, read) = ("ds_write_b32 v0, v1", "ds_read_b32 v1, v0");
    let guard = |text: &str, allowed| assembly(text, cpu, &ByFunction::default(), &allowed).unwrap();
    let other =
        guard(&texts(&format!("{write} | s_waitcnt 0 | {read} | s_barrier")).0, ByFunction::default());
    let (input, expected) = texts(&format!("{write} | {read} | +s_waitcnt lgkmcnt(1) | s_barrier"));
    assert_eq!(guard(&input, other.at_barriers).text, expected);
}

#[test]
fn machine_ir_gets_its_padding_inside_and_around_inline_assembly() {
    let cpu = "gfx942".parse().unwrap();
    let text = "---\nname: f\nbody: |\n  bb.0:
    INLINEASM &\"v_exp_f32 v0, v1\\0Av_exp_f32 v3, v1\\0Av_add_f32 v2, v3, v3\\0Av_exp_f32 v0, v1\", 1
    $vgpr4 = V_MOV_B32_e32 $vgpr0, implicit $exec\n...\n";
    let mut function = Module::parse(text).unwrap().functions.remove(0);
    assert_eq!(asm::read_inline(&mut function, cpu, &Assembler::default()), None);
    let lacks = super::lacks(&function, cpu, &Demands::default(), None);
    let repaired = super::with_insertions(&function, lacks.insertions);
    let [statement, nop, _] = repaired.instructions().collect::<Vec<_>>()[..] else { panic!("{repaired:?}") };
    let lines: Vec<_> = statement.inline_asm.as_ref().unwrap().text.lines().map(str::trim).collect();
    assert_eq!(lines[1..4], ["v_exp_f32 v3, v1", "s_nop 0", "v_add_f32 v2, v3, v3"]);
    assert_eq!((nop.opcode, nop.immediate(0)), (Some(crate::isa::Opcode::S_NOP), Some(0)));
}

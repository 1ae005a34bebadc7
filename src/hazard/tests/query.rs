//! The pair query that the scheduler asks.

use crate::asm::Listing;
use crate::hazard::{Gap, Rules};
use crate::ir::Instruction;
use crate::isa::Cpu;
use crate::mir::Module;

const BF16: &str = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[0:7]";
const OWN_C: &str = "v_wmma_f32_16x16x32_bf16 v[0:7], v[8:15], v[16:23], v[24:31]";
const IU8: &str = "v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[0:7]";
const SPARSE: &str = "v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32";

/// The rules that count VALU instructions: name, CPU, producer, consumer, and how many must lie between.
pub const CASES: [(&str, &str, &str, &str, u8); 19] = [
    ("wmma-ab", "gfx1250", BF16, "v_wmma_f32_16x16x32_bf16 v[40:47], v[0:7], v[16:23], 0", 5),
    ("wmma-ab", "gfx1250", IU8, "v_wmma_f32_16x16x32_bf16 v[40:47], v[8:15], v[6:13], 0", 9),
    ("wmma-ab", "gfx1250", SPARSE, "v_wmma_f32_16x16x32_bf16 v[40:47], v[0:7], v[16:23], 0", 3),
    ("wmma-ab", "gfx1250", BF16, BF16, 0),
    (
        "wmma-ab",
        "gfx1201",
        "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]",
        "v_wmma_f32_16x16x16_f16 v[16:23], v[4:7], v[12:15], v[16:23]",
        1,
    ),
    ("wmma-index", "gfx1250", BF16, "v_swmmac_f32_16x16x64_f16 v[40:47], v[8:15], v[16:31], v7", 5),
    ("wmma-index", "gfx1250", BF16, "v_swmmac_f32_16x16x64_f16 v[40:47], v[8:15], v[16:31], v8", 0),
    ("wmma-valu", "gfx1250", BF16, "v_exp_f32 v40, v7", 4),
    ("wmma-valu", "gfx1250", IU8, "v_dual_mov_b32 v40, v41 :: v_dual_mov_b32 v43, v2", 8),
    ("wmma-valu", "gfx1250", SPARSE, "v_mov_b32 v0, 0", 2),
    ("wmma-valu", "gfx1250", BF16, "ds_store_b32 v40, v7", 0),
    ("wmma-overwrite-ab", "gfx1250", BF16, "v_mov_b32 v23, 0", 4),
    ("wmma-overwrite-ab", "gfx1250", BF16, "v_mov_b32 v24, v23", 0),
    ("wmma-overwrite-c", "gfx1250", OWN_C, "v_mov_b32 v31, 0", 4),
    ("wmma-overwrite-c", "gfx1250", OWN_C, "v_mov_b32 v32, v31", 0),
    ("trans-coexecution", "gfx1250", "v_exp_f32 v0, v1", "v_mov_b32 v2, v0", 1),
    ("trans-coexecution", "gfx1250", "v_exp_f32 v0, v1", "v_mov_b32 v1, 0", 1),
    ("trans-coexecution", "gfx1250", "v_exp_f32 v0, v1", "v_log_f32 v2, v0", 0),
    ("trans-coexecution", "gfx1201", "v_exp_f32 v0, v1", "v_mov_b32 v2, v0", 0),
];

fn ask(cpu: Cpu, first: &Instruction, second: &Instruction) -> (Gap, bool) {
    let rules = Rules::new(cpu);
    let (first, second) = ((first, &rules.profile(first)), (second, &rules.profile(second)));
    (rules.between(first, second), rules.breaks_clause(first, second))
}

fn ask_mir(cpu: &str, body: &str) -> (Gap, bool) {
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n...\n", body.replace('\n', "\n    "));
    let module = Module::parse(&text).unwrap();
    let instructions = &module.functions[0].blocks.raw[0].instructions;
    let [.., first, second] = &instructions[..] else { panic!("{body}") };
    ask(cpu.parse().unwrap(), first, second)
}

#[test]
fn wmma_and_trans_rules_count_valu_instructions() {
    for (rule, cpu, producer, consumer, valu) in CASES {
        let text = format!("{producer}\n{consumer}");
        let listing = Listing::parse(&text, cpu.parse().ok()).unwrap();
        let pair = &listing.functions[0].blocks.raw[0].instructions;
        assert_eq!(ask(listing.cpu, &pair[0], &pair[1]).0, Gap { wait_states: 0, valu }, "{rule}\n{text}");
    }
}

#[test]
fn virtual_registers_are_compared_by_lane() {
    let mfma = |result: &str, c: &str| {
        format!(
            "{result} = V_MFMA_F32_16X16X16F16_vgprcd_e64 undef %8:vreg_64, undef %8, {c}, 0, 0, 0, implicit $exec"
        )
    };
    let first = mfma("undef %0.sub0_sub1_sub2_sub3:vreg_256", "0");
    let after = |second: &str| ask_mir("gfx942", &format!("{first}\n{second}")).0.wait_states;
    assert_eq!(after("%1:vgpr_32 = V_MOV_B32_e32 %0.sub3, implicit $exec"), 7);
    assert_eq!(after("%1:vgpr_32 = V_MOV_B32_e32 %0.sub4, implicit $exec"), 0);
    assert_eq!(after(&mfma("%1:vreg_128", "%0.sub0_sub1_sub2_sub3")), 0);
    assert_eq!(after(&mfma("%1:vreg_128", "%0.sub2_sub3_sub4_sub5")), 5);
}

#[test]
fn a_bundle_fills_part_of_its_own_gap() {
    let body = "$sgpr0 = V_READFIRSTLANE_B32 $vgpr0, implicit $exec
BUNDLE {
  S_NOP 1
  $vgpr1 = GLOBAL_LOAD_DWORD_SADDR $sgpr0_sgpr1, $vgpr2, 0, 0, implicit $exec
}";
    assert_eq!(ask_mir("gfx90a", body).0.wait_states, 3);
}

#[test]
fn a_store_after_a_load_breaks_a_clause_unless_xnack_is_off() {
    let load = "%0:vgpr_32 = GLOBAL_LOAD_DWORD undef %1:vreg_64, 0, 0, implicit $exec";
    let store = "GLOBAL_STORE_DWORD undef %1:vreg_64, undef %2:vgpr_32, 0, 0, implicit $exec";
    assert!(ask_mir("gfx942", &format!("{load}\n{store}")).1);
    assert!(!ask_mir("gfx942", &format!("{store}\n{load}")).1);
    assert!(!ask_mir("gfx942:xnack-", &format!("{load}\n{store}")).1);
}

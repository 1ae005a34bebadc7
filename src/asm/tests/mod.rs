//! Assembly is read into the instructions and the blocks that MIR would have, or refused.

mod kernels;
mod offsets;
mod sizes;
mod traces;

use super::{Assembler, Cause, Listing, ParseError};
use crate::ir::{Instruction, Operand, Origin};
use crate::mir::Module;

fn read<'a>(cpu: &str, text: &'a str) -> Result<Listing<'a>, ParseError> {
    Listing::parse_with(text, cpu.parse().ok(), &Assembler { programs: Vec::new(), arguments: Vec::new() })
}

fn only(cpu: &str, text: &str) -> Instruction {
    read(cpu, text).expect(text).functions.remove(0).blocks.raw.remove(0).instructions.remove(0)
}

/// Each function's name, and each of its blocks' length and successors.
fn shape(text: &str) -> String {
    let function = |function: &crate::ir::Function| {
        let blocks = function.blocks.iter().map(|block| {
            let successors: Vec<_> = block.successors.iter().map(|next| next.index()).collect();
            format!(" {}{successors:?}", block.instructions.len())
        });
        format!("{}:{}", function.name, blocks.collect::<String>())
    };
    read("gfx942", text).expect(text).functions.iter().map(function).collect::<Vec<_>>().join("; ")
}

#[test]
fn instructions_are_those_of_mir() {
    const EXEC: &str = "implicit $exec";
    const MODE: &str = "implicit $mode, implicit $exec";
    for (assembly, mir, implicit) in [
        ("v_add_f32 v0, s1, v2", "$vgpr0 = V_ADD_F32_e32 $sgpr1, $vgpr2", MODE),
        ("v_add_f32 v0, v2, s1", "$vgpr0 = V_ADD_F32_e64 0, $vgpr2, 0, $sgpr1, 0, 0", MODE),
        ("V_ADD_F32 V0, -V1, |V2|", "$vgpr0 = V_ADD_F32_e64 1, $vgpr1, 2, $vgpr2, 0, 0", MODE),
        ("v_fmac_f32_e32 v0 v1 v2", "$vgpr0 = V_FMAC_F32_e32 $vgpr1, $vgpr2, $vgpr0", MODE),
        ("v_cmp_eq_u32 vcc, 0x10, v[1]", "V_CMP_EQ_U32_e32 16, $vgpr1, implicit-def $vcc", EXEC),
        ("v_swap_b32 v0, v1", "$vgpr0, $vgpr1 = V_SWAP_B32 $vgpr1, $vgpr0", EXEC),
        ("v_accvgpr_read v0, acc3", "$vgpr0 = V_ACCVGPR_READ_B32_e64 $agpr3", EXEC),
        ("ds_read_b32 v0, v1 offset:010", "$vgpr0 = DS_READ_B32_gfx9 $vgpr1, 8, 0", EXEC),
        (
            "v_pk_add_f16 v0, v1, v2 op_sel:[0,1] op_sel_hi:[0,1]",
            "$vgpr0 = V_PK_ADD_F16 0, $vgpr1, 12, $vgpr2, 0, 0, 0, 0, 0",
            MODE,
        ),
        (
            "global_load_dword a0, v1, s[2:3] offset:-8",
            "$agpr0 = GLOBAL_LOAD_DWORD_SADDR $sgpr2_sgpr3, $vgpr1, -8, 0",
            EXEC,
        ),
        ("s_getreg_b32 s0, hwreg(HW_REG_MODE, 0, 2)", "$sgpr0 = S_GETREG_B32 2049", "implicit $mode"),
    ] {
        let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {mir}, {implicit}\n...\n");
        let expected = &Module::parse(&text).unwrap().functions[0].blocks.raw[0].instructions[0];
        let got = only("gfx942", assembly);
        assert_eq!((got.opcode, got.operands), (expected.opcode, expected.operands.clone()), "{assembly}");
    }
}

#[test]
fn modifiers_choose_the_opcode() {
    for (cpu, assembly, opcode) in [
        ("gfx942", "buffer_atomic_add v0, v1, s[0:3], 0 offen", "BUFFER_ATOMIC_ADD_OFFEN"),
        ("gfx942", "buffer_atomic_add v0, v1, s[0:3], 0 offen sc0", "BUFFER_ATOMIC_ADD_OFFEN_RTN"),
        ("gfx90a", "buffer_load_dword v1, s[0:3], 0 idxen lds scc", "BUFFER_LOAD_DWORD_LDS_IDXEN"),
        ("gfx942", "v_mov_b32 v0, v1 src0_sel:BYTE_1", "V_MOV_B32_sdwa"),
        ("gfx942", "v_mov_b32 v0, v1 row_mirror", "V_MOV_B32_dpp"),
        ("gfx908", "image_load v[0:2], v[4:5], s[0:7] dmask:0x7 unorm", "IMAGE_LOAD_V1_V1"),
        ("gfx942", "v_dot4c_i32_i8 v0, v1, v2 quad_perm:[0,1,2,3]", "V_DOT4C_I32_I8_dpp"),
        ("gfx908", "v_mad_u16 v0, v1, v2, v3", "V_MAD_U16_gfx9_e64"),
        ("gfx90a", "ds_gws_init v0 gds", "DS_GWS_INIT"),
        ("gfx1250", "v_mov_b16_e32 v0.h, v1.l", "V_MOV_B16_t16_e32"),
        ("gfx1201", "ds_load_b64 v[0:1], v2", "DS_READ_B64_gfx9"),
    ] {
        assert_eq!(only(cpu, assembly).opcode.unwrap().name(), opcode);
    }
}

#[test]
fn wait_counts_are_encoded() {
    for (cpu, assembly, value) in [
        ("gfx942", "s_waitcnt lgkmcnt(0)", 0xc07f),
        ("gfx942", "s_waitcnt vmcnt(17) & lgkmcnt(3)", 0x4371),
        ("gfx942", "s_waitcnt vmcnt(0) expcnt(0), lgkmcnt_sat(99)", 0x0f00),
        ("gfx942", "s_waitcnt 0", 0),
        ("gfx1250", "s_wait_dscnt 0x3", 3),
    ] {
        assert_eq!(only(cpu, assembly).operands[0], Operand::Immediate(value), "{assembly}");
    }
}

#[test]
fn gfx1250_has_pairs_and_high_registers() {
    let pair = only("gfx1250", "v_dual_mov_b32 v0, v1 :: v_dual_cndmask_b32 v3, v4, v5");
    let opcodes: Vec<_> = pair.members().map(|member| member.opcode.unwrap().name()).collect();
    assert_eq!(opcodes, ["V_MOV_B32_e32", "V_CNDMASK_B32_e32"]);
    let high =
        only("gfx1250", "v_add_f64_e64 v[0:1] /*v[256:257]*/, -|v[2:3] /*v[514:515]*/|, v[4:5] /*v6*/");
    assert_eq!(high, only("gfx1250", "v_add_f64_e64 v[256:257], -|v[514:515]|, v[4:5]"));
}

#[test]
fn the_cpu_comes_from_the_caller_or_the_file() {
    let text = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-\"\ns_endpgm";
    for (asked, xnack) in [("", false), ("gfx90a", false), ("gfx90a:xnack+", true)] {
        let cpu = read(asked, text).unwrap().cpu;
        assert_eq!((cpu.name(), cpu.xnack()), ("gfx90a", xnack));
    }
    assert!(matches!(read("gfx942", text).unwrap_err().cause, Cause::OtherCpu { .. }));
    let other = read("gfx942", &text.replace("gfx90a", "gfx906")).unwrap_err();
    assert!(matches!(other.cause, Cause::OtherCpu { .. }));
    assert!(read("gfx942", &text.replace("gfx90a", "gfx9-4-generic")).is_ok());
    assert_eq!(read("", "s_endpgm").unwrap_err().cause, Cause::NoCpu);
}

#[test]
fn lines_and_texts_survive_comments_and_metadata() {
    let text = "# 1 \"k.s\"\n.file \"a/*b;\"\n/* s_nop 0\n*/ x = 4\n.amdgpu_metadata\n a: b\n.end_amdgpu_metadata\n\
                l: s_mov_b32 s0, x ; note\r\n";
    let listing = read("gfx942", text).unwrap();
    assert_eq!((listing.line_of(Origin::new(0)), listing.text_of(Origin::new(0))), (8, "s_mov_b32 s0, x"));
}

#[test]
fn functions_and_blocks_follow_the_jumps() {
    let two = ".type f,@function\nf: s_nop 0\n.L1: s_cbranch_scc1 .L1\ns_setpc_b64 s[30:31]\n.fill 4, 4, 0\n\
               .section .rodata\n.long 1\n.text\n.type g,@function\ng: s_endpgm";
    assert_eq!(shape(two), "f: 1[1] 1[1, 2] 1[]; g: 1[]");
    assert_eq!(shape(&two.to_uppercase()), shape(two).to_uppercase());
    assert_eq!(shape(&two.replace("scc1 .L1", "scc1 g")), "f: 2[2, 1] 1[] 1[]");
    assert_eq!(
        shape(".type f,@function\nf: s_nop 0\n.Lend: .size f, .Lend-f\n.type g,@function\ng: s_endpgm"),
        "f: 1[]; g: 1[]"
    );
    assert_eq!(shape("s_cbranch_vccz end\ns_nop 0\nend:"), "code: 1[2, 1] 1[2] 0[]");
}

#[test]
fn long_jumps_are_followed() {
    let jump =
        |sum: &str| format!("top: s_getpc_b64 s[0:1]\n.Lpc: {sum}\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]");
    assert_eq!(shape(&jump("s_add_u32 s0, s0, (top-.Lpc)&4294967295")), "top: 4[0]");
    assert_eq!(shape(&jump("s_add_i32 s2, top, 4\ns_add_u32 s0, s0, s2")), "top: 5[0]");
    assert_eq!(shape(&jump("s_add_u32 s0, s0, callee@rel32@lo+4")), "top: 4[]");
    let table = jump("s_add_u32 s0, s0, top-.Lpc\ns_add_u32 s0, s0, s9");
    assert_eq!(read("gfx942", &table).unwrap_err().cause, Cause::ComputedJump);
}

#[test]
fn a_computed_jump_is_a_tail_call_unless_it_could_land_inside_a_function() {
    let with = |line: &str| {
        format!(
            ".type f,@function\nf: s_cbranch_scc1 .L1\n{line}\n.L1: s_setpc_b64 s[4:5]\n.Lend: .size f, .Lend-f"
        )
    };
    for line in ["s_mov_b32 s4, f@abs32@lo", "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, g@gotpcrel32@lo+4"] {
        assert!(shape(&with(line)).ends_with(" 1[]"), "{line}");
    }
    for line in ["s_mov_b32 s4, .L1@abs32@lo", "s_getpc_b64 s[0:1]", ".data\n.quad .L1\n.text", "here = ."] {
        assert_eq!(read("gfx942", &with(line)).unwrap_err().cause, Cause::ComputedJump, "{line}");
    }
}

#[test]
fn limits() {
    for (text, message) in [
        (format!("v_mov_b32 v0{}", ", 0".repeat(400_000)), "1048576 bytes in an instruction"),
        ("s_nop 0\n".repeat(1_000_001), "1000000 instructions"),
        ("l:".repeat(4_000_001), "4000000 statements"),
    ] {
        let error = read("gfx942", &text).expect_err(message);
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn a_disassembly_is_followed_by_address() {
    let text = "k.o:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n0000000000001000 <k>:
\ts_mov_b32 s0, 0x1234     // 000000001000: BE8000FF 00001234
\tv_fma_f32 v0, v0, v0, v0 // 000000001008: D1CB0000 04020100
\ts_cbranch_scc1 65533     // 000000001010: BF85FFFD <k+0x8>
\ts_endpgm                 // 000000001014: BF810000
\t\t...
0000000000001100 <l>:
\ts_endpgm                 // 000000001100: BF810000";
    assert_eq!(shape(text), "k: 1[1] 2[1, 2] 1[]; l: 1[]");
    let filled = text.replace("\t\t...", "\ts_nop 0 // 000000001018: BF800000\n\t\t...");
    assert_eq!(shape(&filled), shape(text));
    assert_eq!(read("gfx942", &filled.replace("65533", "1")).unwrap_err().cause, Cause::DataInCode);
    assert!(matches!(
        read("gfx942", &text.replace("65533", "65534")).unwrap_err().cause,
        Cause::NoSuchTarget(_)
    ));
}

#[test]
fn what_cannot_be_understood_is_refused_at_its_line() {
    for (line, message) in [
        ("v_frob_b32 v0", "gfx942 has no instruction `v_frob_b32`"),
        ("v_mfma_f32_16x16x32_f16 a[0:3], v[0:3], v[0:3], 0", "gfx942 has no instruction"),
        ("v_mov_b32 v0", "these are not operands of `v_mov_b32`"),
        ("v_mov_b32 v[0:1], 0", "these are not operands"),
        ("v_mov_b32 v0, v[base+1]", "cannot read `v[base+1]`"),
        ("v_mov_b32 v0, s200", "cannot read"),
        ("v_add_f32 v0, (v1), v2", "cannot read"),
        ("s_nop COUNT", "cannot read"),
        ("s_waitcnt vmcnt(64)", "cannot read"),
        ("s_branch nowhere", "cannot follow this jump"),
        ("s_branch 3", "no instruction starts at its offset"),
        ("s_setpc_b64 s[4:5]", "computed at run time"),
        (".long 0xd3d94000", "this data may be executed"),
        (".rept 4", "`.rept` must be expanded"),
        (".if 0", "`.if` must be expanded"),
        ("/* s_nop 0", "never closed"),
        (".amdhsa_kernel k", "never closed"),
        ("; note\rs_nop 0", "carriage return"),
        ("start:", "already defined"),
    ] {
        let error = read("gfx942", &format!("start: s_nop 0\n{line}\ns_endpgm")).expect_err(line);
        assert!(error.line == Some(2) && error.to_string().contains(message), "{line}: {error}");
    }
    assert_eq!(Listing::parse("; nothing", "gfx942".parse().ok()).unwrap_err().cause, Cause::Empty);
}

#[test]
fn a_missing_assembler_is_named() {
    let assembler = Assembler { programs: vec!["/nonexistent/llvm-mc".into()], arguments: Vec::new() };
    let error = Listing::parse_with(".macro m\n.endm", "gfx942".parse().ok(), &assembler).unwrap_err();
    assert!(error.to_string().contains("`/nonexistent/llvm-mc` could not be run"), "{error}");
}

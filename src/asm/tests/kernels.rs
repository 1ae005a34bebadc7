//! What is stated about a kernel, and about an instruction beyond its operands.

use super::{only, read, shape};
use crate::asm::Cause;
use crate::ir::Operand;

/// For each function, its work-item ids and its largest work-group.
fn launches(text: &str) -> Vec<(Option<u8>, Option<u32>)> {
    let functions = read("gfx942", text).expect(text).functions.into_iter().map(|own| own.attributes);
    functions.map(|own| (own.work_item_ids, own.work_group_size.map(|size| size.1))).collect()
}

#[test]
fn descriptors_and_metadata_describe_kernels() {
    let with = |line: &str| {
        format!(
            "k: s_endpgm\n.type f,@function\nf: s_setpc_b64 s[30:31]\nl: s_endpgm\n.rodata\n\
             .amdhsa_kernel k\n{line}\n.end_amdhsa_kernel\n.amdhsa_kernel l\n.end_amdhsa_kernel\n\
             .amdgpu_metadata\n---\namdhsa.kernels:\n\
             - .args:\n  - {{ .symbol: l.kd, .size: 8 }}\n  .max_flat_workgroup_size: 256\n  .symbol: 'k.kd'\n\
             - {{ .symbol: l.kd }}\n...\n.end_amdgpu_metadata"
        )
    };
    let stated = with(".amdhsa_system_vgpr_workitem_id 2 // x, y and z");
    assert_eq!(launches(&stated), [(Some(3), Some(256)), (None, None), (Some(1), None)]);
    assert_eq!(launches(&stated.replace('\n', "\r\n")), launches(&stated));
    for unsure in [".amdhsa_system_vgpr_workitem_id IDS", ".if 0\n.endif", "/*\n.amdhsa_next_free_vgpr 1\n*/"]
    {
        assert_eq!(launches(&with(unsure))[0], (None, Some(256)), "{unsure}");
    }
    assert_eq!(launches(&stated.replace("k: s_endpgm", "k: s_branch l")), [(None, None)]);
}

#[test]
fn sdwa_reads_the_result_that_it_keeps_in_part() {
    let result = only("gfx942", "v_mov_b32 v7, 0").registers().next().unwrap().register;
    for (modifiers, reads) in [
        ("dst_sel:WORD_1", true),
        ("dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE", true),
        ("dst_sel:WORD_1 dst_unused:UNUSED_PAD", false),
        ("dst_sel:DWORD dst_unused:UNUSED_PRESERVE", false),
        ("src0_sel:WORD_1", false),
    ] {
        let instruction = only("gfx942", &format!("v_mov_b32_sdwa v7, v1 {modifiers}"));
        let found = instruction.registers().any(|own| own.reads() && own.register == result);
        assert_eq!(found, reads, "{modifiers}");
    }
}

#[test]
fn cache_bits_are_kept() {
    for (cpu, text, has) in [
        ("gfx942", "global_load_dword v0, v[2:3], off", false),
        ("gfx942", "global_load_dword v0, v[2:3], off nt", false),
        ("gfx942", "global_load_dword v0, v[2:3], off nt sc1", true),
        ("gfx90a", "buffer_load_dword v0, off, s[0:3], 0 slc", true),
        ("gfx90a", "s_load_dword s0, s[2:3], 0 glc", true),
    ] {
        assert_eq!(only(cpu, text).has_cache_policy(), has, "{text}");
    }
}

#[test]
fn a_marked_literal_is_its_number() {
    assert_eq!(only("gfx942", "s_mov_b32 s0, lit(0x3)").operands[1], Operand::Immediate(3));
}

#[test]
fn early_steppings_and_generic_targets_are_read() {
    let cpu = |asked, stated: &str| {
        let text = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{stated}\"\ns_endpgm");
        read(asked, &text)
            .map(|listing| (listing.cpu.name(), listing.cpu.xnack()))
            .map_err(|error| error.cause)
    };
    assert_eq!(cpu("", "gfx940:xnack-"), Ok(("gfx942", false)));
    assert_eq!(cpu("gfx941", "gfx942"), Ok(("gfx942", true)));
    assert_eq!(cpu("", "gfx9-4-generic:xnack-"), Ok(("gfx950", false)));
    assert_eq!(cpu("gfx942", "gfx9-4-generic:xnack-"), Ok(("gfx942", false)));
    assert!(matches!(cpu("gfx90a", "gfx9-4-generic"), Err(Cause::OtherCpu { .. })));
}

#[test]
fn a_disassembly_may_name_a_label_that_it_does_not_list() {
    let text = "0000000000000000 <k>:\n\ts_cbranch_scc1 first // 000000000000: BF850001\n\
                \ts_nop 0 // 000000000004: BF800000\n0000000000000008 <second>:\n\ts_endpgm // 000000000008: BF810000";
    assert_eq!(shape(text), "k: 1[2, 1] 1[2] 1[]");
}

//! Each kernel body reads a, b, c and d from v4 to v7, and leaves its result in v8.

use super::difference;

const FUSED: &str = "v_mul_f32 v8, v6, v7; v_fmac_f32 v8, v4, v5";

fn kernel(body: &str) -> String {
    let lines = body.replace("; ", "\n").replace('#', ";");
    format!(
        "kernel:\nv_lshlrev_b32 v1, 4, v0\nglobal_load_dwordx4 v[4:7], v1, s[0:1]\n{lines}\n\
         global_store_dword v1, v8, s[2:3]\ns_endpgm\n"
    )
}

fn compare(cpu: &str, ours: &str, stock: &str) -> Option<String> {
    let text = |body| match kernel(body) {
        text if cpu.starts_with("gfx9") => text,
        text => text.replace("dwordx4", "b128").replace("_dword ", "_b32 "),
    };
    difference(&text(ours), &text(stock), cpu.parse().unwrap())
}

/// `same` are other ways to write `stock`, and `different` are not.
fn check(cpu: &str, stock: &str, same: &[&str], different: &[&str]) {
    for ours in same {
        assert_eq!(compare(cpu, ours, stock), None, "{ours}");
    }
    for ours in different {
        let found = compare(cpu, ours, stock).unwrap_or_default();
        assert!(found.contains("nothing equal"), "{ours}: {found}");
    }
}

#[test]
fn it_matters_which_product_is_fused() {
    let same = [
        "v_mul_f32_e64 v9, v7, v6; v_fma_f32 v8, v5, v4, v9",
        "v_mul_f32 v9, -v6, v7; v_fma_f32 v8, -v4, -v5, -v9",
        "v_mov_b32 v10, v7; v_pk_mul_f32 v[8:9], v[6:7], v[10:11] op_sel_hi:[0,0]; v_fmac_f32 v8, v4, v5",
    ];
    let different = [
        "v_mul_f32 v8, v4, v5; v_fmac_f32 v8, v6, v7",
        "v_mul_f32 v8, v6, v7; v_mul_f32 v9, v4, v5; v_add_f32 v8, v8, v9",
        "v_mul_f32 v8, v6, v7; v_fma_f32 v8, -v4, v5, v8",
        "v_mul_f32 v8, |v6|, v7; v_fmac_f32 v8, v4, v5",
        "v_mul_f32 v8, v6, v7; v_fma_f32 v8, v4, v5, v8 clamp",
        "v_mul_f32 v8, v6, v7; v_fmac_f32 v8, v4, v5; v_xor_b32 v8, 0x80000000, v8",
    ];
    check("gfx942", FUSED, &same, &different);
    let found = compare("gfx942", different[0], FUSED);
    assert_eq!(found.unwrap(), "the stock compile computes nothing equal to its `v_mul_f32 v8, v4, v5`");
}

#[test]
fn sums_commute_but_do_not_regroup() {
    let same = [
        "v_subrev_f32 v8, v5, v4; v_add_f32 v8, v6, v8",
        "v_xor_b32 v5, 0x80000000, v5; v_add_f32 v8, v5, v4; v_fma_f32 v8, v8, 1.0, v6",
    ];
    let different = [
        "v_sub_f32 v8, v6, v5; v_add_f32 v8, v8, v4",
        // The sign of a zero differs.
        "v_sub_f32 v8, v5, v4; v_sub_f32 v8, v6, v8",
    ];
    check("gfx942", "v_sub_f32 v8, v4, v5; v_add_f32 v8, v8, v6", &same, &different);
}

#[test]
fn constants_count_by_value() {
    let same = ["v_fmamk_f32 v8, v4, 0x3f000000, v5", "s_mov_b32 s9, 0.5; v_fma_f32 v8, s9, v4, v5"];
    let different = ["v_fmamk_f32 v8, v4, 0x3f000001, v5", "v_fmaak_f32 v8, v4, v5, 0x3f000000"];
    check("gfx942", "v_fma_f32 v8, v4, 0.5, v5", &same, &different);
}

#[test]
fn halves_are_followed_and_widening_is_exact() {
    let stock = "v_lshrrev_b32 v9, 16, v4; v_cvt_f32_f16 v9, v9; v_mul_f32 v8, v9, v5";
    let same = [
        "v_cvt_f32_f16_sdwa v9, v4 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1; v_mul_f32 v8, v9, v5",
        "v_fma_mix_f32 v8, v4, v5, neg(0) op_sel:[1,0,0] op_sel_hi:[1,0,0]",
    ];
    let different = [
        "v_fma_mix_f32 v8, v4, v5, neg(0) op_sel_hi:[1,0,0]",
        "v_fma_mix_f32 v8, v4, v5, 0 op_sel:[1,0,0] op_sel_hi:[1,0,0]",
    ];
    check("gfx942", stock, &same, &different);
}

#[test]
fn narrowing_rounds() {
    let stock = "v_cvt_f16_f32 v8, v4; v_cvt_f16_f32 v9, v5; v_pack_b32_f16 v8, v8, v9";
    let different =
        ["v_cvt_pk_f16_f32 v8, v5, v4", "v_cvt_pkrtz_f16_f32 v8, v4, v5", "v_cvt_pk_bf16_f32 v8, v4, v5"];
    check("gfx950", stock, &["v_cvt_pk_f16_f32 v8, v4, v5"], &different);
}

#[test]
fn a_load_is_known_by_its_address() {
    let load = |offset| {
        format!("v_add_u32 v2, 4, v1; global_load_dword v9, v2, s[0:1] offset:{offset}; v_exp_f32 v8, v9")
    };
    check("gfx942", "v_exp_f32 v8, v6", &[&load(4)], &[&load(8), &load(4).replace("s[0:1]", "s[4:5]")]);
    let lds = "ds_read_b32 v9, v1; s_barrier; ds_read_b32 v10, v1; v_sub_f32 v8, ";
    check("gfx942", &format!("{lds}v9, v10"), &[], &[&format!("{lds}v10, v9")]);
}

#[test]
fn copies_and_spills_are_looked_through() {
    let through = |copy: &str| format!("{copy}; v_mul_f32 v8, v6, v9; v_fmac_f32 v8, v4, v5");
    let same = [
        "v_accvgpr_write_b32 a3, v7; v_accvgpr_read_b32 v9, a3",
        "scratch_store_dwordx2 off, v[6:7], off offset:8; scratch_load_dword v9, off, off offset:12",
        "v_readfirstlane_b32 s9, v7; v_writelane_b32 v20, s9, 3; v_readlane_b32 s10, v20, 3; v_mov_b32 v9, s10",
    ];
    for copy in same {
        check("gfx942", FUSED, &[&through(copy)], &[&through(&copy.replace('7', "5").replace("6:5", "4:5"))]);
    }
}

#[test]
fn a_pair_reads_before_it_writes_and_high_registers_are_distinct() {
    let same = [
        "v_dual_mov_b32 v6, v4 :: v_dual_mul_f32 v9, v6, v7; v_fma_f32 v8, v6, v5, v9",
        "v_mul_f32 v4 /*v260*/, v6, v7; v_fma_f32 v8, v4, v5, v4 /*v260*/",
    ];
    check("gfx1250", FUSED, &same, &["v_mul_f32 v4 /*v260*/, v6, v7; v_fma_f32 v8, v4, v5, |v4| /*v260*/"]);
}

#[test]
fn what_a_loop_carries_is_followed() {
    let with =
        |body: &str| format!("v_mov_b32 v8, 0; v_mov_b32 v9, 0; .Lloop:; {body}; s_cbranch_scc1 .Lloop");
    let stock = with("v_add_f32 v10, v8, v4; v_add_f32 v9, v9, v5; v_mov_b32 v8, v10");
    let same = with("v_pk_add_f32 v[8:9], v[4:5], v[8:9]");
    // The first trip is the same.
    let crossed = with("v_pk_add_f32 v[8:9], v[4:5], v[8:9] op_sel:[0,1] op_sel_hi:[1,0]");
    check("gfx942", &stock, &[&same], &[&crossed]);
}

#[test]
fn a_branch_equals_a_selection() {
    let stock =
        "v_cmp_lt_f32 vcc, v4, v5; v_exp_f32 v9, v6; v_log_f32 v10, v7; v_cndmask_b32 v8, v10, v9, vcc";
    // The first arm overwrites v7, which only the other lanes need.
    let branch = "v_cmp_ngt_f32 vcc, v5, v4; s_and_saveexec_b64 s[8:9], vcc; s_cbranch_execz .Lelse; \
        v_mov_b32 v7, v6; v_exp_f32 v8, v7; .Lelse:; s_or_saveexec_b64 s[8:9], s[8:9]; \
        s_xor_b64 exec, exec, s[8:9]; v_log_f32 v8, v7; s_or_b64 exec, exec, s[8:9]";
    check("gfx942", stock, &[branch], &[&branch.replace("ngt", "ge"), &branch.replace("v7, v6", "v7, v5")]);
}

#[test]
fn an_undefined_register_holds_nothing() {
    let with = |register: u32| {
        format!(
            "# implicit-def: $vgpr{register}; s_cbranch_scc1 .Lend; v_exp_f32 v{register}, v4; .Lend:; v_log_f32 v8, v{register}"
        )
    };
    check("gfx942", &with(5), &[&with(6)], &[&with(6).replace("vgpr6", "vgpr7")]);
}

#[test]
fn matrix_products_keep_their_order() {
    let chain = |first: &str, second: &str| {
        format!(
            "v_mfma_f32_16x16x4_f32 v[8:11], {first}, 0; v_mfma_f32_16x16x4_f32 v[8:11], {second}, v[8:11]"
        )
    };
    let stock = chain("v4, v5", "v6, v7");
    check("gfx942", &stock, &[&stock.replacen(", 0", ", v[12:15]", 1)], &[&chain("v6, v7", "v4, v5")]);
}

#[test]
fn modes_must_agree() {
    let with = |mode: u32| format!("{}.amdhsa_float_denorm_mode_32 {mode}\n", kernel(FUSED));
    let cpu = "gfx942".parse().unwrap();
    assert_eq!(difference(&with(3), &with(3), cpu), None);
    assert!(difference(&with(3), &with(0), cpu).unwrap().contains("modes"));
    check("gfx1201", FUSED, &[], &[&format!("s_denorm_mode 12; {FUSED}")]);
}

#[test]
fn what_cannot_be_followed_is_a_difference() {
    for body in ["v_unheard_of v8", "s_swappc_b64 s[30:31], s[4:5]", "s_movrels_b32 s4, s5", "v_mov_b32"] {
        assert!(compare("gfx942", body, body).unwrap().contains("cannot be compared"), "{body}");
    }
}

#[test]
fn the_sign_of_a_constant_matters() {
    let same = ["v_fma_f32 v8, -v4, 2.0, v5", "v_fma_f32 v8, v4, neg(2.0), v5"];
    check("gfx942", "v_fma_f32 v8, v4, -2.0, v5", &same, &["v_fma_f32 v8, v4, 2.0, v5"]);
}

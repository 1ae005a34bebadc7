//! The compiled models, against values read from LLVM's sources and output.

use std::fmt::Write;
use std::process::Command;

use super::latency::Resource;
use super::*;

fn opcode(name: &str) -> Opcode {
    Opcode::from_name(name).unwrap_or_else(|| panic!("no opcode {name}"))
}

fn cpu(name: &str) -> Cpu {
    name.parse().unwrap()
}

#[test]
fn every_opcode_is_found_by_its_name() {
    assert!(Opcode::all().all(|opcode| Opcode::from_name(opcode.name()) == Some(opcode)));
    assert_eq!(opcode("V_MOV_B32_e32"), Opcode::V_MOV_B32_E32);
    assert_eq!(["", "copy", "V_NOP", "G_ADD"].map(Opcode::from_name), [None; 4]);
}

#[test]
fn opcodes_of_each_llvm_are_known() {
    assert!(opcode("S_SINGLEUSE_VDST").is(OpcodeFlags::SOPP));
    assert!(opcode("TENSOR_LOAD_TO_LDS_D2").is(OpcodeFlags::LDS_DMA));
    assert_eq!(opcode("TENSOR_LOAD_TO_LDS_d2").implicit_defs(), [PhysicalRegister::TENSORCNT]);
}

#[test]
fn a_vopd_pair_is_a_valu_instruction_with_two_results() {
    for name in ["V_DUAL_SUB_F32_e32_X_MUL_F32_e32_gfx12", "V_DUAL_FMA_F32_e64_X_ADD_F32_e32_e96_gfx1250"] {
        assert_eq!(
            (class::of(opcode(name).flags()), opcode(name).def_count()),
            (class::ALU | class::VALU, 2)
        );
    }
}

#[test]
fn every_form_of_an_instruction_is_on_the_cpus_that_have_it() {
    let lacking = |name| {
        let cpus = ["gfx908", "gfx90a", "gfx942", "gfx950"].into_iter();
        cpus.filter(|each| opcode(name).is_foreign_to(cpu(each))).collect::<Vec<_>>()
    };
    assert_eq!(lacking("V_SMFMAC_F32_16X16X32_F16_e64"), ["gfx908", "gfx90a"]);
    assert_eq!(lacking("V_MFMA_F32_32X32X16_F16_mac_vgprcd_e64"), ["gfx908", "gfx90a", "gfx942"]);
    assert!(
        ["S_LOAD_DWORDX2_IMM_ec", "S_LOAD_DWORD_SGPR_IMM", "V_MOV_B32_indirect_read"]
            .iter()
            .all(|name| lacking(name).is_empty())
    );
}

#[test]
fn operands_are_found_in_each_layout() {
    let mac = opcode("V_MFMA_F32_32X32X8F16_mac_e64");
    assert_eq!((mac.def_count(), mac.operand_count(), mac.operand_index(OperandName::Src2)), (1, 7, Some(3)));
    assert_eq!([mac.tied_to(2), mac.tied_to(3)], [None, Some(0)]);
    // LLVM 24 dropped the modifiers of the two factors.
    let wmma = opcode("V_WMMA_F32_16X16X32_F16_w32_twoaddr");
    let counts = [wmma.operand_count(), wmma.operand_count() - 2];
    assert_eq!(counts.map(|count| wmma.operand_index_among(count, OperandName::Src0)), [Some(2), Some(1)]);
}

#[test]
fn accesses_have_widths() {
    let widths = [
        ("DS_READ2ST64_B64_gfx9", 16),
        ("DS_READ_B96_TR_B6", 12),
        ("DS_LOAD_TR16_B128", 16),
        ("BUFFER_LOAD_DWORDX4_LDS_OFFEN", 16),
        ("GLOBAL_LOAD_UBYTE_D16_HI", 1),
        ("GLOBAL_ATOMIC_ADD_X2", 8),
        ("S_LOAD_DWORDX16_IMM", 64),
        ("V_ADD_F32_e32", 0),
    ];
    assert_eq!(widths.map(|(name, _)| (name, opcode(name).access_bytes())), widths);
}

#[test]
fn opcodes_answer_to_mask_bits() {
    let classes = [
        ("V_MFMA_F32_4X4X1F32_e64", class::ALU | class::MFMA),
        ("V_ACCVGPR_READ_B32_e64", class::ALU | class::VALU),
        ("V_EXP_F32_e32", class::ALU | class::TRANS),
        ("DS_BPERMUTE_B32", class::DS),
        ("GLOBAL_LOAD_LDS_DWORD", class::VMEM | class::VMEM_READ | class::VMEM_WRITE | class::LDS_DMA),
        ("S_LOAD_DWORD_IMM", 0),
        ("COPY", 0),
    ];
    assert_eq!(classes.map(|(name, _)| (name, class::of(opcode(name).flags()))), classes);
}

#[test]
fn a_mask_lets_whole_families_cross() {
    assert_eq!(barred_classes(0), class::ALL);
    assert_eq!(barred_classes(class::DS_READ), class::ALL - class::DS - class::DS_READ);
    assert_eq!(barred_classes(class::ALU | class::VMEM | class::DS), 0);
}

#[test]
fn timings_depend_on_cpu_and_format() {
    let mfma = opcode("V_MFMA_F32_32X32X8F16_e64");
    assert_eq!(["gfx90a", "gfx942"].map(|name| cpu(name).timing(mfma, false).busy), [16, 8]);
    let scaled = opcode("V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_e64");
    assert_eq!([false, true].map(|narrow| cpu("gfx950").timing(scaled, narrow).latency), [8, 4]);
    let tensor = OpcodeTiming { latency: 320, micro_ops: 2, unit: Some(Resource::Vmem), busy: 1 };
    assert_eq!(cpu("gfx1250").timing(opcode("TENSOR_LOAD_TO_LDS_d4"), false), tensor);
}

#[test]
fn physical_registers_are_read_and_written() {
    let names = "vgpr0_vgpr1 vgpr1023 agpr255 sgpr4_lo16 vgpr7_hi16 vcc vcc_hi exec_lo ttmp8_ttmp9 m0 tensorcnt \
                 sgpr_null sgpr_null64 src_shared_base_lo src_flat_scratch_base_hi";
    for name in names.split_whitespace() {
        let register = PhysicalRegister::from_name(name).unwrap();
        assert_eq!(register.to_string(), name);
        assert_eq!(register.is_constant(), name.contains("null") || name.contains("shared"), "{name}");
        assert!(register.units().end <= PhysicalRegister::UNITS);
    }
    for name in ["", "vgpr", "vgpr1024", "vgpr0_vgpr2", "vgpr0_sgpr1", "vcc_lo16", "m0_lo", "noreg"] {
        assert_eq!(PhysicalRegister::from_name(name), None, "{name}");
    }
}

#[test]
fn classes_and_indices_are_read_from_their_names() {
    assert_eq!(register_class("av_1024_align2"), Some((Bank::AnyVector, Lanes::MAX)));
    assert_eq!(register_class("av_64_with_sub0_in_agpr_32"), Some((Bank::Agpr, 0xf)));
    assert_eq!(register_class("sreg_32_xm0_xexec"), Some((Bank::Sgpr, 3)));
    assert_eq!(register_class("vgpr_16"), Some((Bank::Vgpr, 1)));
    assert_eq!(["vgpr", "vreg_0", "vreg_2048", "gpr_32"].map(register_class), [None; 4]);
    assert_eq!(["sub2_sub3", "hi16", "sub1_lo16", "sub31"].map(subregister), [0xf0, 2, 4, 3 << 62].map(Some));
    assert_eq!(["", "sub", "sub32", "sub0_", "sub0lo16", "é_lo1"].map(subregister), [None; 6]);
}

#[test]
fn an_index_may_list_every_half() {
    let word = |number| match number {
        0 => "lo16_hi16".to_owned(),
        _ => format!("sub{number}_lo16_sub{number}_hi16"),
    };
    for (first, last) in (0..32).flat_map(|first| (first..32).map(move |last| (first, last))) {
        let name = (first..=last).map(word).collect::<Vec<_>>().join("_");
        assert_eq!(
            subregister(&name),
            Some(Lanes::MAX << (2 * first) & Lanes::MAX >> (62 - 2 * last)),
            "{name}"
        );
    }
    assert_eq!(["sub1_lo16_hi16", "lo16_", "_lo16"].map(subregister), [None; 3]);
}

#[test]
fn a_generations_encoding_is_the_same_register() {
    let pairs = [
        ("m0_gfx11plus", "m0"),
        ("ttmp2_ttmp3_vi", "ttmp2_ttmp3"),
        ("flat_scr_hi_ci_lo16", "flat_scr_hi_lo16"),
    ];
    for (encoded, plain) in pairs {
        assert_eq!(PhysicalRegister::from_name(encoded).unwrap().to_string(), plain);
    }
}

#[test]
fn cpus_take_feature_suffixes() {
    let xnack =
        ["gfx90a", "gfx942:sramecc+:xnack-", "gfx950:xnack+", "gfx1201"].map(|name| cpu(name).xnack());
    assert_eq!(xnack, [true, false, true, false]);
    assert_eq!(cpu("gfx1200").with_features("+dpp,+wavefrontsize64").wave_size(), 64);
    assert!("gfx942:fast".parse::<Cpu>().is_err());
    assert!("gfx1100".parse::<Cpu>().unwrap_err().to_string().contains("gfx908, gfx90a, gfx942"));
}

#[test]
fn budgets_step_with_waves() {
    let budget = |name, waves| {
        let budget = cpu(name).register_budget(waves);
        (budget.vgprs, budget.vector, budget.sgprs)
    };
    assert_eq!(
        [1, 3, 8].map(|waves| budget("gfx942", waves)),
        [(256, 512, 102), (168, 168, 102), (64, 64, 94)]
    );
    assert_eq!([budget("gfx908", 10), budget("gfx1200", 16)], [(24, 48, 76), (96, 96, 106)]);
    assert_eq!([1, 3].map(|waves| budget("gfx1250", waves).0), [1024, 336]);
}

/// The most waves whose budget holds these registers.
fn waves_with(cpu: Cpu, count: RegisterCount) -> u32 {
    let vector = count.vgprs.next_multiple_of(if count.agprs > 0 { 4 } else { 1 }) + count.agprs;
    let fits = |&waves: &u32| {
        let most = cpu.register_budget(waves);
        count.vgprs <= most.vgprs
            && count.agprs <= most.agprs
            && vector <= most.vector
            && count.sgprs <= most.sgprs
    };
    (1..=cpu.max_waves()).rfind(fits).unwrap()
}

/// A kernel that holds these registers and this much LDS.
fn kernel(number: usize, count: RegisterCount, lds: u32, sizes: (u32, u32)) -> String {
    let mut clobbers = format!("~{{vcc}},~{{v{}}},~{{s{}}}", count.vgprs - 1, count.sgprs - 1);
    if count.agprs > 0 {
        write!(clobbers, ",~{{a{}}}", count.agprs - 1).unwrap();
    }
    format!(
        "@lds{number} = addrspace(3) global [{lds} x i8] poison, align 1\n\
         define amdgpu_kernel void @k{number}() \"amdgpu-flat-work-group-size\"=\"{},{}\" {{\n\
         call void asm sideeffect \"\", \"s,{clobbers}\"(ptr addrspace(3) @lds{number})\nret void\n}}\n",
        sizes.0, sizes.1
    )
}

#[test]
#[ignore = "needs LLVM"]
fn occupancy_equals_llc() {
    let mut rng = fastrand::Rng::with_seed(1);
    let plain = Cpu::all().map(|cpu| (cpu, ""));
    let modes =
        [("gfx1200", "+wavefrontsize64"), ("gfx1200", "+cumode"), ("gfx90a", "-xnack"), ("gfx908", "-xnack")];
    for (cpu, features) in
        plain.chain(modes.map(|(name, features)| (cpu(name).with_features(features), features)))
    {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for number in 0..150 {
            let largest = rng.u32(1..=1024);
            let sizes = (*rng.choice(&[1, largest, largest.div_ceil(2)]).unwrap(), largest);
            let most = cpu.register_budget(1);
            // Each kernel is limited by one thing in turn.
            let mut draw = |turn, most: u32| if number % 3 == turn { rng.u32(..=most) } else { 0 };
            let (vgprs, agprs) = (draw(0, most.vgprs.min(256)).max(33), draw(0, most.agprs / 2));
            let count = RegisterCount { vgprs, agprs, sgprs: draw(1, 40) + 62 };
            let lds = draw(2, 32768).max(1);
            text += &kernel(number, count, lds, sizes);
            expected.push((count, lds, sizes, waves_with(cpu, count).min(cpu.waves_with_lds(lds, sizes))));
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let target =
            ["-mtriple=amdgcn-amd-amdhsa".into(), format!("-mcpu={cpu}"), format!("-mattr={features}")];
        let output = Command::new("llc-22").args(target).args(["-o", "-"]).arg(file.path()).output().unwrap();
        let assembly = String::from_utf8(output.stdout).unwrap();
        let printed: Vec<_> =
            assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: ")).collect();
        assert_eq!(printed.len(), expected.len(), "{}", String::from_utf8_lossy(&output.stderr));
        for (printed, case) in printed.into_iter().zip(expected) {
            assert_eq!(printed, case.3.to_string(), "{cpu:?} {case:?}");
        }
    }
}

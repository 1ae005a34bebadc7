//! Each strategy's groups for a small loop, written as a letter for the class and the size.

use super::{Unsuited, iglp_pipelines};
use crate::graph;
use crate::isa::class;
use crate::mir::Module;

fn patterns(id: i64, lines: &[String]) -> Result<Vec<String>, Unsuited> {
    let text = format!("---\nname: test\nbody: |\n  bb.0:\n    {}\n", lines.join("\n    "));
    let module = Module::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let function = &module.functions[0];
    let instructions: Vec<_> = function.blocks[0].instructions.iter().collect();
    let graph = graph::build(function, &instructions, Vec::new());
    let pipelines = iglp_pipelines(id, &instructions, &graph, "gfx942".parse().unwrap())?;
    let letter = |mask| match mask {
        class::MFMA => 'M',
        class::DS => 'D',
        class::DS_READ => 'R',
        class::DS_WRITE => 'W',
        class::VMEM_READ => 'L',
        class::TRANS => 'T',
        _ => 'V',
    };
    for group in pipelines.iter().flat_map(|pipeline| &pipeline.groups) {
        assert!(group.candidates.count_ones(..) >= group.size as usize);
        assert!(group.candidates.ones().all(|node| instructions[node].classes() & group.mask != 0));
    }
    let groups = |pipeline: &super::Pipeline| {
        pipeline
            .groups
            .iter()
            .map(|group| format!("{}{}", letter(group.mask), group.size))
            .collect::<Vec<_>>()
            .join(" ")
    };
    Ok(pipelines.iter().map(groups).collect())
}

/// Multiplies `%a` and `%b` into the accumulator `%sum`.
fn mfma(sum: usize, a: usize, b: usize) -> String {
    let inputs = format!("%{a}:vreg_64, %{b}:vreg_64, %{sum}");
    format!(
        "%{sum}:vreg_128 = V_MFMA_F32_16X16X16F16_vgprcd_e64 {inputs}, 0, 0, 0, implicit $mode, implicit $exec"
    )
}

fn read(to: usize) -> String {
    format!("%{to}:vreg_64 = DS_READ_B64_gfx9 %0:vgpr_32, 0, 0, implicit $exec :: (load (s64), addrspace 3)")
}

fn write(from: usize) -> String {
    format!(
        "DS_WRITE_B64_gfx9 %0:vgpr_32, %{from}:vreg_64, 0, 0, implicit $exec :: (store (s64), addrspace 3)"
    )
}

fn load(to: usize) -> String {
    let memory = "(dereferenceable invariant load (s64), addrspace 1)";
    format!("%{to}:vreg_64 = GLOBAL_LOAD_DWORDX2 %1:vreg_64, 0, 0, implicit $exec :: {memory}")
}

fn permute(to: usize, half: usize, a: usize, b: usize) -> String {
    format!(
        "%{to}.sub{half}:vreg_64 = V_PERM_B32_e64 %{a}.sub{half}:vreg_64, %{b}.sub{half}:vreg_64, 0, implicit $exec"
    )
}

fn vector(to: &str, opcode: &str, inputs: &str) -> String {
    format!("{to} = nofpexcept {opcode} {inputs}, implicit $mode, implicit $exec")
}

fn exp(to: usize) -> String {
    vector(&format!("%{to}:vgpr_32"), "V_EXP_F32_e32", "%0:vgpr_32")
}

fn independent_mfmas(count: usize) -> Vec<String> {
    (0..count).map(|sum| mfma(100 + sum, 2, 3)).collect()
}

/// Rounds of two values that are scaled, exponentiated, summed and converted, then used by `chains` MFMAs.
fn attention(rounds: usize, chains: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (round, half) in (0..rounds).flat_map(|round| [(round, 0), (round, 1)]) {
        let [scaled, power] = [200, 300].map(|base| format!("%{}:vgpr_32", base + 2 * round + half));
        lines.push(vector(&scaled, "V_MUL_F32_e32", "%0:vgpr_32, %0"));
        lines.push(vector(&power, "V_EXP_F32_e32", &scaled));
        lines.push(vector("%4:vgpr_32", "V_ADD_F32_e32", &format!("%4, {power}")));
        lines.push(vector(&format!("%{}.sub{half}:vreg_64", 400 + round), "V_CVT_F16_F32_e32", &power));
    }
    lines.extend((0..rounds).map(|round| read(500 + round)));
    lines.extend(
        (0..chains).flat_map(|sum| (0..rounds).map(move |round| mfma(100 + sum, 500 + round, 400 + round))),
    );
    lines
}

#[test]
fn alternation_lasts_as_long_as_both_kinds() {
    let reads: Vec<_> = (10..15).map(read).collect();
    assert_eq!(patterns(0, &[reads.clone(), independent_mfmas(8)].concat()).unwrap(), ["D2 M1 D2 M1 D1 M1"]);
    assert_eq!(patterns(0, &[reads, independent_mfmas(1)].concat()).unwrap(), ["D2 M1"]);
    assert_eq!(
        patterns(3, &[vec![exp(10), exp(11)], independent_mfmas(3)].concat()).unwrap(),
        ["T1 M1 T1 M1"]
    );
}

#[test]
fn alternation_leaves_out_what_cannot_alternate() {
    // The first two MFMAs feed every exponential.
    let mut lines = vec![mfma(50, 2, 3), mfma(50, 2, 3)];
    lines.extend((10..14).map(|to| exp(to).replace("%0:vgpr_32", "%50.sub0")));
    assert!(matches!(patterns(3, &lines), Err(Unsuited::Lacks { id: 3, .. })));
    assert_eq!(patterns(3, &[lines, independent_mfmas(1)].concat()).unwrap(), ["T1 M1"]);
}

#[test]
fn a_single_wave_refills_after_each_write() {
    let mut lines = vec![read(2), read(3), read(10)];
    lines.extend(independent_mfmas(6));
    lines.extend([write(20), write(21), load(20), load(21), load(22)]);
    assert_eq!(patterns(1, &lines).unwrap(), ["R2 M1 R1 M1 W1 L2 M1 W1 L1 M1"]);
    let rotated = [write(20), load(20), "S_BARRIER".into(), read(10), mfma(100, 2, 3), mfma(101, 2, 3)];
    assert_eq!(patterns(1, &rotated).unwrap(), ["W1 L1 M1 R1 M1"]);
}

#[test]
fn permuted_writes_pair_up_when_they_share_loads() {
    let transposed = |to| [permute(to, 0, 20, 21), permute(to, 1, 20, 21), write(to)];
    let single = [&independent_mfmas(4)[..], &transposed(30), &[load(20), load(21)]].concat();
    assert_eq!(patterns(1, &single).unwrap(), ["M1 V2", "V2 W1 L2 M1"]);
    let paired =
        [&independent_mfmas(4)[..], &transposed(30), &transposed(31), &[load(20), load(21)]].concat();
    assert_eq!(patterns(1, &paired).unwrap(), ["M1 V2 M1 V2", "V2 W1 M1 V2 W1 M1 L2 M1"]);
}

#[test]
fn exponentials_run_two_rounds_ahead() {
    let lead = "V1 V1 T1 V1 V1 T1";
    let with_reads = format!("V2 V2 R1 T2 {lead} M1 R1 V1 T1 M1 V1 T1 M1 R1 V1 M1 V1 M2");
    assert_eq!(patterns(2, &attention(3, 2)).unwrap(), [with_reads]);
    let with_sums = format!("V2 V2 T2 {lead} M1 V2 V1 T1 V1 T1 M1 V2 V2 M1 V2");
    assert_eq!(patterns(2, &attention(3, 1)).unwrap(), [with_sums]);
}

#[test]
fn an_unsuited_region_is_told_why() {
    let message = |id, lines: &[String]| patterns(id, lines).unwrap_err().to_string();
    assert_eq!(message(4, &[read(2)]), "IGLP_OPT 4 is not a strategy: the ids are 0 to 3");
    assert_eq!(patterns(-1, &[read(2)]), Err(Unsuited::UnknownId(-1)));
    assert_eq!(message(0, &[read(2)]), "IGLP_OPT 0 (small GEMM) does not suit this region: it has no MFMA");
    assert!(message(1, &independent_mfmas(2)).ends_with("no LDS access"));
    assert!(message(3, &independent_mfmas(2)).ends_with("no transcendental"));
    assert!(message(2, &[exp(10), mfma(100, 2, 3)]).ends_with("through registers"));
    assert!(message(2, &attention(1, 2)).ends_with("before the last transcendental"));
}

//! Every producer counts, on every path, and no more is added than that.

use super::{checked, filler, found, on};
use crate::asm::Listing;
use crate::hazard::Rules;
use crate::ir::{Instruction, Operand};
use crate::isa::OpcodeFlags;
use crate::padding::pad;

const SHORT: &str = "v_mfma_f32_4x4x1f32 v[16:19], v40, v41, 0";
const LONG: &str = "v_mfma_f32_32x32x2f32 v[0:15], v40, v41, 0";
const READ: &str = "v_mov_b32 v50, v0";

#[test]
fn a_near_producer_does_not_hide_a_far_one() {
    let text = format!("{LONG}\n{SHORT}\nglobal_store_dwordx4 v[60:61], v[14:17], off");
    assert_eq!(found("gfx942", &text), [("mfma-memory-read", 4, 4), ("mfmas-between", 18, 13)]);
}

#[test]
fn a_join_takes_its_shortest_path_in_either_order() {
    for (first, second, add, taken) in [(5, 1, 16, 2), (0, 6, 16, 3)] {
        let (first, second) = (filler(first), filler(second));
        let text = format!("{LONG}\ns_cbranch_scc1 other\n{first}s_branch join\nother: {second}join: {READ}");
        let finding = &checked("gfx942", &text).findings[0];
        assert_eq!((finding.add, finding.path.len(), finding.path[0].line), (add, 1, taken), "{text}");
    }
}

#[test]
fn each_path_keeps_its_own_producer() {
    let short = "v_mfma_f32_4x4x1f32 v[0:3], v40, v41, 0";
    let text =
        format!("s_cbranch_scc1 other\n{LONG}\n{}s_branch join\nother: {short}\njoin: {READ}", filler(16));
    assert_eq!(found("gfx942", &text), [("mfma-valu-read", 4, 4)]);
}

#[test]
fn a_taken_branch_skips_the_one_after_it() {
    let text = format!("{LONG}\ns_cbranch_scc1 near\ns_branch far\nnear: {READ}\nfar: s_endpgm");
    assert_eq!(found("gfx942", &text), [("mfma-valu-read", 18, 17)]);
}

#[test]
fn the_head_of_a_loop_counts_the_padding_of_its_body() {
    let body = "v_readfirstlane_b32 s0, v60\nv_readlane_b32 s1, v61, s0";
    let text = format!("again: {READ}\n{LONG}\n{body}\ns_cbranch_scc1 again");
    assert_eq!(found("gfx942", &text), [("mfma-valu-read", 18, 11), ("sgpr-lane-select", 4, 4)]);
}

#[test]
fn surplus_is_what_can_be_cut_together() {
    let text = format!("s_nop 3\n{LONG}\ns_nop 15\ns_nop 7\n{READ}\ns_endpgm\ns_nop 0");
    let report = checked("gfx942", &text);
    let surplus: Vec<_> =
        report.surplus.iter().map(|nop| (nop.nop.line, nop.present, nop.unneeded)).collect();
    assert_eq!((report.is_clean(), surplus), (true, vec![(1, 4, 4), (3, 16, 6)]));
}

const POOL: [&str; 12] = [
    LONG,
    SHORT,
    READ,
    "v_mov_b32 v40, v17",
    "v_mfma_f32_16x16x16f16 v[20:23], v[40:41], v[18:19], v[20:23]",
    "v_readfirstlane_b32 s1, v20",
    "global_load_dword v41, v40, s[0:1]",
    "global_store_dwordx4 v[60:61], v[20:23], off",
    "v_exp_f32 v41, v50",
    "s_nop 2",
    "s_nop 0",
    "s_mov_b32 s9, 0",
];

fn random_program(random: &mut fastrand::Rng) -> String {
    let blocks = random.usize(1..6);
    let mut text = String::new();
    for block in 0..blocks {
        text += &format!("b{block}:\n");
        for _ in 0..random.usize(0..5) {
            text += &format!("{}\n", POOL[random.usize(..POOL.len())]);
        }
        if let Some(jump) = ["s_branch", "s_cbranch_scc1", "s_cbranch_vccz"].get(random.usize(..4)) {
            text += &format!("{jump} b{}\n", random.usize(..blocks));
        }
    }
    text + "s_endpgm\n"
}

/// Walks every path forwards from every instruction, and asks the pair query alone.
fn has_close_pair(text: &str) -> bool {
    let listing = Listing::parse(text, on("gfx942").cpu).unwrap();
    let (rules, blocks) = (Rules::new(listing.cpu), &listing.functions[0].blocks.raw);
    let start_of = |block: usize| blocks[..block].iter().map(|block| block.instructions.len()).sum::<usize>();
    let code: Vec<&Instruction> = blocks.iter().flat_map(|block| &block.instructions).collect();
    let next = |at: usize| {
        let target = code[at].operands.iter().find_map(|operand| match operand {
            Operand::Block(block) => Some(start_of(block.index())),
            _ => None,
        });
        target.into_iter().chain((!code[at].is(OpcodeFlags::BARRIER)).then_some(at + 1))
    };
    let profiles: Vec<_> = code.iter().map(|instruction| rules.profile(instruction)).collect();
    (0..code.len()).any(|first| {
        let mut open: Vec<(usize, u8)> = next(first).map(|at| (at, 0)).collect();
        let mut seen = std::collections::BTreeSet::new();
        while let Some((at, distance)) = open.pop() {
            if distance
                < rules.between((code[first], &profiles[first]), (code[at], &profiles[at])).wait_states
            {
                return true;
            }
            if distance < 20 && seen.insert((at, distance)) {
                open.extend(next(at).map(|next| (next, distance + code[at].wait_states())));
            }
        }
        false
    })
}

#[test]
fn random_programs_are_padded_enough_and_their_surplus_can_be_cut() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut with_hazards = 0;
    for _ in 0..1500 {
        let text = random_program(&mut random);
        let clean = found("gfx942:xnack-", &text).is_empty();
        assert_eq!(clean, !has_close_pair(&text), "{text}");
        with_hazards += usize::from(!clean);

        let padded = pad(&text, &on("gfx942")).unwrap().text;
        let report = checked("gfx942", &padded);
        assert!(report.is_clean() && !has_close_pair(&padded), "{padded}");
        let cut = padded.lines().zip(1..).map(|(line, number)| {
            match report
                .surplus
                .iter()
                .find(|nop| nop.nop.line == number)
                .map(|nop| nop.present - nop.unneeded)
            {
                Some(0) => "\n".into(),
                Some(left) => format!("s_nop {}\n", left - 1),
                None => format!("{line}\n"),
            }
        });
        let report = checked("gfx942", &cut.collect::<String>());
        assert_eq!((report.findings, report.surplus), (vec![], vec![]), "{padded}");
    }
    assert!(with_hazards > 500, "{with_hazards}");
}

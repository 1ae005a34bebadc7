//! Each rule fires, spares a near miss, ends at its exact boundary, crosses blocks, and can be turned off.

use super::{checked, filler, found, on};
use crate::hazard::table::rows;
use crate::isa::Cpu;
use crate::padding::{Options, check, pad, rules};

/// The rules that need more than the pair of a row of cases.txt, and have tests of their own below.
const LONGER: [&str; 3] = ["valu-accvgpr-memory", "valu-dgemm-memory", "shift64-last-vgpr"];

struct Case {
    rule: &'static str,
    cpu: &'static str,
    needed: u32,
    producer: &'static str,
    consumer: &'static str,
    spared: &'static str,
}

fn cases() -> impl Iterator<Item = Case> {
    include_str!("cases.txt").split("\n\n").skip(1).flat_map(|case| {
        let [head, producer, consumer, spared] = case.lines().collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let (rule, cpus) = head.split_once(' ').unwrap();
        cpus.split(' ').map(move |cpu| {
            let (cpu, needed) = cpu.split_once('=').unwrap();
            Case { rule, cpu, needed: needed.parse().unwrap(), producer, consumer, spared }
        })
    })
}

#[test]
fn every_rule_has_a_case() {
    let has_rows = |number| Cpu::all().any(|cpu| rows(cpu.name()).iter().any(|row| row.rule == number));
    for rule in
        rules().iter().filter(|rule| has_rows(rule.number) && !super::levels::OWN.contains(&rule.name))
    {
        let tested = cases().any(|case| case.rule == rule.name) || LONGER.contains(&rule.name);
        assert!(tested || super::query::CASES.iter().any(|case| case.0 == rule.name), "{}", rule.name);
    }
}

#[test]
fn each_fires_up_to_its_boundary() {
    for Case { rule, cpu, needed, producer, consumer, .. } in cases() {
        for gap in 0..=needed {
            // The clause rule ends with any instruction, which is all that its one wait state asks.
            let text = format!("{producer}\n{}{consumer}", filler(gap));
            let expected = if gap < needed { vec![(rule, needed, needed - gap)] } else { vec![] };
            assert_eq!(found(cpu, &text), expected, "{cpu}\n{text}");
        }
    }
}

#[test]
fn each_spares_a_near_miss() {
    for Case { cpu, producer, spared, .. } in cases() {
        assert_eq!(found(cpu, &format!("{producer}\n{spared}")), [], "{cpu}\n{producer}\n{spared}");
    }
}

#[test]
fn each_crosses_blocks() {
    for Case { rule, cpu, needed, producer, consumer, .. } in cases() {
        let far = filler(20);
        let fallen = format!("s_cbranch_scc1 next\n{producer}\nnext: {consumer}");
        assert_eq!(found(cpu, &fallen), [(rule, needed, needed)], "{cpu}\n{fallen}");
        let taken = format!("{producer}\ns_cbranch_scc1 next\n{far}next: {consumer}");
        let back_edge = format!("next: {consumer}\n{far}{producer}\ns_cbranch_scc1 next");
        for text in [taken, back_edge] {
            let expected = if needed > 1 { vec![(rule, needed, needed - 1)] } else { vec![] };
            assert_eq!(found(cpu, &text), expected, "{cpu}\n{text}");
        }
    }
}

#[test]
fn each_is_padded_exactly_and_can_be_turned_off() {
    for Case { rule, cpu, producer, consumer, .. } in cases() {
        let text = format!("{producer}\n{consumer}\n");
        let report = checked(cpu, &pad(&text, &on(cpu)).unwrap().text);
        assert_eq!((report.findings, report.surplus), (vec![], vec![]), "{cpu}\n{text}");
        let without = Options { without_rules: vec![rule.into()], ..on(cpu) };
        assert!(check(&text, &without).unwrap().findings.iter().all(|finding| finding.rule != rule));
    }
}

#[test]
fn a_third_instruction_makes_a_hazard_of_a_valu_result_and_its_store() {
    let dgemm = "v_mfma_f64_4x4x4f64 a[0:1], v[4:5], v[6:7], 0";
    for (rule, cpu, third) in
        [(LONGER[0], "gfx908", "v_accvgpr_write_b32 a0, 0"), (LONGER[1], "gfx90a", dgemm)]
    {
        let around =
            |middle: &str| format!("s_cbranch_scc1 next\nv_mov_b32 v0, 0\n{middle}\nds_write_b32 v1, v0");
        assert_eq!(found(cpu, &around(&format!("{third}\nnext:"))), [(rule, 2, 1)]);
        assert_eq!(found(cpu, &around(&format!("next: {third}"))), [(rule, 2, 1)]);
        assert_eq!(found(cpu, &around(&format!("next: {third}\ns_nop 0"))), []);
        assert_eq!(found(cpu, &around("next: v_mov_b32 v9, 0")), []);
        assert_eq!(found("gfx942", &around(&format!("next: {third}"))), []);
    }
}

#[test]
fn an_accumulator_move_counts_on_another_path_too() {
    let text = "v_mov_b32 v0, 0\ns_cbranch_scc1 join\nv_accvgpr_write_b32 a0, 0\njoin: ds_write_b32 v1, v0";
    assert_eq!(found("gfx908", text), [(LONGER[0], 2, 1)]);
}

#[test]
fn a_shift_by_the_last_vgpr_is_reported_and_cannot_be_padded() {
    let text = "v_lshlrev_b64 v[0:1], v7, v[2:3]";
    let findings = checked("gfx90a", text).findings;
    assert_eq!((findings.len(), findings[0].rule, findings[0].repairable), (1, LONGER[2], false));
    assert_eq!(found("gfx90a", &format!("{text}\ns_branch next\nnext: v_mov_b32 v8, 0")), []);
    assert_eq!(found("gfx90a", "v_lshlrev_b64 v[0:1], v6, v[2:3]"), []);
    assert_eq!(found("gfx908", text), []);
}

#[test]
fn a_clause_is_judged_whole() {
    let load = |to: u32, from: u32| format!("global_load_dword v{to}, v[{from}:{}], off\n", from + 1);
    let long = load(10, 0) + &(11..40).map(|to| load(to, 2)).collect::<String>() + &load(0, 2);
    let finding = &checked("gfx942", &long).findings[0];
    assert_eq!((finding.producer.line, finding.consumer.line), (1, 31));
    assert_eq!(found("gfx942:xnack-", &long), []);
    let store = "global_store_dword v[4:5], v6, off\n";
    assert_eq!(found("gfx942", &(load(10, 0) + store)), [("xnack-clause", 1, 1)]);
    assert_eq!(found("gfx942", &format!("{store}{store}{}", load(10, 0))), []);
    assert_eq!(found("gfx942", &(load(0, 0) + &load(10, 2))), [("xnack-clause", 1, 1)]);
}

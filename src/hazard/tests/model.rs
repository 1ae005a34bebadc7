//! Lints models/hazards.toml, and keeps the table in the manual current.

use std::fmt::Write;

use crate::hazard::Profile;
use crate::hazard::class::Class;
use crate::hazard::table::{COMPLETE, Counted, RULES, Row, Scope, Side, listed_class, rows};
use crate::ir::Instruction;
use crate::isa::{Cpu, Opcode};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
const TABLE_START: &str = "<!-- generated from models/hazards.toml -->\n";
const TABLE_END: &str = "<!-- end of generated part -->";

fn model() -> toml::Table {
    include_str!("../../../models/hazards.toml").parse().unwrap()
}

fn has_rows(rule: usize) -> bool {
    Cpu::all().any(|cpu| rows(cpu.name()).iter().any(|row| row.rule == rule))
}

#[test]
fn names_are_distinct_and_every_rule_has_rows() {
    for (index, rule) in RULES.iter().enumerate() {
        assert!(RULES[..index].iter().all(|earlier| earlier.name != rule.name), "{} is repeated", rule.name);
        assert_eq!(has_rows(index), index < model()["rule"].as_array().unwrap().len(), "{}", rule.name);
        assert!(
            rule.part_of
                .is_none_or(|whole| RULES.iter().any(|other| other.name == whole && other.part_of.is_none()))
        );
    }
}

#[test]
fn listed_opcodes_and_cpus_exist() {
    for name in model()["opcodes"].as_table().unwrap().values().flat_map(|list| list.as_array().unwrap()) {
        let opcode = Opcode::from_name(name.as_str().unwrap()).unwrap_or_else(|| panic!("no opcode {name}"));
        assert!(!listed_class(opcode.name()).is_empty());
    }
    let text = include_str!("../../../models/hazards.toml")
        .lines()
        .filter(|line| line.contains("waits") || line.contains("like"));
    let words = text.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric()));
    for cpu in words.filter(|word| word.starts_with("gfx")).chain(COMPLETE.iter().copied()) {
        assert!(cpu.parse::<Cpu>().is_ok(), "no CPU {cpu}");
    }
}

#[test]
fn rows_fit_the_pass_that_reads_them() {
    for cpu in Cpu::all() {
        assert!(rows(cpu.name()).len() <= 128 && RULES.len() <= 128, "sets have 128 bits");
        for row in rows(cpu.name()) {
            let name = RULES[row.rule].name;
            assert!(
                row.counts == Counted::WaitStates || !COMPLETE.contains(&cpu.name()),
                "{name} cannot be padded"
            );
            assert!(row.between.is_empty() || row.waits == [2; 4], "{name}: one instruction fits between");
            assert_eq!(row.waits == [0; 4], row.scope == Scope::LastVgpr, "{name} asks for nothing on {cpu}");
        }
    }
}

#[test]
fn no_row_is_shadowed_or_unreachable() {
    let by_operands = Class::PARTIAL_WRITE
        | Class::PACKED_HIGH
        | Class::WIDE_STORE
        | Class::WIDE_STORE_SOFFSET
        | Class::SETS_TRAPSTS
        | Class::SETS_VSKIP
        | Class::GETS_MODE
        | Class::READS_VCCZ
        | Class::READS_EXECZ;
    for cpu in Cpu::all() {
        let class_of = |opcode| {
            Profile::classify(cpu, &Instruction { opcode: Some(opcode), ..Default::default() }, opcode)
        };
        let mut classes: Vec<_> = Opcode::all().map(|opcode| class_of(opcode).0.class.bits()).collect();
        classes.sort_unstable();
        classes.dedup();
        let classes = || classes.iter().map(|&bits| Class::from_bits_retain(bits));
        let rows = rows(cpu.name());
        for (index, row) in rows.iter().enumerate() {
            let name = RULES[row.rule].name;
            for side in [row.producer, row.consumer] {
                let possible = classes().any(|class| side.matches(class | by_operands, side.operands));
                assert!(possible, "{name} matches no opcode on {cpu}");
            }
            let within = |narrow: Side, wide: Side| {
                let fits = |side: &Side, class| side.matches(class, side.operands);
                narrow.operands == wide.operands
                    && !narrow.any.intersects(by_operands)
                    && classes().all(|class| !fits(&narrow, class) || fits(&wide, class))
            };
            let shadows = |other: &Row| {
                RULES[other.rule].level >= RULES[row.rule].level
                    && (other.link, other.when, other.scope, other.between)
                        == (row.link, row.when, row.scope, row.between)
                    && other.waits.iter().zip(row.waits).all(|(&theirs, ours)| theirs >= ours)
                    && within(row.producer, other.producer)
                    && within(row.consumer, other.consumer)
            };
            let by = rows.iter().enumerate().find(|(other, row)| *other != index && shadows(row));
            assert!(by.is_none(), "{name} is shadowed on {cpu} by {:?}", by.map(|by| RULES[by.1.rule].name));
        }
    }
}

/// A rule's figures on one CPU: by the producer's kind and passes, where they matter.
fn cell(cpu: &str, rule: usize) -> String {
    let rows: Vec<&Row> = rows(cpu).iter().filter(|row| row.rule == rule).collect();
    let figures = |row: &Row| match row.waits {
        [0, 0, 0, 0] => "✓".into(),
        [first, ..] if row.waits == [first; 4] => first.to_string(),
        [_, _, eight, sixteen] if row.counts == Counted::Valu => format!("{eight}/{sixteen}"),
        waits => waits.map(|waits| waits.to_string()).join("/"),
    };
    let names = |any: Class, none: Class| {
        let spared = none.iter_names().map(|name| format!("not {}", name.0));
        any.iter_names().map(|name| name.0.to_owned()).chain(spared).collect::<Vec<_>>().join(", ")
    };
    let labelled = |row: &&Row| {
        let producer = names(row.producer.any, row.producer.none);
        if rows.iter().all(|other| other.consumer == row.consumer) {
            format!("{producer}: {}", figures(row))
        } else {
            format!("{producer} → {}: {}", names(row.consumer.any, row.consumer.none), figures(row))
        }
    };
    match rows[..] {
        [] => String::new(),
        [first, ..] if rows.iter().all(|row| row.waits == first.waits) => figures(first),
        _ => rows.iter().map(labelled).collect::<Vec<_>>().join("<br>"),
    }
}

fn tables() -> String {
    let mut text = String::from("\n| Rule | Level | When | Source |\n|---|---|---|---|\n");
    for rule in RULES.iter().filter(|rule| !has_rows(rule.number)) {
        writeln!(text, "| `{}` | {} | {} | {} |", rule.name, rule.level, rule.about, rule.source).unwrap();
    }
    for cpus in [COMPLETE, &["gfx1200", "gfx1250"]] {
        writeln!(
            text,
            "\n| Rule | Level | When | {} | Source |\n|{}",
            cpus.join(" | "),
            "---|".repeat(cpus.len() + 4)
        )
        .unwrap();
        for (index, rule) in RULES.iter().enumerate() {
            let cells: Vec<_> = cpus.iter().map(|cpu| cell(cpu, index)).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                writeln!(
                    text,
                    "| `{}`{} | {} | {} | {} | {} |",
                    rule.name,
                    rule.part_of.map_or_else(String::new, |whole| format!("<br>(of `{whole}`)")),
                    rule.level,
                    rule.about,
                    cells.join(" | "),
                    rule.source
                )
                .unwrap();
            }
        }
    }
    text + "\n"
}

#[test]
fn the_manual_has_the_current_table() {
    let manual = std::fs::read_to_string(MANUAL).unwrap();
    let (before, rest) = manual.split_once(TABLE_START).unwrap();
    let current = format!("{before}{TABLE_START}{}{}", tables(), &rest[rest.find(TABLE_END).unwrap()..]);
    if std::env::var_os("WAVESCHED_UPDATE_DOCS").is_some() {
        std::fs::write(MANUAL, current).unwrap();
    } else {
        assert!(manual == current, "docs/rules.md is stale: run this test with WAVESCHED_UPDATE_DOCS=1");
    }
}

//! Turns models/hazards.toml into the constants of `hazard::table`, so that no rule is parsed at run time.
//!
//! Words of the model become identifiers, so the compiler rejects a class, role or link that does not exist.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

const MODEL: &str = "models/hazards.toml";
/// The pass counts that a row has a figure for.
const PASSES: [u8; 4] = [2, 4, 8, 16];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Model {
    complete: Vec<String>,
    opcodes: BTreeMap<String, Vec<String>>,
    rule: Vec<toml::Table>,
    analysis: Vec<Analysis>,
}

/// A rule with no rows.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Analysis {
    name: String,
    about: String,
    level: String,
    source: String,
}

/// A rule's keys, with those of one of its cases laid over them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    about: String,
    level: String,
    source: String,
    part_of: Option<String>,
    producer: String,
    consumer: String,
    between: Option<String>,
    from: Option<String>,
    to: Option<String>,
    registers: Option<String>,
    link: Option<String>,
    when: Option<String>,
    counts: Option<String>,
    scope: Option<String>,
    waits: BTreeMap<String, Waits>,
    like: Option<Like>,
}

/// Borrows the cases of another rule, on some CPUs.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Like {
    rule: String,
    on: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Waits {
    Fixed(u8),
    ByPasses(BTreeMap<String, u8>),
}

/// The code that src/hazard/table.rs includes.
pub fn generate() -> String {
    println!("cargo::rerun-if-changed={MODEL}");
    let text = std::fs::read_to_string(MODEL).expect(MODEL);
    let model: Model = toml::from_str(&text).unwrap_or_else(|error| panic!("{MODEL}: {error}"));
    let mut rules = Vec::new();
    let mut add_rule = |name: &str, about: &str, level: &str, source: &str, part_of: Option<&str>| {
        let (number, level) = (rules.len(), variant(level));
        rules.push(format!(
            "Rule {{ name: {name:?}, about: {about:?}, level: Level::{level}, source: {source:?}, \
             part_of: {part_of:?}, number: {number} }}"
        ));
        number
    };
    let mut rows = BTreeMap::<String, String>::new();
    for rule in &model.rule {
        let cases = cases(&model, rule);
        let Case { name, about, level, source, part_of, .. } = &cases[0];
        let index = add_rule(name, about, level, source, part_of.as_deref());
        for case in &cases {
            for (cpus, waits) in &case.waits {
                let wanted = |cpu: &&str| {
                    case.like.as_ref().is_none_or(|like| like.on.split(' ').any(|on| on == *cpu))
                };
                for cpu in cpus.split(' ').filter(wanted) {
                    rows.entry(cpu.into()).or_default().push_str(&row(index, case, waits));
                }
            }
        }
    }
    let mut constants = String::new();
    for Analysis { name, about, level, source } in &model.analysis {
        let (constant, number) =
            (name.to_uppercase().replace('-', "_"), add_rule(name, about, level, source, None));
        writeln!(constants, "pub(crate) const {constant}: &Self = &RULES[{number}];").unwrap();
    }
    let rules = rules.join(",\n");
    let arms: String =
        rows.iter().map(|(cpu, rows)| format!("{cpu:?} => const {{ &[{rows}] }},\n")).collect();
    let named = model.opcodes.iter().map(|(class, names)| {
        let names: Vec<String> = names.iter().map(|name| format!("{name:?}")).collect();
        format!("{} => Class::{class},\n", names.join(" | "))
    });
    format!(
        "/// Every rule.\npub(crate) const RULES: &[Rule] = &[{rules}];\nimpl Rule {{ {constants} }}\n\
         /// The CPUs for which no rule is missing.\npub(super) const COMPLETE: &[&str] = &{:?};\n\
         /// The rows for the CPU of this name.\n\
         pub(super) fn rows(cpu: &str) -> &'static [Row] {{ match cpu {{ {arms} _ => &[] }} }}\n\
         /// The class that the model gives the opcode of this name.\n\
         pub(super) fn listed_class(opcode: &str) -> Class {{ match opcode {{ {} _ => Class::empty() }} }}\n",
        model.complete,
        named.collect::<String>(),
    )
}

fn cases(model: &Model, rule: &toml::Table) -> Vec<Case> {
    let parse = |table: toml::Table| {
        table.try_into().unwrap_or_else(|error| panic!("{MODEL}: rule {:?}: {error}", rule.get("name")))
    };
    let Some(like) = rule.get("like") else {
        return merged(rule).into_iter().map(parse).collect();
    };
    let like: Like = like.clone().try_into().expect("`like` has a rule and CPUs");
    let lender = model.rule.iter().find(|other| other["name"].as_str() == Some(&like.rule));
    let borrow = |mut case: toml::Table| {
        case.retain(|key, _| matches!(key, "producer" | "consumer" | "waits"));
        case.extend(rule.clone());
        case
    };
    merged(lender.expect("`like` names a rule")).into_iter().map(borrow).map(parse).collect()
}

fn merged(rule: &toml::Table) -> Vec<toml::Table> {
    let mut shared = rule.clone();
    let Some(cases) = shared.remove("case") else { return vec![shared] };
    let cases: Vec<toml::Table> = cases.try_into().expect("`case` is a list of tables");
    cases.into_iter().map(|case| shared.clone().into_iter().chain(case).collect()).collect()
}

fn row(rule: usize, case: &Case, waits: &Waits) -> String {
    let kinds = union("RegisterKind", case.registers.as_deref().unwrap_or("VECTOR SCALAR").split(' '));
    let side = |classes: &str, roles: &Option<String>| {
        let any = union("Class", classes.split(' ').filter(|word| !word.starts_with('!')));
        let none = union("Class", classes.split(' ').filter_map(|word| word.strip_prefix('!')));
        let roles = union("Role", roles.iter().flat_map(|roles| roles.split(' ')));
        format!("Side {{ any: {any}, none: {none}, operands: OperandTags::of({roles}, {kinds}) }}")
    };
    format!(
        "Row {{ rule: {rule}, producer: {}, consumer: {}, between: {}, link: Link::{}, when: When::{}, \
         counts: Counted::{}, scope: Scope::{}, waits: {:?} }},\n",
        side(&case.producer, &case.from),
        side(&case.consumer, &case.to),
        union("Class", case.between.iter().flat_map(|classes| classes.split(' '))),
        variant(case.link.as_deref().unwrap_or("overlap")),
        variant(case.when.as_deref().unwrap_or("always")),
        variant(case.counts.as_deref().unwrap_or("wait-states")),
        variant(case.scope.as_deref().unwrap_or("pair")),
        PASSES.map(|passes| waits.at(passes)),
    )
}

impl Waits {
    /// A pass count without a figure takes that of the next longer one, or else of the longest.
    fn at(&self, passes: u8) -> u8 {
        let table = match self {
            Self::Fixed(waits) => return *waits,
            Self::ByPasses(table) => table,
        };
        let listed = |passes: &u8| table.get(&passes.to_string()).copied();
        assert_eq!(PASSES.iter().filter_map(listed).count(), table.len(), "{MODEL}: passes in {table:?}");
        let longer = PASSES.iter().filter(|&&other| other >= passes);
        longer.chain(PASSES.iter().rev()).find_map(listed).expect("a table of waits has a figure")
    }
}

fn union<'a>(set: &str, words: impl Iterator<Item = &'a str>) -> String {
    words.fold(format!("{set}::empty()"), |code, word| format!("{code}.union({set}::{word})"))
}

/// `same-hardware-register` becomes `SameHardwareRegister`.
fn variant(words: &str) -> String {
    words.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

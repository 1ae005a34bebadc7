//! Turns the tables in models/ into static Rust data.
//!
//! The large tables hold no pointers, so the loader has nothing to relocate and a run pays only for the pages
//! that it reads.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::hash::Hasher;
use std::path::Path;
use std::{env, fs};

#[path = "build/counters.rs"]
mod counters;
#[path = "build/hazards.rs"]
mod hazards;

use counters::Counters;

/// The opcodes that get a constant of their own, in upper case.
const CONSTANTS: &str = "models/constants.txt";

fn main() {
    let latencies = read("models/latencies.tsv");
    let opcodes = read("models/opcodes.txt");
    let counters = Counters::read();
    write("cpus.rs", cpus(&read("models/cpus.tsv"), &counters));
    write("latencies.rs", timings(&latencies));
    write("opcodes.rs", opcode_tables(&opcodes, &latencies, &read("models/mnemonics.tsv"), &counters));
    write("hazards.rs", hazards::generate());
}

/// A model's lines, without comments.
fn read(path: &str) -> Vec<String> {
    println!("cargo::rerun-if-changed={path}");
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

fn write(name: &str, code: impl AsRef<[u8]>) {
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join(name), code).unwrap();
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(",\n"))
}

fn words(cell: &str) -> impl Iterator<Item = &str> {
    cell.split(',').filter(|word| !word.is_empty())
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn cpus(rows: &[String], counters: &Counters) -> String {
    list(rows[1..].iter().map(|row| {
        let fields = rows[0].split('\t').zip(row.split('\t')).map(|(key, value)| match key {
            "name" => format!("name: {value:?}"),
            "generation" => format!("generation: Generation::{value}"),
            "counters" => format!("counters: {}", counters.scheme_number(value)),
            "features" => {
                let each =
                    words(value).map(|feature| format!(".union(Features::{})", feature.to_uppercase()));
                format!("features: Features::empty(){}", each.collect::<String>())
            }
            _ => format!("{key}: {value}"),
        });
        format!("CpuModel {{ {} }}", fields.collect::<Vec<_>>().join(", "))
    }))
}

/// For each class and generation: the timing with 8-bit matrix inputs, then without.
fn timings(rows: &[String]) -> String {
    let timing = |cell: &str| {
        let [latency, micro_ops, unit, busy] = cell.split('/').collect::<Vec<_>>()[..] else {
            panic!("`{cell}` is not latency/micro-ops/unit/busy");
        };
        let unit = if unit == "-" { "None".into() } else { format!("Some(Resource::{unit})") };
        format!("OpcodeTiming {{ latency: {latency}, micro_ops: {micro_ops}, unit: {unit}, busy: {busy} }}")
    };
    list(rows[1..].iter().map(|row| {
        list(row.split('\t').skip(1).map(|cell| {
            let (wide, narrow) = cell.split_once('|').unwrap_or((cell, cell));
            list([timing(wide), timing(narrow)])
        }))
    }))
}

/// Numbers distinct pieces of code, so that each is compiled once.
#[derive(Default)]
struct Pool {
    numbers: BTreeMap<String, usize>,
    items: Vec<String>,
}

impl Pool {
    fn add(&mut self, code: String) -> usize {
        *self.numbers.entry(code).or_insert_with_key(|code| {
            self.items.push(code.clone());
            self.items.len() - 1
        })
    }

    fn declare(self, name: &str, of: &str) -> String {
        format!("static {name}: [{of}; {}] = {};\n", self.items.len(), list(self.items))
    }
}

#[derive(Default)]
struct Pools {
    flags: Pool,
    layouts: Pool,
    registers: Pool,
    facts: Pool,
}

impl Pools {
    /// Adds one `key=value ...` line of opcodes.txt.
    fn add_facts(&mut self, line: &str, latencies: &[String]) -> usize {
        let fields = line.split(' ').map(|field| match field.split_once('=') {
            Some(("flags", flags)) => {
                let bits: String =
                    words(flags).map(|flag| format!(" | OpcodeFlags::{flag}.bits()")).collect();
                let bits = bits.strip_prefix(" | ").unwrap_or("0");
                format!("flags: FLAGS[{}]", self.flags.add(format!("OpcodeFlags::from_bits_retain({bits})")))
            }
            Some(("operands", versions)) => {
                let known: Vec<_> =
                    versions.split('|').map(|operands| self.layouts.add(layout(operands))).collect();
                format!("layouts: {:?}", [0, 1, 2].map(|version| known.get(version).unwrap_or(&known[0])))
            }
            Some((key @ ("writes" | "reads"), names)) => {
                let names = words(names).map(|name| format!("PhysicalRegister::{}", name.to_uppercase()));
                format!("{key}: {}", self.registers.add(format!("&{}", list(names))))
            }
            Some(("timing", class)) => {
                let row = latencies[1..].iter().position(|row| row.split('\t').next() == Some(class));
                format!("timing: {}", row.unwrap_or_else(|| panic!("no timing class {class}")))
            }
            Some((key, number)) => format!("{key}: {number}"),
            None => panic!("`{field}` is not key=value"),
        });
        let code = format!("Facts {{ {} }}", fields.collect::<Vec<_>>().join(", "));
        self.facts.add(code)
    }
}

/// `vdst,_,src2:0` is three operands, the second unnamed and the third tied to the first.
fn layout(operands: &str) -> String {
    let (mut names, mut ties) = (Vec::new(), Vec::new());
    for (index, operand) in words(operands).enumerate() {
        let (name, tie) = operand.split_once(':').map_or((operand, None), |(name, tie)| (name, Some(tie)));
        if name != "_" {
            names.push(format!("(OperandName::{}, {index})", camel_case(name)));
        }
        ties.extend(tie.map(|tie| format!("({index}, {tie})")));
    }
    format!("Layout::new({}, &{}, &{})", words(operands).count(), list(names), list(ties))
}

/// A key that hashes as its name and is stored as its number.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a>(&'a str, usize);

impl phf_shared::PhfHash for Key<'_> {
    fn phf_hash<H: Hasher>(&self, state: &mut H) {
        self.0.phf_hash(state);
    }
}

impl phf_shared::FmtConst for Key<'_> {
    fn fmt_const(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Opcode({})", self.1)
    }
}

/// An opcode's name without LLVM's lower-case suffixes, which tell apart the forms of one instruction.
fn stem(opcode: &str) -> &str {
    opcode.split(char::is_lowercase).next().unwrap().trim_end_matches('_')
}

/// For each vector instruction's stem in mnemonics.tsv, a bit for each generation that has it. The table leaves out
/// some addressing modes of memory instructions, so it cannot tell which CPUs lack those.
fn generations(mnemonics: &[String]) -> BTreeMap<&str, u8> {
    let mut sets = BTreeMap::new();
    for row in mnemonics.iter().filter(|row| row.starts_with("v_")) {
        let [_, digits, opcode, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("`{row}` has no opcode");
        };
        *sets.entry(stem(opcode)).or_default() |=
            digits.bytes().map(|digit| 1_u8 << (digit - b'0')).sum::<u8>();
    }
    sets
}

fn opcode_tables(
    lines: &[String],
    latencies: &[String],
    mnemonics: &[String],
    counters: &Counters,
) -> String {
    let mut pools = Pools::default();
    let mut opcodes = Vec::new();
    let (mut facts, mut facts_line) = (0, "");
    for line in lines {
        match line.strip_prefix(' ') {
            Some(name) => opcodes.push((name, facts, counters.access_kind(name, facts_line))),
            None => (facts, facts_line) = (pools.add_facts(line, latencies), line),
        }
    }
    // Most opcodes are image opcodes, and few kernels have one: keep them off the pages that every run reads.
    opcodes.sort_by_key(|&(name, ..)| (name.starts_with("IMAGE_"), name));

    let generations = generations(mnemonics);
    let (mut names, mut rows, mut by_name) = (String::new(), Vec::new(), phf_codegen::Set::new());
    for (number, &(name, facts, access_kind)) in opcodes.iter().enumerate() {
        let [low, middle, high, 0] = u32::try_from(names.len()).unwrap().to_le_bytes() else {
            panic!("the names outgrow three bytes");
        };
        rows.extend([low, middle, high, access_kind]);
        rows.push(u8::try_from(name.len()).unwrap());
        rows.push(generations.get(stem(name)).copied().unwrap_or(0));
        rows.extend(u16::try_from(facts).unwrap().to_le_bytes());
        names += name;
        by_name.entry(Key(name, number));
    }
    write("opcode_names.txt", names);
    write("opcode_rows.bin", rows);

    let opcode = |name: &str| {
        let number = opcodes.iter().position(|opcode| opcode.0 == name);
        format!(
            "Opcode::numbered({})",
            number.unwrap_or_else(|| panic!("a model names {name}, which is no opcode"))
        )
    };
    write("counters.rs", counters.generate(opcode));
    let mut code = format!("static BY_NAME: phf::Set<Opcode> = {};\nimpl Opcode {{\n", by_name.build());
    for name in read(CONSTANTS) {
        writeln!(code, "/// `{name}`\npub const {}: Self = {};", name.to_uppercase(), opcode(&name)).unwrap();
    }
    code + "}\n"
        + &pools.flags.declare("FLAGS", "OpcodeFlags")
        + &pools.layouts.declare("LAYOUTS", "Layout")
        + &pools.registers.declare("REGISTERS", "&[PhysicalRegister]")
        + &pools.facts.declare("FACTS", "Facts")
}

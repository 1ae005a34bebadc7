//! Settles which llc to run, with which flags, for which CPU.

use std::borrow::Cow;
use std::env;
use std::path::PathBuf;

use super::llc::Llc;
use super::object::located;
use super::{CompileError, Toolchain};
use crate::isa::Cpu;

/// The tested releases come first, since a plain `llc` is often a distribution's older one.
const PROGRAMS: [&str; 3] = ["llc-22", "llc-19", "llc"];

/// Bare, and in a wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

const OWN_PIPELINE: &str = "wavesched chooses which passes run";
const OWN_DUMPS: &str = "wavesched must see what machine-sink does to every function";

/// llc's flags that would break the steps, and what to tell the user.
const RESERVED: [(&str, &str); 18] = [
    ("o", "give -o before the `--`"),
    ("filetype", "give --emit before the `--`"),
    ("x", "the input is LLVM IR"),
    ("O0", "nothing is scheduled at that level, so run llc itself"),
    ("asm-verbose", "wavesched reads the occupancy from llc's comments"),
    ("pass-remarks-output", "several runs would write the file at once, so use -pass-remarks"),
    ("filter-print-funcs", OWN_DUMPS),
    ("filter-passes", OWN_DUMPS),
    ("print-changed", OWN_DUMPS),
    ("start-before", OWN_PIPELINE),
    ("start-after", OWN_PIPELINE),
    ("stop-before", OWN_PIPELINE),
    ("stop-after", OWN_PIPELINE),
    ("run-pass", OWN_PIPELINE),
    ("passes", OWN_PIPELINE),
    ("enable-new-pm", OWN_PIPELINE),
    ("enable-misched", OWN_PIPELINE),
    ("enable-post-misched", OWN_PIPELINE),
];

pub fn prepare(module: &[u8], toolchain: &Toolchain) -> Result<(Llc, Cpu), CompileError> {
    check_flags(&toolchain.flags).map_err(CompileError::Setup)?;
    let program = toolchain.llc.clone().map_or_else(find_llc, Ok)?;
    let ir = if is_bitcode(module) {
        Cow::Owned(Llc::new(program.clone(), Vec::new()).run(module, &["-stop-after=verify"])?.text())
    } else {
        String::from_utf8_lossy(module)
    };
    let (flags, cpu) = complete_flags(&ir, toolchain).map_err(CompileError::Setup)?;
    Ok((Llc::new(program, flags), cpu))
}

pub fn is_bitcode(module: &[u8]) -> bool {
    BITCODE_MAGIC.iter().any(|magic| module.starts_with(magic))
}

fn find_llc() -> Result<PathBuf, CompileError> {
    let names = PROGRAMS.map(|name| format!("{name}{}", env::consts::EXE_SUFFIX));
    let missing = || {
        CompileError::Setup(format!("none of {} is on the PATH; name one with --llc", PROGRAMS.join(", ")))
    };
    names.iter().find_map(|name| located(name.as_ref())).ok_or_else(missing)
}

pub fn check_flags(flags: &[String]) -> Result<(), String> {
    match RESERVED.iter().find(|(name, _)| value_of(flags, name).is_some()) {
        Some((name, advice)) => Err(format!("llc's flag -{name} cannot be passed on: {advice}")),
        None => Ok(()),
    }
}

/// The user's flags, and those that they leave to the module or to the defaults.
pub fn complete_flags(ir: &str, toolchain: &Toolchain) -> Result<(Vec<String>, Cpu), String> {
    let given = &toolchain.flags;
    // The user's come first, so that the program may be an interpreter, and the first flag its script.
    let mut flags = given.clone();
    let stated =
        ir.lines().find_map(|line| line.trim_start().strip_prefix("target triple")?.split('"').nth(1));
    match value_of(given, "mtriple").or(stated) {
        None => flags.push("-mtriple=amdgcn-amd-amdhsa".into()),
        Some(triple) if triple.starts_with("amdgcn") || triple.starts_with("amdgpu") => {}
        Some(triple) => return Err(format!("the target is {triple}, which is not an AMD GPU")),
    }
    let cpu = cpu_of(ir, toolchain.cpu, value_of(given, "mcpu"))?;
    if value_of(given, "mcpu").is_none() {
        flags.push(format!("-mcpu={}", cpu.name()));
    }
    let xnack = ["+xnack", "-xnack"].into_iter().find(|feature| cpu.with_features(feature) == cpu);
    flags.extend(xnack.map(|feature| format!("-mattr={feature}")));
    if !given.iter().any(|flag| flag.starts_with("-O") || flag.starts_with("--O")) {
        flags.push("-O3".into());
    }
    Ok((flags, cpu))
}

/// Left to itself, llc would label the code as gfx700's, whatever the functions say.
fn cpu_of(ir: &str, asked: Option<Cpu>, flag: Option<&str>) -> Result<Cpu, String> {
    let code = ir.lines().filter(|line| !line.trim_start().starts_with(';'));
    let stated = code.filter_map(|line| line.split_once("\"target-cpu\"=\"")?.1.split('"').next());
    let mut names = flag.into_iter().chain(stated.filter(|name| !["", "generic"].contains(name)));
    let cpu = match asked {
        Some(cpu) => cpu,
        None => {
            let name = names.next().ok_or("no function has a target-cpu; name one with --cpu")?;
            name.parse::<Cpu>().map_err(|unknown| unknown.to_string())?
        }
    };
    match names.find(|name| *name != cpu.name()) {
        Some(other) => {
            Err(format!("both {} and {other} are named as the CPU; a module has only one", cpu.name()))
        }
        None => Ok(cpu),
    }
}

/// What follows the flag `name`, which LLVM takes with one dash or two, and with `=` or as the next word.
fn value_of<'a>(flags: &'a [String], name: &str) -> Option<&'a str> {
    flags.iter().enumerate().find_map(|(index, flag)| {
        match flag.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
            "" => Some(flags.get(index + 1).map_or("", String::as_str)),
            rest => rest.strip_prefix('='),
        }
    })
}

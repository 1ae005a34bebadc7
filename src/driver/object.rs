//! Makes an object of assembly that the guard has added to. llc's own object would lack those additions.

use std::env;
use std::path::{Path, PathBuf};

use super::CompileError;
use super::llc::{Llc, OBJECT};
use crate::asm::Assembler;
use crate::isa::Cpu;

/// Runs the llvm-mc that came with `llc`, or else the first that the `PATH` has.
pub fn assemble(assembly: &str, llc: &Llc, cpu: Cpu) -> Result<Vec<u8>, CompileError> {
    let beside = located(llc.program())
        .and_then(|llc| llc.canonicalize().ok())
        .map(|llc| llc.with_file_name("llvm-mc"));
    let mut programs = beside.into_iter().chain(Assembler::default().programs);
    let program = programs.find_map(|program| located(&program)).ok_or_else(|| {
        let cause = "llc's code lacks a wait or a wait state, and the repaired object needs llvm-mc, \
                     which is neither beside llc nor on the PATH; install it, or use --emit asm";
        CompileError::Setup(cause.into())
    })?;
    let given = llc.flags().iter().filter(|flag| flag.trim_start_matches('-').starts_with("mattr="));
    let flags = target_flags(assembly, cpu).into_iter().chain(given.cloned());
    Ok(Llc::new(program, flags.collect()).run(assembly.as_bytes(), &[OBJECT])?.output)
}

/// The file that a program's name leads to.
pub fn located(program: &Path) -> Option<PathBuf> {
    let folders = match program.components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).collect(),
        _ => vec![PathBuf::new()],
    };
    folders.iter().map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// llvm-mc insists that its flags agree with the text.
fn target_flags(assembly: &str, cpu: Cpu) -> Vec<String> {
    let stated = assembly.split_once(".amdgcn_target \"").and_then(|(_, rest)| rest.split('"').next());
    let (triple, id) =
        stated.and_then(|target| target.split_once("-gfx")).unwrap_or(("amdgcn-amd-amdhsa", ""));
    let features =
        id.split(':').skip(1).filter_map(|feature| feature.split_at_checked(feature.len().checked_sub(1)?));
    let wave64 = assembly.contains(".amdhsa_wavefront_size32 0").then_some(("wavefrontsize64", "+"));
    let features = features.chain(wave64).map(|(name, sign)| format!("-mattr={sign}{name}"));
    [format!("-triple={}", triple.trim_end_matches('-')), format!("-mcpu={}", cpu.name())]
        .into_iter()
        .chain(features)
        .collect()
}

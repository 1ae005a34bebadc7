//! Edits to MIR that llc prints but cannot read back whole. None of them can make the code wrong.

use super::{frame, mir_text};

/// What every reading needs, once.
pub fn readable(mir: &str) -> String {
    // A function whose slot is not found falls back.
    let mir = mir_text::map_functions(mir, |function| {
        frame::with_scavenger_position(function).unwrap_or_else(|| function.into())
    });
    let mut repaired = String::with_capacity(mir.len());
    for line in mir.split_inclusive('\n') {
        push_with_whole_vcc(&mut repaired, line);
    }
    // LLVM 19 reads no poison as the pointer of a memory operand. Alias analysis treats undef alike.
    repaired.replace(" poison`", " undef`")
}

/// On wave32 LLVM narrows an opcode's own implicit `$vcc` to `$vcc_lo`, but its parser wants the table's spelling.
/// Only opcodes that have the operand in the table are changed, and they then name more than they touch.
fn push_with_whole_vcc(out: &mut String, line: &str) {
    let is_machine_opcode = |word: &str| word.starts_with("V_") || word.starts_with("S_CBRANCH_VCC");
    if !line.contains("$vcc_lo") || !line.split(' ').any(is_machine_opcode) {
        return out.push_str(line);
    }
    for operand in line.split_inclusive(',') {
        match operand.split_once("$vcc_lo") {
            Some((flags, rest)) if flags.contains("implicit") => out.extend([flags, "$vcc", rest]),
            _ => out.push_str(operand),
        }
    }
}

/// Drops the `mmra` marks that confine a fence to one address space, if there are any. It then orders all of them.
pub fn without_mmra(mir: &str) -> Option<String> {
    let mut repaired = String::with_capacity(mir.len());
    for line in mir.split_inclusive('\n') {
        match line.split_once(" mmra !") {
            Some((code, mark)) => {
                let rest = mark.trim_start_matches(|character: char| character.is_ascii_digit());
                // An instruction with no operands has no comma before the mark, so the one after it goes.
                repaired.extend(
                    code.strip_suffix(',').map_or([code, rest.trim_start_matches(',')], |code| [code, rest]),
                );
            }
            None => repaired.push_str(line),
        }
    }
    (repaired.len() < mir.len()).then_some(repaired)
}

/// MIR does not say that a kernel uses dynamic LDS, which would cost it the hidden argument for the size. llc also
/// infers it from a declaration of this name, which emits nothing.
pub fn with_dynamic_lds(mir: &str, kernels: &[&str]) -> String {
    let names = kernels.iter().map(|kernel| format!("llvm.amdgcn.{kernel}.dynlds"));
    let missing = names.filter(|name| !mir.contains(name));
    let declarations: String =
        missing.map(|name| format!("\n  @\"{name}\" = external addrspace(3) global [0 x i8]")).collect();
    // The first document is the IR.
    mir.replacen("\n...\n", &(declarations + "\n...\n"), 1)
}

//! The sizes of instructions, against LLVM's disassembler.

use std::process::Command;

use crate::asm::form::Forms;
use crate::asm::{encoding_of, instruction, size};

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Compares each instruction of a listing that can be read, and returns how many there were.
fn compare(cpu: &str, listing: &str) -> usize {
    let mut forms = Forms::new(cpu.parse().unwrap());
    let mut wrong = Vec::new();
    let mut compare = |line: &str| {
        let words: Vec<_> = encoding_of(line)?.words().collect();
        let text = line.split("//").next()?.trim().to_ascii_lowercase();
        // No assembler makes the first three, and `v_nop_e64` is printed without its suffix.
        let is_junk = text.contains("/*")
            || text.starts_with("s_set_gpr_idx_on") && !text.contains("gpr_idx(")
            || text.starts_with("s_getpc") && words[0] & 0xff != 0
            || !text.contains(' ') && words.len() == 2;
        let opcode = instruction::read(&mut forms, &text).ok().filter(|_| !is_junk)?.opcode?;
        let bytes = 4 * words.len() as u32;
        if size::of_word(words[0]) != bytes || size::of_text(opcode, &text).is_some_and(|size| size != bytes)
        {
            wrong.push(line.to_owned());
        }
        Some(())
    };
    let count = listing.lines().filter_map(&mut compare).count();
    assert!(wrong.is_empty(), "{wrong:#?}");
    count
}

#[test]
#[ignore = "needs LLVM"]
fn sizes_equal_llvm_objdump() {
    let (mut random, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
    let (source, object) = (folder.path().join("k.s"), folder.path().join("k.o"));
    // Every short format with every opcode, and sources that are registers, inline constants and literals.
    let mut text = String::new();
    for high in (0..0xc000_0000_u32).step_by(1 << 23) {
        let has_low_opcode = matches!(high >> 25, 0x3e | 0x3f | 0x5f);
        for _ in 0..if has_low_opcode { 2000 } else { 40 } {
            let source = [4, 0x85, 0xf2, 0xf8, 0xff, 0xff][random.usize(..6)];
            let word = high | random.u32(..1 << 23) & 0x7d_ff00 | source;
            let literal = [99, 0x1234, 0x3c00, 0xffff, 0x3f80_0000, u32::MAX][random.usize(..6)];
            text += &format!(".long {word}, {literal}, 0xbf800000\n");
        }
    }
    std::fs::write(&source, text).unwrap();
    for cpu in ["gfx908", "gfx950"] {
        let flags = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-filetype=obj", "-o"];
        output(Command::new("llvm-mc-22").args(flags).args([&object, &source]));
        assert!(compare(cpu, &output(Command::new("llvm-objdump-22").arg("-d").arg(&object))) > 50_000);
    }
}

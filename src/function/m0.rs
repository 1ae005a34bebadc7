//! Inline assembly that sets M0 for one of the compiler's own instructions.
//!
//! HipKittens sets M0 in assembly, and then calls the intrinsic that loads to LDS with a null address. The compiler
//! writes that 0 to M0 once, sometimes just below the first such statement, and LLVM's scheduler happens to hoist it.
//! Other kernels put a saved value back into M0 in the same words, and do mean the compiler's write to win.

use super::regions::spans;
use crate::ir::{Function, Instruction, Origin, Register, RegisterOperand};
use crate::isa::{Opcode, PhysicalRegister};
use crate::report::Warning;

const M0: Register = Register::Physical(PhysicalRegister::M0);

/// Where a constant of the compiler's overwrites what assembly has just set, settles which of the two the next reader
/// is meant to see. The warning is for the first constant that is moved; the error names a statement whose meaning
/// is not clear.
pub fn settle(function: &mut Function) -> Result<Option<Warning>, Option<Origin>> {
    let clashes = clashes(function);
    let mut warning = None;
    let feeds_compiler = !clashes.is_empty() && only_the_compiler_reads_m0(function);
    for &(block, setter, constant) in &clashes {
        let instructions = &function.blocks[block].instructions;
        if restores_m0(&instructions[setter], function) {
            continue;
        }
        let origin = instructions[setter].origin;
        let is_wall = |one: &Instruction| one.opcode == Some(Opcode::SCHED_BARRIER);
        if !feeds_compiler
            || instructions[constant].immediate(1) != Some(0)
            || instructions[setter..constant].iter().any(is_wall)
        {
            return Err(origin);
        }
        let message = "this inline assembly sets m0, and the compiler then sets it to 0; \
                       that is moved above it, as nothing else would read the assembly's value";
        warning.get_or_insert_with(|| Warning::about(origin, message));
        function.blocks[block].instructions[setter..=constant].rotate_right(1);
    }
    Ok(warning)
}

/// The block and the indices of each statement that only sets M0, and of a constant in its region that then does so
/// before anything has read it.
fn clashes(function: &Function) -> Vec<(usize, usize, usize)> {
    let mut clashes = Vec::new();
    let blocks = function.blocks.iter().map(|block| &block.instructions).enumerate();
    for (block, instructions) in blocks.filter(|(_, all)| all.iter().any(only_sets_m0)) {
        for span in spans(instructions) {
            let users: Vec<usize> =
                span.filter(|&index| uses_of_m0(&instructions[index]).next().is_some()).collect();
            let is_constant =
                |one: &Instruction| one.opcode == Some(Opcode::S_MOV_B32) && one.immediate(1).is_some();
            let pairs = users.windows(2).map(|pair| (block, pair[0], pair[1]));
            clashes
                .extend(pairs.filter(|pair| {
                    only_sets_m0(&instructions[pair.1]) && is_constant(&instructions[pair.2])
                }));
        }
    }
    clashes
}

fn uses_of_m0(instruction: &Instruction) -> impl Iterator<Item = RegisterOperand> {
    instruction.all_registers().filter(|operand| operand.register == M0)
}

fn reads_m0(instruction: &Instruction) -> bool {
    uses_of_m0(instruction).any(|operand| !operand.is_def())
}

/// A statement that declares M0 has told the compiler to set it again.
fn only_sets_m0(statement: &Instruction) -> bool {
    let Some(code) = statement.inline_code() else { return false };
    let mut own = code.instructions().filter(|inner| inner.opcode != Some(Opcode::S_NOP));
    own.next().is_some_and(|first| uses_of_m0(first).any(RegisterOperand::is_def) && !reads_m0(first))
        && own.next().is_none()
        && uses_of_m0(statement).count() == 1
}

/// Whether assembly has no use for M0 itself, and one of the compiler's instructions already reads what it sets.
fn only_the_compiler_reads_m0(function: &Function) -> bool {
    let is_read_next = |instructions: &[Instruction]| {
        let users: Vec<_> = instructions.iter().filter(|one| uses_of_m0(one).next().is_some()).collect();
        users.windows(2).any(|pair| only_sets_m0(pair[0]) && reads_m0(pair[1]))
    };
    !function.instructions().any(|one| one.inline_asm.is_some() && one.issues_any(reads_m0))
        && function.blocks.iter().any(|block| is_read_next(&block.instructions))
}

/// Whether the value that it sets is, through any copies, one that other assembly took from M0.
fn restores_m0(setter: &Instruction, function: &Function) -> bool {
    const MOST_COPIES: usize = 8;
    let input =
        |one: &Instruction| one.registers().find(|operand| operand.reads()).map(|operand| operand.register);
    let only_writer = |register: Register| {
        let writes =
            |one: &&Instruction| one.registers().any(|own| own.is_def() && own.register.overlaps(register));
        let mut writers = function.instructions().filter(writes);
        writers.next().filter(|_| writers.next().is_none())
    };
    let mut sources =
        std::iter::successors(Some(setter), |one| only_writer(input(one)?)).skip(1).take(MOST_COPIES);
    sources
        .find(|one| one.opcode != Some(Opcode::COPY))
        .is_some_and(|one| one.inline_asm.is_some() && reads_m0(one))
}

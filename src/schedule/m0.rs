//! Inline assembly that sets M0 for one of the compiler's own instructions.
//!
//! HipKittens sets M0 in assembly, and then calls the intrinsic that loads to LDS with a null address. The compiler
//! writes that 0 to M0 once, sometimes just below the first such statement, and LLVM's scheduler happens to hoist it.
//! Other kernels put a saved value back into M0 in the same words, and do mean the compiler's write to win.

use super::spans::spans;
use crate::ir::{BlockId, FlowState, Function, Instruction, Origin, Register, RegisterOperand};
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
        if saver_of(&instructions[setter], function).is_some() {
            continue;
        }
        let origin = instructions[setter].origin;
        let is_wall = |one: &Instruction| one.opcode == Some(Opcode::SCHED_BARRIER);
        if !feeds_compiler
            || !is_zero(&instructions[constant])
            || instructions[setter..constant].iter().any(is_wall)
        {
            return Err(origin);
        }
        let message = "this inline assembly sets m0, and the compiler then sets it to 0; \
                       that is moved above it, as nothing else would read the assembly's value";
        warning.get_or_insert_with(|| Warning::about(origin, message));
        function.blocks[block].instructions[setter..=constant].rotate_right(1);
    }
    overwritten_for_compiler(function).map_or(Ok(warning), |statement| Err(Some(statement)))
}

/// What M0 may hold, as far as the compiler's own readers care.
#[derive(Clone, Copy, Default, PartialEq)]
struct M0State {
    /// Whether the compiler's last write may be anything but the 0 of a null address.
    is_address: bool,
    /// A statement that has replaced the compiler's value.
    overwritten_by: Option<Origin>,
    /// The statement that last saved the compiler's value, on every path.
    saved_by: Option<Origin>,
}

impl FlowState for M0State {
    fn join(&mut self, other: &Self, _: (BlockId, BlockId)) -> bool {
        let joined = Self {
            is_address: self.is_address || other.is_address,
            overwritten_by: self.overwritten_by.max(other.overwritten_by),
            saved_by: self.saved_by.filter(|_| self.saved_by == other.saved_by),
        };
        std::mem::replace(self, joined) != joined
    }
}

/// A statement whose undeclared write stands between one of the compiler's and its reader, on some path. LLVM's
/// scheduler may happen to part them.
fn overwritten_for_compiler(function: &Function) -> Option<Origin> {
    function.instructions().find(|one| sets_m0_unseen(one))?;
    let feeds_compiler = !assembly_reads_m0(function);
    let run = |block: BlockId, held: &mut M0State| {
        for one in function.blocks[block].instructions.iter().filter(|one| uses_of_m0(one).next().is_some()) {
            if one.inline_asm.is_none() && reads_m0(one) && held.overwritten_by.is_some() {
                return held.overwritten_by;
            }
            if one.inline_asm.is_some() && reads_m0(one) && held.overwritten_by.is_none() && has_output(one) {
                held.saved_by = one.origin;
            }
            if sets_m0_unseen(one) {
                let is_meant = match saver_of(one, function) {
                    Some(saver) => saver.origin == held.saved_by,
                    None => only_sets_m0(one) && feeds_compiler && !held.is_address,
                };
                held.overwritten_by = one.origin.filter(|_| !is_meant);
            } else if one.inline_asm.is_none() && uses_of_m0(one).any(RegisterOperand::is_def) {
                *held = M0State { is_address: !is_zero(one), ..M0State::default() };
            }
        }
        None
    };
    let starts = function.at_block_starts(M0State::default(), |block, held| _ = run(block, held));
    starts.into_iter_enumerated().find_map(|(block, mut held)| run(block, &mut held))
}

fn is_zero(write: &Instruction) -> bool {
    write.opcode == Some(Opcode::S_MOV_B32) && write.immediate(1) == Some(0)
}

fn has_output(statement: &Instruction) -> bool {
    statement.registers().any(|own| own.is_def() && matches!(own.register, Register::Virtual { .. }))
}

/// Whether it is assembly that leaves another value in M0. One that saves and restores M0 by itself does not.
fn sets_m0_unseen(statement: &Instruction) -> bool {
    let Some(code) = statement.inline_code() else { return false };
    let mut users = code.instructions().filter(|inner| uses_of_m0(inner).next().is_some()).peekable();
    let moved = |inner: &Instruction| {
        let mut registers = inner.registers().map(|operand| operand.register);
        registers.next().zip(registers.next()).filter(|_| inner.opcode == Some(Opcode::S_MOV_B32))
    };
    let saved = users.peek().and_then(|first| moved(first)).filter(|first| first.1 == M0);
    let last_write = users.filter(|inner| uses_of_m0(inner).any(RegisterOperand::is_def)).last();
    last_write.is_some_and(|last| saved.is_none_or(|(copy, _)| moved(last) != Some((M0, copy))))
}

fn assembly_reads_m0(function: &Function) -> bool {
    function.instructions().any(|one| one.inline_asm.is_some() && one.issues_any(reads_m0))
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
    !assembly_reads_m0(function) && function.blocks.iter().any(|block| is_read_next(&block.instructions))
}

/// The statement that took from M0 the value that this one puts back, through any copies.
fn saver_of<'f>(setter: &'f Instruction, function: &'f Function) -> Option<&'f Instruction> {
    /// It only ends a cycle of copies. Instruction selection leaves one or two.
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
        .filter(|one| only_sets_m0(setter) && one.inline_asm.is_some() && reads_m0(one))
}

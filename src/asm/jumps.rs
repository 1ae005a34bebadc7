//! Follows every jump of a program. One that cannot be followed is an error: the code behind it would
//! otherwise seem checked.

use super::computed::ComputedJumps;
use super::error::{Cause, ParseError};
use super::layout;
use super::offsets::Relative;
use super::program::Assembled;
use super::statement::Statements;
use super::symbol::Maker;
use super::targets::{Target, Targets, symbols};
use super::word::integer;
use crate::ir::Function;
use crate::isa::{Cpu, Opcode, OpcodeFlags};

/// The program's functions, and the jumps that depend on the size of code.
pub(super) fn functions(
    program: &mut Assembled,
    statements: &Statements,
    cpu: Cpu,
) -> Result<(Vec<Function>, Vec<Relative>), ParseError> {
    let targets = Targets::new(program, statements, cpu);
    let (mut computed, mut found) = (ComputedJumps::new(&targets), Vec::new());
    for (at, place) in program.places.iter().enumerate() {
        let own = follow(&targets, &mut computed, at).map_err(|cause| cause.at(place.marker.line))?;
        found.extend(own.into_iter().map(|target| (at, target)));
    }
    let (relative, mut jumps) = (targets.relative.take(), Vec::new());
    for (at, target) in found {
        match target {
            Target::Code(target) => jumps.push((at, target)),
            Target::Outside => program.code[at].opcode = Some(Opcode::S_SETPC_B64_RETURN),
            // It still ends its block.
            Target::Nowhere if program.fallen_into.get(at + 1) == Some(&true) => jumps.push((at, at + 1)),
            Target::Nowhere => {}
        }
    }
    Ok((layout::cut(program, &jumps)?, relative))
}

/// Wherever the instruction at this index may jump.
fn follow(targets: &Targets, computed: &mut ComputedJumps, at: usize) -> Result<Vec<Target>, Cause> {
    let instruction = &targets.program.code[at];
    let Some(opcode) = instruction.opcode.filter(|opcode| opcode.is(OpcodeFlags::SALU)) else {
        return Ok(Vec::new());
    };
    Ok(match opcode.name() {
        "S_SETPC_B64" => computed.follow(at)?,
        "S_CBRANCH_G_FORK" | "S_CBRANCH_I_FORK" | "S_CBRANCH_JOIN" => return Err(Cause::ComputedJump),
        "S_ADD_PC_I64" => {
            vec![targets.label(symbols(targets.operands(at)).next().ok_or(Cause::ComputedJump)?)?]
        }
        // A call is not followed, but its offset has to be kept right.
        "S_CALL_B64" => {
            _ = instruction.immediate(1).map(|words| by_offset(targets, at, words));
            Vec::new()
        }
        _ if opcode.is(OpcodeFlags::BRANCH) => vec![branch_target(targets, at)?],
        _ => Vec::new(),
    })
}

fn branch_target(targets: &Targets, at: usize) -> Result<Target, Cause> {
    let operand = targets.operands(at);
    let encoded = targets.program.encoding(at).and_then(|encoding| encoding.words().next());
    match (integer(&operand.to_ascii_lowercase()), encoded, targets.program.maker) {
        (_, Some(word), Maker::Disassembler(_)) => by_offset(targets, at, word.into()),
        (Some(words), ..) => by_offset(targets, at, words),
        // llvm-objdump lists only one of the labels at an address, and may name another in the jump.
        (None, Some(word), _) => targets.label(operand).or_else(|_| by_offset(targets, at, word.into())),
        (None, None, _) => targets.label(operand),
    }
}

/// Only the low 16 bits of `words` count, and they have a sign.
fn by_offset(targets: &Targets, at: usize, words: i64) -> Result<Target, Cause> {
    targets.after(at, 4 * i64::from(words as i16), targets.operands(at))
}

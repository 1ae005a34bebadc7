//! Inline assembly that uses M0 without declaring it.
//!
//! Real kernels do: HipKittens sets M0 in assembly for the direct-to-LDS load that follows. LLVM sees no dependence,
//! and gets such code right only by luck. Reading the text costs nothing, and makes it right on purpose.

use super::regions::spans;
use crate::graph::{Dependence, Edge, Graph};
use crate::ir::{Function, Instruction, Register};
use crate::isa::{Opcode, PhysicalRegister};
use crate::report::Warning;

fn names_m0_in_text(instruction: &Instruction) -> bool {
    let is_break = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let mut texts = instruction.members().filter_map(|member| member.inline_asm.as_ref());
    texts.any(|assembly| assembly.text.split(is_break).any(|word| word.eq_ignore_ascii_case("m0")))
}

/// Many instructions read M0 without naming it.
fn may_use_m0_unseen(instruction: &Instruction) -> bool {
    instruction
        .members()
        .filter_map(|member| member.inline_asm.as_ref())
        .any(|assembly| !assembly.text.trim().is_empty())
}

fn declares_m0(instruction: &Instruction) -> bool {
    instruction.all_registers().any(|operand| operand.register == Register::Physical(PhysicalRegister::M0))
}

/// Assembly that does nothing but set M0 can only mean it for a later instruction.
fn only_sets_m0(instruction: &Instruction) -> bool {
    let Some(assembly) = instruction.inline_asm.as_ref().filter(|_| !declares_m0(instruction)) else {
        return false;
    };
    let mut lines =
        assembly.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("s_nop"));
    let sets_m0 =
        |line: &str| line.strip_prefix("s_mov_b32").is_some_and(|rest| rest.trim_start().starts_with("m0"));
    lines.next().is_some_and(sets_m0) && lines.next().is_none()
}

/// `graph` with all assembly kept in order with the other users of M0, if any of it names M0.
pub fn with_hidden_uses(graph: Graph, nodes: &[&Instruction]) -> Graph {
    if !nodes.iter().any(|node| names_m0_in_text(node)) {
        return graph;
    }
    let mut edges: Vec<Edge> = graph.edges().collect();
    let (mut last_hidden, mut declared_since) = (None, Vec::new());
    for (to, instruction) in graph.nodes().zip(nodes) {
        let edge = |from| Edge { from, to, kind: Dependence::Output };
        if may_use_m0_unseen(instruction) {
            edges.extend(declared_since.drain(..).chain(last_hidden.replace(to)).map(edge));
        } else if declares_m0(instruction) {
            edges.extend(last_hidden.map(edge));
            declared_since.push(to);
        }
    }
    Graph::new(graph.len(), edges)
}

/// Where the compiler's own constant for M0 would overwrite what assembly has just set, moves it above that.
/// The warning is for the first such place.
pub fn let_assembly_win(function: &mut Function) -> Option<Warning> {
    let is_constant = |one: &Instruction| {
        one.opcode == Some(Opcode::S_MOV_B32) && declares_m0(one) && one.immediate(1).is_some()
    };
    let is_in_the_way = |one: &Instruction| {
        declares_m0(one) || may_use_m0_unseen(one) || one.opcode == Some(Opcode::SCHED_BARRIER)
    };
    let mut warning = None;
    for block in function.blocks.iter_mut().filter(|block| block.instructions.iter().any(only_sets_m0)) {
        for span in spans(&block.instructions) {
            let region = &mut block.instructions[span];
            for constant in 0..region.len() {
                if is_constant(&region[constant])
                    && let Some(setter) = region[..constant].iter().rposition(is_in_the_way)
                    && only_sets_m0(&region[setter])
                {
                    let message = "this inline assembly sets m0, and the compiler then sets it again; \
                                   the compiler's value is moved above it, as nothing else would read the assembly's";
                    warning.get_or_insert_with(|| Warning::about(region[setter].origin, message));
                    region[setter..=constant].rotate_right(1);
                }
            }
        }
    }
    warning
}

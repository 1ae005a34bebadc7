//! Fixed vector registers before allocation: those of arguments, results and inline assembly.
//!
//! The allocator can spill or move a virtual register, but not a fixed one. One that is held across one more
//! instruction may leave no room for a wide operand, and the compile then fails.

use crate::graph::{Dependence, Edge, NodeId};
use crate::ir::{Function, Instruction, OperandFlags, Register};
use crate::isa::Bank;

/// Nothing passes an instruction that starts or ends the life of such a register.
pub fn edges(function: &Function, nodes: &[&Instruction]) -> Vec<Edge> {
    let mut edges = Vec::new();
    if function.registers.is_empty() {
        return edges;
    }
    let mut last = None;
    for (to, node) in nodes.iter().enumerate() {
        let is_wall = holds_one(node);
        let above = if is_wall { last.unwrap_or(0)..to } else { last.map_or(0..0, |wall| wall..wall + 1) };
        edges.extend(above.map(|from| Edge {
            from: NodeId::from_usize(from),
            to: NodeId::from_usize(to),
            kind: Dependence::FixedRegister,
        }));
        last = is_wall.then_some(to).or(last);
    }
    edges
}

/// A clobber holds nothing.
fn holds_one(instruction: &Instruction) -> bool {
    instruction.registers().any(|operand| {
        matches!(operand.register, Register::Physical(own) if matches!(own.bank, Bank::Vgpr | Bank::Agpr))
            && !(operand.flags.contains(OperandFlags::DEAD | OperandFlags::EARLY_CLOBBER))
    })
}

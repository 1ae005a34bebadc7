//! The orders that `SCHED_BARRIER`s ask for.
//!
//! An instruction is tied only to the nearest barriers that hold it: the others follow through the next
//! instruction of its class. Barriers with equal masks form a chain. Those with different masks do not,
//! since that would order instructions that neither holds.

use rustc_hash::FxHashMap;

use super::edges::{Edges, nodes};
use super::{Dependence, NodeId};
use crate::ir::Instruction;
use crate::isa::{Opcode, barred_classes};

/// The state of the instructions that have one set of classes.
#[derive(Default)]
struct ClassState {
    classes: u32,
    /// Those above the barriers of `run`, as far back as the run before.
    above: Vec<NodeId>,
    /// The latest barriers that hold the class, with none of its instructions between: one for each mask.
    run: Vec<(u32, NodeId)>,
    /// Those below the run.
    below: Vec<NodeId>,
}

pub(super) fn add_edges(instructions: &[&Instruction], edges: &mut Edges) {
    if instructions.iter().all(|instruction| barred_by(instruction).is_none()) {
        return;
    }
    let classes_of: Vec<u32> = instructions.iter().map(|instruction| instruction.classes()).collect();
    let mut classes = Vec::<ClassState>::new();
    for &present in &classes_of {
        if classes.iter().all(|class| class.classes != present) {
            classes.push(ClassState { classes: present, ..ClassState::default() });
        }
    }
    let mut last_barriers = FxHashMap::default();
    for ((node, instruction), own) in nodes(instructions).zip(classes_of) {
        for class in classes.iter_mut().filter(|class| class.classes == own) {
            class.run.iter().for_each(|&(_, barrier)| edges.add(barrier, node, Dependence::SchedBarrier));
            class.below.push(node);
        }
        let Some(barred) = barred_by(instruction) else { continue };
        if let Some(earlier) = last_barriers.insert(barred, node) {
            edges.add(earlier, node, Dependence::SchedBarrier);
        }
        for class in classes.iter_mut().filter(|class| class.classes & barred != 0) {
            class.add_barrier(barred, node, edges);
        }
    }
}

fn barred_by(instruction: &Instruction) -> Option<u32> {
    let barriers = instruction.members().filter(|member| member.opcode == Some(Opcode::SCHED_BARRIER));
    barriers.map(|barrier| barred_classes(barrier.immediate(0).unwrap_or(0) as u32)).reduce(|a, b| a | b)
}

impl ClassState {
    fn add_barrier(&mut self, barred: u32, barrier: NodeId, edges: &mut Edges) {
        if !self.below.is_empty() {
            self.above = std::mem::take(&mut self.below);
            self.run.clear();
        }
        if let Some(same) = self.run.iter_mut().find(|earlier| earlier.0 == barred) {
            same.1 = barrier;
        } else {
            self.above.iter().for_each(|&node| edges.add(node, barrier, Dependence::SchedBarrier));
            self.run.push((barred, barrier));
        }
    }
}

//! Dependences through registers, half by half.
//!
//! A read follows the last write, and a write follows the last write and the reads since. Dead writes of a
//! physical register are the exception: each stays between the live values around it, but they are not
//! ordered among themselves. Physical registers are cut into runs of 64 halves, and so share the code of
//! virtual ones.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edges::{Edges, nodes};
use super::{Dependence, NodeId};
use crate::ir::{Instruction, OperandFlags, Register, RegisterOperand};
use crate::isa::{Lanes, PhysicalRegister};

const RUN: usize = Lanes::BITS as usize;

/// Each dead write follows each read of the last live value. Past this many edges, one is taken as live.
const MOST_DEAD_EDGES: usize = 4096;

/// Nodes that touch the same lanes: a list in [`Tracker::links`], the latest first.
#[derive(Clone, Copy)]
struct LaneUsers {
    lanes: Lanes,
    latest: u32,
}

type Groups = SmallVec<[LaneUsers; 2]>;

#[derive(Default)]
struct History {
    /// The lanes that the region writes at all. Reads of others order nothing.
    written: Lanes,
    writers: SmallVec<[(Lanes, NodeId); 2]>,
    dead_writers: Groups,
    readers: Groups,
    /// How many edges dead writes have had from reads, beyond one each, since the last live write.
    dead_edges: usize,
}

struct Tracker<'e> {
    /// A node, and the place of the one before it in its group.
    links: Vec<(NodeId, Option<u32>)>,
    edges: &'e mut Edges,
}

pub(super) fn add_edges(instructions: &[&Instruction], edges: &mut Edges) {
    let mut places = FxHashMap::with_capacity_and_hasher(instructions.len(), Default::default());
    let mut histories = Vec::<History>::with_capacity(instructions.len());
    for instruction in instructions {
        for_each_run(instruction, RegisterOperand::is_def, |key, lanes, _| {
            let place = *places.entry(key).or_insert(histories.len());
            histories.resize_with(histories.len().max(place + 1), History::default);
            histories[place].written |= lanes;
        });
    }
    let mut tracker = Tracker { links: Vec::with_capacity(2 * instructions.len()), edges };
    for (node, instruction) in nodes(instructions) {
        for_each_run(instruction, orders_as_read, |key, lanes, _| {
            if let Some(&place) = places.get(&key) {
                tracker.read(&mut histories[place], lanes, node);
            }
        });
        for_each_run(instruction, RegisterOperand::is_def, |key, lanes, is_dead| {
            tracker.write(&mut histories[places[&key]], lanes, node, is_dead);
        });
    }
}

/// LLVM keeps the place of an `undef` read if its register is physical.
fn orders_as_read(operand: RegisterOperand) -> bool {
    operand.reads() || !operand.is_def() && matches!(operand.register, Register::Physical(_))
}

/// Visits the chosen operands as a key, its lanes, and whether it is a dead write of a physical register.
fn for_each_run(
    instruction: &Instruction,
    chosen: impl Fn(RegisterOperand) -> bool,
    mut visit: impl FnMut(usize, Lanes, bool),
) {
    instruction.all_registers().filter(|operand| chosen(*operand)).for_each(|operand| {
        match operand.register {
            Register::Virtual { id, lanes, .. } => visit(PhysicalRegister::UNITS + id.index(), lanes, false),
            Register::Physical(register) if register.is_constant() => {}
            Register::Physical(register) => {
                let mut units = register.units();
                while !units.is_empty() {
                    let count = units.len().min(RUN - units.start % RUN);
                    let lanes = Lanes::MAX >> (RUN - count) << (units.start % RUN);
                    visit(units.start / RUN, lanes, operand.flags.contains(OperandFlags::DEAD));
                    units.start += count;
                }
            }
        }
    });
}

impl Tracker<'_> {
    fn read(&mut self, history: &mut History, lanes: Lanes, node: NodeId) {
        let lanes = lanes & history.written;
        if lanes == 0 {
            return;
        }
        let dead =
            history.dead_writers.iter().map(|group| (group.lanes, self.links[group.latest as usize].0));
        for (_, writer) in history.writers.iter().copied().chain(dead).filter(|writer| writer.0 & lanes != 0)
        {
            self.edges.add(writer, node, Dependence::Data);
        }
        self.join(&mut history.readers, lanes, node);
    }

    fn write(&mut self, history: &mut History, lanes: Lanes, node: NodeId, is_dead: bool) {
        for &(_, writer) in history.writers.iter().filter(|writer| writer.0 & lanes != 0) {
            self.edges.add(writer, node, Dependence::Output);
        }
        let readers = self.follow(&history.readers, lanes, node, Dependence::Anti);
        if is_dead && history.dead_edges <= MOST_DEAD_EDGES {
            history.dead_edges += readers.saturating_sub(1);
            return self.join(&mut history.dead_writers, lanes, node);
        }
        self.follow(&history.dead_writers, lanes, node, Dependence::Output);
        for groups in [&mut history.readers, &mut history.dead_writers] {
            groups.retain(|group| take_lanes(&mut group.lanes, lanes));
        }
        history.writers.retain(|writer| take_lanes(&mut writer.0, lanes));
        history.writers.push((lanes, node));
        if history.dead_writers.is_empty() {
            history.dead_edges = 0;
        }
    }

    /// Puts `node` after the members of each group that has some of these lanes, and counts them.
    fn follow(&mut self, groups: &Groups, lanes: Lanes, node: NodeId, kind: Dependence) -> usize {
        let links = &self.links;
        let members =
            |group: &LaneUsers| std::iter::successors(Some(group.latest), |&link| links[link as usize].1);
        let earlier = groups.iter().filter(|group| group.lanes & lanes != 0).flat_map(members);
        earlier.inspect(|&link| self.edges.add(links[link as usize].0, node, kind)).count()
    }

    fn join(&mut self, groups: &mut Groups, lanes: Lanes, node: NodeId) {
        let link = self.links.len() as u32;
        let before = match groups.iter_mut().find(|group| group.lanes == lanes) {
            Some(group) => Some(std::mem::replace(&mut group.latest, link)),
            None => {
                groups.push(LaneUsers { lanes, latest: link });
                None
            }
        };
        self.links.push((node, before));
    }
}

/// Takes `taken` out of `lanes`, and says whether any are left.
fn take_lanes(lanes: &mut Lanes, taken: Lanes) -> bool {
    *lanes &= !taken;
    *lanes != 0
}

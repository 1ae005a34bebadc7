//! One sweep over a pipeline's slots, which fills each with a node or leaves it empty.
//!
//! A state is the set of nodes placed so far. Filling a slot places the node and all that it still needs, so
//! the nodes picked are always in a legal sequence. A sweep of width one is a greedy pass.

use super::closure::{Closure, unite};
use super::direction::Direction;
use super::families::Counts;
use super::split::{Demand, SplitPipeline};
use crate::graph::NodeId;
use crate::ilp::Budget;

/// The reach of a sweep that has to finish after its budget has ended. It keeps the overrun linear in the region.
const HURRIED_REACH: usize = 16;
/// What a slot that may yet be filled is worth. It is only a scale, with room for weights a little above it.
pub const FUTURE_WEIGHT: i32 = 16;

#[derive(Clone, Copy, Debug)]
pub struct SweepSettings {
    pub direction: Direction,
    /// The states kept after each slot.
    pub width: usize,
    /// How many nodes of a family are tried for a slot when the next in the reference order is not ready.
    pub reach: usize,
    /// What a filled slot is worth, beside [`FUTURE_WEIGHT`].
    pub fill_weight: i32,
}

#[derive(Clone, Copy, Default)]
struct BeamState {
    score: i64,
    placed: Counts,
    filled: i32,
    /// The state that it came from, which owns the bits until this one is kept.
    parent: usize,
    /// The node that filled the latest slot. A state that left a slot empty leaves the rest of the group.
    pick: Option<NodeId>,
    /// Its last entry in the trail.
    trail: Option<u32>,
}

struct OpenSlot<'a> {
    families: &'a [usize],
    candidates: &'a [u64],
    /// The slots after it.
    demand: Demand,
}

#[derive(Default)]
struct Beam {
    states: Vec<BeamState>,
    /// The nodes that each state has placed, a row of the closure's width each.
    bits: Vec<u64>,
    earlier_bits: Vec<u64>,
    /// Every pick that was kept, with the entry of the one before it.
    trail: Vec<(Option<u32>, NodeId)>,
}

impl Beam {
    /// Gives newly kept states their own bits and trail.
    fn place(&mut self, closure: &Closure) {
        std::mem::swap(&mut self.bits, &mut self.earlier_bits);
        self.bits.clear();
        for state in &mut self.states {
            let start = self.bits.len();
            self.bits.extend_from_slice(&self.earlier_bits[state.parent * closure.words..][..closure.words]);
            if let Some(node) = state.pick {
                unite(&mut self.bits[start..], closure.row(node));
                self.trail.push((state.trail, node));
                state.trail = Some(self.trail.len() as u32 - 1);
            }
        }
    }

    fn best_picks(&self) -> Vec<NodeId> {
        let entry = |index: Option<u32>| index.map(|index| self.trail[index as usize]);
        let last = self.states.iter().rev().max_by_key(|state| state.filled).and_then(|state| state.trail);
        let entries = std::iter::successors(entry(last), |&(earlier, _)| entry(earlier));
        Direction::Backward.arrange(entries.map(|(_, node)| node).collect())
    }
}

pub struct Sweep<'a> {
    pub split: &'a SplitPipeline<'a>,
    pub closure: &'a Closure,
    pub settings: SweepSettings,
}

impl Sweep<'_> {
    /// The nodes that fill slots, in the sweep's sequence. It narrows to one state when the budget is spent.
    pub fn run(&self, budget: &mut Budget) -> Vec<NodeId> {
        let words = self.closure.words;
        let sets = self.split.slots.renumbered(self.closure.numbering(), words);
        budget.spend(sets.len() + 256 * words);
        let mut beam = Beam { states: vec![BeamState::default()], bits: vec![0; words], ..Beam::default() };
        let mut children = Vec::new();
        for (step, group) in self.split.groups(self.settings.direction).enumerate() {
            for left in (0..group.size).rev() {
                let slot = OpenSlot {
                    families: &self.split.families.in_set[group.set],
                    candidates: &sets[group.set * words..][..words],
                    demand: self.split.demand(self.settings.direction, step, left),
                };
                for (parent, (state, placed)) in beam.states.iter().zip(beam.bits.chunks(words)).enumerate() {
                    let stay = BeamState { parent, pick: None, ..*state };
                    let open = state.pick.is_some() || left + 1 == group.size;
                    if !(open && self.expand(stay, placed, &slot, &mut children, budget)) {
                        children.push(stay);
                    }
                }
                children.iter_mut().for_each(|child| self.score(child, &slot.demand));
                self.select(&mut children, &mut beam.states, budget);
                beam.place(self.closure);
                budget.spend(40 + beam.states.len() * (20 + words));
                if beam.states.iter().all(|state| state.pick.is_none()) {
                    break;
                }
            }
        }
        beam.best_picks()
    }

    /// Adds the ways to fill a slot: for each family, its next node and its cheapest. Returns whether one of
    /// them wastes nothing, in which case leaving the slot empty cannot be better.
    fn expand(
        &self,
        state: BeamState,
        placed: &[u64],
        slot: &OpenSlot,
        children: &mut Vec<BeamState>,
        budget: &mut Budget,
    ) -> bool {
        let reach =
            if budget.is_spent() { self.settings.reach.min(HURRIED_REACH) } else { self.settings.reach };
        let mut any_ready = false;
        for &family in slot.families {
            let (mut next, mut cheapest, mut least, mut tried) = (None, None, (i32::MAX, 0), 0);
            for node in self.closure.unplaced(family, slot.candidates, placed) {
                budget.spend(25 + 2 * self.closure.words);
                let added = self.closure.added(node, placed);
                let loss = -slot.demand.most_filled(&self.split.families, state.placed + added);
                if (loss, added.total()) < least {
                    (least, cheapest) = ((loss, added.total()), Some((node, added)));
                }
                next.get_or_insert((node, added));
                tried += 1;
                if added.total() == 1 || tried == reach {
                    any_ready |= added.total() == 1;
                    break;
                }
            }
            for (node, added) in [next, cheapest.filter(|_| cheapest != next)].into_iter().flatten() {
                let placed = state.placed + added;
                children.push(BeamState { placed, filled: state.filled + 1, pick: Some(node), ..state });
            }
        }
        any_ready
    }

    fn score(&self, state: &mut BeamState, demand: &Demand) {
        let ahead = demand.most_filled(&self.split.families, state.placed);
        let worth = state.filled * self.settings.fill_weight + ahead * FUTURE_WEIGHT;
        state.score = (i64::from(worth) << 32) - i64::from(self.split.price(state.placed));
    }

    /// Keeps the best children. One is dropped if a better one, by its counts, could copy all that it does.
    fn select(&self, children: &mut Vec<BeamState>, kept: &mut Vec<BeamState>, budget: &mut Budget) {
        let width = if budget.is_spent() { 1 } else { self.settings.width };
        children.sort_by_key(|child| -child.score);
        budget.spend(children.len() * 45);
        kept.clear();
        for child in children.drain(..) {
            if kept.len() == width {
                break;
            }
            budget.spend(kept.len() * 2);
            if !kept.iter().any(|state| state.filled - state.placed.excess(child.placed) >= child.filled) {
                kept.push(child);
            }
        }
    }
}

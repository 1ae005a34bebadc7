//! One sweep over a pipeline's slots, which fills each with a node or leaves it empty.
//!
//! A state is the set of nodes placed so far. Filling a slot places the node and all that it still needs, so
//! the nodes picked are always in a legal sequence. A sweep of width one is a greedy pass.

use super::closure::{Closure, unite};
use super::families::Counts;
use super::slots::Stage;
use super::track::{Demand, Direction, Track};
use crate::graph::NodeId;
use crate::ilp::Budget;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub direction: Direction,
    /// The states kept after each slot.
    pub width: usize,
    /// How many nodes of a family are tried for a slot when the next in the reference order is not ready.
    pub reach: usize,
    /// What a slot filled is worth, where a slot that may yet be filled is worth [`Style::EVEN`].
    pub eagerness: i32,
}

impl Style {
    pub const EVEN: i32 = 16;
}

#[derive(Clone, Copy, Default)]
struct State {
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

pub struct Sweep<'a> {
    pub track: &'a Track<'a>,
    pub closure: &'a Closure,
    pub style: Style,
}

impl Sweep<'_> {
    /// The nodes that fill slots, in the sweep's sequence. It narrows to one state when the budget is spent.
    pub fn run(&self, budget: &mut Budget) -> Vec<NodeId> {
        let words = self.closure.words;
        let (mut states, mut children) = (vec![State::default()], Vec::new());
        let (mut bits, mut next_bits) = (vec![0; words], Vec::new());
        let mut trail: Vec<(Option<u32>, NodeId)> = Vec::new();
        for (step, stage) in self.track.stages(self.style.direction).enumerate() {
            for left in (0..stage.size).rev() {
                let demand = self.track.demand(self.style.direction, step, left);
                for (parent, state) in states.iter().enumerate() {
                    let stay = State { parent, pick: None, ..*state };
                    let open = state.pick.is_some() || left + 1 == stage.size;
                    let placed = &bits[parent * words..][..words];
                    if !(open && self.expand(stay, placed, stage, &demand, &mut children, budget)) {
                        children.push(stay);
                    }
                }
                children.iter_mut().for_each(|child| self.score(child, &demand));
                self.select(&mut children, &mut states, budget);
                next_bits.clear();
                for state in &mut states {
                    let start = next_bits.len();
                    next_bits.extend_from_slice(&bits[state.parent * words..][..words]);
                    if let Some(node) = state.pick {
                        unite(&mut next_bits[start..], self.closure.row(node));
                        trail.push((state.trail, node));
                        state.trail = Some(trail.len() as u32 - 1);
                    }
                }
                std::mem::swap(&mut bits, &mut next_bits);
                budget.spend(40 + states.len() * (20 + words));
                if states.iter().all(|state| state.pick.is_none()) {
                    break;
                }
            }
        }
        let entry = |index: Option<u32>| index.map(|index| trail[index as usize]);
        let last = states.iter().rev().max_by_key(|state| state.filled).and_then(|state| state.trail);
        let mut picks: Vec<_> = std::iter::successors(entry(last), |&(earlier, _)| entry(earlier))
            .map(|(_, node)| node)
            .collect();
        picks.reverse();
        picks
    }

    /// Adds the ways to fill a slot: for each family, its next node and its cheapest. Returns whether one of
    /// them wastes nothing, in which case leaving the slot empty cannot be better.
    fn expand(
        &self,
        state: State,
        placed: &[u64],
        stage: Stage,
        demand: &Demand,
        children: &mut Vec<State>,
        budget: &mut Budget,
    ) -> bool {
        let candidates = self.track.slots.sets[stage.set];
        let mut any_ready = false;
        for &family in &self.track.families.in_set[stage.set] {
            let (mut next, mut cheapest, mut least, mut tried) = (None, None, (i32::MAX, 0), 0);
            for node in self.closure.unplaced(family, placed) {
                budget.spend(3);
                if !candidates.contains(node.index()) {
                    continue;
                }
                budget.spend(25 + 2 * self.closure.words);
                let added = self.closure.added(node, placed);
                let loss = -demand.most_filled(&self.track.families, state.placed + added);
                if (loss, added.total()) < least {
                    (least, cheapest) = ((loss, added.total()), Some((node, added)));
                }
                next.get_or_insert((node, added));
                tried += 1;
                if added.total() == 1 || tried == self.style.reach {
                    any_ready |= added.total() == 1;
                    break;
                }
            }
            for (node, added) in [next, cheapest.filter(|_| cheapest != next)].into_iter().flatten() {
                let placed = state.placed + added;
                children.push(State { placed, filled: state.filled + 1, pick: Some(node), ..state });
            }
        }
        any_ready
    }

    fn score(&self, state: &mut State, demand: &Demand) {
        let ahead = demand.most_filled(&self.track.families, state.placed);
        let worth = state.filled * self.style.eagerness + ahead * Style::EVEN;
        state.score = (i64::from(worth) << 32) - i64::from(state.placed.total());
    }

    /// Keeps the best children. One is dropped if a better one, by its counts, could copy all that it does.
    fn select(&self, children: &mut Vec<State>, kept: &mut Vec<State>, budget: &mut Budget) {
        let width = if budget.is_spent() { 1 } else { self.style.width };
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

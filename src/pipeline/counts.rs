//! The count relaxation: a bound from dynamic programming over how many nodes of each family are placed.
//!
//! Say that a state `s` *covers* a prefix of a real order, which has placed `c` nodes of each family and
//! filled `f` slots, if `s.filled - excess(s.placed, c) >= f`. After each slot, some state covers each prefix:
//!
//! - If the prefix fills the slot from a family where `s` is ahead, the excess falls by one, and `s` still
//!   covers it. Otherwise the child that takes that family's next node does, since [`Needs`] adds only what
//!   every real prefix holds.
//! - A state is dropped when another covers it, and covering is transitive. Two states are merged into one that
//!   covers both.
//!
//! So no order fills more than the best last state. States that cannot beat a `floor` are dropped too, and the
//! bound is never put below that floor.

use super::closure::Closure;
use super::families::{Count, Counts, Families};
use super::needs::Needs;
use super::track::{Direction, Track};
use crate::graph::Graph;
use crate::ilp::Budget;

/// The states that an [`Outlook`] keeps after each slot.
const OUTLOOK_WIDTH: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct State {
    placed: Counts,
    filled: i32,
    /// Its entry in the trail, from when it is first kept, and its parent's until then.
    entry: usize,
    is_new: bool,
}

pub struct Relaxed {
    /// No order's fit exceeds this.
    pub bound: u32,
    /// If the bound is above the floor, the counts after each slot filled on a way to it.
    pub path: Vec<Counts>,
}

#[derive(Clone, Copy)]
pub struct Relaxation<'a> {
    /// Only fits above this are of interest.
    pub floor: u32,
    /// The states kept after each slot. Further ones are merged into them.
    pub width: usize,
    pub outlook: Option<&'a Outlook>,
}

impl Relaxation<'_> {
    /// Gives up if the budget ends first.
    pub fn solve(&self, track: &Track, needs: &Needs, budget: &mut Budget) -> Option<Relaxed> {
        let outlook = self.outlook.map(|outlook| (outlook, track.families.within(&outlook.families)));
        let (mut frontier, mut trail) = (Frontier::new(self.width), vec![State::default()]);
        for (step, stage) in track.stages(Direction::Forward).enumerate() {
            for left in (0..stage.size).rev() {
                let demand = track.demand(Direction::Forward, step, left);
                let may_beat_floor = |state: &State, budget: &mut Budget| {
                    let wanted = self.floor as i32 + 1 - state.filled;
                    demand.most_filled(&track.families, state.placed) >= wanted
                        && outlook.as_ref().is_none_or(|(outlook, holders)| {
                            outlook.allows(step, left, state.placed.summed(holders), wanted, budget)
                        })
                };
                let changed =
                    frontier.advance(&track.families.in_set[stage.set], needs, may_beat_floor, budget)?;
                if frontier.states.is_empty() {
                    return Some(Relaxed { bound: self.floor, path: Vec::new() });
                }
                if !changed {
                    break;
                }
                for state in frontier.states.iter_mut().filter(|state| state.is_new) {
                    trail.push(*state);
                    (state.entry, state.is_new) = (trail.len() - 1, false);
                }
            }
        }
        let best = frontier.states[0];
        let steps = std::iter::successors(Some(&trail[best.entry]), |state| Some(&trail[state.entry]));
        let path = steps.take_while(|state| state.filled > 0).map(|state| state.placed).collect();
        Some(Relaxed { bound: self.floor.max(best.filled as u32), path })
    }
}

/// The relaxation run from the far end with no floor. Its states cover every suffix of a real order, so they limit
/// what any prefix can still fill, and one node more in the prefix lowers that limit by at most one.
pub struct Outlook {
    families: Families,
    /// By stage, then by how many of its slots the suffix has. It ends where further slots change nothing.
    layers: Vec<Vec<Vec<(Counts, i32)>>>,
}

impl Outlook {
    pub fn new(graph: &Graph, track: &Track, budget: &mut Budget) -> Option<Self> {
        let mut closures = Closure::both(graph, &track.families, budget);
        closures.reverse();
        let needs = Needs::new(&track.families, &closures, budget);
        let (mut frontier, mut layers) = (Frontier::new(OUTLOOK_WIDTH), Vec::new());
        let layer =
            |frontier: &Frontier| frontier.states.iter().map(|state| (state.placed, state.filled)).collect();
        for stage in track.stages(Direction::Backward) {
            let mut within = vec![layer(&frontier)];
            for _ in 0..stage.size {
                if !frontier.advance(&track.families.in_set[stage.set], &needs, |_, _| true, budget)? {
                    break;
                }
                within.push(layer(&frontier));
            }
            layers.push(within);
        }
        layers.reverse();
        Some(Self { families: track.families.clone(), layers })
    }

    /// Whether a prefix that has `placed`, with `left` slots to go in stage `step`, may fill `wanted` more.
    fn allows(&self, step: usize, left: u32, placed: Counts, wanted: i32, budget: &mut Budget) -> bool {
        let spare = self.families.sizes.combine(placed, |size, placed| size - placed);
        let within = &self.layers[step];
        let suffixes = within[(left as usize).min(within.len() - 1)].iter();
        budget.spend(20);
        suffixes.take_while(|&&(_, filled)| filled >= wanted).any(|&(taken, filled)| {
            budget.spend(2);
            filled - taken.excess(spare) >= wanted
        })
    }
}

struct Frontier {
    /// Most filled first.
    states: Vec<State>,
    width: usize,
    children: Vec<State>,
    previous: Vec<State>,
}

impl Frontier {
    fn new(width: usize) -> Self {
        Self { states: vec![State::default()], width, children: Vec::new(), previous: Vec::new() }
    }

    /// Passes one slot that accepts `families`, and returns whether the states changed. If not, no further slot of
    /// the group adds a state either. Gives up if the budget has ended.
    fn advance(
        &mut self,
        families: &[usize],
        needs: &Needs,
        keep: impl Fn(&State, &mut Budget) -> bool,
        budget: &mut Budget,
    ) -> Option<bool> {
        self.children.clone_from(&self.states);
        for &family in families {
            self.children.extend(self.states.iter().filter_map(|state| {
                let needed = needs.of(family).get(state.placed.0[family] as usize)?;
                let placed = state.placed.combine(*needed, Count::max);
                Some(State { placed, filled: state.filled + 1, is_new: true, ..*state })
            }));
        }
        budget.spend(80 + 25 * self.children.len());
        self.children.retain(|child| keep(child, budget));
        std::mem::swap(&mut self.states, &mut self.previous);
        self.reduce(budget);
        (!budget.is_spent()).then(|| self.states != self.previous)
    }

    /// Keeps states that cover all the children.
    fn reduce(&mut self, budget: &mut Budget) {
        let (children, kept) = (&mut self.children, &mut self.states);
        budget.spend(35 * children.len());
        children.sort_by_key(|state| (-state.filled, state.placed.total()));
        kept.clear();
        for child in children {
            let covers = |state: &State| state.filled - state.placed.excess(child.placed) >= child.filled;
            let coverer = kept.iter().rev().position(covers);
            budget.spend(2 * coverer.unwrap_or(kept.len()));
            if coverer.is_none() {
                kept.push(*child);
            }
        }
        // The last states have filled least. Each joins the one that has to give up the fewest nodes for it.
        while kept.len() > self.width {
            budget.spend(3 * kept.len());
            let last = kept.pop().expect("there are more states than the width");
            let loss = |state: &&mut State| state.placed.excess(last.placed) - (state.filled - last.filled);
            let host = kept.iter_mut().rev().min_by_key(loss).expect("the width is at least one");
            let mut lead = (host.filled - last.filled) as Count;
            for (own, &other) in host.placed.0.iter_mut().zip(&last.placed.0) {
                let paid = (*own - other).clamp(0, lead);
                lead -= paid;
                *own = (*own).min(other + paid);
            }
        }
    }
}

//! The count relaxation: a bound from dynamic programming over how many nodes of each family are placed.
//!
//! Say that a state `s` *covers* a prefix of a real order, which has placed `c` nodes of each family and
//! filled `f` slots, if `s.filled - excess(s.placed, c) >= f`. After each slot, some state covers each prefix:
//!
//! - If the prefix fills the slot from a family where `s` is ahead, the excess falls by one, and `s` still
//!   covers it. Otherwise the child that takes that family's next node does, since [`Prerequisites`] adds only what
//!   every real prefix holds.
//! - A state is dropped when another covers it, and covering is transitive. Two states are merged into one that
//!   covers both.
//!
//! So no order fills more than the best last state. States that cannot beat a `floor` are dropped too, and the
//! bound is never put below that floor.

use super::direction::Direction;
use super::families::{Count, Counts};
use super::prerequisites::Prerequisites;
use super::split::SplitPipeline;
use crate::ilp::Budget;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct CountState {
    placed: Counts,
    filled: i32,
}

/// No order's fit exceeds this, which is at least `floor`. `width` states are kept after each slot, and further ones
/// are merged into them. Gives up if the budget ends first.
pub fn bound(
    split: &SplitPipeline,
    prerequisites: &Prerequisites,
    floor: u32,
    width: usize,
    budget: &mut Budget,
) -> Option<u32> {
    let mut frontier = Frontier::new(width);
    for (index, group) in split.groups(Direction::Forward).enumerate() {
        for left in (0..group.size).rev() {
            let demand = split.demand(Direction::Forward, index, left);
            let may_beat_floor = |state: &CountState| {
                state.filled + demand.most_filled(&split.families, state.placed) > floor as i32
            };
            if !frontier.advance(&split.families.in_set[group.set], prerequisites, may_beat_floor, budget)? {
                break;
            }
        }
    }
    Some(frontier.states.first().map_or(floor, |best| floor.max(best.filled as u32)))
}

struct Frontier {
    /// Most filled first.
    states: Vec<CountState>,
    width: usize,
    children: Vec<CountState>,
    previous: Vec<CountState>,
}

impl Frontier {
    fn new(width: usize) -> Self {
        Self { states: vec![CountState::default()], width, children: Vec::new(), previous: Vec::new() }
    }

    /// Passes one slot that accepts `families`, and returns whether the states changed. If not, no further slot of
    /// the group adds a state either. Gives up if the budget has ended.
    fn advance(
        &mut self,
        families: &[usize],
        prerequisites: &Prerequisites,
        keep: impl Fn(&CountState) -> bool,
        budget: &mut Budget,
    ) -> Option<bool> {
        self.children.clone_from(&self.states);
        for &family in families {
            self.children.extend(self.states.iter().filter_map(|state| {
                let needed = prerequisites.of(family).get(state.placed.0[family] as usize)?;
                let placed = state.placed.combine(*needed, Count::max);
                Some(CountState { placed, filled: state.filled + 1 })
            }));
        }
        budget.spend(80 + 25 * self.children.len());
        self.children.retain(keep);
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
            let covers =
                |state: &CountState| state.filled - state.placed.excess(child.placed) >= child.filled;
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
            let loss =
                |state: &&mut CountState| state.placed.excess(last.placed) - (state.filled - last.filled);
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

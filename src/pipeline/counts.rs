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

use super::families::Counts;
use super::needs::Needs;
use super::track::{Direction, Track};
use crate::ilp::Budget;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct State {
    placed: Counts,
    filled: i32,
}

#[derive(Clone, Copy)]
pub struct Relaxation<'a> {
    pub track: &'a Track<'a>,
    /// Only fits above this are of interest.
    pub floor: u32,
    /// The states kept after each slot. Further ones are merged into them.
    pub width: usize,
}

impl Relaxation<'_> {
    /// A number that no order's fit exceeds, unless the budget ends first.
    pub fn bound(&self, needs: &Needs, budget: &mut Budget) -> Option<u32> {
        let (mut states, mut children, mut next) = (vec![State::default()], Vec::new(), Vec::new());
        for (step, stage) in self.track.stages(Direction::Forward).enumerate() {
            for left in (0..stage.size).rev() {
                children.clone_from(&states);
                for &family in &self.track.families.in_set[stage.set] {
                    children.extend(states.iter().filter_map(|state| {
                        let needed = needs.of(family).get(state.placed.0[family] as usize)?;
                        Some(State {
                            placed: state.placed.combine(*needed, i32::max),
                            filled: state.filled + 1,
                        })
                    }));
                }
                budget.spend(40 + 40 * children.len());
                let demand = self.track.demand(Direction::Forward, step, left);
                children.retain(|child| {
                    child.filled + demand.most_filled(self.track.spare(child.placed)) > self.floor as i32
                });
                self.reduce(&mut children, &mut next, budget);
                if next.is_empty() {
                    return Some(self.floor);
                }
                if budget.is_spent() {
                    return None;
                }
                // Then no further slot of this group adds a state either.
                if next == states {
                    break;
                }
                std::mem::swap(&mut states, &mut next);
            }
        }
        Some(self.floor.max(states[0].filled as u32))
    }

    /// Keeps states that cover all of `children`, most filled first.
    fn reduce(&self, children: &mut [State], kept: &mut Vec<State>, budget: &mut Budget) {
        children.sort_by_key(|state| (-state.filled, state.placed.total()));
        kept.clear();
        for child in children {
            let covers = |state: &State| state.filled - state.placed.excess(child.placed) >= child.filled;
            let coverer = kept.iter().rev().position(covers);
            budget.spend(3 * coverer.unwrap_or(kept.len()));
            if coverer.is_none() {
                kept.push(*child);
            }
        }
        // The last states have filled least. Each joins the one that has to give up the fewest nodes for it.
        while kept.len() > self.width {
            budget.spend(4 * kept.len());
            let last = kept.pop().expect("there are more states than the width");
            let loss = |state: &&mut State| state.placed.excess(last.placed) - (state.filled - last.filled);
            let host = kept.iter_mut().rev().min_by_key(loss).expect("the width is at least one");
            let mut lead = host.filled - last.filled;
            for (own, &other) in host.placed.0.iter_mut().zip(&last.placed.0) {
                let paid = (*own - other).clamp(0, lead);
                lead -= paid;
                *own = (*own).min(other + paid);
            }
        }
    }
}

//! The search for the fewest cycles: passes of the list scheduler, then the integer program.

use super::climber::{Climber, Scored};
use super::problem::Problem;
use super::surroundings::Surroundings;
use super::window::Window;
use crate::graph::NodeId;
use crate::ilp::Budget;
use crate::pressure::Pressure;
use crate::timing::Slot;

/// With fewer passes than this, a second thread costs more than it gives.
const PASSES_WORTH_SPLITTING: usize = 12;
/// Instructions in a window. A region of no more is solved whole.
pub const WINDOW: usize = 20;

/// What a search must keep to.
#[derive(Clone, Copy)]
pub struct Search {
    pub limit: Pressure,
    pub passes: usize,
    /// For the integer program, in the units of [`Budget`].
    pub work: u64,
    /// `false` ignores the pipelines.
    pub keeps_slots: bool,
    /// Start transfers to LDS as early, and wait for them as late, as the cycles allow. The model's memory
    /// latency is a guess, and with few waves nothing else hides a longer one.
    pub hurries_transfers: bool,
}

/// The fastest order found that needs no more registers and fills no fewer slots than `start`, and the floor on
/// the region's slots that the integer program proved, or else 0.
pub fn fastest(
    problem: &Problem,
    start: Vec<NodeId>,
    surroundings: &mut Surroundings,
    search: Search,
) -> (Vec<NodeId>, Slot) {
    let climber = Climber::new(problem, surroundings, search);
    let start = (climber.cost(&start, surroundings), start);
    let mut best = if search.passes < PASSES_WORTH_SPLITTING {
        climber.climb(start, surroundings, search.passes, 0)
    } else {
        let mut twin = surroundings.clone();
        let (one, other) = rayon::join(
            || climber.climb(start.clone(), surroundings, search.passes / 2, 0),
            || climber.climb(start.clone(), &mut twin, search.passes / 2, 1),
        );
        one.min(other)
    };
    let floor = solve_windows(&climber, &mut best, surroundings, Budget::new(search.work, None));
    (climber.tidy(best, surroundings).1, floor)
}

/// Slides a window down the order, half its width at a time, and keeps each proposal that is better.
fn solve_windows(
    climber: &Climber,
    best: &mut Scored,
    surroundings: &mut Surroundings,
    mut budget: Budget,
) -> Slot {
    let len = best.1.len();
    let (starts, mut floor) = ((0..len.saturating_sub(WINDOW / 2).max(1)).step_by(WINDOW / 2), 0);
    // Most windows need no program, so each may take several times its even share.
    let share = 4 * budget.left() / starts.len() as u64;
    for start in starts {
        if budget.is_spent() {
            break;
        }
        let (places, times) = (start..len.min(start + WINDOW), surroundings.times(&best.1));
        let window =
            Window::new(&best.1, places.clone(), surroundings.steps(), climber.delays.iter(), &times);
        let proposal = budget.lend(share, |budget| window.solve(budget));
        // Timing the order and cutting the window out of it.
        budget.spend(100 * len);
        if len <= WINDOW {
            floor = proposal.floor;
        }
        if let Some(nodes) = proposal.order {
            let order = [&best.1[..start], &nodes, &best.1[places.end..]].concat();
            let cost = climber.cost(&order, surroundings);
            if cost < best.0 {
                *best = (cost, order);
            }
        }
    }
    floor
}

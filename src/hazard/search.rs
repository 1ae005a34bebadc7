//! Finds the producer that a consumer is furthest short of, on any path.
//!
//! The search walks backwards, and enters a block again whenever it has found a shorter way to it. So it
//! ends at a fixed point where each producer has been seen at its least distance, loops included. No rule
//! reaches further than 20 wait states, so its cost does not grow with the function.

use super::Rules;
use super::class::Class;
use super::flow::Flow;
use super::table::{Row, Scope, When};

/// Two steps that are too close.
#[derive(Clone, Debug)]
pub(super) struct Hazard {
    pub row: &'static Row,
    pub producer: usize,
    pub consumer: usize,
    pub needed: u32,
    /// The wait states between the two in the input.
    pub present: u32,
    /// How many are still missing, after the padding put in so far.
    pub missing: u32,
    /// The branches taken on the way, in order.
    pub branches: Vec<usize>,
}

/// A step to be visited, and the way back from it to the consumer.
#[derive(Clone, Copy)]
struct Visit {
    step: usize,
    /// The wait states between it and the consumer, padding included.
    distance: u32,
    padding: u32,
    /// The nearest branch taken, as an index into the search's list of them.
    branch: Option<usize>,
    /// Whether that way leaves a block before its last branch.
    left_early: bool,
}

pub(super) struct BackwardSearch {
    rules: Rules,
    rows: u64,
    /// The most wait states that any row asks for.
    pub reach: u32,
    stack: Vec<Visit>,
    /// Each taken branch, with the one that follows it.
    branches: Vec<(usize, Option<usize>)>,
    /// For the start of each block: the search that last entered it, and at what distance.
    entered: Vec<(u64, u32)>,
    searches: u64,
}

impl BackwardSearch {
    pub fn new(rules: Rules, flow: &Flow) -> Self {
        let rows = rules.select(|row| row.scope == Scope::Pair);
        let reach = rules.each(rows).flat_map(|row| row.waits).max().unwrap_or(0).into();
        let entered = vec![(0, 0); flow.steps.len()];
        Self { rules, rows, reach, stack: Vec::new(), branches: Vec::new(), entered, searches: 0 }
    }

    /// The hazard that needs the most padding in front of this step.
    pub fn worst(&mut self, flow: &Flow, consumer: usize) -> Option<Hazard> {
        let step = &flow.steps[consumer];
        let (second, rows) = ((step.instruction?, &step.profile), step.profile.consumes & self.rows);
        if rows == 0 {
            return None;
        }
        self.searches += 1;
        self.branches.clear();
        self.stack.push(Visit {
            step: consumer - 1,
            distance: step.padding,
            padding: step.padding,
            branch: None,
            left_early: false,
        });
        let mut worst: Option<(&'static Row, Visit, u32)> = None;
        let mut missing = 0;
        let mut passed = Class::empty();
        while let Some(mut visit) = self.stack.pop() {
            while visit.distance.saturating_add(missing) < self.reach {
                let step = &flow.steps[visit.step];
                let Some(instruction) = step.instruction else {
                    self.enter_predecessors(flow, visit);
                    break;
                };
                for row in self.rules.each(step.profile.produces & rows) {
                    let needed = u32::from(row.waits_after(&step.profile));
                    if needed > visit.distance + missing
                        && (row.between.is_empty() || has_third(flow, row, visit, consumer, passed))
                        && row.joins((instruction, &step.profile), second)
                    {
                        (worst, missing) = (Some((row, visit, needed)), needed - visit.distance);
                    }
                }
                if visit.distance < 2 && !visit.left_early {
                    passed |= step.profile.class;
                }
                visit.step -= 1;
                visit.distance += u32::from(step.wait_states) + step.padding;
                visit.padding += step.padding;
            }
        }
        let (row, visit, needed) = worst?;
        let branches = std::iter::successors(visit.branch, |&branch| self.branches[branch].1);
        let branches = branches.map(|branch| self.branches[branch].0).collect();
        let present = visit.distance - visit.padding;
        Some(Hazard { row, producer: visit.step, consumer, needed, present, missing, branches })
    }

    fn enter_predecessors(&mut self, flow: &Flow, visit: Visit) {
        let entered = &mut self.entered[visit.step];
        if entered.0 == self.searches && entered.1 <= visit.distance {
            return;
        }
        *entered = (self.searches, visit.distance);
        for step in flow.predecessors(visit.step).rev() {
            let mut branch = visit.branch;
            if step + 1 != visit.step && flow.steps[step].instruction.is_some() {
                branch = Some(self.branches.len());
                self.branches.push((step, visit.branch));
            }
            let left_early =
                visit.left_early || flow.steps.get(step + 1).is_some_and(|next| next.wait_states > 0);
            self.stack.push(Visit { step, branch, left_early, ..visit });
        }
    }
}

/// Whether the instruction that a row wants between its two is there. `passed` has the classes of those that the
/// search has met within one wait state of the consumer. As in LLVM, one on another path to the consumer counts.
fn has_third(flow: &Flow, row: &Row, producer: Visit, consumer: usize, passed: Class) -> bool {
    let is_unbroken = |&at: &usize| flow.is_fallen_into(at + 1) && flow.steps[at + 1].padding == 0;
    let mut before = (0..consumer).rev().take_while(is_unbroken).map(|at| &flow.steps[at]);
    let third = match row.when {
        When::OnAnyPath => {
            before.find(|step| step.wait_states > 0).map_or(Class::empty(), |step| step.profile.class)
        }
        _ => passed,
    };
    third.intersects(row.between) && !producer.left_early
}

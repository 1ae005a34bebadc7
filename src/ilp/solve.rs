//! Runs a solver on a model, and keeps of its answer what can be checked in whole numbers.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::budget::Budget;
#[cfg(feature = "highs")]
use super::highs as backend;
#[cfg(not(feature = "highs"))]
use super::microlp as backend;
use super::model::{Claim, Model, Variable};
use super::proof;

/// How far below a whole number a solver's bound may fall and still be taken for it. It only sets what the proof aims at.
const MARGIN: f64 = 1e-2;

pub struct Answer {
    /// They are feasible, and worth no less than the start.
    values: Vec<bool>,
    /// No solution has a greater objective.
    pub bound: Option<i32>,
}

impl Answer {
    pub fn is_set(&self, variable: Variable) -> bool {
        self.values[variable.index()]
    }
}

impl Model {
    /// Solves as far as half the budget goes, and proves the bound with the rest.
    pub fn solve(&self, budget: &mut Budget) -> Answer {
        self.solve_with(backend::solve, budget)
    }

    pub(super) fn solve_with(
        &self,
        solver: fn(&Self, &mut Budget) -> Option<Claim>,
        budget: &mut Budget,
    ) -> Answer {
        debug_assert!(self.is_feasible(&self.start));
        budget.spend(self.setup_work());
        let claim = budget.lend(budget.left() / 2, |budget| caught(|| solver(self, budget)));
        let Claim { values, bound } = claim.unwrap_or(Claim { values: None, bound: None });
        let values = values.map(|values| values.iter().map(|&value| value > 0.5).collect::<Vec<_>>());
        let is_better = |values: &Vec<bool>| {
            self.is_feasible(values) && self.objective(values) > self.objective(&self.start)
        };
        let values = values.filter(is_better).unwrap_or_else(|| self.start.clone());
        let target = bound.map(|bound| self.objective(&values).max((bound + MARGIN).floor() as i32));
        Answer { bound: target.and_then(|target| caught(|| proof::bound(self, target, budget))), values }
    }
}

/// A solver's panic is no worse than its error.
fn caught<T>(solver: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(solver)).ok().flatten()
}

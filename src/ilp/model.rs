//! A program over binary variables: maximise a sum, subject to rows of the form `sum <= limit`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use good_lp::{Expression, ProblemVariables, Solver, SolverModel, variable};

use super::Budget;
#[cfg(feature = "highs")]
use super::highs as backend;
#[cfg(not(feature = "highs"))]
use super::microlp as backend;

/// How far below a whole number a floating-point bound may fall and still be rounded up to it. The solvers'
/// own tolerances are a thousand times smaller, and a larger margin only weakens the bound.
const MARGIN: f64 = 1e-2;

index_vec::define_index_type! {
    /// A binary variable of one model.
    pub struct Variable = u32;
}

/// A coefficient and its variable.
pub type Term = (i32, Variable);

#[derive(Default)]
pub struct Model {
    pub(super) gains: Vec<i32>,
    pub(super) start: Vec<bool>,
    terms: Vec<Term>,
    /// Where each row's terms end, and its limit.
    rows: Vec<(usize, i32)>,
}

/// What a solver says, before it is checked.
pub(super) struct Claim {
    pub values: Option<Vec<f64>>,
    pub bound: Option<f64>,
}

pub struct Answer {
    values: Vec<bool>,
    /// The objective of these values, never below that of the start.
    pub objective: i32,
    /// No solution has a greater objective.
    pub bound: Option<i32>,
}

impl Answer {
    pub fn is_set(&self, variable: Variable) -> bool {
        self.values[variable.index()]
    }
}

impl Model {
    /// Adds a variable that is worth `gain` when set, with its value in the starting solution.
    pub fn binary(&mut self, gain: i32, start: bool) -> Variable {
        self.gains.push(gain);
        self.start.push(start);
        Variable::from_usize(self.gains.len() - 1)
    }

    pub fn add_gain(&mut self, variable: Variable, gain: i32) {
        self.gains[variable.index()] += gain;
    }

    pub fn at_most(&mut self, terms: impl IntoIterator<Item = Term>, limit: i32) {
        self.terms.extend(terms);
        self.rows.push((self.terms.len(), limit));
    }

    pub fn implies(&mut self, cause: Variable, effect: Variable) {
        self.at_most([(1, cause), (-1, effect)], 0);
    }

    /// The work of one simplex iteration.
    pub(super) fn pivot_work(&self) -> usize {
        3000 + 28 * (self.rows.len() + self.gains.len())
    }

    /// The work of building the model and handing it to the solver.
    pub(super) fn setup_work(&self) -> usize {
        30_000 + 700 * self.terms.len()
    }

    /// Solves as far as the budget goes. The first linear program cannot be interrupted, so a model is left
    /// unsolved if that alone is likely to overrun the budget.
    pub fn solve(&self, budget: &mut Budget) -> Answer {
        self.solve_with(backend::solve, budget)
    }

    pub(super) fn solve_with(
        &self,
        solver: fn(&Self, &mut Budget) -> Option<Claim>,
        budget: &mut Budget,
    ) -> Answer {
        debug_assert!(self.is_feasible(&self.start));
        let mut answer =
            Answer { values: self.start.clone(), objective: self.objective(&self.start), bound: None };
        if self.gains.is_empty() {
            return Answer { bound: Some(0), ..answer };
        }
        budget.spend(10 * self.terms.len());
        if (self.setup_work() + self.pivot_work() * self.gains.len()) as u64 > budget.left() {
            return answer;
        }
        budget.spend(self.setup_work());
        let Ok(Some(claim)) = catch_unwind(AssertUnwindSafe(|| solver(self, budget))) else { return answer };
        if let Some(values) = claim.values {
            let values: Vec<bool> = values.iter().map(|&value| value > 0.5).collect();
            if !self.is_feasible(&values) {
                return answer;
            }
            if self.objective(&values) > answer.objective {
                answer = Answer { objective: self.objective(&values), values, bound: None };
            }
        }
        let rounded =
            claim.bound.filter(|bound| bound.is_finite()).map(|bound| (bound + MARGIN).floor() as i32);
        Answer { bound: rounded.filter(|&bound| bound >= answer.objective), ..answer }
    }

    /// The model in `solver`'s terms, with its variables in order.
    pub(super) fn build<S: Solver>(&self, solver: S) -> (S::Model, Vec<good_lp::Variable>) {
        let mut problem = ProblemVariables::new();
        let variables: Vec<_> = self
            .start
            .iter()
            .map(|&start| problem.add(variable().binary().initial(u8::from(start))))
            .collect();
        let mut objective = Expression::with_capacity(variables.len());
        self.gains.iter().zip(&variables).for_each(|(&gain, &variable)| objective.add_mul(gain, variable));
        let mut model = problem.maximise(objective).using(solver);
        for (terms, limit) in self.rows() {
            let mut sum = Expression::with_capacity(terms.len());
            terms.iter().for_each(|&(factor, variable)| sum.add_mul(factor, variables[variable.index()]));
            model.add_constraint(sum.leq(limit));
        }
        (model, variables)
    }

    fn rows(&self) -> impl Iterator<Item = (&[Term], i32)> {
        let mut start = 0;
        self.rows
            .iter()
            .map(move |&(end, limit)| (&self.terms[std::mem::replace(&mut start, end)..end], limit))
    }

    fn is_feasible(&self, values: &[bool]) -> bool {
        let term = |&(factor, variable): &Term| factor * i32::from(values[variable.index()]);
        self.rows().all(|(terms, limit)| terms.iter().map(term).sum::<i32>() <= limit)
    }

    fn objective(&self, values: &[bool]) -> i32 {
        self.gains.iter().zip(values).map(|(gain, &value)| gain * i32::from(value)).sum()
    }
}

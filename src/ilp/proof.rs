//! Proves a bound on a model in whole numbers. Floating point only suggests.
//!
//! Take any multipliers y >= 0 for the rows `a·x <= b`. Every solution has `c·x <= y·b + (c - y·a)·x`, and with binary
//! x the last term is at most the sum of its positive coefficients. So the duals of a linear program, however wrong and
//! however rounded, give a valid bound once that sum is worked out exactly. Where it is too high, a variable is fixed
//! both ways, and the greater of the two bounds holds.

use microlp::{ComparisonOp, OptimizationDirection, Problem, Solution, SolveOutcome};

use super::budget::Budget;
use super::model::Model;

/// Multipliers are rounded to whole multiples of its inverse. Over a million rows that loses under a tenth.
const SCALE: i128 = 1 << 24;
/// A variable is held to its value by this much in the objective, not by its bounds. So no linear program is
/// infeasible, which would leave no duals. It is far above any gain, and far below where microlp loses precision.
const PENALTY: f64 = 1024.0;
/// What a branch costs beyond its simplex iterations, in iterations. It copies the tableau.
const BRANCH_PIVOTS: u64 = 3;

/// A valid bound on the objective, lowered until it meets `target` or the budget ends.
pub fn bound(model: &Model, target: i32, budget: &mut Budget) -> Option<i32> {
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let handles: Vec<_> =
        model.gains().iter().map(|&gain| problem.add_var(gain.into(), (0.0, 1.0))).collect();
    for (terms, limit) in model.rows() {
        let sum: Vec<_> =
            terms.iter().map(|&(factor, own)| (handles[own.index()], f64::from(factor))).collect();
        problem.add_constraint(sum, ComparisonOp::Le, limit.into());
    }
    budget.spend(model.setup_work());
    let mut prover = Prover { model, target, fixed: vec![None; handles.len()], handles };
    prover.bound(problem.solve().ok()?, 0, budget)
}

struct Prover<'a> {
    model: &'a Model,
    target: i32,
    /// By variable.
    handles: Vec<microlp::Variable>,
    fixed: Vec<Option<bool>>,
}

impl Prover<'_> {
    /// A bound on the solutions that agree with `fixed`. `paid` of the relaxation's iterations have been charged.
    fn bound(&mut self, relaxation: SolveOutcome, paid: u64, budget: &mut Budget) -> Option<i32> {
        let relaxation = relaxation.into_solution().ok()?;
        let pivots = relaxation.stats().lp_iterations;
        budget.spend((pivots.saturating_sub(paid) + BRANCH_PIVOTS) as usize * self.model.pivot_work());
        let own = by_multipliers(self.model, relaxation.duals()?, &self.fixed);
        let Some(variable) = self.most_fractional(&relaxation).filter(|_| own > self.target) else {
            return Some(own);
        };
        let branches = [(true, PENALTY), (false, -PENALTY)].map(|(value, gain)| {
            self.fixed[variable] = Some(value);
            let held = (!budget.is_spent())
                .then(|| relaxation.clone().set_obj_coeff(self.handles[variable], gain).ok());
            held.flatten().and_then(|held| self.bound(held, pivots, budget)).unwrap_or(own)
        });
        self.fixed[variable] = None;
        Some(own.min(branches[0].max(branches[1])))
    }

    fn most_fractional(&self, relaxation: &Solution) -> Option<usize> {
        let distance = |variable: usize| {
            let value = relaxation.var_value(self.handles[variable]);
            (value.min(1.0 - value) * 1000.0).round() as i32
        };
        let free = (0..self.fixed.len()).filter(|&variable| self.fixed[variable].is_none());
        free.max_by_key(|&variable| distance(variable)).filter(|&variable| distance(variable) > 0)
    }
}

/// The bound that any `multipliers` give on the solutions that agree with `fixed`.
pub(super) fn by_multipliers(model: &Model, multipliers: &[f64], fixed: &[Option<bool>]) -> i32 {
    let mut reduced: Vec<i128> = model.gains().iter().map(|&gain| i128::from(gain) * SCALE).collect();
    let mut sum = 0;
    for ((terms, limit), multiplier) in model.rows().zip(multipliers) {
        // The cast takes a negative number, and one that is no number, to 0.
        let multiplier = i128::from((multiplier * SCALE as f64).round() as u64);
        sum += multiplier * i128::from(limit);
        terms
            .iter()
            .for_each(|&(factor, variable)| reduced[variable.index()] -= multiplier * i128::from(factor));
    }
    let best = |(&gain, fixed): (&i128, &Option<bool>)| if fixed.unwrap_or(gain > 0) { gain } else { 0 };
    sum += reduced.iter().zip(fixed).map(best).sum::<i128>();
    sum.div_euclid(SCALE).clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

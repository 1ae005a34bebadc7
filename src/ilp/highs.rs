//! HiGHS. good_lp reports neither its work nor its bound, so a run that ends at the node limit is charged
//! in full and proves nothing.

use good_lp::solvers::SolutionStatus;
use good_lp::{Solution, SolverModel};

use super::model::Claim;
use super::{Budget, Model};

/// What a branch-and-bound node is taken to cost, in simplex iterations.
const NODE_PIVOTS: usize = 20;

pub(super) fn solve(model: &Model, budget: &mut Budget) -> Option<Claim> {
    let node_work = NODE_PIVOTS * model.pivot_work();
    let nodes = (budget.left() / node_work as u64).clamp(1, i32::MAX as u64);
    let (built, variables) = model.build(good_lp::highs);
    let built = built.set_threads(1).set_option("mip_max_nodes", nodes as i32).set_option("mip_rel_gap", 0.0);
    // With presolve, HiGHS calls a solution optimal that is not, on the first region of the test that compares it.
    let solution = built.set_option("presolve", "off").solve().ok();
    let optimal = solution.as_ref().is_some_and(|found| matches!(found.status(), SolutionStatus::Optimal));
    budget.spend(if optimal { model.pivot_work() * variables.len() } else { nodes as usize * node_work });
    let solution = solution?;
    let values: Vec<f64> = variables.iter().map(|&variable| solution.value(variable)).collect();
    let objective = model.gains().iter().zip(&values).map(|(&gain, value)| f64::from(gain) * value).sum();
    Some(Claim { values: Some(values), bound: optimal.then_some(objective) })
}

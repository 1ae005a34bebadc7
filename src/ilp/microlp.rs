//! microlp, reached under good_lp for the node limit and the warm start that goes with it.

use microlp::{OptimizationDirection, Problem, SolveOptions};

use super::model::Claim;
use super::{Budget, Model};

/// The budget is looked at after this many branch-and-bound nodes.
const NODES_PER_SLICE: u64 = 4;
/// What a node costs beyond its simplex iterations, in iterations.
const NODE_PIVOTS: u64 = 3;

pub(super) fn solve(model: &Model, budget: &mut Budget) -> Option<Claim> {
    let (built, _) = model.build(good_lp::microlp);
    // good_lp keeps microlp's handles to itself. They are indices in order of creation, so any problem's serve.
    let mut scratch = Problem::new(OptimizationDirection::Maximize);
    let handles: Vec<_> = model.start.iter().map(|_| scratch.add_var(0.0, (0.0, 1.0))).collect();

    let mut options = SolveOptions::default();
    options.node_limit = Some(NODES_PER_SLICE);
    options.warm_start =
        Some(handles.iter().zip(&model.start).map(|(&at, &set)| (at, f64::from(set))).collect());
    let mut outcome = built.as_inner().solve_with(options).ok()?;
    let mut charged = 0;
    loop {
        let stats = outcome.stats();
        let pivots = stats.lp_iterations + NODE_PIVOTS * stats.nodes_solved;
        budget.spend((pivots - charged).max(1) as usize * model.pivot_work());
        charged = pivots;
        if outcome.is_optimal() || budget.is_spent() {
            let values =
                outcome.solution().map(|found| handles.iter().map(|&at| found.var_value(at)).collect());
            return Some(Claim { values, bound: stats.best_bound });
        }
        outcome = outcome.resume().ok()?;
    }
}

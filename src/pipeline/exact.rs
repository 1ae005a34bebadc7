//! The exact solver: rounds of searching and bounding, each with twice the work of the last, until the two meet.

use super::method::Method;
use super::program;
use super::refinement::{Precision, Refinement};
use super::search::FitSearch;
use crate::ilp::Budget;

/// The states that the relaxation and a beam keep in the first round. More cost time in every region that is not
/// settled at once. With 48 the corpus loses a proof, and twice as many of either gain nothing on real kernels.
const FIRST_STATES: usize = 96;
const FIRST_BEAM: usize = 8;
/// The unions that the first round lists, for each two families. Fewer would not get past single products of a tile.
const FIRST_UNIONS: usize = 16;
/// All three grow with each of this many rounds. Beyond that, one step would outlast a round.
const WIDENINGS: usize = 6;
/// Rounds stop growing at about half a second, so that the progress bar keeps moving.
const LARGEST_ROUND: u64 = 600_000_000;

/// `work` sets the size of the first round, so that a larger budget only adds to a smaller one.
pub fn run(search: &mut FitSearch, flow_bounds: &[u32], mut work: u64, budget: &mut Budget) {
    let each = search.pipelines.iter().zip(flow_bounds);
    let refinements = each.map(|(split, &bound)| Refinement::new(search.graph, split, bound)).collect();
    let mut solver = ExactSolver { search, refinements };
    for round in 0.. {
        if solver.search.is_done(budget) {
            return;
        }
        solver.round(WIDENINGS.min(round), work, budget);
        work = work.max(LARGEST_ROUND.min(work * 2));
    }
}

struct ExactSolver<'a, 's> {
    search: &'s mut FitSearch<'a>,
    /// By pipeline.
    refinements: Vec<Refinement<'a>>,
}

impl<'a> ExactSolver<'a, '_> {
    /// The cheapest steps come first. Each may take a quarter of the round's work, and most end well before that.
    fn round(&mut self, widenings: usize, work: u64, budget: &mut Budget) {
        let beam = FIRST_BEAM << widenings;
        let quick = Precision { states: FIRST_STATES << widenings, unions: 0 };
        let thorough = Precision { unions: FIRST_UNIONS << (2 * widenings), ..quick };
        let mut random = self.search.random.fork();
        let mut step = |method: &mut dyn FnMut(&mut Self, &mut Budget)| {
            if !self.search.is_done(budget) {
                budget.lend(work / 4, |budget| method(self, budget));
            }
        };
        step(&mut |solver, budget| solver.tighten(budget, |own, budget| own.relax(quick, budget)));
        step(&mut |solver, budget| solver.search.beam(beam, budget));
        step(&mut |solver, budget| {
            solver.tighten(budget, |own, budget| own.split_by_structure(quick, budget))
        });
        step(&mut |solver, budget| solver.search.follow_families(beam / 2, budget));
        step(&mut |solver, budget| {
            solver.tighten(budget, |own, budget| own.split_further(quick, &mut random, budget))
        });
        step(&mut |solver, budget| solver.tighten(budget, |own, budget| own.relax(thorough, budget)));
        step(&mut |solver, budget| solver.search.random_walk(budget));
        step(&mut |solver, budget| _ = program::solve(solver.search, budget));
    }

    /// Runs `step` on each pipeline whose own bound no order has met.
    fn tighten(&mut self, budget: &mut Budget, mut step: impl FnMut(&mut Refinement<'a>, &mut Budget)) {
        self.refinements.iter_mut().zip(&self.search.records).for_each(|(own, &record)| own.record = record);
        let mut open: Vec<_> = self.refinements.iter_mut().filter(|own| own.record < own.bound).collect();
        while let Some(own) = open.pop().filter(|_| !budget.is_spent()) {
            budget.lend(budget.left() / (open.len() as u64 + 1), |budget| step(own, budget));
        }
        let bound = self.refinements.iter().map(|own| own.bound).sum();
        if bound < self.search.bound {
            (self.search.bound, self.search.bounded_by) = (bound, Method::CountRelaxation);
        }
        for (finer, own) in self.search.finer.iter_mut().zip(&self.refinements) {
            if finer.as_ref().is_none_or(|known| known.families.len != own.finest.families.len) {
                *finer = Some(own.finest.clone());
            }
        }
    }
}

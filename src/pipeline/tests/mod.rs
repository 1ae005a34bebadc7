//! Seeded random regions, held against references that share nothing with the solver.

mod bounds;
mod fit;
mod generate;
mod program;
mod reference;
mod search;

use super::program::{Outcome, Window};
use super::solve::tracks;
use super::{Pipeline, Settings, Solution, Solver, solve};
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

struct Region {
    graph: Graph,
    pipelines: Vec<Pipeline>,
}

impl Region {
    fn input(&self) -> Vec<NodeId> {
        self.graph.nodes().collect()
    }

    fn solve(&self, solver: Solver) -> Solution {
        let solution = solve(&self.graph, &self.pipelines, &Settings { solver, ..Settings::default() });
        self.assert_legal(&solution.order);
        assert_eq!(solution.filled, self.plain_fit(&solution.order));
        assert!(self.plain_fit(&self.input()) <= solution.filled && solution.filled <= solution.bound);
        solution
    }

    /// The integer program on these places of the input order.
    fn solve_window(
        &self,
        places: std::ops::Range<usize>,
        ends: usize,
        mut budget: Budget,
    ) -> Option<Outcome> {
        let (graph, tracks) = (&self.graph, &tracks(&self.graph, &self.pipelines));
        Window { graph, tracks, order: &self.input(), places, ends }.solve(&mut budget)
    }
}

fn ample() -> Budget<'static> {
    Budget::new(10_000_000_000, None)
}

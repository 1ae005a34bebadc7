//! Seeded random regions, held against references that share nothing with the solver.

mod bounds;
mod fit;
mod generate;
mod program;
mod reference;
mod search;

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
}

fn ample() -> Budget<'static> {
    Budget::new(10_000_000_000, None)
}

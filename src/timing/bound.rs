//! A floor under the cycles that any order of some steps takes.

use super::program::Program;
use super::unit::{Cycle, Unit};
use crate::graph::Graph;

impl Program {
    /// No legal order of a region takes fewer cycles, from the first free one to the one after its last issue.
    /// Node `n` of `graph` is step `first + n`.
    ///
    /// It is the largest of the issue cycles, the critical path, and for the matrix unit and each queue: the
    /// least time before any of its work can start, all of that work, and the least that must follow it.
    pub fn least_cycles(&self, graph: &Graph, first: usize) -> Cycle {
        let (heads, tails) = self.heads_and_tails(graph, first);
        let own = |node: usize| &self.steps[first + node];
        let issue: Cycle = (0..graph.len()).map(|node| own(node).issue).sum();
        let critical = heads.iter().zip(&tails).map(|(head, tail)| head + tail).max().unwrap_or(0);
        let floor_of = |unit: Unit| {
            let users = || (0..graph.len()).filter(move |&node| own(node).unit == unit && own(node).busy > 0);
            let work: Cycle = users().map(|node| own(node).busy).sum();
            let before = users().map(|node| heads[node]).min()?;
            let after = users().map(|node| tails[node] - own(node).busy - own(node).backlog).min()?;
            Some(before + work + after)
        };
        [Unit::Matrix, Unit::Lds, Unit::Memory]
            .into_iter()
            .filter_map(floor_of)
            .fold(issue.max(critical), Cycle::max)
    }

    /// For each node, the longest path up to its issue, and from its issue to the region's end.
    fn heads_and_tails(&self, graph: &Graph, first: usize) -> (Vec<Cycle>, Vec<Cycle>) {
        let delays = self.delays(graph, first);
        let mut heads = vec![0; graph.len()];
        let mut tails: Vec<Cycle> =
            self.steps[first..][..graph.len()].iter().map(|step| step.issue).collect();
        for &(from, to, delay) in &delays {
            heads[to] = heads[to].max(heads[from] + delay);
        }
        for &(from, to, delay) in delays.iter().rev() {
            tails[from] = tails[from].max(tails[to] + delay);
        }
        (heads, tails)
    }

    /// `(from, to, cycles)` for each pair of a region's nodes that must issue that far apart, ordered by `to`.
    pub fn delays(&self, graph: &Graph, first: usize) -> Vec<(usize, usize, Cycle)> {
        let mut delays = Vec::new();
        for node in graph.nodes() {
            let (to, row) = (node.index(), delays.len());
            let before = graph.predecessors(node);
            delays
                .extend(before.iter().map(|from| (from.index(), to, self.steps[first + from.index()].issue)));
            for &producer in self.producers(first + to) {
                let Some(from) = (producer.from as usize).checked_sub(first) else { continue };
                if let Ok(edge) = before.binary_search(&from.into()) {
                    delays[row + edge].2 = self.delay(producer);
                }
            }
        }
        delays
    }
}

//! A floor under the slots that any order of some steps takes.

use super::program::Program;
use super::step::{Kind, Slot};
use crate::graph::Graph;

impl Program {
    /// No legal order of a region takes fewer slots, from the first free one to the one after its last issue.
    /// Node `n` of `graph` is step `first + n`.
    ///
    /// It is the largest of the issue slots, the critical path, and for the matrix unit and each queue: the
    /// least time before any of its work can start, all of that work, and the least that must follow it.
    pub fn least_slots(&self, graph: &Graph, first: usize) -> Slot {
        let (heads, tails) = self.heads_and_tails(graph, first);
        let own = |node: usize| &self.steps[first + node];
        let issue: Slot = (0..graph.len()).map(|node| own(node).issue).sum();
        let critical = heads.iter().zip(&tails).map(|(head, tail)| head + tail).max().unwrap_or(0);
        let unit = |kind: Kind| {
            let users = || (0..graph.len()).filter(move |&node| own(node).kind == kind && own(node).busy > 0);
            let work: Slot = users().map(|node| own(node).busy).sum();
            let before = users().map(|node| heads[node]).min()?;
            let after = users().map(|node| tails[node] - own(node).busy - own(node).backlog).min()?;
            Some(before + work + after)
        };
        [Kind::Matrix, Kind::Lds, Kind::Memory]
            .into_iter()
            .filter_map(unit)
            .fold(issue.max(critical), Slot::max)
    }

    /// For each node, the longest path up to its issue, and from its issue to the region's end.
    fn heads_and_tails(&self, graph: &Graph, first: usize) -> (Vec<Slot>, Vec<Slot>) {
        let delays = self.delays(graph, first);
        let mut heads = vec![0; graph.len()];
        let mut tails: Vec<Slot> = self.steps[first..][..graph.len()].iter().map(|step| step.issue).collect();
        for &(from, to, delay) in &delays {
            heads[to] = heads[to].max(heads[from] + delay);
        }
        for &(from, to, delay) in delays.iter().rev() {
            tails[from] = tails[from].max(tails[to] + delay);
        }
        (heads, tails)
    }

    /// `(from, to, slots)` for each pair of a region's nodes that must issue that far apart, ordered by `to`.
    pub fn delays(&self, graph: &Graph, first: usize) -> Vec<(usize, usize, Slot)> {
        let mut delays = Vec::new();
        for node in graph.nodes() {
            let (to, row) = (node.index(), delays.len());
            let before = graph.predecessors(node);
            delays
                .extend(before.iter().map(|from| (from.index(), to, self.steps[first + from.index()].issue)));
            for &input in self.inputs(first + to) {
                let Some(from) = (input.from as usize).checked_sub(first) else { continue };
                if let Ok(edge) = before.binary_search(&from.into()) {
                    delays[row + edge].2 = self.delay(input);
                }
            }
        }
        delays
    }
}

//! The integer program for a region's best fit, over all its pipelines together.
//!
//! `by[v][g]` is set if node `v` stands at or before group `g`, and `fills[v][g]` if it fills a slot there.

use fixedbitset::FixedBitSet;

use super::closure::direct_edges;
use super::method::Method;
use super::search::FitSearch;
use super::slots::Slots;
use crate::graph::{Graph, NodeId};
use crate::ilp::{Budget, Model, Variable};

/// The first linear program cannot be interrupted, and takes about this much work for each squared row.
const WORK_PER_SQUARED_ROW: u64 = 8;

pub struct IntegerProgram {
    pub model: Model,
    /// The nodes that some group could take, in the start order. No other needs a variable.
    candidates: Vec<NodeId>,
    /// By node: the candidates that it needs, itself included.
    ancestors: Vec<FixedBitSet>,
    /// `by`, as prefixes of the order: one for each group of each pipeline but its last, which takes all that is left.
    prefixes: Vec<Prefix>,
}

struct Prefix {
    pipeline: usize,
    group: usize,
    /// By candidate.
    holds: Vec<Variable>,
    /// How many it holds in the start order.
    len: usize,
}

/// Solves the program from the search's best order, and returns whether it was small enough for the budget.
pub fn solve(search: &mut FitSearch, budget: &mut Budget) -> bool {
    let slots: Vec<_> = search.pipelines.iter().map(|split| &split.slots).collect();
    let most_rows = (budget.left() / WORK_PER_SQUARED_ROW).isqrt() as usize;
    budget.spend(slots.iter().map(|own| own.fit_work(search.graph.len())).sum());
    let Some(program) = IntegerProgram::new(search.graph, &slots, &search.best.order, most_rows) else {
        return false;
    };
    let answer = program.model.solve(budget);
    // The prefixes are nested, so a node that is in more of them stands earlier.
    let missed =
        |at: usize| program.prefixes.iter().filter(|prefix| !answer.is_set(prefix.holds[at])).count();
    let turns: Vec<usize> = (0..program.candidates.len()).map(missed).collect();
    let mut order = search.best.order.clone();
    order.sort_by_cached_key(|node| program.ancestors[node.index()].ones().map(|at| turns[at]).max());
    search.offer(order, Method::IntegerProgram, budget);
    if let Some(bound) = answer.bound.map(|bound| bound as u32).filter(|&bound| bound <= search.bound) {
        (search.bound, search.bounded_by) = (bound, Method::IntegerProgram);
    }
    true
}

impl IntegerProgram {
    /// The program, with the legal order `start` as its first solution. `None` if it would have over `most_rows` rows.
    pub fn new(graph: &Graph, pipelines: &[&Slots], start: &[NodeId], most_rows: usize) -> Option<Self> {
        let mut wanted = FixedBitSet::with_capacity(graph.len());
        pipelines.iter().flat_map(|slots| &slots.sets).for_each(|set| wanted.union_with(set));
        let candidates: Vec<NodeId> = start.iter().copied().filter(|node| wanted[node.index()]).collect();
        let groups = || pipelines.iter().map(|slots| slots.groups.len());
        let pairs = groups().sum::<usize>().pow(2) - groups().map(|own| own.pow(2)).sum::<usize>();
        let rows = |edges: usize| {
            groups().sum::<usize>() * (2 * candidates.len() + edges) + pairs * candidates.len()
        };
        let ancestors = (rows(0) <= most_rows).then(|| ancestors(graph, start, &candidates))?;
        let edges =
            direct_edges(candidates.len(), |earlier, later| ancestors[candidates[later].index()][earlier]);
        if rows(edges.len()) > most_rows {
            return None;
        }
        let mut program = Self { model: Model::default(), candidates, ancestors, prefixes: Vec::new() };
        for (pipeline, slots) in pipelines.iter().enumerate() {
            let (mut filled, first) = (vec![None; graph.len()], program.prefixes.len());
            slots.matching(start).into_iter().for_each(|(node, group)| filled[node.index()] = Some(group));
            program.keep_edges(pipeline, slots, &filled, &edges);
            program.fill(pipeline, slots, &filled, first);
            program.nest(first);
        }
        Some(program)
    }

    /// `by[v][g] <= by[v][g + 1]`, and `by[v][g] <= by[u][g]` for each edge from `u` to `v`.
    fn keep_edges(
        &mut self,
        pipeline: usize,
        slots: &Slots,
        filled: &[Option<usize>],
        edges: &[(usize, usize)],
    ) {
        let model = &mut self.model;
        for (index, group) in slots.groups[..slots.groups.len() - 1].iter().enumerate() {
            let (group, is_later) =
                (group.position as usize, |node: &NodeId| filled[node.index()] > Some(index));
            let len = self.candidates.iter().take_while(|node| !is_later(node)).count();
            let by = |(at, node): (usize, &NodeId)| {
                model.binary(("by", &[pipeline, group, node.index()]), 0, at < len)
            };
            let holds: Vec<_> = self.candidates.iter().enumerate().map(by).collect();
            edges.iter().for_each(|&(earlier, later)| model.implies(holds[later], holds[earlier]));
            let shorter = self.prefixes.last().filter(|_| index > 0).map_or(&[][..], |prefix| &prefix.holds);
            shorter.iter().zip(&holds).for_each(|(&shorter, &longer)| model.implies(shorter, longer));
            self.prefixes.push(Prefix { pipeline, group, holds, len });
        }
    }

    /// `fills[v][g] <= by[v][g] - by[v][g - 1]`, and the sum of `fills[v][g]` over `v` is at most the group's size.
    /// The pipeline's prefixes start at `first`.
    fn fill(&mut self, pipeline: usize, slots: &Slots, filled: &[Option<usize>], first: usize) {
        let by = &self.prefixes[first..];
        for (index, group) in slots.groups.iter().enumerate() {
            let mut takers = Vec::new();
            for (at, node) in self.candidates.iter().map(|node| node.index()).enumerate() {
                if slots.sets[group.set][node] {
                    let name = ("fills", &[pipeline, group.position as usize, node][..]);
                    let fills = self.model.binary(name, 1, filled[node] == Some(index));
                    let own = by.get(index).map(|prefix| (-1, prefix.holds[at]));
                    let earlier = index.checked_sub(1).map(|earlier| (1, by[earlier].holds[at]));
                    self.model
                        .at_most([(1, fills)].into_iter().chain(own).chain(earlier), own.is_none().into());
                    takers.push((1, fills));
                }
            }
            self.model.at_most(takers, group.size as i32);
        }
    }

    /// Two pipelines agree on one order exactly if, of any prefix of each, one holds the other.
    ///
    /// `one[v] <= other[v] + 1 - inside` and `other[v] <= one[v] + inside`, for each node.
    fn nest(&mut self, first: usize) {
        let (earlier, own) = self.prefixes.split_at(first);
        for (one, other) in own.iter().flat_map(|one| earlier.iter().map(move |other| (one, other))) {
            let name = ("inside", &[one.pipeline, one.group, other.pipeline, other.group][..]);
            let inside = self.model.binary(name, 0, one.len <= other.len);
            for (&mine, &theirs) in one.holds.iter().zip(&other.holds) {
                self.model.at_most([(1, mine), (-1, theirs), (1, inside)], 1);
                self.model.at_most([(1, theirs), (-1, mine), (-1, inside)], 0);
            }
        }
    }
}

fn ancestors(graph: &Graph, order: &[NodeId], candidates: &[NodeId]) -> Vec<FixedBitSet> {
    let mut rows = vec![FixedBitSet::with_capacity(candidates.len()); graph.len()];
    candidates.iter().enumerate().for_each(|(at, node)| rows[node.index()].insert(at));
    for &node in order {
        let mut row = std::mem::take(&mut rows[node.index()]);
        graph.predecessors(node).iter().for_each(|earlier| row.union_with(&rows[earlier.index()]));
        rows[node.index()] = row;
    }
    rows
}

//! The integer program for the best order of a window: a run of places in an order, with all around it held.
//! A window that spans the order is the whole problem, and its bound holds for all pipelines together.
//!
//! `by[v][g]` is set if node `v` stands at or before stage `g`, and `fills[v][g]` if it fills a slot there.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::closure::direct_edges;
use super::track::Track;
use crate::graph::{Graph, NodeId};
use crate::ilp::{Budget, Model, Term, Variable};

/// Beyond this, microlp does not finish even the first linear program in a second.
const MOST_ROWS: usize = 12_000;

pub struct Window<'a> {
    pub graph: &'a Graph,
    pub tracks: &'a [Track<'a>],
    pub order: &'a [NodeId],
    pub places: Range<usize>,
    /// How many groups at each end of a pipeline are stages of their own. Those between are pooled into one, which
    /// relaxes the program.
    pub ends: usize,
}

pub struct Outcome {
    /// Every node, in a legal order. It fits no worse, unless groups were pooled.
    pub order: Vec<NodeId>,
    /// The most that any order of the window fills of the slots that the rest leaves to it.
    pub bound: Option<u32>,
    pub pooled: bool,
}

/// What one pipeline leaves to the window.
struct Part<'a> {
    /// For each stage, its candidate sets and the free slots of each.
    stages: Vec<Vec<(&'a FixedBitSet, u32)>>,
    /// For each place of the window, its stage in the present order, and the set whose slot it fills there.
    present: Vec<(usize, Option<usize>)>,
    pooled: bool,
}

impl Window<'_> {
    /// Returns nothing if the program would be too large.
    pub fn solve(&self, budget: &mut Budget) -> Option<Outcome> {
        let nodes = &self.order[self.places.clone()];
        let mut parts: Vec<Part> = self.tracks.iter().map(|track| self.part(track, budget)).collect();
        parts.retain(|part| !part.stages.is_empty());
        let is_candidate = |&place: &usize| {
            parts
                .iter()
                .flat_map(|part| &part.stages)
                .flatten()
                .any(|(set, _)| set.contains(nodes[place].index()))
        };
        let candidates: Vec<usize> = (0..nodes.len()).filter(is_candidate).collect();
        let rows = candidates.len() * rows_for_each_candidate(&parts);
        if rows > MOST_ROWS || (rows * rows) as u64 > budget.left() {
            return None;
        }

        let ancestors = self.ancestors(&candidates, budget);
        let edges =
            direct_edges(candidates.len(), |earlier, later| ancestors[candidates[later]].contains(earlier));
        let mut model = Model::default();
        let by: Vec<_> = parts.iter().map(|part| stand_by(&mut model, part, &candidates, &edges)).collect();
        for (index, part) in parts.iter().enumerate() {
            fill(&mut model, part, &by[index], candidates.iter().map(|&place| (place, nodes[place])));
            for (other, other_by) in parts.iter().zip(&by).take(index) {
                nest(&mut model, [(part, &by[index]), (other, other_by)], &candidates);
            }
        }
        let answer = model.solve(budget);

        // The prefixes are nested, so a node that is in more of them stands earlier.
        let missed = |at: usize| by.iter().flatten().filter(|prefix| !answer.is_set(prefix[at])).count();
        let turns: Vec<usize> = (0..candidates.len()).map(missed).collect();
        let turn = |place: &usize| ancestors[*place].ones().map(|at| turns[at]).max();
        let mut places: Vec<usize> = (0..nodes.len()).collect();
        places.sort_by_cached_key(turn);
        let mut order = self.order.to_vec();
        order.splice(self.places.clone(), places.iter().map(|&place| nodes[place]));
        Some(Outcome {
            order,
            pooled: parts.iter().any(|part| part.pooled),
            bound: answer.bound.map(|bound| bound as u32),
        })
    }

    fn part<'t>(&self, track: &'t Track, budget: &mut Budget) -> Part<'t> {
        let slots = &track.slots;
        budget.spend(3 * slots.fit_work(self.order.len()));
        let mut stage_of = vec![None; self.order.len()];
        slots.matching(self.order).into_iter().for_each(|(node, stage)| stage_of[node.index()] = Some(stage));
        let filled =
            |places: Range<usize>| self.order[places].iter().filter_map(|node| stage_of[node.index()]);
        let (before, after) = (0..self.places.start, self.places.end..self.order.len());
        let first = filled(before.clone()).next_back().unwrap_or(0);
        let end = filled(after.clone()).next().map_or(slots.stages.len(), |stage| stage + 1);
        let mut room: Vec<u32> = slots.stages.iter().map(|stage| stage.size).collect();
        filled(before).chain(filled(after)).for_each(|stage| room[stage] -= 1);

        let nodes = &self.order[self.places.clone()];
        let set = |stage: usize| slots.sets[slots.stages[stage].set];
        let is_open =
            |&stage: &usize| room[stage] > 0 && nodes.iter().any(|node| set(stage).contains(node.index()));
        let open: Vec<usize> = (first..end).filter(is_open).collect();
        let (mut stages, mut seats) = (Vec::<Vec<(&FixedBitSet, u32)>>::new(), vec![(0, 0); room.len()]);
        for (rank, &group) in open.iter().enumerate() {
            if rank <= self.ends || open.len() - rank <= self.ends {
                stages.push(Vec::new());
            }
            let stage = stages.len() - 1;
            let sets = &mut stages[stage];
            let seat =
                sets.iter().position(|&(known, _)| std::ptr::eq(known, set(group))).unwrap_or(sets.len());
            sets.resize(sets.len().max(seat + 1), (set(group), 0));
            sets[seat].1 += room[group];
            seats[group] = (stage, seat);
        }
        let mut stage = 0;
        let present = nodes.iter().map(|node| {
            let seat = stage_of[node.index()].map(|group| seats[group]);
            stage = seat.map_or(stage, |(own, _)| own);
            (stage, seat.map(|(_, set)| set))
        });
        Part { pooled: stages.len() < open.len(), stages, present: present.collect() }
    }

    /// For each place of the window, the candidates that it needs, itself included. No path between two of its
    /// nodes leaves the window, since the order is legal.
    fn ancestors(&self, candidates: &[usize], budget: &mut Budget) -> Vec<FixedBitSet> {
        let mut place_of = vec![None; self.order.len()];
        let mut rows: Vec<FixedBitSet> = Vec::new();
        for (place, &node) in self.order[self.places.clone()].iter().enumerate() {
            let mut row = FixedBitSet::with_capacity(candidates.len());
            row.extend(candidates.binary_search(&place));
            for earlier in
                self.graph.predecessors(node).iter().filter_map(|earlier| place_of[earlier.index()])
            {
                row.union_with(&rows[earlier as usize]);
            }
            place_of[node.index()] = Some(place as u32);
            rows.push(row);
        }
        budget.spend(200 * rows.len() + 2 * candidates.len().pow(2));
        rows
    }
}

/// About how many rows [`stand_by`], [`fill`] and [`nest`] add for one candidate.
fn rows_for_each_candidate(parts: &[Part]) -> usize {
    let stages: usize = parts.iter().map(|part| part.stages.len()).sum();
    let sets: usize = parts.iter().flat_map(|part| &part.stages).map(Vec::len).sum();
    let prefixes = || parts.iter().map(|part| part.stages.len() - 1);
    let pairs_across = prefixes().sum::<usize>().pow(2) - prefixes().map(|own| own.pow(2)).sum::<usize>();
    2 * stages + sets + pairs_across
}

/// The variables `by`, as a prefix of the order for each stage but the last, which takes all that is left.
///
/// `by[v][g] <= by[v][g + 1]`, and `by[v][g] <= by[u][g]` for each edge from `u` to `v`.
fn stand_by(
    model: &mut Model,
    part: &Part,
    candidates: &[usize],
    edges: &[(usize, usize)],
) -> Vec<Vec<Variable>> {
    let mut prefixes: Vec<Vec<Variable>> = Vec::new();
    for stage in 0..part.stages.len() - 1 {
        let prefix: Vec<_> =
            candidates.iter().map(|&place| model.binary(0, part.present[place].0 <= stage)).collect();
        edges.iter().for_each(|&(earlier, later)| model.implies(prefix[later], prefix[earlier]));
        for (&shorter, &longer) in prefixes.last().into_iter().flatten().zip(&prefix) {
            model.implies(shorter, longer);
        }
        prefixes.push(prefix);
    }
    prefixes
}

/// `fills[v][g] <= by[v][g] - by[v][g - 1]`, and the sum of `fills[v][g]` over `v` is at most the stage's size.
fn fill(
    model: &mut Model,
    part: &Part,
    by: &[Vec<Variable>],
    nodes: impl Iterator<Item = (usize, NodeId)> + Clone,
) {
    for (stage, sets) in part.stages.iter().enumerate() {
        let mut takers: Vec<Vec<Term>> = vec![Vec::new(); sets.len()];
        for (at, (place, node)) in nodes.clone().enumerate() {
            let mut terms = Vec::new();
            for seat in (0..sets.len()).filter(|&seat| sets[seat].0.contains(node.index())) {
                let fills = model.binary(1, part.present[place] == (stage, Some(seat)));
                takers[seat].push((1, fills));
                terms.push((1, fills));
            }
            if !terms.is_empty() {
                terms.extend(by.get(stage).map(|prefix| (-1, prefix[at])));
                terms.extend(stage.checked_sub(1).map(|earlier| (1, by[earlier][at])));
                model.at_most(terms, i32::from(stage == by.len()));
            }
        }
        takers.into_iter().zip(sets).for_each(|(takers, &(_, room))| model.at_most(takers, room as i32));
    }
}

/// Two pipelines agree on one order exactly if, of any prefix of each, one holds the other.
///
/// `one[v] <= other[v] + 1 - inside` and `other[v] <= one[v] + inside`, for each node.
fn nest(model: &mut Model, [one, other]: [(&Part, &Vec<Vec<Variable>>); 2], candidates: &[usize]) {
    let length = |part: &Part, stage| candidates.partition_point(|&place| part.present[place].0 <= stage);
    for (stage, prefix) in one.1.iter().enumerate() {
        for (other_stage, other_prefix) in other.1.iter().enumerate() {
            let inside = model.binary(0, length(one.0, stage) <= length(other.0, other_stage));
            for (&mine, &theirs) in prefix.iter().zip(other_prefix) {
                model.at_most([(1, mine), (-1, theirs), (1, inside)], 1);
                model.at_most([(1, theirs), (-1, mine), (-1, inside)], 0);
            }
        }
    }
}

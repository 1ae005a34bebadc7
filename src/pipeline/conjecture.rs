//! Tightens the count relaxation with integer programs.
//!
//! The relaxation's best path may place `i` nodes of one family with fewer of another than any real order is
//! known to. The conjecture is then that no order can, and it is put to a small integer program. Only what that
//! proves enters [`Needs`]. A refutation is a better sequence, which weakens the later conjectures.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::closure::{Closure, unite};
use super::counts::Relaxation;
use super::families::{Count, Counts};
use super::needs::{Need, Needs};
use super::track::{Direction, Track};
use super::union;
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

/// How many nodes are tried for each place of a cheap sequence.
const LOOKAHEAD: usize = 128;

pub struct Prover<'a> {
    pub track: Track<'a>,
    closures: [Closure; 2],
    /// What is known to hold.
    pub needs: Needs,
    /// For two families and each rank of the first, the fewest of the second that a real prefix is known to hold.
    seen: FxHashMap<(usize, usize), Vec<Count>>,
    /// The programs that have been cut short, by families and rank, with the work that each was given.
    attempts: FxHashMap<(usize, usize, usize), u64>,
    /// Sequences of one family that need less of another than any before them. They make good reference orders.
    pub leads: Vec<Vec<NodeId>>,
    /// Whether an integer program has raised `needs`.
    pub has_proved: bool,
}

impl<'a> Prover<'a> {
    pub fn new(graph: &Graph, track: Track<'a>, budget: &mut Budget) -> Self {
        let closures = Closure::both(graph, &track.families, budget);
        let needs = Needs::new(&track.families, &closures, budget);
        let (seen, attempts, leads) = Default::default();
        Self { track, closures, needs, seen, attempts, leads, has_proved: false }
    }

    /// The relaxation's bound. With a `share` of work for each program, it is tightened until it meets the floor, no
    /// conjecture is left or the budget ends.
    pub fn bound(&mut self, relaxation: Relaxation, share: Option<u64>, budget: &mut Budget) -> Option<u32> {
        let mut relaxed = relaxation.solve(&self.track, &self.needs, budget)?;
        let mut bound = relaxed.bound;
        while let Some(share) = share.filter(|_| !budget.is_spent()) {
            let open = self.conjectures(&relaxed.path, share, budget);
            if open.is_empty() {
                break;
            }
            let mut raised = false;
            for need in open {
                raised |= budget.lend(share, |budget| self.settle(need, share, budget));
            }
            if raised {
                let Some(tighter) = relaxation.solve(&self.track, &self.needs, budget) else { break };
                (bound, relaxed) = (bound.min(tighter.bound), tighter);
            }
        }
        Some(bound)
    }

    /// For each two families, the conjecture that `path` breaks by most.
    fn conjectures(&mut self, path: &[Counts], share: u64, budget: &mut Budget) -> Vec<Need> {
        let mut open = Vec::new();
        let families = 0..self.track.families.len;
        for (family, other) in
            families.clone().flat_map(|family| families.clone().map(move |other| (family, other)))
        {
            let table = self.needs.of(family);
            let is_settled = family == other || table[0].0[other] == table[table.len() - 1].0[other];
            if is_settled || path.is_empty() || budget.is_spent() {
                continue;
            }
            if !self.seen.contains_key(&(family, other)) {
                self.observe(family, other, &[], budget);
            }
            let seen = &self.seen[&(family, other)];
            budget.spend(3 * path.len());
            let broken = path.iter().filter(|counts| counts.0[family] > 0).filter_map(|counts| {
                let least = seen[counts.0[family] as usize - 1];
                let gap = Some(least - counts.0[other]).filter(|&gap| gap > 0)?;
                let rank = seen.partition_point(|&fewer| fewer < least);
                let is_new = self.attempts.get(&(family, other, rank)).is_none_or(|&work| work < share);
                let is_open = is_new && self.needs.of(family)[rank].0[other] < least;
                is_open.then_some((gap, Need { family, rank, other, least }))
            });
            open.extend(broken.max_by_key(|&(gap, need)| (gap, Reverse(need.rank))));
        }
        open.sort_by_key(|&(gap, _)| Reverse(gap));
        open.into_iter().map(|(_, need)| need).collect()
    }

    /// Puts one conjecture to the integer program, and returns whether that raised the needs.
    fn settle(&mut self, need: Need, share: u64, budget: &mut Budget) -> bool {
        let Need { family, rank, other, least } = need;
        if budget.is_spent() || self.needs.of(family)[rank].0[other] >= least {
            return false;
        }
        self.attempts.insert((family, other, rank), share);
        let (proved, refutation) = union::smallest(&self.closures, need, budget).unwrap_or_default();
        if !refutation.is_empty() {
            self.observe(family, other, &refutation, budget);
        }
        let raises = proved > self.needs.of(family)[rank].0[other];
        if raises {
            self.needs.raise([Need { least: proved, ..need }]);
            budget.spend(40 * self.track.families.sizes.total() as usize);
            self.has_proved = true;
        }
        raises
    }

    /// Takes the family's nodes, those in the sorted list `first` before the rest, and each time the ready one that
    /// adds the fewest of `other`.
    fn observe(&mut self, family: usize, other: usize, first: &[NodeId], budget: &mut Budget) {
        let closure = &self.closures[Direction::Forward as usize];
        let sizes = self.track.families.sizes.0;
        let seen =
            self.seen.entry((family, other)).or_insert_with(|| vec![sizes[other]; sizes[family] as usize]);
        let (mut placed, mut count) = (vec![0; closure.words], 0);
        let mut rest: Vec<NodeId> = closure.members(family).to_vec();
        let mut sequence = Vec::new();
        rest.sort_by_key(|node| first.binary_search(node).is_err());
        for (rank, seen) in seen.iter_mut().enumerate() {
            let choices = if rank < first.len() { first.len() - rank } else { rest.len() };
            let mut cheapest = (usize::MAX, 0);
            for (at, &node) in rest.iter().enumerate().take(choices.min(LOOKAHEAD)) {
                budget.spend(6 + closure.words / 2);
                if at == 0 || closure.missing(node, family, &placed).nth(1).is_none() {
                    cheapest =
                        cheapest.min((closure.missing(node, other, &placed).take(cheapest.0).count(), at));
                }
                if cheapest.0 == 0 {
                    break;
                }
            }
            sequence.push(rest.remove(cheapest.1));
            unite(&mut placed, closure.row(sequence[rank]));
            count += cheapest.0 as Count;
            *seen = count.min(*seen);
        }
        if !sequence.is_sorted() && !self.leads.contains(&sequence) {
            self.leads.push(sequence);
        }
    }
}

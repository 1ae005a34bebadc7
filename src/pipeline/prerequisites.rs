//! What every prefix of a legal order must hold: with `i` nodes of one family, at least so many of another.
//!
//! The exact figure is the smallest union of `i` sets of ancestors, which is hard to find. These are lower
//! bounds on it, and [`unions`] has the first few exactly.

use super::closure::Closure;
use super::direction::Direction;
use super::families::{Count, Counts, Families};
use super::unions;
use crate::graph::Graph;
use crate::ilp::Budget;

/// A prefix that holds more than `rank` nodes of `family` holds at least `least` of `other`.
#[derive(Clone, Copy, Debug)]
struct Prerequisite {
    family: usize,
    rank: usize,
    other: usize,
    least: Count,
}

/// By family and rank, the least counts of a prefix that holds more than `rank` nodes of the family.
pub struct Prerequisites(Vec<Vec<Counts>>);

impl Prerequisites {
    /// For each two families and each end, up to `most_unions` unions are listed.
    pub fn new(graph: &Graph, families: &Families, most_unions: usize, budget: &mut Budget) -> Self {
        let closures = Closure::both(graph, families, budget);
        budget.spend(families.sizes.total() as usize * (100 + 70 * families.len + 8 * closures[0].words));
        let nothing = vec![0; closures[0].words];
        let ancestors: [Vec<_>; 2] = closures
            .each_ref()
            .map(|closure| (0..families.len).map(|family| beyond(closure, family, &nothing)).collect());
        let [forward, backward] = Direction::BOTH.map(|direction| {
            let (ahead, behind) = (direction as usize, direction.reversed() as usize);
            let table = |family| {
                let (by_owner, all) = owned(&closures[behind], &ancestors[behind], family);
                let unowned = beyond(&closures[ahead], family, &all);
                let mut table = least_unions(&ancestors[ahead][family], &unowned, &by_owner, families.len);
                for other in (0..families.len).filter(|&other| most_unions > 0 && other != family) {
                    let listed = unions::least(&closures[ahead], [family, other], most_unions, budget);
                    table
                        .iter_mut()
                        .zip(listed)
                        .for_each(|(counts, least)| counts.0[other] = least.max(counts.0[other]));
                }
                table
            };
            (0..families.len).map(table).collect::<Vec<_>>()
        });
        let mut prerequisites = Self(forward);
        prerequisites
            .raise(backward.iter().enumerate().flat_map(|(family, table)| mirrored(table, family, families)));
        prerequisites
    }

    pub fn of(&self, family: usize) -> &[Counts] {
        &self.0[family]
    }

    /// Takes in `facts`, and what follows from them.
    fn raise(&mut self, facts: impl IntoIterator<Item = Prerequisite>) {
        for Prerequisite { family, rank, other, least } in facts {
            let entry = &mut self.0[family][rank].0[other];
            *entry = least.max(*entry);
        }
        // A prefix needs what a shorter one does, and what it needs brings its own needs. Two passes find
        // most of those, and one that is missed only weakens the bound.
        for family in (0..self.0.len()).chain(0..self.0.len()) {
            let mut needed = Counts::default();
            for rank in 0..self.0[family].len() {
                let before = needed;
                needed = needed.combine(self.0[family][rank], Count::max);
                for (other, table) in self.0.iter().enumerate() {
                    if needed.0[other] > before.0[other] {
                        needed = needed.combine(table[needed.0[other] as usize - 1], Count::max);
                    }
                }
                self.0[family][rank] = needed;
            }
        }
    }
}

/// For each node of `family`, its ancestors outside `placed`.
fn beyond(closure: &Closure, family: usize, placed: &[u64]) -> Vec<Counts> {
    closure.members(family).iter().map(|&node| closure.added(node, placed)).collect()
}

/// For each node of `family`, the nodes that it owns: ancestors that no node of the family needs without
/// needing it too. Also, all the nodes that have such an owner, as a row of the forward closure would hold them.
/// `reverse` is the closure that holds descendants, and `descendants` counts its rows.
fn owned(reverse: &Closure, descendants: &[Vec<Counts>], family: usize) -> (Vec<Counts>, Vec<u64>) {
    let mut by_owner = vec![Counts::default(); descendants[family].len()];
    let mut all = vec![0; reverse.words];
    for (other, counts) in descendants.iter().enumerate() {
        // The two closures list a family in opposite sequences.
        for (place, (&node, counts)) in reverse.members(other).iter().zip(counts).rev().enumerate() {
            let row = &reverse.row(node)[reverse.words_of(family)];
            let Some(word) = row.iter().rposition(|&word| word != 0) else { continue };
            let nearest = word * 64 + row[word].ilog2() as usize;
            if descendants[family][nearest].0[family] == counts.0[family] {
                by_owner[nearest].0[other] += 1;
                all[reverse.words_of(other).start + place / 64] |= 1 << (place % 64);
            }
        }
    }
    (by_owner, all)
}

/// Among any `i` nodes, one has at least the `i`th smallest number of ancestors. Of those that are `owned`, a
/// prefix with `i` nodes holds at least the `i` smallest lots, beside the most that one node has of the rest.
fn least_unions(ancestors: &[Counts], unowned: &[Counts], owned: &[Counts], families: usize) -> Vec<Counts> {
    let mut table = vec![Counts::default(); ancestors.len()];
    for other in 0..families {
        let [ancestors, unowned, owned] = [ancestors, unowned, owned].map(|rows| {
            let mut column: Vec<Count> = rows.iter().map(|counts| counts.0[other]).collect();
            column.sort_unstable();
            column
        });
        let mut lots = 0;
        for (rank, counts) in table.iter_mut().enumerate() {
            lots += owned[rank];
            counts.0[other] = ancestors[rank].max(unowned[rank] + lots);
        }
    }
    table
}

/// If a suffix with the last `i` of one family holds `j` of another, then a prefix that holds more than all
/// but `j` of the other holds more than all but `i` of the one.
fn mirrored(table: &[Counts], family: usize, families: &Families) -> impl Iterator<Item = Prerequisite> {
    table.iter().enumerate().flat_map(move |(rank, needed)| {
        (0..families.len).filter(|&other| needed.0[other] > 0).map(move |other| Prerequisite {
            family: other,
            rank: (families.sizes.0[other] - needed.0[other]) as usize,
            other: family,
            least: (table.len() - rank) as Count,
        })
    })
}

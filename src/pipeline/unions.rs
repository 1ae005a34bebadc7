//! The fewest nodes of one family that so many of another need: the smallest union of that many sets of ancestors.
//!
//! That is hard in general. But unions can be listed from the smallest up, and the first few settle the ends of a
//! pipeline, where slots are lost. A matrix tile's first k products need 2√k reads, which no count by node shows.

use std::collections::{BTreeMap, BTreeSet};

use super::closure::{Closure, unite};
use super::families::Count;
use crate::ilp::Budget;

/// For each rank: a prefix with more than that many nodes of `family` has at least so many of `other`. The figures
/// are exact as far as the smallest `most` unions go, and valid beyond.
pub fn least(closure: &Closure, [family, other]: [usize; 2], most: usize, budget: &mut Budget) -> Vec<Count> {
    let (members, words) = (closure.members(family), closure.words_of(other));
    let mut sets = BTreeMap::<&[u64], usize>::new();
    members.iter().for_each(|&node| *sets.entry(&closure.row(node)[words.clone()]).or_default() += 1);
    let size = |union: &[u64]| union.iter().map(|word| word.count_ones() as Count).sum::<Count>();
    let (mut least, mut open) = (Vec::new(), BTreeSet::from([(0, vec![0; words.len()])]));
    for listed in 0.. {
        let Some((own, union)) = open.pop_first().filter(|_| least.len() < members.len()) else { break };
        if listed == most || budget.is_spent() {
            // No union that is still to come is smaller.
            least.resize(members.len(), own);
            break;
        }
        let mut served = 0;
        for (set, &nodes) in &sets {
            let mut larger = union.clone();
            unite(&mut larger, set);
            if larger == union {
                served += nodes;
            } else {
                open.insert((size(&larger), larger));
            }
        }
        least.resize(served.max(least.len()), own);
        budget.spend(sets.len() * (120 + 4 * words.len()));
    }
    least
}

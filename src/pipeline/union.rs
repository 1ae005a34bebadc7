//! The integer program for one [`Need`]: choose enough nodes of a family so that together they need the fewest
//! of another.
//!
//! Interchangeable nodes are one variable with a weight, on both sides. `chosen[c]` is set if a class of nodes
//! with the same ancestors is chosen, and `needed[l]` if a lot of ancestors with the same users is needed.

use std::collections::BTreeMap;

use super::closure::{Closure, direct_edges, ones, unite};
use super::families::Count;
use super::needs::Need;
use crate::graph::NodeId;
use crate::ilp::{Budget, Model, Variable};

/// The most classes that one program is built for.
const MOST_CLASSES: usize = 400;

/// Nodes of the family that need the same nodes of the other.
struct Class {
    /// Those nodes, as bits, less the ones that every choice needs.
    ancestors: Vec<u64>,
    members: Vec<NodeId>,
}

/// The fewest that are proved to be needed, up to `need.least`, and the best choice found, in input order.
/// `closures` are by direction, with the input as their reference order.
pub fn smallest(closures: &[Closure; 2], need: Need, budget: &mut Budget) -> Option<(Count, Vec<NodeId>)> {
    let (certain, classes) = classes(closures, need, budget);
    if classes.len() > MOST_CLASSES {
        return None;
    }
    // The start chooses nothing, and pays for that with as much as the conjecture asks.
    let (mut model, wanted) = (Model::default(), need.rank as i32 + 1);
    let give_up = model.binary(certain - i32::from(need.least), true);
    let chosen: Vec<Variable> = classes.iter().map(|_| model.binary(0, false)).collect();
    let weights = classes.iter().map(|class| -wanted.min(class.members.len() as i32));
    model.at_most(weights.zip(chosen.iter().copied()).chain([(-wanted, give_up)]), -wanted);
    pay_for_ancestors(&mut model, &classes, &chosen, budget);

    let answer = model.solve(budget);
    let taken =
        classes.iter().zip(chosen).filter(|&(_, chosen)| answer.is_set(chosen) && !answer.is_set(give_up));
    let mut nodes: Vec<NodeId> = taken.flat_map(|(class, _)| &class.members).copied().collect();
    nodes.sort_unstable();
    Some((answer.bound.map_or(0, |bound| need.least.min((certain - bound) as Count)), nodes))
}

/// How many of the other family every choice needs, and the classes that a choice with fewer than
/// `need.least` can hold, those with the fewest ancestors first.
fn classes([up, down]: &[Closure; 2], need: Need, budget: &mut Budget) -> (i32, Vec<Class>) {
    let Need { family, rank, other, least } = need;
    let (members, words) = (up.members(family), up.words_of(other));
    let count = |bits: &[u64]| bits.iter().map(|word| word.count_ones() as usize).sum::<usize>();
    let mut forced = vec![0; words.len()];
    for &node in members {
        // Without it and its descendants, too few are left.
        if members.len() - count(&down.row(node)[down.words_of(family)]) <= rank {
            unite(&mut forced, &up.row(node)[words.clone()]);
        }
    }
    let certain = count(&forced);
    let mut by_ancestors: BTreeMap<(usize, Vec<u64>), Vec<NodeId>> = BTreeMap::new();
    for &node in members.iter().filter(|&&node| count(&up.row(node)[up.words_of(family)]) <= rank + 1) {
        let own: Vec<u64> =
            up.row(node)[words.clone()].iter().zip(&forced).map(|(all, forced)| all & !forced).collect();
        if certain + count(&own) < least as usize {
            by_ancestors.entry((count(&own), own)).or_default().push(node);
        }
    }
    budget.spend(members.len() * (150 + 6 * up.words));
    let classes = by_ancestors.into_iter().map(|((_, ancestors), members)| Class { ancestors, members });
    (certain as i32, classes.collect())
}

/// `chosen[c] <= needed[l]` where class `c` needs lot `l`, and each needed node costs one. A class whose ancestors
/// are all among another's comes free with it, so it is chosen too, and most of those rows are implied.
fn pay_for_ancestors(model: &mut Model, classes: &[Class], chosen: &[Variable], budget: &mut Budget) {
    let is_inside = |inner: usize, outer: usize| {
        classes[inner]
            .ancestors
            .iter()
            .zip(&classes[outer].ancestors)
            .all(|(inner, outer)| inner & !outer == 0)
    };
    let mut first_to_need: Vec<Vec<u64>> = classes.iter().map(|class| class.ancestors.clone()).collect();
    for (inner, outer) in direct_edges(classes.len(), is_inside) {
        model.implies(chosen[outer], chosen[inner]);
        first_to_need[outer]
            .iter_mut()
            .zip(&classes[inner].ancestors)
            .for_each(|(own, inner)| *own &= !inner);
    }
    let mut users: BTreeMap<usize, Vec<Variable>> = BTreeMap::new();
    for (bits, &class) in first_to_need.into_iter().zip(chosen) {
        ones(bits.into_iter()).for_each(|node| users.entry(node).or_default().push(class));
    }
    budget.spend(3 * classes.len().pow(2) + 150 * users.len());
    let mut lots: BTreeMap<Vec<Variable>, i32> = BTreeMap::new();
    users.into_values().for_each(|users| *lots.entry(users).or_default() += 1);
    for (users, size) in lots {
        if let [only] = users[..] {
            model.add_gain(only, -size);
        } else {
            let needed = model.binary(-size, false);
            users.into_iter().for_each(|user| model.implies(user, needed));
        }
    }
}

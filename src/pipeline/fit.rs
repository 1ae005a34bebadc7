//! The fit of an order: the longest common subsequence of the order and a pipeline's slots.
//!
//! A row of the usual table is kept as one bit for each place in the order, clear where the row steps up,
//! so a slot costs one long addition (the Allison-Dix method).

use super::Pipeline;
use super::slots::Slots;
use crate::graph::NodeId;

/// The slots that `order` fills, summed over the pipelines.
pub fn fit(pipelines: &[Pipeline], order: &[NodeId]) -> u32 {
    Scorer::new(pipelines).fit(order)
}

/// [`fit`], prepared for many orders.
pub struct Scorer<'a>(Vec<Slots<'a>>);

impl<'a> Scorer<'a> {
    pub fn new(pipelines: &'a [Pipeline]) -> Self {
        Self(pipelines.iter().map(Slots::new).collect())
    }

    pub fn fit(&self, order: &[NodeId]) -> u32 {
        self.0.iter().map(|slots| slots.fit(order)).sum()
    }
}

/// For each node, the group that it fills in one longest common subsequence. `order` holds every node.
pub fn assign(pipeline: &Pipeline, order: &[NodeId]) -> Vec<Option<u32>> {
    let slots = Slots::new(pipeline);
    let mut groups = vec![None; order.len()];
    for (node, group) in slots.matching(order) {
        groups[node.index()] = Some(slots.groups[group].position);
    }
    groups
}

impl Slots<'_> {
    pub fn fit(&self, order: &[NodeId]) -> u32 {
        value(&self.last_row(order, |_| ()), order.len())
    }

    /// The work of [`Self::fit`] on an order of `nodes`.
    pub fn fit_work(&self, nodes: usize) -> usize {
        200 + 4 * nodes
            + self.sets.len() * (nodes / 20)
            + self.len().min(nodes + self.groups.len()) * (4 + nodes / 40)
    }

    /// One longest common subsequence, as nodes with their groups. It ends as early in the order as it can.
    pub fn matching(&self, order: &[NodeId]) -> Vec<(NodeId, usize)> {
        let mut rows = Vec::new();
        let mut wanted = value(&self.last_row(order, |row| rows.push(row.to_vec())), order.len());
        let mut pairs = Vec::with_capacity(wanted as usize);
        let (mut end, mut later) = (order.len(), None::<&[u64]>);
        for (index, (group, earlier)) in self.groups.iter().zip(&rows).enumerate().rev() {
            while later.is_some_and(|row| end > 0 && step(row, end - 1) == 0) {
                end -= 1;
            }
            let (mut without, mut room) = (value(earlier, end), group.size);
            while without < wanted {
                end -= 1;
                without -= step(earlier, end);
                if room > 0 && self.sets[group.set].contains(order[end].index()) {
                    pairs.push((order[end], index));
                    room -= 1;
                    wanted -= 1;
                }
            }
            later = Some(earlier);
        }
        pairs.reverse();
        pairs
    }

    /// Runs the table, showing `visit` the row before each group.
    fn last_row(&self, order: &[NodeId], mut visit: impl FnMut(&[u64])) -> Vec<u64> {
        let words = order.len().div_ceil(64);
        let places = self.renumbered(order.iter().copied().zip(0..), words);
        let mut row = vec![u64::MAX; words];
        for group in &self.groups {
            visit(&row);
            for _ in 0..group.size {
                if !add_slot(&mut row, &places[group.set * words..][..words]) {
                    break;
                }
            }
        }
        row
    }
}

/// Returns whether the row changed. If not, no further slot of this group would change it.
fn add_slot(row: &mut [u64], matches: &[u64]) -> bool {
    let (mut carry, mut changed) = (false, 0);
    for (word, matches) in row.iter_mut().zip(matches) {
        let taken = *word & matches;
        let sum;
        (sum, carry) = word.carrying_add(taken, carry);
        *word = sum | (*word - taken);
        changed |= taken;
    }
    changed != 0
}

fn step(row: &[u64], place: usize) -> u32 {
    (!row[place / 64] >> (place % 64)) as u32 & 1
}

/// The row's value for the first `end` places of the order.
fn value(row: &[u64], end: usize) -> u32 {
    let whole: u32 = row[..end / 64].iter().map(|word| word.count_zeros()).sum();
    whole + row.get(end / 64).map_or(0, |word| (!word & ((1 << (end % 64)) - 1)).count_ones())
}

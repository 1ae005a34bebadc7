//! The transitive closure of the graph over one pipeline's candidates, as rows of bits.
//!
//! Each family has words of its own, with its nodes in the sequence of a reference order. So counting by
//! family is counting by word, and the lowest clear bit of a family is the node that the order takes next.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::direction::Direction;
use super::families::{Count, Counts, FAMILIES, Families};
use super::precedence::Precedence;
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

pub struct Closure {
    pub words: usize,
    first_word: [usize; FAMILIES + 1],
    family_of_word: Vec<u8>,
    /// The node of each bit. Bits past a family's end are padding.
    nodes: Vec<NodeId>,
    sizes: Counts,
    rows: Vec<u64>,
}

impl Closure {
    /// `reference` is an order that `precedence` allows.
    pub fn new(
        precedence: &Precedence,
        families: &Families,
        reference: &[NodeId],
        direction: Direction,
        budget: &mut Budget,
    ) -> Self {
        let (mut first_word, mut family_of_word) = ([0; FAMILIES + 1], Vec::new());
        for (family, &size) in families.sizes.0.iter().enumerate() {
            first_word[family + 1] = first_word[family] + (size as usize).div_ceil(64);
            family_of_word.resize(first_word[family + 1], family as u8);
        }
        let words = family_of_word.len();
        let mut next_bit = first_word.map(|word| word * 64);
        let mut nodes = vec![NodeId::default(); words * 64];
        let mut rows = vec![0; reference.len() * words];
        let mut row = vec![0; words];
        for node in direction.arrange(reference.to_vec()) {
            row.fill(0);
            for earlier in precedence.before(node, direction) {
                unite(&mut row, &rows[earlier.index() * words..][..words]);
                budget.spend(8 + words / 2);
            }
            if let Some(family) = families.of_node[node.index()] {
                let bit = &mut next_bit[usize::from(family)];
                row[*bit / 64] |= 1 << (*bit % 64);
                nodes[*bit] = node;
                *bit += 1;
            }
            rows[node.index() * words..][..words].copy_from_slice(&row);
        }
        budget.spend(reference.len() * (40 + words));
        Self { words, first_word, family_of_word, nodes, sizes: families.sizes, rows }
    }

    /// By direction, over the graph alone and with the input as the reference order.
    pub fn both(graph: &Graph, families: &Families, budget: &mut Budget) -> [Self; 2] {
        let input: Vec<NodeId> = graph.nodes().collect();
        Direction::BOTH
            .map(|direction| Self::new(&Precedence::new(graph), families, &input, direction, budget))
    }

    /// The candidates that must be placed when `node` is, itself included.
    pub fn row(&self, node: NodeId) -> &[u64] {
        &self.rows[node.index() * self.words..][..self.words]
    }

    pub fn words_of(&self, family: usize) -> Range<usize> {
        self.first_word[family]..self.first_word[family + 1]
    }

    pub fn members(&self, family: usize) -> &[NodeId] {
        &self.nodes[self.first_word[family] * 64..][..self.sizes.0[family] as usize]
    }

    /// Each candidate with its bit.
    pub fn numbering(&self) -> impl Iterator<Item = (NodeId, u32)> {
        (0..FAMILIES).flat_map(|family| {
            self.members(family).iter().copied().zip(self.first_word[family] as u32 * 64..)
        })
    }

    /// The family's nodes that are in `wanted` and not in `placed`, in reference order.
    pub fn unplaced(&self, family: usize, wanted: &[u64], placed: &[u64]) -> impl Iterator<Item = NodeId> {
        let (members, words) = (self.members(family), self.words_of(family));
        let bits = wanted[words.clone()].iter().zip(&placed[words]).map(|(wanted, placed)| wanted & !placed);
        ones(bits).map(|bit| members[bit])
    }

    /// What placing `node` adds to `placed`.
    pub fn added(&self, node: NodeId, placed: &[u64]) -> Counts {
        let mut counts = Counts::default();
        for ((row, placed), &family) in self.row(node).iter().zip(placed).zip(&self.family_of_word) {
            if row & !placed != 0 {
                counts.0[usize::from(family) % FAMILIES] += (row & !placed).count_ones() as Count;
            }
        }
        counts
    }
}

pub fn unite(into: &mut [u64], from: &[u64]) {
    into.iter_mut().zip(from).for_each(|(into, from)| *into |= from);
}

/// The edges that imply all others among `len` items in a legal order, where `precedes` is transitive.
pub fn direct_edges(len: usize, precedes: impl Fn(usize, usize) -> bool) -> Vec<(usize, usize)> {
    let (mut edges, mut ancestors) = (Vec::new(), Vec::new());
    for later in 0..len {
        let mut implied = FixedBitSet::with_capacity(len);
        for earlier in (0..later).rev() {
            if !implied.contains(earlier) && precedes(earlier, later) {
                edges.push((earlier, later));
                implied.insert(earlier);
                implied.union_with(&ancestors[earlier]);
            }
        }
        ancestors.push(implied);
    }
    edges
}

/// The places of the set bits.
fn ones(words: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    words.enumerate().flat_map(|(index, mut word)| {
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| index * 64 + word.trailing_zeros() as usize);
            word &= word.wrapping_sub(1);
            bit
        })
    })
}

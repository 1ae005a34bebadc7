//! The control-flow graph: dominators, natural loops, and the blocks between two others.
//!
//! Nothing here depends on the layout, apart from ties in the order of blocks.

use std::cmp::Reverse;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};

use super::{BlockId, Function};

/// For each block, those at the other end of its edges.
pub type Neighbours = IndexVec<BlockId, Vec<BlockId>>;

const UNREACHABLE: usize = usize::MAX;

/// The blocks that the entry reaches, with their dominators.
pub struct Cfg {
    /// The latest in `order` first.
    predecessors: Neighbours,
    /// In reverse postorder.
    order: Vec<BlockId>,
    /// By block: its index in `order`.
    ranks: IndexVec<BlockId, usize>,
    /// By rank: the preorder numbers of its subtree of the dominator tree, which starts with its own.
    subtrees: Vec<Range<usize>>,
}

impl Function {
    /// For each block, those that may run just before it.
    pub fn predecessors(&self) -> Neighbours {
        predecessors(&self.successors())
    }

    /// Its control-flow graph.
    pub fn cfg(&self) -> Cfg {
        Cfg::new(&self.successors())
    }

    fn successors(&self) -> Vec<&[BlockId]> {
        self.blocks.iter().map(|block| &block.successors[..]).collect()
    }
}

impl Cfg {
    /// `successors` goes by block. The first block is the entry.
    pub fn new(successors: &[&[BlockId]]) -> Self {
        let order = reverse_postorder(successors);
        let mut ranks = index_vec![UNREACHABLE; successors.len()];
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let mut predecessors = predecessors(successors);
        for own in &mut predecessors {
            own.retain(|&block| ranks[block] != UNREACHABLE);
            own.sort_unstable_by_key(|&block| Reverse(ranks[block]));
        }
        let parents =
            immediate_dominators(order.len(), |rank| predecessors[order[rank]].iter().map(|&one| ranks[one]));
        Self { subtrees: subtrees(&parents), predecessors, order, ranks }
    }

    /// The blocks that can run, each before its successors but for back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// Whether every path from the entry to `later` passes `earlier`. That is so if there is no such path.
    pub fn dominates(&self, earlier: BlockId, later: BlockId) -> bool {
        let subtree = |block| self.subtrees.get(self.ranks[block]);
        subtree(later).is_none_or(|later| subtree(earlier).is_some_and(|own| own.contains(&later.start)))
    }

    /// The blocks that can run whole after the last pass through `from`, and before `to` is entered. `to` is among
    /// them if it can come round without `from`. `None` unless `from` dominates `to`.
    pub fn between(&self, from: BlockId, to: BlockId) -> Option<FixedBitSet> {
        let mut between = FixedBitSet::with_capacity(self.ranks.len());
        self.dominates(from, to).then(|| {
            self.walk_back(vec![to], |block| block != from && !between.put(block.index()));
            between
        })
    }

    /// The natural loops that hold no other. Each has its blocks in reverse postorder, and so its header first.
    /// A cycle that can be entered at two blocks is no loop.
    pub fn innermost_loops(&self) -> Vec<Vec<BlockId>> {
        // By block: the header of the first loop that was found to hold it. Inner headers are met first.
        let mut owners: IndexVec<BlockId, Option<BlockId>> = index_vec![None; self.ranks.len()];
        let mut loops = Vec::new();
        for &header in self.order.iter().rev() {
            let is_latch = |&block: &BlockId| self.dominates(header, block);
            let latches: Vec<_> = self.predecessors[header].iter().copied().filter(is_latch).collect();
            if latches.is_empty() {
                continue;
            }
            owners[header] = Some(header);
            let (mut blocks, mut is_innermost) = (vec![header], true);
            let mut enter = |block: BlockId| {
                let is_new = owners[block].is_none();
                is_innermost &= *owners[block].get_or_insert(header) == header;
                blocks.extend(is_new.then_some(block));
                is_new
            };
            self.walk_back(latches.into_iter().filter(|&latch| enter(latch)).collect(), enter);
            blocks.sort_unstable_by_key(|&block| self.ranks[block]);
            loops.extend(is_innermost.then_some(blocks));
        }
        loops
    }

    /// Follows the edges backwards from the `open` blocks, through each block that `enter` accepts.
    fn walk_back(&self, mut open: Vec<BlockId>, mut enter: impl FnMut(BlockId) -> bool) {
        while let Some(block) = open.pop() {
            open.extend(self.predecessors[block].iter().filter(|&&earlier| enter(earlier)));
        }
    }
}

fn predecessors(successors: &[&[BlockId]]) -> Neighbours {
    let mut predecessors: Neighbours = index_vec![Vec::new(); successors.len()];
    for (block, own) in successors.iter().enumerate() {
        own.iter().for_each(|&successor| predecessors[successor].push(block.into()));
    }
    predecessors
}

/// As close to the layout as can be, which keeps a loop's blocks together.
fn reverse_postorder(successors: &[&[BlockId]]) -> Vec<BlockId> {
    let mut seen = FixedBitSet::with_capacity(successors.len());
    let sorted = |block: BlockId| {
        let mut onward = successors[block.index()].to_vec();
        onward.sort_unstable();
        (block, onward)
    };
    let (mut stack, mut order) =
        (Vec::from_iter(successors.first().map(|_| sorted(BlockId::new(0)))), Vec::new());
    while let Some((block, onward)) = stack.last_mut() {
        seen.insert(block.index());
        match onward.pop() {
            Some(next) => stack.extend((!seen[next.index()]).then(|| sorted(next))),
            None => order.extend(stack.pop().map(|done| done.0)),
        }
    }
    order.reverse();
    order
}

/// By rank, the rank of each block's immediate dominator, as Cooper, Harvey and Kennedy find it. With the latest
/// predecessor first, a join of many blocks takes one walk up the tree; petgraph's takes one for each.
fn immediate_dominators<I: Iterator<Item = usize>>(
    len: usize,
    predecessors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let mut parents: Vec<usize> = (0..len).map(|rank| if rank == 0 { 0 } else { UNREACHABLE }).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for rank in 1..len {
            let common = |mut one: usize, mut other: usize| {
                while one != other {
                    (one, other) = (parents[one.max(other)], one.min(other));
                }
                one
            };
            let known = predecessors(rank).filter(|&earlier| parents[earlier] != UNREACHABLE);
            let parent = known.reduce(common).expect("a block comes after one of its predecessors");
            changed |= std::mem::replace(&mut parents[rank], parent) != parent;
        }
    }
    parents
}

/// The preorder numbers of each node's subtree. A parent comes before its children.
fn subtrees(parents: &[usize]) -> Vec<Range<usize>> {
    let mut sizes = vec![1; parents.len()];
    (1..parents.len()).rev().for_each(|node| sizes[parents[node]] += sizes[node]);
    // A range grows as its children take their numbers.
    let mut subtrees = vec![0..1; parents.len()];
    for node in 1..parents.len() {
        let first = subtrees[parents[node]].end;
        subtrees[parents[node]].end += sizes[node];
        subtrees[node] = first..first + 1;
    }
    subtrees
}

#[cfg(test)]
mod tests;

//! The control-flow graph: dominators, natural loops, and the blocks between two others.
//!
//! Nothing here depends on the layout, apart from ties in the order of blocks.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{BlockId, Function};

/// For each block, those at the other end of its edges.
pub type Neighbours = IndexVec<BlockId, Vec<BlockId>>;

const UNREACHABLE: usize = usize::MAX;

/// The blocks that the entry reaches, with their dominators.
pub struct Cfg {
    predecessors: Neighbours,
    /// In reverse postorder.
    order: Vec<BlockId>,
    /// By block: its index in `order`.
    ranks: IndexVec<BlockId, usize>,
    immediate_dominators: IndexVec<BlockId, Option<BlockId>>,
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
        predecessors.iter_mut().for_each(|own| own.retain(|&block| ranks[block] != UNREACHABLE));
        Self { immediate_dominators: immediate_dominators(successors), predecessors, order, ranks }
    }

    /// The blocks that can run, each before its successors but for back edges.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// Whether every path from the entry to `later` passes `earlier`. That is so if there is no such path.
    pub fn dominates(&self, earlier: BlockId, later: BlockId) -> bool {
        let mut chain = std::iter::successors(Some(later), |&block| self.immediate_dominators[block]);
        self.ranks[later] == UNREACHABLE
            || chain.find(|&block| self.ranks[block] <= self.ranks[earlier]) == Some(earlier)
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
    let mut stack = Vec::from_iter(successors.first().map(|_| BlockId::new(0)));
    let mut order = Vec::new();
    while let Some(&block) = stack.last() {
        seen.insert(block.index());
        match successors[block.index()].iter().filter(|next| !seen[next.index()]).max() {
            Some(&next) => stack.push(next),
            None => order.extend(stack.pop()),
        }
    }
    order.reverse();
    order
}

fn immediate_dominators(successors: &[&[BlockId]]) -> IndexVec<BlockId, Option<BlockId>> {
    let mut graph = DiGraph::<(), ()>::new();
    // A function may have no block, and the graph needs its root.
    (0..=successors.len()).for_each(|_| _ = graph.add_node(()));
    for (block, own) in (0..).zip(successors) {
        graph.extend_with_edges(own.iter().map(|next| (block, next.raw())));
    }
    let found = dominators::simple_fast(&graph, NodeIndex::new(0));
    let of = |block| found.immediate_dominator(NodeIndex::new(block)).map(|node| node.index().into());
    (0..successors.len()).map(of).collect()
}

#[cfg(test)]
mod tests;

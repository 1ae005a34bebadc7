//! Forward dataflow, to a fixed point.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use super::{BlockId, Function};

/// What an analysis knows at one point. The default is for code that the entry does not reach.
pub trait FlowState: Clone + Default {
    /// This state at the other end of an edge, if no other has led there yet.
    fn arriving(&self, _edge: (BlockId, BlockId)) -> Self {
        self.clone()
    }

    /// Takes in the state at the start of an edge that leads here. Returns whether that changed anything.
    fn join(&mut self, other: &Self, edge: (BlockId, BlockId)) -> bool;
}

impl Function {
    /// The state as each block starts, where `run` takes one through a block. Code that the entry does not reach,
    /// such as a subroutine, is followed too, but tells nothing about the code that it does.
    pub fn at_block_starts<S: FlowState>(
        &self,
        entry: S,
        mut run: impl FnMut(BlockId, &mut S),
    ) -> IndexVec<BlockId, S> {
        // Each state, with whether the entry reaches it.
        let mut starts: IndexVec<BlockId, Option<(S, bool)>> = self.blocks.iter().map(|_| None).collect();
        let (mut entry, mut stale) = (Some(entry), BTreeSet::new());
        for root in self.blocks.indices() {
            if starts[root].is_none() {
                starts[root] = Some((entry.take().unwrap_or_default(), root == 0));
                stale.insert(root);
            }
            // Sweeps in layout order: going back at once would take each change round its loop by itself.
            let mut block = root;
            while let Some(&next) = stale.range(block + 1..).next().or(stale.first()) {
                block = next;
                stale.remove(&block);
                let successors = &self.blocks[block].successors;
                let Some((mut state, _)) = starts[block].clone().filter(|_| !successors.is_empty()) else {
                    continue;
                };
                run(block, &mut state);
                for &next in successors {
                    let changed = match &mut starts[next] {
                        Some((known, is_live)) => {
                            (root == 0 || !*is_live) && known.join(&state, (block, next))
                        }
                        unknown => unknown.replace((state.arriving((block, next)), root == 0)).is_none(),
                    };
                    stale.extend(changed.then_some(next));
                }
            }
        }
        starts.into_iter().flatten().map(|start| start.0).collect()
    }
}

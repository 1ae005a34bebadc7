//! The graph type. Nodes are numbered in input order and every edge points forward, so `0..len` is a
//! topological order and a cycle cannot be built.

use petgraph::Directed;
use petgraph::csr::Csr;

index_vec::define_index_type! {
    /// An instruction of a region, by its place in the input order.
    #[derive(Default)]
    pub struct NodeId = u32;
}

// SAFETY: `new` and `index` are inverses, and `max` is the largest value, as petgraph requires.
unsafe impl petgraph::graph::IndexType for NodeId {
    fn new(index: usize) -> Self {
        Self::from_usize(index)
    }
    fn index(&self) -> usize {
        usize::from(*self)
    }
    fn max() -> Self {
        Self::from_raw(u32::MAX)
    }
}

/// Why one instruction must stay before another. Where several hold, the first listed is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// The later one reads a register that the earlier one writes.
    Data,
    /// Both write one register.
    Output,
    /// The later one overwrites a register that the earlier one reads.
    Anti,
    /// They may touch the same memory, and one of them stores.
    Memory,
    /// One is a fence, a barrier or another ordered reference.
    Ordered,
    /// One is a `SCHED_BARRIER` that the other may not cross.
    SchedBarrier,
    /// In the input, this order had an access complete at a barrier, a wait or a store.
    Completion,
    /// One names a fixed vector register before allocation. The allocator cannot spill those.
    FixedRegister,
}

/// `from` must stay before `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub kind: Dependence,
}

type Adjacency = Csr<(), Dependence, Directed, NodeId>;

/// The orders that a region's instructions must keep.
#[derive(Clone, Debug)]
pub struct Graph {
    forward: Adjacency,
    backward: Adjacency,
}

impl Graph {
    /// Builds the graph from forward edges in any order, merging parallel ones.
    pub fn new(len: usize, mut edges: Vec<Edge>) -> Self {
        assert!(edges.iter().all(|edge| edge.from < edge.to && edge.to.index() < len));
        edges.sort_unstable_by_key(|edge| (pair(edge.from, edge.to), edge.kind));
        edges.dedup_by_key(|edge| (edge.from, edge.to));
        let mut rows: Vec<_> = edges.iter().map(|edge| (edge.from, edge.to, edge.kind)).collect();
        let forward = adjacency(len, &rows);
        rows.iter_mut().for_each(|row| *row = (row.1, row.0, row.2));
        rows.sort_unstable_by_key(|row| pair(row.0, row.1));
        Self { forward, backward: adjacency(len, &rows) }
    }

    pub fn len(&self) -> usize {
        self.forward.node_count()
    }

    /// Every node, in input order.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + use<> {
        (0..self.len()).map(NodeId::from_usize)
    }

    pub fn successors(&self, node: NodeId) -> &[NodeId] {
        self.forward.neighbors_slice(node)
    }

    pub fn predecessors(&self, node: NodeId) -> &[NodeId] {
        self.backward.neighbors_slice(node)
    }

    pub fn edges_into(&self, to: NodeId) -> impl Iterator<Item = Edge> {
        let kinds = self.backward.edges_slice(to);
        self.predecessors(to).iter().zip(kinds).map(move |(&from, &kind)| Edge { from, to, kind })
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.nodes().flat_map(|node| self.edges_into(node))
    }
}

/// Two nodes as one number, which sorts faster than a tuple.
fn pair(first: NodeId, second: NodeId) -> u64 {
    u64::from(first.raw()) << u32::BITS | u64::from(second.raw())
}

fn adjacency(len: usize, sorted: &[(NodeId, NodeId, Dependence)]) -> Adjacency {
    let mut graph = Adjacency::from_sorted_edges(sorted).expect("edges are sorted and distinct");
    while graph.node_count() < len {
        graph.add_node(());
    }
    graph
}

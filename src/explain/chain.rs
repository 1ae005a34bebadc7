//! The shortest chain of dependences that keeps an instruction out of an empty slot.
//!
//! Given which instructions fill which groups, another can join group g unless it must follow one that fills a
//! later group, or precede one that fills an earlier group. In a fullest order that holds for every candidate
//! that is still free, or the order would not be the fullest. But which candidate is the free one is often
//! chance, so a chain that holds every candidate, free or not, is looked for first.

use std::collections::VecDeque;

use crate::graph::{Edge, Graph, NodeId};
use crate::pipeline::Pipeline;

/// Why no candidate fills a group's empty slots.
#[derive(Clone, Debug)]
pub struct Chain {
    pub group: usize,
    /// How many candidates are held. Each is held by some chain, and none by a shorter one.
    pub held: usize,
    /// They are all its candidates but those in it. Otherwise they are those that fill no slot.
    pub is_every: bool,
    /// The group that is filled by the far end. If it is a later one, the candidate ends the chain.
    pub blocker: usize,
    /// In program order.
    pub edges: Vec<Edge>,
}

/// How many groups are tried for a chain that holds every candidate. Each try walks the graph.
const GROUPS_TRIED: usize = 16;

/// The most telling chain for one of the `short` groups. `groups` gives the group that each node fills.
pub fn find(graph: &Graph, pipeline: &Pipeline, groups: &[Option<u32>], short: &[usize]) -> Option<Chain> {
    let holds_every = |&group: &usize| {
        let mut others = groups.to_vec();
        for node in pipeline.groups[group].candidates.ones() {
            others[node].take_if(|own| *own as usize != group);
        }
        Some(Chain { is_every: true, ..Windows::new(graph, pipeline, &others).chain(group)? })
    };
    short.iter().take(GROUPS_TRIED).find_map(holds_every).or_else(|| {
        let held = Windows::new(graph, pipeline, groups);
        short.iter().find_map(|&group| held.chain(group))
    })
}

/// One pipeline's assignment, with the groups between which it holds each node.
struct Windows<'a> {
    graph: &'a Graph,
    pipeline: &'a Pipeline,
    groups: &'a [Option<u32>],
    spans: Vec<(u32, u32)>,
}

impl<'a> Windows<'a> {
    fn new(graph: &'a Graph, pipeline: &'a Pipeline, groups: &'a [Option<u32>]) -> Self {
        let mut spans: Vec<_> =
            groups.iter().map(|group| group.map_or((0, u32::MAX), |at| (at, at))).collect();
        for edge in graph.edges() {
            spans[edge.to.index()].0 = spans[edge.to.index()].0.max(spans[edge.from.index()].0);
        }
        for node in graph.nodes().rev() {
            let successors = graph.successors(node).iter();
            spans[node.index()].1 =
                successors.fold(spans[node.index()].1, |last, next| last.min(spans[next.index()].1));
        }
        Self { graph, pipeline, groups, spans }
    }

    /// Whether `node` could stand in `group`, with every slot still filled as it is.
    fn allows(&self, node: NodeId, group: usize) -> bool {
        let (first, last) = self.spans[node.index()];
        (first..=last).contains(&(group as u32))
    }

    /// `None` if the group has no free candidate, or one that nothing holds.
    fn chain(&self, group: usize) -> Option<Chain> {
        let candidates = self.pipeline.groups[group].candidates.ones();
        let free: Vec<_> =
            candidates.filter(|&node| self.groups[node].is_none()).map(NodeId::from_usize).collect();
        if free.iter().any(|&node| self.allows(node, group)) {
            return None;
        }
        let onward = self.search(&free, |node| self.graph.successors(node), |other| other < group);
        let back = self.search(&free, |node| self.graph.predecessors(node), |other| other > group);
        let mut path = [onward, back].into_iter().flatten().min_by_key(Vec::len)?;
        let blocker = self.groups[path[0].index()]? as usize;
        path.sort_unstable();
        let edge = |pair: &[NodeId]| self.graph.edges_into(pair[1]).find(|edge| edge.from == pair[0]);
        Some(Chain {
            group,
            held: free.len(),
            is_every: false,
            blocker,
            edges: path.windows(2).map(edge).collect::<Option<_>>()?,
        })
    }

    /// A shortest path from any of `starts` to a node whose group `blocks`, from that node back.
    fn search(
        &self,
        starts: &[NodeId],
        next: impl Fn(NodeId) -> &'a [NodeId],
        blocks: impl Fn(usize) -> bool,
    ) -> Option<Vec<NodeId>> {
        let mut came_from = vec![None; self.graph.len()];
        starts.iter().for_each(|&start| came_from[start.index()] = Some(start));
        let mut queue: VecDeque<_> = starts.iter().copied().collect();
        while let Some(node) = queue.pop_front() {
            if self.groups[node.index()].is_some_and(|group| blocks(group as usize)) {
                let back = |at: &NodeId| came_from[at.index()].filter(|earlier| earlier != at);
                return Some(std::iter::successors(Some(node), back).collect());
            }
            for &neighbour in next(node) {
                if came_from[neighbour.index()].is_none() {
                    came_from[neighbour.index()] = Some(node);
                    queue.push_back(neighbour);
                }
            }
        }
        None
    }
}

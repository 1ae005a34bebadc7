//! Keeps the list scheduler to a pipeline's assignment, while letting like stand in for like.
//!
//! The groups fill one after another. A node that holds a later slot may issue now only by trading slots with
//! a holder of the open group, and that holder must have no descendant in a group before its new one.

use smallvec::SmallVec;

use super::pool::Pool;
use crate::graph::{Graph, NodeId};
use crate::pipeline::{self, Pipeline};

const NONE: u32 = u32::MAX;

/// One pipeline's progress.
#[derive(Clone)]
pub struct Assignment<'a> {
    pipeline: &'a Pipeline,
    /// By node: the group whose slot it holds, or `NONE`.
    group: Vec<u32>,
    /// By node: the first group in which one of its descendants holds a slot.
    deadline: Vec<u32>,
    /// By group: the holders that have not issued, in base order.
    holders: Vec<SmallVec<[NodeId; 4]>>,
    pool: Option<Pool>,
    /// The first group with a slot left to fill.
    open: usize,
}

impl<'a> Assignment<'a> {
    /// The assignment that `base` has.
    pub fn new(pipeline: &'a Pipeline, graph: &Graph, base: &[NodeId]) -> Self {
        let group: Vec<u32> =
            pipeline::assign(pipeline, base).iter().map(|group| group.unwrap_or(NONE)).collect();
        let mut holders = vec![SmallVec::new(); pipeline.groups.len()];
        for &node in base.iter().filter(|node| group[node.index()] != NONE) {
            holders[group[node.index()] as usize].push(node);
        }
        let mut own =
            Self { pipeline, deadline: deadlines(graph, &group), group, holders, pool: None, open: 0 };
        own.advance();
        own
    }

    /// Whether the group has a candidate that holds no slot.
    pub fn has_spare(&self, group: usize) -> bool {
        self.pipeline.groups[group].candidates.ones().any(|node| self.group[node] == NONE)
    }

    /// The same assignment with the groups that have the candidates of group `like` pooled.
    pub fn pooled(&self, graph: &Graph, like: usize) -> Self {
        let groups = &self.pipeline.groups;
        let is_pooled = |group: usize| groups[group].candidates == groups[like].candidates;
        let mut own = self.clone();
        let mut quota = vec![0; groups.len()];
        for group in (0..groups.len()).filter(|&group| is_pooled(group)) {
            quota[group] = own.holders[group].len() as u32;
            own.holders[group].drain(..).for_each(|node| own.group[node.index()] = NONE);
        }
        let mut members = groups[like].candidates.clone();
        own.holders.iter().flatten().for_each(|node| members.remove(node.index()));
        own.deadline = deadlines(graph, &own.group);
        own.pool = Some(Pool::new(members, quota, &own.deadline));
        own.advance();
        own
    }

    pub fn group_count(&self) -> usize {
        self.holders.len()
    }

    pub fn is_pooled(&self) -> bool {
        self.pool.is_some()
    }

    pub fn group_of(&self, node: NodeId) -> Option<u32> {
        Some(self.group[node.index()]).filter(|&group| group != NONE)
    }

    /// Whether `node` can issue now at no loss of a slot.
    #[inline]
    pub fn admits(&self, node: NodeId) -> bool {
        let own = self.group[node.index()];
        match &self.pool {
            Some(pool) if pool.members.contains(node.index()) => pool.can_spare(self.deadline[node.index()]),
            _ => own == NONE || own as usize == self.open || self.partner(node).is_some(),
        }
    }

    /// Which holder of the open group could take over the slot of `node`, if it has one.
    fn partner(&self, node: NodeId) -> Option<usize> {
        let groups = &self.pipeline.groups;
        if !groups.get(self.open)?.candidates.contains(node.index()) {
            return None;
        }
        let own = self.group[node.index()];
        self.holders[self.open].iter().rposition(|holder| {
            own == NONE
                || self.deadline[holder.index()] >= own && groups[own as usize].candidates[holder.index()]
        })
    }

    pub fn issue(&mut self, node: NodeId) {
        if let Some(pool) = self.pool.as_mut().filter(|pool| pool.members.contains(node.index())) {
            pool.take(self.deadline[node.index()], self.open);
            return self.advance();
        }
        let own = self.group[node.index()];
        let partner = if own as usize == self.open { None } else { self.partner(node) };
        let partner = partner.map(|index| self.holders[self.open].remove(index));
        if let Some(partner) = partner {
            self.group[partner.index()] = own;
        }
        if own != NONE {
            let holders = &mut self.holders[own as usize];
            holders.retain(|holder| *holder != node);
            holders.extend(partner);
        }
        self.advance();
    }

    fn advance(&mut self) {
        let is_full = |group: usize| {
            self.holders[group].is_empty() && self.pool.as_ref().is_none_or(|pool| pool.quota[group] == 0)
        };
        self.open += (self.open..self.holders.len()).take_while(|&group| is_full(group)).count();
        if let Some(pool) = &mut self.pool {
            pool.look_ahead_from(self.open);
        }
    }
}

fn deadlines(graph: &Graph, group: &[u32]) -> Vec<u32> {
    let mut deadline = vec![NONE; group.len()];
    for node in graph.nodes().rev() {
        let below = graph.successors(node).iter().map(|next| group[next.index()].min(deadline[next.index()]));
        deadline[node.index()] = below.min().unwrap_or(NONE);
    }
    deadline
}

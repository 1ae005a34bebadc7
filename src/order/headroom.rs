//! Tells the list scheduler whether an instruction may issue out of turn within the register limit.
//!
//! It keeps the pressure that each later point would have if the rest followed the base order. A move is
//! allowed only if all of those stay within the limit, so following the base order always remains possible.

use super::problem::Problem;
use crate::graph::NodeId;
use crate::pressure::{Pressure, Values};

pub struct Headroom<'a> {
    values: &'a Values,
    limit: Pressure,
    positions: &'a [u32],
    /// By position in the base order: what would be live after it. Empty where there is no limit.
    profile: Vec<Pressure>,
    /// What is live now.
    live: Pressure,
    /// Neither that nor any entry of `profile` is above this.
    ceiling: Pressure,
    /// By node: the change in pressure if it issued now.
    growth: Vec<Pressure>,
    /// The nodes that read each value, in base order, end to end.
    readers: Vec<NodeId>,
    /// By value: its stretch of `readers`, trimmed to begin and end with a node that has not issued.
    unread: Vec<(usize, usize)>,
    issued: Vec<bool>,
}

impl<'a> Headroom<'a> {
    pub fn new(problem: &'a Problem, base: &[NodeId], positions: &'a [u32], limit: Pressure) -> Self {
        let values = &problem.values;
        let mut growth = values.written.raw.clone();
        let (mut unread, mut total) = (Vec::with_capacity(values.values.len()), 0);
        for value in &values.values {
            unread.push((total, total));
            total += value.readers.len();
            if let [only] = value.readers[..] {
                growth[only.index()] -= value.size;
            }
        }
        let mut readers = vec![NodeId::default(); total];
        for &node in base {
            for value in &values.read[node] {
                readers[unread[value.index()].1] = node;
                unread[value.index()].1 += 1;
            }
        }
        let profile: Vec<_> =
            if limit == Pressure::UNLIMITED { Vec::new() } else { values.profile(base).collect() };
        let ceiling = profile.iter().copied().fold(values.entry, Pressure::max);
        Self {
            values,
            limit,
            positions,
            profile,
            live: values.entry,
            ceiling,
            growth,
            readers,
            unread,
            issued: vec![false; base.len()],
        }
    }

    /// Whether `node` would take more vector registers than it frees.
    pub fn grows(&self, node: NodeId) -> bool {
        self.growth[node.index()].vector_halves() > 0
    }

    /// `head` is the first position of the base order that has not issued.
    pub fn allows(&self, node: NodeId, head: usize) -> bool {
        let growth = self.growth[node.index()];
        let room = self.limit.less_room_for(growth);
        let passed = self.profile.get(head..self.positions[node.index()] as usize).unwrap_or(&[]);
        !self.ceiling.exceeds(room)
            || passed.is_empty()
            || !self.live.exceeds(room) && passed.iter().all(|live| !live.exceeds(room))
    }

    pub fn issue(&mut self, node: NodeId, head: usize) {
        let position = self.positions[node.index()] as usize;
        self.issued[node.index()] = true;
        self.live += self.growth[node.index()];
        self.ceiling = self.ceiling.max(self.live);
        for &id in &self.values.read[node] {
            let (size, (first, end)) = (self.values.values[id].size, &mut self.unread[id.index()]);
            let (was_last, had_several) = (self.readers[*end - 1] == node, *end - *first > 1);
            while *first < *end && self.issued[self.readers[*end - 1].index()] {
                *end -= 1;
            }
            while *first < *end && self.issued[self.readers[*first].index()] {
                *first += 1;
            }
            if had_several && *end - *first == 1 {
                self.growth[self.readers[*first].index()] -= size;
            }
            if was_last && !self.profile.is_empty() {
                let dies =
                    if first < end { self.positions[self.readers[*end - 1].index()] as usize } else { head };
                self.profile[dies..position].iter_mut().for_each(|live| *live -= size);
            }
        }
        let written = self.values.written[node];
        let mut ceiling = self.ceiling;
        for live in self.profile.get_mut(head..position).unwrap_or(&mut []) {
            *live += written;
            ceiling = ceiling.max(*live);
        }
        self.ceiling = ceiling;
    }
}

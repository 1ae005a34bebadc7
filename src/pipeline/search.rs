//! The search for a better order. It holds the best one seen, which is legal and never fits worse than the start.
//!
//! A step sweeps the pipelines one after another, and each keeps the nodes that fill the earlier ones in
//! sequence. A sweep prefers nodes in the sequence of a reference order, so varying that order is the
//! neighbourhood of the local search.

use fastrand::Rng;

use super::Method;
use super::beam::{Style, Sweep};
use super::closure::Closure;
use super::orders::Orders;
use super::track::Direction::{self, Backward, Forward};
use super::track::Track;
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

/// The width of a beam in the first round.
pub const FIRST_BEAM: usize = 8;
/// How many families, the largest first, get a sweep that follows them.
const LEADING_FAMILIES: usize = 3;
/// The usual [`Style::reach`].
const REACH: usize = 256;
/// Takes a slot only where that wastes no other.
const THRIFTY: i32 = Style::EVEN + 1;
/// Takes a slot even where that wastes one or two.
const KEEN: i32 = 3 * Style::EVEN + 1;
/// Takes every slot that it can.
const EAGER: i32 = 64 * Style::EVEN;

/// The first follows the reference order to the letter, so it is the one kept where it is enough.
const GREEDY_PASSES: [Style; 5] = [
    Style { direction: Forward, width: 1, reach: 1, eagerness: EAGER },
    Style { direction: Forward, width: 1, reach: REACH, eagerness: THRIFTY },
    Style { direction: Backward, width: 1, reach: REACH, eagerness: THRIFTY },
    Style { direction: Forward, width: 1, reach: REACH, eagerness: EAGER },
    Style { direction: Backward, width: 1, reach: REACH, eagerness: EAGER },
];

/// After this many steps without a better order, the walk goes on from wherever its next step ends.
const PATIENCE: u32 = 60;

#[derive(Clone)]
pub struct Scored {
    pub order: Vec<NodeId>,
    pub filled: u32,
}

pub struct Search<'a> {
    pub graph: &'a Graph,
    pub tracks: &'a [Track<'a>],
    /// The same pipelines with finer families, once a bound has called for them.
    pub finer: Vec<Option<Track<'a>>>,
    pub best: Scored,
    pub found_by: Method,
    /// For each pipeline, the most that any order seen has filled of it.
    pub records: Vec<u32>,
    /// The search stops at this fit.
    pub bound: u32,
    start: Vec<NodeId>,
    /// Where the local search stands, and the steps since it last rose.
    walk: Scored,
    stalled: u32,
    /// The pipelines, largest first.
    sequence: Vec<usize>,
    pub random: Rng,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph, tracks: &'a [Track<'a>], start: Vec<NodeId>, bound: u32) -> Self {
        let records: Vec<u32> = tracks.iter().map(|track| track.slots.fit(&start)).collect();
        let best = Scored { order: start.clone(), filled: records.iter().sum() };
        let mut sequence: Vec<usize> = (0..tracks.len()).collect();
        sequence.sort_by_key(|&track| std::cmp::Reverse(tracks[track].slots.len()));
        let (walk, random) = (best.clone(), Rng::with_seed(0));
        Self {
            graph,
            tracks,
            finer: vec![None; tracks.len()],
            best,
            found_by: Method::Input,
            records,
            bound,
            start,
            walk,
            stalled: 0,
            sequence,
            random,
        }
    }

    pub fn is_done(&self, budget: &Budget) -> bool {
        self.best.filled >= self.bound || budget.is_spent()
    }

    /// Scores a legal order, and keeps it if it is the best so far.
    pub fn offer(&mut self, order: Vec<NodeId>, method: Method, budget: &mut Budget) {
        let mut filled = 0;
        for (track, record) in self.tracks.iter().zip(&mut self.records) {
            let fit = track.slots.fit(&order);
            budget.spend(track.slots.fit_work(order.len()));
            *record = fit.max(*record);
            filled += fit;
        }
        let scored = Scored { order, filled };
        if filled > self.best.filled {
            (self.best, self.found_by) = (scored.clone(), method);
        }
        self.stalled += 1;
        if filled > self.walk.filled || self.stalled > PATIENCE {
            (self.walk, self.stalled) = (scored, 0);
        } else if filled == self.walk.filled {
            self.walk = scored;
        }
    }

    pub fn greedy(&mut self, budget: &mut Budget) {
        let start = self.start.clone();
        GREEDY_PASSES
            .into_iter()
            .for_each(|style| self.sweep_all(&start, style, false, Method::Greedy, budget));
    }

    /// Sweeps from both ends, with the start as the reference order.
    pub fn beam(&mut self, width: usize, fine: bool, budget: &mut Budget) {
        Direction::BOTH.into_iter().for_each(|direction| self.follow(&[], direction, width, fine, budget));
    }

    /// Sweeps with all else made to wait on one family of the largest pipeline, for each family. Like nodes then
    /// come in the sequence in which that family needs them.
    pub fn follow_families(&mut self, width: usize, budget: &mut Budget) {
        let families = &self.tracks[self.sequence[0]].families;
        let mut largest_first: Vec<u8> = (0..families.len as u8).collect();
        largest_first.sort_by_key(|&family| -families.sizes.0[usize::from(family)]);
        for family in largest_first.into_iter().take(LEADING_FAMILIES) {
            for direction in Direction::BOTH {
                let members = self.start.iter().filter(|node| families.of_node[node.index()] == Some(family));
                self.follow(&direction.arrange(members.copied().collect()), direction, width, true, budget);
            }
        }
    }

    /// Sweeps with a reference order that takes the nodes of `lead` in turn, and otherwise follows the start.
    pub fn follow(
        &mut self,
        lead: &[NodeId],
        direction: Direction,
        width: usize,
        fine: bool,
        budget: &mut Budget,
    ) {
        if !self.is_done(budget) {
            let reference = Orders::new(self.graph).pull(lead, &self.start, direction);
            // Fine families offer many ways to wait, which would crowd out the states that get on.
            let eagerness = if fine { THRIFTY } else { Style::EVEN };
            let style = Style { direction, width, reach: REACH, eagerness };
            self.sweep_all(&reference, style, fine, Method::LocalSearch, budget);
        }
    }

    /// Random steps until the budget is spent.
    pub fn wander(&mut self, budget: &mut Budget) {
        while !self.is_done(budget) {
            let mut sequence = self.sequence.clone();
            self.random.shuffle(&mut sequence);
            let (held, swept) = sequence.split_at(self.random.usize(..sequence.len()));
            let mut orders = Orders::new(self.graph);
            held.iter().for_each(|&track| self.hold(track, &self.walk.order, &mut orders, budget));
            let reference = self.disturb(&orders, swept[0]);
            budget.spend(self.reordering_work());
            let fine = self.random.bool();
            let style = Style {
                direction: Direction::BOTH[self.random.usize(..2)],
                width: [4, 4, 8, 16, 32][self.random.usize(..5)],
                reach: [1, 4, 16, REACH][self.random.usize(..4)],
                eagerness: [Style::EVEN, Style::EVEN, THRIFTY, THRIFTY, KEEN][self.random.usize(..5)],
            };
            let order = self.sweep(orders, swept, reference, style, fine, budget);
            self.offer(order, Method::LocalSearch, budget);
        }
    }

    /// The best order, with all that fills no slot put back as near to the input order as it can be.
    pub fn finish(mut self) -> Scored {
        let budget = &mut Budget::new(0, None);
        if self.found_by != Method::Input {
            let mut orders = Orders::new(self.graph);
            (0..self.tracks.len()).for_each(|track| self.hold(track, &self.best.order, &mut orders, budget));
            self.best.order = orders.nearest_input();
            self.best.filled = self.tracks.iter().map(|track| track.slots.fit(&self.best.order)).sum();
        }
        self.best
    }

    fn sweep_all(
        &mut self,
        reference: &[NodeId],
        style: Style,
        fine: bool,
        method: Method,
        budget: &mut Budget,
    ) {
        if !self.is_done(budget) {
            let order =
                self.sweep(Orders::new(self.graph), &self.sequence, reference.to_vec(), style, fine, budget);
            self.offer(order, method, budget);
        }
    }

    fn sweep(
        &self,
        mut orders: Orders,
        sequence: &[usize],
        mut order: Vec<NodeId>,
        style: Style,
        fine: bool,
        budget: &mut Budget,
    ) -> Vec<NodeId> {
        for (done, &index) in (1..).zip(sequence) {
            let track = self.finer[index].as_ref().filter(|_| fine).unwrap_or(&self.tracks[index]);
            let closure = Closure::new(&orders, &track.families, &order, style.direction, budget);
            let picks = Sweep { track, closure: &closure, style }.run(budget);
            order = orders.pull(&picks, &order, style.direction);
            budget.spend(self.reordering_work());
            if done == sequence.len() || budget.is_spent() {
                break;
            }
            orders.hold(&style.direction.arrange(picks));
        }
        order
    }

    fn hold(&self, track: usize, order: &[NodeId], orders: &mut Orders, budget: &mut Budget) {
        let slots = &self.tracks[track].slots;
        orders.hold(&slots.matching(order).iter().map(|&(node, _)| node).collect::<Vec<_>>());
        budget.spend(2 * slots.fit_work(order.len()));
    }

    /// The walk's order with a few nodes moved, or with all else made to wait on one family.
    fn disturb(&mut self, orders: &Orders, track: usize) -> Vec<NodeId> {
        let track = &self.tracks[track];
        let direction = Direction::BOTH[self.random.usize(..2)];
        let order = direction.arrange(self.walk.order.clone());
        let mut turn = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, node)| turn[node.index()] = place + 1);
        let family_of = |node: &NodeId| track.families.of_node[node.index()];
        let family = Some(self.random.u8(..track.families.len as u8));
        let members: Vec<NodeId> = order.iter().copied().filter(|node| family_of(node) == family).collect();
        for _ in 0..self.random.usize(..3).min(members.len()) {
            let moved = &mut turn[members[self.random.usize(..members.len())].index()];
            *moved = if self.random.bool() {
                self.random.usize(..=*moved)
            } else {
                moved.saturating_sub(self.random.usize(..32))
            };
        }
        if self.random.bool() {
            order
                .iter()
                .filter(|node| family_of(node) != family)
                .for_each(|node| turn[node.index()] = usize::MAX);
        }
        orders.sort(turn, &self.walk.order, direction)
    }

    fn reordering_work(&self) -> usize {
        500 + 50 * self.graph.len()
    }
}

//! The search for a better order. It holds the best one seen, which is legal and never fits worse than the start.
//!
//! A step sweeps the pipelines one after another, and each keeps the nodes that fill the earlier ones in
//! sequence. A sweep prefers nodes in the sequence of a reference order, so varying that order is the
//! neighbourhood of the local search.

use fastrand::Rng;

use super::closure::Closure;
use super::direction::Direction::{self, Backward, Forward};
use super::method::Method;
use super::precedence::Precedence;
use super::split::SplitPipeline;
use super::sweep::{FUTURE_WEIGHT, Sweep, SweepSettings};
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

/// How many families, the largest first, get a sweep that follows them. With one or with six, random regions lose slots.
const LEADING_FAMILIES: usize = 3;
/// The usual [`SweepSettings::reach`]. With 64 the corpus loses a slot, and 1,024 gains none.
const REACH: usize = 256;
/// [`SweepSettings::fill_weight`]s: take a slot only where that wastes no other, where it wastes up to two, and always.
const NO_WASTE: i32 = FUTURE_WEIGHT + 1;
const SOME_WASTE: i32 = 3 * FUTURE_WEIGHT + 1;
const ANY_WASTE: i32 = 64 * FUTURE_WEIGHT;

/// The first follows the reference order to the letter, so it is the one kept where it is enough.
const GREEDY_PASSES: [SweepSettings; 5] = [
    SweepSettings { direction: Forward, width: 1, reach: 1, fill_weight: ANY_WASTE },
    SweepSettings { direction: Forward, width: 1, reach: REACH, fill_weight: NO_WASTE },
    SweepSettings { direction: Backward, width: 1, reach: REACH, fill_weight: NO_WASTE },
    SweepSettings { direction: Forward, width: 1, reach: REACH, fill_weight: ANY_WASTE },
    SweepSettings { direction: Backward, width: 1, reach: REACH, fill_weight: ANY_WASTE },
];

#[derive(Clone)]
pub struct ScoredOrder {
    pub order: Vec<NodeId>,
    pub filled: u32,
}

pub struct FitSearch<'a> {
    pub graph: &'a Graph,
    pub pipelines: &'a [SplitPipeline<'a>],
    /// The same pipelines with finer families, once a bound has called for them.
    pub finer: Vec<Option<SplitPipeline<'a>>>,
    pub best: ScoredOrder,
    pub found_by: Method,
    /// For each pipeline, the most that any order seen has filled of it.
    pub records: Vec<u32>,
    /// The search stops at this fit.
    pub bound: u32,
    pub bounded_by: Method,
    /// The input order.
    start: Vec<NodeId>,
    /// Where the random walk stands: the latest order that fits as well as the best.
    walk: Vec<NodeId>,
    /// The pipelines, largest first.
    sequence: Vec<usize>,
    pub random: Rng,
}

impl<'a> FitSearch<'a> {
    pub fn new(graph: &'a Graph, pipelines: &'a [SplitPipeline<'a>], bound: u32) -> Self {
        let start: Vec<NodeId> = graph.nodes().collect();
        let records: Vec<u32> = pipelines.iter().map(|split| split.slots.fit(&start)).collect();
        let best = ScoredOrder { order: start.clone(), filled: records.iter().sum() };
        let mut sequence: Vec<usize> = (0..pipelines.len()).collect();
        sequence.sort_by_key(|&split| std::cmp::Reverse(pipelines[split].slots.len()));
        let (walk, random) = (start.clone(), Rng::with_seed(0));
        Self {
            graph,
            pipelines,
            finer: vec![None; pipelines.len()],
            best,
            found_by: Method::Input,
            records,
            bound,
            start,
            walk,
            bounded_by: Method::Flow,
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
        for (split, record) in self.pipelines.iter().zip(&mut self.records) {
            let fit = split.slots.fit(&order);
            budget.spend(split.slots.fit_work(order.len()));
            *record = fit.max(*record);
            filled += fit;
        }
        if filled > self.best.filled {
            (self.best, self.found_by) = (ScoredOrder { order: order.clone(), filled }, method);
        }
        if filled == self.best.filled {
            self.walk = order;
        }
    }

    pub fn greedy(&mut self, budget: &mut Budget) {
        let start = self.start.clone();
        GREEDY_PASSES
            .into_iter()
            .for_each(|settings| self.sweep_all(&start, settings, false, Method::Greedy, budget));
    }

    /// Sweeps from both ends, with the start as the reference order.
    pub fn beam(&mut self, width: usize, budget: &mut Budget) {
        Direction::BOTH.into_iter().for_each(|direction| self.follow(&[], direction, width, false, budget));
    }

    /// Sweeps with all else made to wait on one family of the largest pipeline, for each family. Like nodes then
    /// come in the sequence in which that family needs them.
    pub fn follow_families(&mut self, width: usize, budget: &mut Budget) {
        let families = &self.pipelines[self.sequence[0]].families;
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
    fn follow(
        &mut self,
        lead: &[NodeId],
        direction: Direction,
        width: usize,
        fine: bool,
        budget: &mut Budget,
    ) {
        if !self.is_done(budget) {
            let reference = Precedence::new(self.graph).pull(lead, &self.start, direction);
            // Fine families offer many ways to wait, which would crowd out the states that get on.
            let fill_weight = if fine { NO_WASTE } else { FUTURE_WEIGHT };
            let settings = SweepSettings { direction, width, reach: REACH, fill_weight };
            self.sweep_all(&reference, settings, fine, Method::LocalSearch, budget);
        }
    }

    /// Sweeps with random settings and a perturbed reference order, until the budget is spent.
    pub fn random_walk(&mut self, budget: &mut Budget) {
        while !self.is_done(budget) {
            let mut sequence = self.sequence.clone();
            self.random.shuffle(&mut sequence);
            let (held, swept) = sequence.split_at(self.random.usize(..sequence.len()));
            let mut precedence = Precedence::new(self.graph);
            held.iter().for_each(|&split| self.hold(split, &self.walk, &mut precedence, budget));
            let reference = self.perturb(&precedence, swept[0]);
            budget.spend(self.reordering_work());
            let fine = self.random.bool();
            let settings = SweepSettings {
                direction: Direction::BOTH[self.random.usize(..2)],
                width: [4, 4, 8, 16, 32][self.random.usize(..5)],
                reach: [1, 4, 16, REACH][self.random.usize(..4)],
                fill_weight: [FUTURE_WEIGHT, FUTURE_WEIGHT, NO_WASTE, NO_WASTE, SOME_WASTE]
                    [self.random.usize(..5)],
            };
            let order = self.sweep(precedence, swept, reference, settings, fine, budget);
            self.offer(order, Method::LocalSearch, budget);
        }
    }

    /// The best order, with all that fills no slot put back as near to the input order as it can be.
    pub fn finish(mut self) -> ScoredOrder {
        let budget = &mut Budget::new(0, None);
        if self.found_by != Method::Input {
            let mut precedence = Precedence::new(self.graph);
            (0..self.pipelines.len())
                .for_each(|split| self.hold(split, &self.best.order, &mut precedence, budget));
            self.best.order = precedence.nearest_input();
            self.best.filled = self.pipelines.iter().map(|split| split.slots.fit(&self.best.order)).sum();
        }
        self.best
    }

    fn sweep_all(
        &mut self,
        reference: &[NodeId],
        settings: SweepSettings,
        fine: bool,
        method: Method,
        budget: &mut Budget,
    ) {
        if !self.is_done(budget) {
            let order = self.sweep(
                Precedence::new(self.graph),
                &self.sequence,
                reference.to_vec(),
                settings,
                fine,
                budget,
            );
            self.offer(order, method, budget);
        }
    }

    fn sweep(
        &self,
        mut precedence: Precedence,
        sequence: &[usize],
        mut order: Vec<NodeId>,
        settings: SweepSettings,
        fine: bool,
        budget: &mut Budget,
    ) -> Vec<NodeId> {
        for (done, &index) in (1..).zip(sequence) {
            let split = self.finer[index].as_ref().filter(|_| fine).unwrap_or(&self.pipelines[index]);
            let closure = Closure::new(&precedence, &split.families, &order, settings.direction, budget);
            let picks = Sweep { split, closure: &closure, settings }.run(budget);
            order = precedence.pull(&picks, &order, settings.direction);
            budget.spend(self.reordering_work());
            if done == sequence.len() || budget.is_spent() {
                break;
            }
            precedence.hold(&settings.direction.arrange(picks));
        }
        order
    }

    fn hold(&self, split: usize, order: &[NodeId], precedence: &mut Precedence, budget: &mut Budget) {
        let slots = &self.pipelines[split].slots;
        precedence.hold(&slots.matching(order).iter().map(|&(node, _)| node).collect::<Vec<_>>());
        budget.spend(2 * slots.fit_work(order.len()));
    }

    /// The walk's order with a few nodes moved, or with all else made to wait on one family.
    fn perturb(&mut self, precedence: &Precedence, split: usize) -> Vec<NodeId> {
        let split = &self.pipelines[split];
        let direction = Direction::BOTH[self.random.usize(..2)];
        let order = direction.arrange(self.walk.clone());
        let mut turn = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, node)| turn[node.index()] = place + 1);
        let family_of = |node: &NodeId| split.families.of_node[node.index()];
        let family = Some(self.random.u8(..split.families.len as u8));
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
        precedence.sort(turn, &self.walk, direction)
    }

    fn reordering_work(&self) -> usize {
        500 + 50 * self.graph.len()
    }
}

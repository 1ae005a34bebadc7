//! The bound of one pipeline alone: the count relaxation on ever finer families.
//!
//! Any split of the candidates into families gives a valid bound, so the least of them all holds.

use fastrand::Rng;

use super::Method;
use super::conjecture::Prover;
use super::counts::{Outlook, Relaxation};
use super::track::{Direction, Track};
use crate::graph::{Graph, NodeId};
use crate::ilp::Budget;

/// What one step may use.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The most that some order is known to fill.
    pub record: u32,
    /// The states that the relaxation keeps.
    pub width: usize,
}

pub struct Ladder<'a> {
    graph: &'a Graph,
    plain: &'a Track<'a>,
    pub bound: u32,
    pub method: Method,
    /// The families split by what they come before and after.
    refined: Option<Track<'a>>,
    /// What the plain families say lies ahead, which prunes the finer relaxations.
    outlook: Option<Outlook>,
    /// The finest families that have paid.
    best: Option<Prover<'a>>,
    trials: usize,
}

impl<'a> Ladder<'a> {
    pub fn new(graph: &'a Graph, plain: &'a Track<'a>, flow_bound: u32) -> Self {
        Self {
            graph,
            plain,
            bound: flow_bound,
            method: Method::Flow,
            refined: None,
            outlook: None,
            best: None,
            trials: 0,
        }
    }

    fn lower(&mut self, bound: u32, method: Method) {
        if bound < self.bound {
            (self.bound, self.method) = (bound, method);
        }
    }

    /// The finest families that have paid, which serve the search too.
    pub fn track(&self) -> &Track<'a> {
        self.best.as_ref().map_or(self.plain, |prover| &prover.track)
    }

    pub fn take_lead(&mut self) -> Option<Vec<NodeId>> {
        self.best.as_mut()?.leads.pop()
    }

    pub fn relax_plain(&mut self, allowance: Allowance, budget: &mut Budget) {
        let prover = Prover::new(self.graph, self.plain.clone(), budget);
        let relaxation = Relaxation { floor: allowance.record, width: allowance.width, outlook: None };
        if let Some(relaxed) = relaxation.solve(self.plain, &prover.needs, budget) {
            self.lower(relaxed.bound, Method::CountRelaxation);
        }
    }

    /// Splits the families by the graph's shape, once.
    pub fn refine(&mut self, allowance: Allowance, budget: &mut Budget) {
        if self.outlook.is_none() {
            self.outlook =
                budget.lend(budget.left() / 2, |budget| Outlook::new(self.graph, self.plain, budget));
        }
        if self.refined.is_some() {
            return;
        }
        let mut track = self.plain.clone();
        for direction in Direction::BOTH {
            track = track.with(track.families.refined(&track.slots, self.graph, direction), budget);
        }
        let mut prover = Prover::new(self.graph, track.clone(), budget);
        self.refined = Some(track);
        self.descend(&mut prover, allowance, None, budget);
        self.best = Some(prover);
    }

    /// Tightens the best relaxation with integer programs.
    pub fn prove(&mut self, allowance: Allowance, budget: &mut Budget) {
        if let Some(mut prover) = self.best.take() {
            self.descend(&mut prover, allowance, Some(budget.left() / 2), budget);
            self.best = Some(prover);
        }
    }

    /// Tries further splits, and keeps those that lower the bound.
    pub fn explore(&mut self, allowance: Allowance, random: &mut Rng, budget: &mut Budget) {
        while self.bound > allowance.record && !budget.is_spent() {
            let Some(refined) = &self.refined else { return };
            let systematic = self.trials < 2 * refined.families.len;
            let base = if systematic || random.bool() { self.track() } else { refined };
            let track = if systematic {
                self.next_split(base, budget)
            } else {
                self.random_split(base, random, budget)
            };
            let is_finer = track.families.len > base.families.len;
            self.trials += 1;
            if is_finer {
                let (mut prover, bound) = (Prover::new(self.graph, track, budget), self.bound);
                self.descend(&mut prover, allowance, (!systematic).then(|| budget.left() / 16), budget);
                if self.bound < bound {
                    self.best = Some(prover);
                }
            }
        }
    }

    /// Each family by depth, and after that with the others split by the layers that they come before.
    fn next_split(&self, base: &Track<'a>, budget: &mut Budget) -> Track<'a> {
        let layered = base.families.layered(&base.slots, self.graph, self.trials / 2, Direction::Forward);
        let track = base.with(layered, budget);
        if self.trials.is_multiple_of(2) {
            return track;
        }
        track.with(track.families.refined(&track.slots, self.graph, Direction::Forward), budget)
    }

    fn random_split(&self, base: &Track<'a>, random: &mut Rng, budget: &mut Budget) -> Track<'a> {
        (0..random.usize(1..4)).fold(base.clone(), |track, _| {
            let Track { slots, families, .. } = &track;
            let direction = Direction::BOTH[random.usize(..2)];
            let finer = match random.u8(..3) {
                0 => families.refined(slots, self.graph, direction),
                1 => families.layered(slots, self.graph, random.usize(..families.len), direction),
                _ => families.around(slots, self.graph, random.usize(..self.graph.len()).into(), direction),
            };
            track.with(finer, budget)
        })
    }

    /// Lowers the floor from the bound in small steps, which leaves the relaxation the fewest states. With a `share`,
    /// integer programs of about that much work each may help.
    fn descend(
        &mut self,
        prover: &mut Prover,
        allowance: Allowance,
        share: Option<u64>,
        budget: &mut Budget,
    ) {
        let mut stride = 1;
        while self.bound > allowance.record {
            let floor = self.bound.saturating_sub(stride).max(allowance.record);
            let outlook = self.outlook.as_ref();
            let relaxation = Relaxation { floor, width: allowance.width, outlook };
            let Some(bound) = prover.bound(relaxation, share, budget) else { return };
            self.lower(
                bound,
                if prover.has_proved { Method::IntegerRelaxation } else { Method::CountRelaxation },
            );
            if bound > floor {
                return;
            }
            stride += stride.div_ceil(2);
        }
    }
}

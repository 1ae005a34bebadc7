//! The exact solver: rounds of searching and bounding, each with more work than the last, until the two meet.

use super::Method;
use super::conjecture::Prover;
use super::counts::Relaxation;
use super::program::Window;
use super::search::Search;
use crate::graph::NodeId;
use crate::ilp::Budget;

/// The states that the first run of the relaxation keeps. Ordinary pipelines need about ten.
const FIRST_WIDTH: usize = 64;
pub const FIRST_BEAM: usize = 8;
const WIDEST_BEAM: usize = 1024;

pub struct Exact<'a, 's> {
    search: &'s mut Search<'a>,
    /// For each pipeline alone, a number that no order's fit exceeds.
    bounds: Vec<u32>,
    provers: Vec<Option<Prover<'a>>>,
    pub bounded_by: Method,
}

impl<'a, 's> Exact<'a, 's> {
    /// `bounds` are the flow bounds.
    pub fn new(search: &'s mut Search<'a>, bounds: Vec<u32>) -> Self {
        let provers = bounds.iter().map(|_| None).collect();
        Self { search, bounds, provers, bounded_by: Method::Flow }
    }

    /// `first_round` is the work of the first round, so that a larger budget only adds to a smaller one.
    pub fn run(&mut self, first_round: u64, budget: &mut Budget) {
        let (mut work, mut round) = (first_round, 0);
        while !self.search.is_done(budget) {
            budget.lend(work / 3, |budget| self.relax(FIRST_WIDTH << round.min(8), budget));
            budget.lend(work / 4, |budget| {
                self.search.beam(WIDEST_BEAM.min(FIRST_BEAM << round.min(8)), budget)
            });
            budget.lend(work / 16, |budget| self.search.wander(budget));
            budget.lend(work / 2, |budget| self.prove(FIRST_WIDTH << round.min(8), budget));
            budget.lend(work / 4, |budget| self.search.wander(budget));
            budget.lend(work / 2, |budget| self.solve_whole(budget));
            budget.lend(work / 8, |budget| self.solve_windows(round, budget));
            budget.lend(work / 4, |budget| self.search.wander(budget));
            (work, round) = (work * 2, round + 1);
        }
    }

    /// The pipelines whose own bound no order has met.
    fn open(&self) -> Vec<usize> {
        (0..self.bounds.len()).filter(|&track| self.search.records[track] < self.bounds[track]).collect()
    }

    fn relax(&mut self, width: usize, budget: &mut Budget) {
        for index in self.open() {
            if self.search.is_done(budget) {
                return;
            }
            let (graph, track) = (self.search.graph, &self.search.tracks[index]);
            let prover =
                self.provers[index].get_or_insert_with(|| Prover::new(graph, &track.families, budget));
            let relaxation = Relaxation { track, floor: self.search.records[index], width };
            if let Some(bound) = relaxation.bound(&prover.needs, budget) {
                self.lower(index, bound);
            }
        }
    }

    fn prove(&mut self, width: usize, budget: &mut Budget) {
        let input: Vec<NodeId> = self.search.graph.nodes().collect();
        for index in self.open() {
            let Some(prover) = self.provers[index].as_mut().filter(|_| !self.search.is_done(budget)) else {
                continue;
            };
            prover.observe(&input, budget);
            prover.observe(&self.search.best.order, budget);
            let relaxation =
                Relaxation { track: &self.search.tracks[index], floor: self.search.records[index], width };
            let bound = prover.tighten(relaxation, self.bounds[index], budget);
            self.lower(index, bound);
        }
    }

    fn lower(&mut self, track: usize, bound: u32) {
        self.bounds[track] = self.bounds[track].min(bound);
        let proved = self.provers.iter().flatten().any(|prover| prover.has_proved);
        let method = if proved { Method::IntegerRelaxation } else { Method::CountRelaxation };
        self.lower_all(self.bounds.iter().sum(), method);
    }

    fn lower_all(&mut self, bound: u32, method: Method) {
        if bound < self.search.bound {
            (self.search.bound, self.bounded_by) = (bound, method);
        }
    }

    fn solve_whole(&mut self, budget: &mut Budget) {
        if !self.search.is_done(budget)
            && let Some(bound) = self.solve_window(0..self.search.graph.len(), Method::IntegerProgram, budget)
        {
            self.lower_all(bound, Method::IntegerProgram);
        }
    }

    /// Reorders windows around the empty slots.
    fn solve_windows(&mut self, round: usize, budget: &mut Budget) {
        let (len, share) = (self.search.graph.len(), budget.left() / 2);
        while !self.search.is_done(budget) {
            let gaps = self.gaps(budget);
            let Some(centre) = self.search.random.choice(gaps) else { return };
            let span = self.search.random.usize(8..16 + 4 * round).min(len);
            let start = centre.saturating_sub(self.search.random.usize(..=span)).min(len - span);
            budget
                .lend(share, |budget| self.solve_window(start..start + span, Method::IntegerWindow, budget));
        }
    }

    fn solve_window(
        &mut self,
        places: std::ops::Range<usize>,
        method: Method,
        budget: &mut Budget,
    ) -> Option<u32> {
        let Search { graph, tracks, best, .. } = &*self.search;
        let outcome = Window { graph, tracks, order: &best.order, places }.solve(budget)?;
        self.search.offer(outcome.order, method, budget);
        outcome.bound
    }

    /// The places of the best order at which a pipeline that may yet do better leaves slots empty.
    fn gaps(&self, budget: &mut Budget) -> Vec<usize> {
        let order = &self.search.best.order;
        let mut gaps = Vec::new();
        for (track, &bound) in self.search.tracks.iter().zip(&self.bounds) {
            let matching = track.slots.matching(order);
            budget.spend(3 * track.slots.fit_work(order.len()));
            if matching.len() == bound as usize {
                continue;
            }
            let (mut pairs, mut place) = (matching.iter().peekable(), 0);
            for (index, stage) in track.slots.stages.iter().enumerate() {
                let mut room = stage.size;
                while let Some((node, _)) = pairs.next_if(|&&(_, stage)| stage == index) {
                    place += order[place..].iter().take_while(|&other| other != node).count();
                    room -= 1;
                }
                gaps.extend((room > 0).then_some(place));
            }
        }
        gaps.dedup();
        gaps
    }
}

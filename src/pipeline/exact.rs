//! The exact solver: rounds of searching and bounding, each with twice the work of the last, until the two meet.

use std::ops::Range;

use super::Method;
use super::ladder::{Allowance, Ladder};
use super::program::Window;
use super::search::{FIRST_BEAM, Search};
use super::track::Direction;
use crate::ilp::Budget;

/// The states that the relaxation keeps in the first round. Ordinary pipelines need about ten.
const FIRST_WIDTH: usize = 96;
/// Beams and relaxations stop widening after this many rounds.
const WIDENINGS: usize = 6;
/// Rounds stop growing here, so that progress is reported several times a second.
const LARGEST_ROUND: u64 = 600_000_000;

type Step = fn(&mut Exact, &mut Budget);

/// The steps of a round, each with the 32nds of the round's work that it may use. Most use far less.
const METHODS: [(u64, Step); 13] = [
    (7, |exact, budget| exact.solve_pooled_if_close(budget)),
    (8, |exact, budget| exact.bound_each(budget, Ladder::relax_plain)),
    (4, |exact, budget| exact.search.beam(exact.beam_width(), false, budget)),
    (8, |exact, budget| exact.bound_each(budget, Ladder::refine)),
    (4, |exact, budget| exact.search.beam(exact.beam_width(), true, budget)),
    (8, |exact, budget| exact.search.follow_families(exact.beam_width() / 2, budget)),
    (6, |exact, budget| exact.explore(budget)),
    (6, |exact, budget| exact.bound_each(budget, Ladder::prove)),
    (4, |exact, budget| exact.follow_leads(budget)),
    (8, |exact, budget| exact.search.wander(budget)),
    (16, |exact, budget| exact.solve_pooled(budget)),
    (2, |exact, budget| exact.solve_windows(budget)),
    (8, |exact, budget| exact.search.wander(budget)),
];

pub struct Exact<'a, 's> {
    search: &'s mut Search<'a>,
    ladders: Vec<Ladder<'a>>,
    pub bounded_by: Method,
    round: usize,
    /// How many groups at each end the next pooled program keeps apart.
    ends: usize,
}

impl<'a, 's> Exact<'a, 's> {
    pub fn new(search: &'s mut Search<'a>, flow_bounds: &[u32]) -> Self {
        let ladder = |(track, &bound)| Ladder::new(search.graph, track, bound);
        let ladders = search.tracks.iter().zip(flow_bounds).map(ladder).collect();
        Self { search, ladders, bounded_by: Method::Flow, round: 0, ends: 1 }
    }

    /// `work` sets the size of the first round, so that a larger budget only adds to a smaller one.
    pub fn run(&mut self, mut work: u64, budget: &mut Budget) {
        loop {
            for (share, method) in METHODS {
                if self.search.is_done(budget) {
                    return;
                }
                budget.lend(work / 32 * share, |budget| method(self, budget));
            }
            (work, self.round) = (work.max(LARGEST_ROUND.min(work * 2)), self.round + 1);
        }
    }

    /// Runs `step` on each pipeline whose own bound no order has met.
    fn bound_each(
        &mut self,
        budget: &mut Budget,
        mut step: impl FnMut(&mut Ladder<'a>, Allowance, &mut Budget),
    ) {
        let width = FIRST_WIDTH << self.round.min(WIDENINGS);
        let records = &self.search.records;
        let mut open =
            self.ladders.iter().zip(records).filter(|&(ladder, &record)| record < ladder.bound).count();
        for (ladder, &record) in self.ladders.iter_mut().zip(records) {
            if record < ladder.bound && !budget.is_spent() {
                budget.lend(budget.left() / open as u64, |budget| {
                    step(ladder, Allowance { record, width }, budget)
                });
                open -= 1;
            }
        }
        let method = self.ladders.iter().map(|ladder| ladder.method).max_by_key(|&method| match method {
            Method::Flow => 0,
            Method::CountRelaxation => 1,
            _ => 2,
        });
        self.lower(self.ladders.iter().map(|ladder| ladder.bound).sum(), method.unwrap_or(Method::Flow));
        for (finer, ladder) in self.search.finer.iter_mut().zip(&self.ladders) {
            let track = ladder.track();
            if finer.as_ref().is_none_or(|known| known.families.len != track.families.len) {
                *finer = Some(track.clone());
            }
        }
    }

    fn lower(&mut self, bound: u32, method: Method) {
        // A floating-point claim that an order in hand contradicts is worth nothing.
        if (self.search.best.filled..self.search.bound).contains(&bound) {
            (self.search.bound, self.bounded_by) = (bound, method);
        }
    }

    fn beam_width(&self) -> usize {
        FIRST_BEAM << self.round.min(WIDENINGS)
    }

    fn explore(&mut self, budget: &mut Budget) {
        let mut random = self.search.random.fork();
        self.bound_each(budget, |ladder, allowance, budget| ladder.explore(allowance, &mut random, budget));
    }

    fn follow_leads(&mut self, budget: &mut Budget) {
        for ladder in &mut self.ladders {
            while !self.search.is_done(budget)
                && let Some(lead) = ladder.take_lead()
            {
                self.search.follow(&lead, Direction::Forward, FIRST_BEAM, true, budget);
            }
        }
    }

    /// A small region that is one slot short has mostly lost it to a conflict at one end, which the smallest pooled
    /// program shows.
    fn solve_pooled_if_close(&mut self, budget: &mut Budget) {
        if self.round == 0 && self.search.best.filled + 1 == self.search.bound {
            self.solve_program(0..self.search.graph.len(), 1, budget);
        }
    }

    /// The program for all pipelines together: whole if it is small, or else with the middle groups pooled, and
    /// fewer of them each time that it is solved.
    fn solve_pooled(&mut self, budget: &mut Budget) {
        let all = 0..self.search.graph.len();
        if !self.solve_program(all.clone(), usize::MAX, budget) {
            while !self.search.is_done(budget) && self.solve_program(all.clone(), self.ends, budget) {
                self.ends += usize::from(!budget.is_spent());
            }
        }
    }

    /// Reorders windows around the empty slots.
    fn solve_windows(&mut self, budget: &mut Budget) {
        let (len, share) = (self.search.graph.len(), budget.left() / 2);
        while !self.search.is_done(budget) {
            let gaps = self.gaps(budget);
            let Some(centre) = self.search.random.choice(gaps) else { return };
            let span = self.search.random.usize(8..16 + 4 * self.round.min(WIDENINGS)).min(len);
            let start = centre.saturating_sub(self.search.random.usize(..=span)).min(len - span);
            budget.lend(share, |budget| self.solve_program(start..start + span, usize::MAX, budget));
        }
    }

    /// Returns whether the program was small enough to give a bound.
    fn solve_program(&mut self, places: Range<usize>, ends: usize, budget: &mut Budget) -> bool {
        let Search { graph, tracks, best, .. } = &*self.search;
        let is_all = places.len() == graph.len();
        let Some(outcome) = (Window { graph, tracks, order: &best.order, places, ends }).solve(budget) else {
            return false;
        };
        let method = match (is_all, outcome.pooled) {
            (false, _) => Method::IntegerWindow,
            (true, false) => Method::IntegerProgram,
            (true, true) => Method::IntegerRelaxation,
        };
        self.search.offer(outcome.order, method, budget);
        if let Some(bound) = outcome.bound.filter(|_| is_all) {
            self.lower(bound, method);
        }
        outcome.bound.is_some()
    }

    /// The places of the best order at which a pipeline that may yet do better leaves slots empty.
    fn gaps(&self, budget: &mut Budget) -> Vec<usize> {
        let order = &self.search.best.order;
        let mut gaps = Vec::new();
        for (track, ladder) in self.search.tracks.iter().zip(&self.ladders) {
            let matching = track.slots.matching(order);
            budget.spend(3 * track.slots.fit_work(order.len()));
            if matching.len() == ladder.bound as usize {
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

//! The integer program for cycles, on a window of an order or on the whole of a small region.
//!
//! y[v,t] = 1 if v has issued by slot t. The program knows issue slots, delays and the matrix unit, and leaves
//! out waits, queues, groups and registers. So its optimum on a whole region is a floor for every order, and its
//! order is a proposal that the cycle model still has to accept.

use std::ops::Range;

use super::problem::positions;
use crate::graph::NodeId;
use crate::ilp::{Budget, Model, Term, Variable};
use crate::timing::{Kind, Slot, Step};

/// microlp's first linear program takes seconds beyond this.
const MOST_VARIABLES: Slot = 1200;

/// One instruction of the window.
struct Job {
    node: NodeId,
    issue: Slot,
    /// Slots of the matrix unit.
    busy: Slot,
    /// Its earliest slot, and the slots that must follow its issue.
    head: Slot,
    tail: Slot,
    /// Its slot in the given order.
    start: Slot,
}

pub struct Window {
    jobs: Vec<Job>,
    /// `(from, to, slots)` between jobs, ordered by `to`.
    delays: Vec<(usize, usize, Slot)>,
    /// The length of the given order.
    horizon: Slot,
}

/// What the program found.
pub struct Proposal {
    /// The window's nodes in a shorter order, if one was found.
    pub order: Option<Vec<NodeId>>,
    /// No order of the window is shorter.
    pub floor: Slot,
}

impl Window {
    /// The nodes at `places` of `order`. `times` gives, by node, when it issues in that order; the window's
    /// nodes may neither start before, nor hold up, their neighbours outside it.
    pub fn new(
        order: &[NodeId],
        places: Range<usize>,
        steps: &[Step],
        delays: impl Iterator<Item = (usize, usize, Slot)>,
        times: &[Slot],
    ) -> Self {
        let job = |&node: &NodeId| {
            let Step { issue, busy, kind, .. } = steps[node.index()];
            Job {
                node,
                issue,
                busy: if kind == Kind::Matrix { busy } else { 0 },
                head: 0,
                tail: issue,
                start: 0,
            }
        };
        let mut jobs: Vec<Job> = order[places.clone()].iter().map(job).collect();
        let free_at = |place: usize| {
            order[..place].last().map_or(0, |last| times[last.index()] + steps[last.index()].issue)
        };
        let (opens, closes) = (free_at(places.start), free_at(places.end));
        let matrix: Vec<_> =
            order.iter().map(|node| node.index()).filter(|&node| steps[node].kind == Kind::Matrix).collect();
        let positions = positions(order);
        let inside = |node: usize| {
            places.contains(&(positions[node] as usize)).then(|| positions[node] as usize - places.start)
        };
        let unit = matrix.windows(2).filter(|pair| inside(pair[0]).is_none() || inside(pair[1]).is_none());
        let mut inner = Vec::new();
        for (from, to, delay) in delays.chain(unit.map(|pair| (pair[0], pair[1], steps[pair[0]].busy))) {
            match (inside(from), inside(to)) {
                (Some(from), Some(to)) => inner.push((from, to, delay)),
                (None, Some(to)) => jobs[to].head = jobs[to].head.max(times[from] + delay - opens),
                (Some(from), None) => jobs[from].tail = jobs[from].tail.max(delay - (times[to] - closes)),
                (None, None) => {}
            }
        }
        inner.sort_unstable_by_key(|&(from, to, _)| (to, from));
        let mut window = Self { jobs, delays: inner, horizon: 0 };
        window.propagate();
        window
    }

    /// Carries heads and tails along the delays, and times the given order.
    fn propagate(&mut self) {
        let (mut now, mut matrix_free, mut delays) = (0, 0, self.delays.iter().peekable());
        for to in 0..self.jobs.len() {
            let mut start =
                now.max(self.jobs[to].head).max(if self.jobs[to].busy > 0 { matrix_free } else { 0 });
            while let Some(&(from, _, delay)) = delays.next_if(|delay| delay.1 == to) {
                start = start.max(self.jobs[from].start + delay);
                self.jobs[to].head = self.jobs[to].head.max(self.jobs[from].head + delay);
            }
            self.jobs[to].start = start;
            (now, matrix_free) = (start + self.jobs[to].issue, matrix_free.max(start + self.jobs[to].busy));
        }
        for &(from, to, delay) in self.delays.iter().rev() {
            self.jobs[from].tail = self.jobs[from].tail.max(self.jobs[to].tail + delay);
        }
        self.horizon = self.jobs.iter().map(|job| job.start + job.tail).max().unwrap_or(0);
    }

    /// The slots in which `job` may or may not have issued yet. Before them it has not, and after them it has.
    fn open_slots(&self, job: &Job) -> Range<Slot> {
        job.head..self.horizon - job.tail
    }

    pub fn solve(&self, budget: &mut Budget) -> Proposal {
        let issue = self.jobs.iter().map(|job| job.issue).sum();
        let floor = self.jobs.iter().map(|job| job.head + job.tail).fold(issue, Slot::max);
        let variables: Slot = self.jobs.iter().map(|job| self.open_slots(job).len() as Slot).sum();
        if floor == self.horizon || variables > MOST_VARIABLES {
            return Proposal { order: None, floor };
        }
        let mut program = Formulation::new(self);
        program.keep_delays();
        program.share(|job| job.issue);
        program.share(|job| job.busy);
        program.reward_saved_slots(self.horizon - floor);
        let answer = program.model.solve(budget);
        let order = (answer.objective > 0).then(|| {
            let slot =
                |job: usize| program.issued[job].iter().filter(|&&by| !answer.is_set(by)).count() as Slot;
            let mut jobs: Vec<usize> = (0..self.jobs.len()).collect();
            jobs.sort_by_key(|&job| self.jobs[job].head + slot(job));
            jobs.iter().map(|&job| self.jobs[job].node).collect()
        });
        Proposal { order, floor: answer.bound.map_or(floor, |saved| floor.max(self.horizon - saved)) }
    }
}

struct Formulation<'a> {
    window: &'a Window,
    model: Model,
    /// By job: y for each of its open slots.
    issued: Vec<Vec<Variable>>,
}

impl<'a> Formulation<'a> {
    /// y[v,t] <= y[v,t+1]
    fn new(window: &'a Window) -> Self {
        let mut model = Model::default();
        let variables =
            |job: &Job| window.open_slots(job).map(|slot| model.binary(0, job.start <= slot)).collect();
        let issued: Vec<Vec<Variable>> = window.jobs.iter().map(variables).collect();
        issued.iter().flat_map(|by| by.windows(2)).for_each(|pair| model.implies(pair[0], pair[1]));
        Self { window, model, issued }
    }

    /// Adds the row `sum of coefficient * y[job,slot] + extra <= limit`.
    fn row(
        &mut self,
        sum: impl IntoIterator<Item = (i32, usize, Slot)>,
        extra: Option<Term>,
        mut limit: i32,
    ) {
        let mut terms = Vec::from_iter(extra);
        for (coefficient, job, slot) in sum {
            let Ok(index) = usize::try_from(slot - self.window.jobs[job].head) else { continue };
            match self.issued[job].get(index) {
                Some(&variable) => terms.push((coefficient, variable)),
                None => limit -= coefficient,
            }
        }
        if terms.iter().map(|term| term.0.max(0)).sum::<i32>() > limit {
            self.model.at_most(terms, limit);
        }
    }

    /// y[v,t] <= y[u,t-delay]
    fn keep_delays(&mut self) {
        let window = self.window;
        for &(from, to, delay) in &window.delays {
            window
                .open_slots(&window.jobs[to])
                .for_each(|slot| self.row([(1, to, slot), (-1, from, slot - delay)], None, 0));
        }
    }

    /// The sum over v of y[v,t] - y[v,t-held(v)] <= 1
    fn share(&mut self, held: fn(&Job) -> Slot) {
        let users = || self.window.jobs.iter().map(held).enumerate().filter(|user| user.1 > 0);
        for slot in 0..self.window.horizon {
            self.row(users().flat_map(|(job, held)| [(1, job, slot), (-1, job, slot - held)]), None, 1);
        }
    }

    /// Maximise the sum of z[k], where z[k] <= y[v,horizon-k-tail(v)]
    fn reward_saved_slots(&mut self, most: Slot) {
        let window = self.window;
        for saved in 1..=most {
            let reward = self.model.binary(1, false);
            for (index, job) in window.jobs.iter().enumerate() {
                self.row([(-1, index, window.horizon - saved - job.tail)], Some((1, reward)), 0);
            }
        }
    }
}

//! Times the orders of a region in the code around it.

use crate::graph::NodeId;
use crate::timing::{Contention, Cycle, Machine, Program, Snapshot, Step};

/// The machine as a region finds it, and the code that follows, by which its orders are timed.
#[derive(Clone)]
pub struct RegionTimer<'a> {
    /// Node `n` is step `first + n`.
    pub first: usize,
    /// The steps after the region that its order can affect, round the back edge too.
    pub following: Vec<usize>,
    /// `following` leads back to the region, so an order is timed in its own steady state.
    pub closes_loop: bool,
    machines: [Machine<'a>; 2],
    entries: [Snapshot; 2],
}

const CONTENTIONS: [Contention; 2] = [Contention::Busy, Contention::Quiet];

impl<'a> RegionTimer<'a> {
    /// Stands at the start of `program`, whose steps run in `order`.
    pub fn new(program: &'a Program, order: &[usize]) -> Self {
        let machines = CONTENTIONS.map(|contention| Machine::warmed_up(program, contention, order));
        let entries = machines.each_ref().map(|machine| machine.snapshot(std::iter::empty()));
        Self { first: 0, following: Vec::new(), closes_loop: false, machines, entries }
    }

    pub fn program(&self) -> &'a Program {
        self.machines[0].wave.program
    }

    /// The steps from the region's first on, so that a node's number is its index.
    pub fn steps(&self) -> &'a [Step] {
        &self.program().steps[self.first..]
    }

    /// Moves on to the region of `len` steps at `first`.
    pub fn enter(&mut self, order: &[usize], first: usize, len: usize) {
        // Far enough to meet the users of its loads, and no further, so that many regions take linear time.
        // A third of it, or twice as much, changes no order on the corpus or on generated shapes.
        let horizon = 3 * len + 100;
        let around = if self.program().repeats { &order[..first] } else { &[] };
        self.following = order[first + len..].iter().chain(around).copied().take(horizon).collect();
        self.closes_loop = self.program().repeats && self.following.len() + len == order.len();
        for (machine, entry) in self.machines.iter_mut().zip(&mut self.entries) {
            machine.restore(entry);
            machine.run(order[self.first..first].iter().copied());
            *entry = machine.snapshot((first..first + len).chain(self.following.iter().copied()));
        }
        self.first = first;
    }

    /// The machine at the region's start, after a trip in the order `base` if it is a loop.
    pub fn machine(&mut self, contention: Contention, base: &[NodeId]) -> &mut Machine<'a> {
        let index = usize::from(contention == CONTENTIONS[1]);
        self.machines[index].restore(&self.entries[index]);
        if self.closes_loop {
            self.run(index, base);
        }
        &mut self.machines[index]
    }

    /// The cycles that `order` and what follows it take, with busy queues and with quiet ones, summed: a kernel
    /// should be fast whatever its neighbours do. A V_NOP counts even where a stall hides it, since it takes
    /// the VALU from the other waves.
    pub fn cycles(&mut self, order: &[NodeId]) -> Cycle {
        let timed = |(index, contention)| {
            let valu_nops = self.machine(contention, order).wave.clock.valu_nops;
            self.run(index, order) + self.machines[index].wave.clock.valu_nops - valu_nops
        };
        CONTENTIONS.into_iter().enumerate().map(timed).sum()
    }

    fn run(&mut self, machine: usize, order: &[NodeId]) -> Cycle {
        let machine = &mut self.machines[machine];
        machine.run(order.iter().map(|node| self.first + node.index()))
            + machine.run(self.following.iter().copied())
    }
}

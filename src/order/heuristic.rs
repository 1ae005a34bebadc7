//! What one pass of the list scheduler prefers. No setting wins on all kernels, so the passes take turns.

use fastrand::Rng;

use crate::timing::{Contention, Cycle};

/// Without any one of the two chains, the lead, pooling or noise, loops of generated shapes are 0.5 to 2% slower.
#[derive(Clone, Copy, Debug)]
pub struct Heuristic {
    pub contention: Contention,
    /// Priorities run through the matrix unit in the base order, and with busy queues through those too.
    pub follows_units: bool,
    /// They count the issue cycles that follow in the base order. This keeps a pass close to its base, and starts each
    /// slow instruction just early enough.
    pub follows_issue: bool,
    /// Cycles of priority that one cycle of stall outweighs.
    pub stall_cost: Cycle,
    /// How many cycles ahead of need a node may take new registers.
    pub lead: Cycle,
    /// Pool the slots of a class that has instructions to spare.
    pub pooled: bool,
    /// The most that is added to a priority at random.
    pub noise: Cycle,
}

impl Heuristic {
    /// The first two passes take the middle of each range, and later ones draw from all of it.
    pub fn draw(pass: usize, seed: u64, rng: &mut Rng) -> Self {
        let contention = [Contention::Busy, Contention::Quiet][(pass + seed as usize) % 2];
        if pass < 2 {
            let follows_issue = (pass == 0) == (seed == 0);
            return Self {
                contention,
                follows_units: true,
                follows_issue,
                stall_cost: 64,
                lead: 96,
                pooled: false,
                noise: 0,
            };
        }
        Self {
            contention,
            follows_units: pick(rng, &[false, true, true, true, true]),
            follows_issue: pick(rng, &[false, true]),
            stall_cost: pick(rng, &[2, 8, 32, 1024, 1024]),
            lead: pick(rng, &[16, 32, 64, 128, 4096]),
            pooled: pick(rng, &[false, true]),
            noise: pick(rng, &[0, 0, 2, 4, 8, 16]),
        }
    }
}

/// One of `choices`. A repeated one is the more likely.
fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

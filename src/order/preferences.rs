//! The settings that the passes of a search take turns with.

use fastrand::Rng;

use super::list::Temper;
use super::urgency::Chains;
use crate::timing::{Contention, Slot};

/// The settings of one pass.
pub struct Preferences {
    pub contention: Contention,
    pub chains: Chains,
    pub temper: Temper,
    /// Pool the slots of a class that has instructions to spare.
    pub pooled: bool,
    /// The most that is added to an urgency at random.
    pub noise: Slot,
}

impl Preferences {
    /// The first passes take the settings that usually win, and later ones draw theirs.
    pub fn draw(pass: usize, seed: u64, rng: &mut Rng) -> Self {
        let contention = [Contention::Busy, Contention::Quiet][(pass + seed as usize) % 2];
        if pass < 2 {
            let chains = Chains { units: Some(contention), issue: (pass == 0) == (seed == 0) };
            return Self {
                contention,
                chains,
                temper: Temper { stall_cost: 64, reach: 96 },
                pooled: false,
                noise: 0,
            };
        }
        Self {
            contention,
            chains: Chains {
                units: pick(rng, &[false, true, true, true, true]).then_some(contention),
                issue: pick(rng, &[false, true]),
            },
            temper: Temper {
                stall_cost: pick(rng, &[2, 8, 32, 1024, 1024]),
                reach: pick(rng, &[16, 32, 64, 128, 4096]),
            },
            pooled: pick(rng, &[false, true]),
            noise: pick(rng, &[0, 0, 2, 4, 8, 16]),
        }
    }
}

/// One of `choices`. A repeated one is the more likely.
fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

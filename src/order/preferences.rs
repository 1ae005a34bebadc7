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
        let mut pick = |choices: &[Slot]| choices[rng.usize(..choices.len())];
        Self {
            contention,
            chains: Chains {
                units: (pick(&[0, 1, 1, 1, 1]) == 1).then_some(contention),
                issue: pick(&[0, 1]) == 1,
            },
            temper: Temper {
                stall_cost: pick(&[2, 8, 32, 1024, 1024]),
                reach: pick(&[16, 32, 64, 128, 4096]),
            },
            pooled: pick(&[0, 1]) == 1,
            noise: pick(&[0, 0, 2, 4, 8, 16]),
        }
    }
}

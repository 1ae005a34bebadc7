//! What the waves of a SIMD share: the matrix unit, and the queues in front of LDS and memory.

use super::parameters::Shadow;
use super::step::Step;
use super::unit::{Cycle, Unit};

/// Whether other waves load the LDS and memory queues. Real kernels lie between the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contention {
    /// All four SIMDs run this code at once.
    Busy,
    /// The queues never fill.
    Quiet,
}

/// The state of the shared units. It knows nothing of the wave that an instruction comes from.
#[derive(Clone, Copy)]
pub struct Units {
    contention: Contention,
    /// By unit: when it has served all that was issued.
    free: [Cycle; Unit::COUNT],
    /// That of the last matrix instruction, with the cycle of its issue.
    shadow: (Shadow, Cycle),
}

impl Units {
    pub fn new(contention: Contention) -> Self {
        Self { contention, free: Default::default(), shadow: Default::default() }
    }

    /// When the step's unit, or its queue, has room for it.
    #[inline]
    pub fn ready(&self, step: &Step) -> Cycle {
        self.free[step.unit as usize] - step.backlog
    }

    /// The first cycle from `time` on in which the step can issue.
    #[inline]
    pub fn accepts_at(&self, step: &Step, time: Cycle) -> Cycle {
        let (time, (shadow, since)) = (time.max(self.ready(step)), &self.shadow);
        let refused = shadow[step.unit as usize].checked_shr((time - since) as u32).unwrap_or(0);
        time + refused.trailing_ones() as Cycle
    }

    /// Takes a step that issues at `time`, and gives the cycle in which its unit starts on it.
    #[inline]
    pub fn serve(&mut self, step: &Step, time: Cycle) -> Cycle {
        if step.unit == Unit::Matrix {
            self.shadow = (step.shadow, time);
        }
        if step.busy == 0 || step.unit != Unit::Matrix && self.contention == Contention::Quiet {
            return time;
        }
        let free = &mut self.free[step.unit as usize];
        let served = time.max(*free);
        *free = served + step.busy;
        served
    }
}

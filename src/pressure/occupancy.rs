//! How many waves a function can have, and how many registers each number of waves leaves it.

use super::Pressure;
use crate::ir::Attributes;
use crate::isa::{Cpu, Features, RegisterCount};

/// LLVM's range where `amdgpu-flat-work-group-size` is absent.
const DEFAULT_WORK_GROUP_SIZE: (u32, u32) = (1, 1024);

/// How much of a register budget is kept in hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Margin {
    None,
    /// For a trial allocation, which knows nothing of copy hints and memory clauses.
    Allocated,
    /// For live registers, of which the allocator also loses some to alignment and to loop-carried values.
    Live,
}

impl Margin {
    /// The shares are not LLVM's. They are estimates of what its allocator takes beyond each count.
    fn take_from(self, registers: u32) -> u32 {
        registers.saturating_sub(match self {
            Self::None => 0,
            Self::Allocated => registers / 60,
            Self::Live => 4 + registers / 24,
        })
    }
}

/// What the CPU and a function's attributes allow.
#[derive(Clone, Copy)]
pub struct Occupancy {
    cpu: Cpu,
    /// The allocator spills rather than go below this.
    pub least: u32,
    /// What LDS, the work-group size and the attributes allow.
    pub most: u32,
    /// What the allocator may use of each file at all.
    pub(super) ceiling: RegisterCount,
}

impl Occupancy {
    pub fn new(attributes: &Attributes, cpu: Cpu) -> Self {
        let work_group = attributes.work_group_size.unwrap_or(DEFAULT_WORK_GROUP_SIZE);
        let (asked_least, asked_most) = attributes.waves_per_eu.unwrap_or((1, None));
        let least = asked_least.max(cpu.least_waves(work_group.1)).clamp(1, cpu.max_waves());
        let stated = [asked_most, attributes.occupancy].into_iter().flatten().filter(|&waves| waves > 0);
        let most = stated.fold(cpu.waves_with_lds(attributes.lds_bytes, work_group), u32::min).max(1);
        let budget = cpu.register_budget(least);
        let mut ceiling = RegisterCount { vgprs: budget.vgprs, agprs: budget.agprs, sgprs: budget.sgprs };
        let stated = attributes.max_vgprs.filter(|&vgprs| vgprs > 0).unwrap_or(u32::MAX);
        if cpu.has(Features::SHARED_VECTOR_FILE) {
            // LLVM sets half of the file aside for AGPRs, unless it is told how many there are.
            let vector = budget.vector.min(stated.saturating_mul(2));
            let set_aside =
                attributes.agprs.map_or(vector / 2, |agprs| agprs.min(budget.agprs).next_multiple_of(4));
            ceiling.vgprs = ceiling.vgprs.min(vector.saturating_sub(set_aside));
            ceiling.agprs = ceiling.agprs.min(vector - ceiling.vgprs);
        } else {
            ceiling.vgprs = ceiling.vgprs.min(stated);
        }
        Self { cpu, least, most, ceiling }
    }

    /// The limit at `waves`, for a function that cannot do with fewer than `agprs` accumulation registers.
    /// Each file's size is its own peak, so the spare registers all go to one of them.
    pub fn limit(&self, waves: u32, agprs: u32, margin: Margin) -> Pressure {
        let budget = self.cpu.register_budget(waves.max(self.least));
        let agprs = agprs.min(budget.agprs).min(self.ceiling.agprs);
        let (vector, vgprs) = if self.cpu.has(Features::SHARED_VECTOR_FILE) {
            let vector = budget.vector.min(self.ceiling.vgprs + self.ceiling.agprs);
            (vector, vector.saturating_sub(agprs).min(self.ceiling.vgprs))
        } else {
            let vgprs = budget.vgprs.min(self.ceiling.vgprs);
            (vgprs + agprs, vgprs)
        };
        // Scalar registers get no trial allocation.
        let sgprs = if margin == Margin::None { budget.sgprs } else { Margin::Live.take_from(budget.sgprs) };
        let vgprs_left = margin.take_from(vgprs);
        Pressure::registers(vector - (vgprs - vgprs_left), vgprs_left, agprs, sgprs)
    }

    /// The most waves that `registers` allow; `None` if they come too close to spilling.
    pub fn waves(&self, registers: Pressure) -> Option<u32> {
        self.sure_waves(registers).map(|_| self.reached(registers))
    }

    /// The waves that `registers` allow even if the allocator takes a few more.
    pub fn sure_waves(&self, registers: Pressure) -> Option<u32> {
        self.waves_within(registers, Margin::Allocated)
    }

    /// The waves that `registers` most likely end up with, spilling if they must.
    pub fn reached(&self, registers: Pressure) -> u32 {
        self.waves_within(registers, Margin::None).unwrap_or(self.least.min(self.most))
    }

    /// Scalar registers never count as a spill: the allocator parks them in the lanes of a vector one.
    fn waves_within(&self, registers: Pressure, margin: Margin) -> Option<u32> {
        let keeps = |&waves: &u32| {
            let over = registers - self.limit(waves, registers.agprs(), margin);
            over.vectors_over() + over.agprs() == 0 && (over.sgprs() == 0 || waves <= self.least)
        };
        (self.least.min(self.most)..=self.most).rev().find(keeps)
    }
}

//! How many waves a SIMD holds, given what each needs. The answers equal the `; Occupancy` that llc prints.

use super::{Cpu, Features};

/// Registers in use, in 32-bit words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCount {
    /// Vector registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// Scalar registers, without the reserved ones.
    pub sgprs: u32,
}

/// The most registers that a wave may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterBudget {
    /// Vector registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// The two together. In a shared file, the AGPRs start at a multiple of 4.
    pub vector: u32,
    /// Scalar registers, without the reserved ones.
    pub sgprs: u32,
}

/// On gfx9: the most SGPRs, reserved ones included, that allow so many waves.
const SGPR_STEPS: [(u32, u32); 4] = [(80, 10), (88, 9), (100, 8), (u32::MAX, 7)];

impl Cpu {
    /// The most waves on one SIMD.
    pub(crate) fn max_waves(self) -> u32 {
        self.model().max_waves
    }

    /// The most registers that still let this many waves fit.
    pub(crate) fn register_budget(self, waves: u32) -> RegisterBudget {
        let (model, waves) = (self.model(), waves.clamp(1, self.max_waves()));
        let (file, granule) = self.vector_file();
        let share = file / waves / granule * granule;
        let (vgprs, agprs) = (share.min(model.vgprs), share.min(model.agprs));
        let vector = if self.has(Features::SHARED_VECTOR_FILE) { share } else { vgprs + agprs };
        let sgprs = self.sgpr_steps().iter().rfind(|step| step.1 >= waves).map_or(u32::MAX, |step| step.0);
        RegisterBudget { vgprs, agprs, vector, sgprs: (sgprs - self.reserved_sgprs()).min(model.sgprs) }
    }

    /// The most waves that LDS, barriers and wave slots allow, for work-groups of the least to the most lanes given.
    pub(crate) fn waves_with_lds(self, lds_bytes: u32, work_group_size: (u32, u32)) -> u32 {
        let groups_by_lds = (self.model().lds_bytes >> u32::from(self.cu_mode())) / lds_bytes.max(1);
        let slots = self.max_waves() * self.simds();
        let barriers = if self.has(Features::WORK_GROUP_PROCESSOR) && !self.cu_mode() { 32 } else { 16 };
        // A work-group of one wave needs no barrier.
        let groups =
            |waves: u32| (slots / waves).min(if waves == 1 { slots } else { barriers }).min(groups_by_lds);
        let (small, large) = (self.waves_in(work_group_size.0), self.waves_in(work_group_size.1));
        let resident = if large * groups(large) >= small * groups(small) {
            large * groups(large)
        } else {
            // The smallest groups may grow into the slots that they leave over.
            groups(small) * (slots / groups(small)).min(large)
        };
        resident.div_ceil(self.simds()).clamp(1, self.max_waves())
    }

    /// The waves that each SIMD must hold for one work-group of this size to fit.
    pub(crate) fn least_waves(self, max_work_group_size: u32) -> u32 {
        self.waves_in(max_work_group_size).div_ceil(self.simds())
    }

    fn waves_in(self, lanes: u32) -> u32 {
        lanes.max(1).div_ceil(self.wave_size())
    }

    /// The SIMDs that a work-group spreads over.
    fn simds(self) -> u32 {
        if self.cu_mode() { 2 } else { 4 }
    }

    /// The registers in the file, and how many are allocated at a time.
    fn vector_file(self) -> (u32, u32) {
        let model = self.model();
        let width = self.wave_size() / model.wave_size;
        (model.vector_file / width, model.granule / width)
    }

    fn sgpr_steps(self) -> &'static [(u32, u32)] {
        if self.has(Features::SGPR_OCCUPANCY) { &SGPR_STEPS } else { &[] }
    }

    fn reserved_sgprs(self) -> u32 {
        self.model().reserved_sgprs + if self.xnack() { self.model().xnack_sgprs } else { 0 }
    }
}

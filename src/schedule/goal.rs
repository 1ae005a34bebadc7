//! Sets the register limit for a whole function. The region that needs most decides how many waves there can
//! be, and every other region may use all that those waves leave.

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::regions::Region;
use crate::graph::NodeId;
use crate::order::min_pressure;
use crate::pressure::{Margin, Occupancy, Pressure};

/// Registers beyond the low-pressure orders' that a function may use where its VGPRs overflow in any order. More would fill
/// more slots, and spill more. It is one tuple of the commonest width.
const OVERFLOW_SLACK: u32 = 4;

/// The waves to aim for, and for each region an order that allows them.
pub struct Goal {
    /// `None` if no order found avoids a spill.
    pub waves: Option<u32>,
    /// The function's peak in the low-pressure orders.
    pub peak: Pressure,
    pub limit: Pressure,
    /// The limit that would gain a wave or end the spills, if there is anything to gain.
    pub next_limit: Option<Pressure>,
    /// By region.
    pub low_pressure: Vec<Vec<NodeId>>,
}

impl Goal {
    /// The most waves, up to `wanted`, that orders near the `inputs` allow.
    pub fn new(
        regions: &[Region],
        inputs: Vec<Vec<NodeId>>,
        at_boundaries: Pressure,
        occupancy: &Occupancy,
        wanted: u32,
    ) -> Self {
        let hoped_for = occupancy.limit(wanted, at_boundaries.agprs(), Margin::Live);
        let low_pressure_order = |(region, input): (&Region, Vec<NodeId>)| {
            let unpinned = FixedBitSet::with_capacity(input.len());
            min_pressure(&region.problem, input, &unpinned, hoped_for)
        };
        let low_pressure: Vec<_> = regions.par_iter().zip(inputs).map(low_pressure_order).collect();
        let peak = peak(regions, low_pressure.iter(), at_boundaries);
        let waves = occupancy.waves(peak).map(|waves| waves.min(wanted));
        let mut limit = occupancy.limit(waves.unwrap_or(occupancy.least), peak.agprs(), Margin::Live);
        if waves.is_none() {
            // The allocator parks surplus VGPRs in AGPRs, but splits wide tuples so badly that it spills long
            // before both files are full.
            let three_quarters = limit.vector() * 3 / 4;
            limit = limit.with_vectors_at_most(three_quarters.max(peak.vector() + OVERFLOW_SLACK));
        }
        let next_limit = match waves {
            Some(waves) => (waves < wanted).then(|| occupancy.limit(waves + 1, peak.agprs(), Margin::None)),
            None => Some(occupancy.limit(occupancy.least, peak.agprs(), Margin::Allocated)),
        };
        Self { waves, peak, limit, next_limit, low_pressure }
    }

    /// No limit, and the input orders.
    pub fn unlimited(inputs: Vec<Vec<NodeId>>) -> Self {
        Self {
            waves: None,
            peak: Pressure::default(),
            limit: Pressure::UNLIMITED,
            next_limit: None,
            low_pressure: inputs,
        }
    }

    /// The limit with these waves instead.
    pub fn limit_at(&self, waves: u32, occupancy: &Occupancy) -> Pressure {
        occupancy.limit(waves, self.peak.agprs(), Margin::Live)
    }

    /// The limit less the margins that are only guesses, for a function that has reached `waves`.
    pub fn loosest_limit(&self, waves: Option<u32>, occupancy: &Occupancy) -> Pressure {
        match waves {
            Some(waves) => occupancy.limit(waves, self.peak.agprs(), Margin::Allocated),
            // An eighth more VGPRs within the same total costs copies at worst.
            None => self.limit.max(Pressure::registers(0, self.peak.vgprs() * 9 / 8, 0, 0)),
        }
    }

    /// Whether it has more waves than `other`, or spills less.
    pub fn beats(&self, other: &Self) -> bool {
        let excess = |goal: &Self| (goal.peak - other.limit).vectors_over();
        self.waves > other.waves || other.waves.is_none() && excess(self) < excess(other)
    }
}

/// The function's peak with its regions in these orders.
pub fn peak<'a>(
    regions: &[Region],
    orders: impl Iterator<Item = &'a Vec<NodeId>>,
    at_boundaries: Pressure,
) -> Pressure {
    let peaks = regions.iter().zip(orders).map(|(region, order)| region.problem.values.peak(order));
    peaks.fold(at_boundaries, Pressure::max)
}

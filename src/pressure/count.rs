//! An amount of registers.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use crate::isa::{Bank, Lanes};

/// Live 16-bit halves under each limit that a CPU has: both vector files together, VGPRs, AGPRs, SGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure([i32; 4]);

impl Pressure {
    /// A limit that nothing reaches.
    pub const UNLIMITED: Self = Self([i32::MAX / 4; 4]);

    /// What these lanes of a virtual register take.
    pub fn of(bank: Bank, lanes: Lanes) -> Self {
        let halves = lanes.count_ones() as i32;
        Self(match bank {
            Bank::Vgpr => [halves, halves, 0, 0],
            Bank::Agpr => [halves, 0, halves, 0],
            Bank::AnyVector => [halves, 0, 0, 0],
            Bank::Sgpr => [0, 0, 0, halves],
            Bank::Special => [0; 4],
        })
    }

    /// From whole registers.
    pub fn registers(vector: u32, vgprs: u32, agprs: u32, sgprs: u32) -> Self {
        Self([vector, vgprs, agprs, sgprs].map(|registers| 2 * registers as i32))
    }

    /// Registers of both vector files together.
    pub fn vector(self) -> u32 {
        self.whole(0)
    }

    /// Registers that can only be VGPRs.
    pub fn vgprs(self) -> u32 {
        self.whole(1)
    }

    pub fn agprs(self) -> u32 {
        self.whole(2)
    }

    pub fn sgprs(self) -> u32 {
        self.whole(3)
    }

    fn whole(self, index: usize) -> u32 {
        (self.0[index].max(0) as u32).div_ceil(2)
    }

    /// For a difference from a limit: the most vector registers by which it is over.
    pub fn vectors_over(self) -> u32 {
        self.vector().max(self.vgprs())
    }

    /// The same limit, with both vector files together held to `registers`.
    pub fn with_vectors_at_most(mut self, registers: u32) -> Self {
        self.0[0] = self.0[0].min(2 * registers as i32);
        self
    }

    /// The larger under each limit.
    pub fn max(self, other: Self) -> Self {
        self.zip(other, i32::max)
    }

    pub fn exceeds(self, limit: Self) -> bool {
        self.zip(limit, |own, limit| i32::from(own > limit)).0.iter().fold(0, |any, over| any | over) != 0
    }

    /// Halves beyond the limit, summed over the limits.
    pub fn excess(self, limit: Self) -> i32 {
        (self - limit).max(Self::default()).0.iter().sum()
    }

    /// One signed figure by which to compare changes. A vector register is worth far more than a scalar one.
    pub fn weight(self) -> i32 {
        16 * self.0[0] + self.0[3]
    }

    /// Halves of both vector files together.
    pub fn vector_halves(self) -> i32 {
        self.0[0]
    }

    /// The most that may be live where `growth` is to fit under this limit. What does not grow always fits.
    pub fn less_room_for(self, growth: Self) -> Self {
        self.zip(growth, |limit, growth| if growth > 0 { limit - growth } else { i32::MAX })
    }

    fn zip(self, other: Self, combine: impl Fn(i32, i32) -> i32) -> Self {
        Self(std::array::from_fn(|index| combine(self.0[index], other.0[index])))
    }
}

impl Add for Pressure {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.zip(other, i32::add)
    }
}

impl Sub for Pressure {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, i32::sub)
    }
}

impl AddAssign for Pressure {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Pressure {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

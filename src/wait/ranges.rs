//! What can be known of a register's value in all lanes of all waves: its range, and the bits that may be set.

/// A 32-bit value, without sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bounds {
    pub least: u32,
    pub most: u32,
    ones: u32,
}

impl Bounds {
    pub const ANY: Self = Self { least: 0, most: u32::MAX, ones: u32::MAX };

    pub fn exactly(value: u32) -> Self {
        Self { least: value, most: value, ones: value }
    }

    pub fn up_to(most: u32) -> Self {
        Self::new(0, most, u32::MAX)
    }

    /// The range and the bits each narrow the other.
    fn new(least: u32, most: u32, ones: u32) -> Self {
        let most = most.min(ones);
        let reached = u32::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        if least == most { Self::exactly(most) } else { Self { least, most, ones: ones & reached } }
    }

    /// A sum or a product, whose low bits are clear. Where all values wrap alike, they still form a range.
    fn wrapped(least: u64, most: u64, clear_bits: u32) -> Self {
        let ones = u32::MAX.checked_shl(clear_bits).unwrap_or(0);
        if least >> 32 == most >> 32 {
            Self::new(least as u32, most as u32, ones)
        } else {
            Self::new(0, ones, ones)
        }
    }

    pub fn constant(self) -> Option<u32> {
        (self.least == self.most).then_some(self.most)
    }

    /// Either of the two.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most), self.ones | other.ones)
    }

    pub fn add(self, other: Self) -> Self {
        let sum = |a: u32, b: u32| u64::from(a) + u64::from(b);
        let ones = self.ones | other.ones;
        let sum =
            Self::wrapped(sum(self.least, other.least), sum(self.most, other.most), ones.trailing_zeros());
        if self.ones & other.ones == 0 { Self::new(sum.least, sum.most, ones) } else { sum }
    }

    pub fn subtract(self, other: Self) -> Self {
        let difference = |a: u32, b: u32| (1 << 32) + u64::from(a) - u64::from(b);
        let clear_bits = (self.ones | other.ones).trailing_zeros();
        Self::wrapped(difference(self.least, other.most), difference(self.most, other.least), clear_bits)
    }

    pub fn multiply(self, other: Self) -> Self {
        let product = |a: u32, b: u32| u64::from(a) * u64::from(b);
        let clear_bits = self.ones.trailing_zeros() + other.ones.trailing_zeros();
        Self::wrapped(product(self.least, other.least), product(self.most, other.most), clear_bits)
    }

    pub fn shift_left(self, by: Self) -> Self {
        let Some(by) = by.constant().map(|by| by & 31) else { return Self::ANY };
        let product = self.multiply(Self::exactly(1 << by));
        Self::new(product.least, product.most, self.ones << by)
    }

    pub fn shift_right(self, by: Self) -> Self {
        match by.constant().map(|by| by & 31) {
            Some(by) => Self::new(self.least >> by, self.most >> by, self.ones >> by),
            None => Self::up_to(self.most),
        }
    }

    pub fn and(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Self::exactly(a & b),
            (Some(mask), _) if other.ones & !mask == 0 => other,
            (_, Some(mask)) if self.ones & !mask == 0 => self,
            _ => Self::new(0, self.most.min(other.most), self.ones & other.ones),
        }
    }

    pub fn or(self, other: Self) -> Self {
        if self.ones & other.ones == 0 {
            return self.add(other);
        }
        match self.constant().zip(other.constant()) {
            Some((a, b)) => Self::exactly(a | b),
            None => Self::new(
                self.least.max(other.least),
                self.most.saturating_add(other.most),
                self.ones | other.ones,
            ),
        }
    }

    pub fn xor(self, other: Self) -> Self {
        if self.ones & other.ones == 0 {
            return self.add(other);
        }
        match self.constant().zip(other.constant()) {
            Some((a, b)) => Self::exactly(a ^ b),
            None => Self::new(0, self.most.saturating_add(other.most), self.ones | other.ones),
        }
    }

    #[cfg(test)]
    pub fn holds(self, value: u32) -> bool {
        (self.least..=self.most).contains(&value) && value & !self.ones == 0
    }
}

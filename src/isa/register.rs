//! Registers, measured in 16-bit halves, the smallest part that an instruction can name.

/// The file that a register lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    /// Scalar registers.
    Sgpr,
    /// Vector registers.
    Vgpr,
    /// Accumulation registers.
    Agpr,
    /// A virtual register that the allocator may put in either vector file.
    AnyVector,
    /// EXEC, VCC, SCC, M0, MODE, the trap temporaries and the like.
    Special,
}

/// A set of the 16-bit halves of a virtual register, the lowest bit first.
pub type Lanes = u64;

/// A run of halves in one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhysicalRegister {
    /// Never [`Bank::AnyVector`].
    pub bank: Bank,
    /// The first half: `v3` starts at 6.
    pub first: u16,
    /// How many halves it covers.
    pub halves: u16,
}

impl PhysicalRegister {
    /// Whether the two share a half.
    pub fn overlaps(self, other: Self) -> bool {
        self.bank == other.bank
            && self.first < other.first + other.halves
            && other.first < self.first + self.halves
    }
}

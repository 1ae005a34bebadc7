//! Wait counters: what raises which, and how a wait is encoded. LLVM's SIInsertWaitcnts.cpp is the source, except
//! that a load to LDS raises no LDS counter, as llvm/llvm-project pull request 179305 found.

use serde::Deserialize;
use smallvec::{SmallVec, smallvec};

use super::{Cpu, Generation, Opcode, OpcodeFlags};

/// A counter of accesses in flight. A wait for N blocks until it is at most N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counter {
    /// LDS accesses; on gfx9, as `lgkmcnt`, also scalar loads.
    Lds,
    /// Vector loads; on gfx9, as `vmcnt`, also stores and loads to LDS.
    Load,
    /// Vector stores.
    Store,
    /// Scalar loads.
    Scalar,
    /// Asynchronous transfers between memory and LDS.
    Async,
    /// Tensor transfers.
    Tensor,
}

/// Counters, each with how many accesses may still be in flight.
pub type Waits = SmallVec<[(Counter, u32); 2]>;

/// gfx12's waits that name one counter, each with its soft form: one that LLVM may still drop.
const SINGLE_WAITS: [(Counter, Opcode, Option<Opcode>); Counter::COUNT] = [
    (Counter::Lds, Opcode::S_WAIT_DSCNT, Some(Opcode::S_WAIT_DSCNT_SOFT)),
    (Counter::Load, Opcode::S_WAIT_LOADCNT, Some(Opcode::S_WAIT_LOADCNT_SOFT)),
    (Counter::Store, Opcode::S_WAIT_STORECNT, Some(Opcode::S_WAIT_STORECNT_SOFT)),
    (Counter::Scalar, Opcode::S_WAIT_KMCNT, Some(Opcode::S_WAIT_KMCNT_SOFT)),
    (Counter::Async, Opcode::S_WAIT_ASYNCCNT, None),
    (Counter::Tensor, Opcode::S_WAIT_TENSORCNT, None),
];

/// The fields of gfx9's `s_waitcnt`. One that is all ones waits for nothing.
#[derive(Clone, Copy)]
pub struct Waitcnt {
    pub vm: u32,
    pub export: u32,
    pub lgkm: u32,
}

impl Waitcnt {
    pub const NONE: Self = Self { vm: 63, export: 7, lgkm: 15 };

    /// `vmcnt` has its low four bits first, and its high two last.
    pub fn encode(self) -> i64 {
        (self.vm & 15 | self.export << 4 | self.lgkm << 8 | (self.vm >> 4) << 14).into()
    }

    pub fn decode(bits: u32) -> Self {
        Self { vm: bits & 15 | (bits >> 14 & 3) << 4, export: bits >> 4 & 7, lgkm: bits >> 8 & 15 }
    }
}

impl Counter {
    /// How many there are.
    pub const COUNT: usize = 6;

    /// The value of its field that waits for nothing.
    pub fn limit(self, cpu: Cpu) -> u32 {
        match self {
            Self::Lds if !cpu.has_split_counters() => Waitcnt::NONE.lgkm,
            Self::Scalar => 31,
            _ => 63,
        }
    }
}

impl Cpu {
    /// Whether stores and scalar loads have counters of their own, and each counter its own wait.
    pub(crate) fn has_split_counters(self) -> bool {
        matches!(self.generation(), Generation::Gfx1200 | Generation::Gfx1250)
    }

    /// The instructions that make these waits, each with its operand.
    pub(crate) fn encode_waits(self, waits: &[(Counter, u32)]) -> Vec<(Opcode, i64)> {
        let count = |counter| waits.iter().filter(|wait| wait.0 == counter).map(|wait| wait.1).min();
        if self.has_split_counters() {
            let each = SINGLE_WAITS.iter().filter_map(|row| Some((row.1, count(row.0)?.into())));
            return each.collect();
        }
        let (vm, lgkm) = (count(Counter::Load), count(Counter::Lds));
        let none = Waitcnt::NONE;
        let fields = Waitcnt { vm: vm.unwrap_or(none.vm), lgkm: lgkm.unwrap_or(none.lgkm), ..none };
        vm.or(lgkm).map(|_| (Opcode::S_WAITCNT, fields.encode())).into_iter().collect()
    }
}

impl Opcode {
    /// The counters that it raises. A `flat_*` access may reach memory or LDS, and raises two.
    #[inline]
    pub fn counters(self, cpu: Cpu) -> &'static [Counter] {
        const ACCESS: OpcodeFlags =
            OpcodeFlags::VMEM.union(OpcodeFlags::DS).union(OpcodeFlags::SMRD).union(OpcodeFlags::LDS_DMA);
        if self.is(ACCESS) { self.counters_of_access(cpu) } else { &[] }
    }

    fn counters_of_access(self, cpu: Cpu) -> &'static [Counter] {
        use Counter::{Async, Lds, Load, Scalar, Store, Tensor};
        let (split, name) = (cpu.has_split_counters(), self.name());
        let is_store = split && self.def_count() == 0 && name != "GLOBAL_INV";
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match self.implicit_defs() {
            [super::PhysicalRegister::ASYNCCNT] => &[Async],
            _ if name.starts_with("TENSOR") => &[Tensor],
            _ if self.def_count() == 0 && has(&["PREFETCH", "DS_NOP", "BUFFER_INV", "BUFFER_WBINV"]) => &[],
            _ if self.is(OpcodeFlags::DS) => &[Lds],
            _ if self.is(OpcodeFlags::SMRD) => [&[Lds], &[Scalar]][usize::from(split)],
            // Sampling and ray tracing have counters of their own, which are left to LLVM.
            _ if split && self.is(OpcodeFlags::IMAGE) && has(&["SAMPLE", "GATHER", "MSAA", "BVH", "LOD"]) => {
                &[]
            }
            _ if self.is_generic_access() => [&[Load, Lds], &[Store, Lds]][usize::from(is_store)],
            _ => [&[Load], &[Store]][usize::from(is_store)],
        }
    }

    /// Whether such an access completes before all later ones of its counter, of which the same is true.
    pub fn completes_in_order(self, cpu: Cpu) -> bool {
        !self.is(OpcodeFlags::SMRD) && (cpu.has_split_counters() || !self.is_generic_access())
    }

    /// Whether it is a `flat_*` access, whose address decides between memory and LDS.
    pub fn is_generic_access(self) -> bool {
        self.is(OpcodeFlags::FLAT) && !self.is(OpcodeFlags::GLOBAL | OpcodeFlags::SCRATCH)
    }

    /// What it waits for, given its operand; `None` if it is not a wait on counters.
    #[inline]
    pub fn waits(self, operand: Option<i64>, cpu: Cpu) -> Option<Waits> {
        use Counter::{Lds, Load, Store};
        if !self.is(OpcodeFlags::SOPP) {
            return None;
        }
        let bits = operand.map_or(u32::MAX, |operand| operand as u32);
        let mut waits: Waits = match self {
            // gfx12's assembler still takes it, but no source says what it does there.
            Self::S_WAITCNT if cpu.has_split_counters() => Waits::new(),
            Self::S_WAITCNT | Self::S_WAITCNT_SOFT => {
                smallvec![(Load, Waitcnt::decode(bits).vm), (Lds, Waitcnt::decode(bits).lgkm)]
            }
            Self::S_WAIT_LOADCNT_DSCNT => smallvec![(Load, bits >> 8 & 63), (Lds, bits & 63)],
            Self::S_WAIT_STORECNT_DSCNT => smallvec![(Store, bits >> 8 & 63), (Lds, bits & 63)],
            Self::S_WAIT_IDLE => SINGLE_WAITS.iter().map(|row| (row.0, 0)).collect(),
            // LLVM chooses its count later.
            Self::WAIT_ASYNCMARK => Waits::new(),
            _ => smallvec![(SINGLE_WAITS.iter().find(|row| row.1 == self || row.2 == Some(self))?.0, bits)],
        };
        waits.retain(|&mut (counter, count)| count < counter.limit(cpu));
        Some(waits)
    }

    /// Whether it is a wait that LLVM's memory model asks for, and that its wait pass may still drop.
    pub fn is_soft_wait(self) -> bool {
        self.is(OpcodeFlags::SOPP) && self.name().ends_with("_soft")
    }

    /// Whether other waves may go on once a wave has come to it.
    #[inline]
    pub fn signals_barrier(self) -> bool {
        self.is(OpcodeFlags::CONVERGENT)
            && (self == Self::S_BARRIER
                || self.is(OpcodeFlags::SALU) && self.name().starts_with("S_BARRIER_SIGNAL"))
    }
}

//! Wait counters: what raises which, what completes in order, and how waits are encoded. The facts are compiled in
//! from models/counters.toml.

use serde::Deserialize;
use smallvec::SmallVec;

use super::{Cpu, Opcode, OpcodeFlags};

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

/// The counters of a family of CPUs.
struct Scheme {
    limits: &'static [(Counter, u32)],
    writes_in_order: &'static [Counter],
    drained_by_call: &'static [Counter],
    /// By [`Opcode::access_kind`].
    accesses: &'static [AccessKind],
    waits: &'static [WaitFormat],
}

struct AccessKind {
    counters: &'static [Counter],
    in_order: bool,
}

/// How one wait instruction encodes its counts.
pub struct WaitFormat {
    opcode: Opcode,
    soft: Option<Opcode>,
    /// The parts of its operand.
    pub fields: &'static [WaitField],
}

/// One count in a wait's operand.
pub struct WaitField {
    /// As assembly writes it, such as `vmcnt`. It is empty where the operand is a bare count.
    pub name: &'static str,
    counter: Option<Counter>,
    /// Its pieces, the low one first: each one's first bit and width.
    bits: &'static [(u32, u32)],
}

include!(concat!(env!("OUT_DIR"), "/counters.rs"));

impl WaitField {
    /// The count that waits for nothing.
    pub fn most(&self) -> u32 {
        self.count(-1)
    }

    /// Its count in a wait's operand.
    pub fn count(&self, operand: i64) -> u32 {
        let piece = |first: u32, width: u32| operand as u32 >> first & ((1 << width) - 1);
        self.bits.iter().rfold(0, |high, &(first, width)| high << width | piece(first, width))
    }

    fn encode(&self, mut count: u32) -> u32 {
        let mut operand = 0;
        for &(first, width) in self.bits {
            operand |= (count & ((1 << width) - 1)) << first;
            count >>= width;
        }
        operand
    }
}

impl WaitFormat {
    /// The operand in which each field has the count that `count` gives it, or else waits for nothing.
    pub fn encode(&self, count: impl Fn(&WaitField) -> Option<u32>) -> i64 {
        let encoded = |field: &WaitField| field.encode(count(field).unwrap_or(field.most()));
        self.fields.iter().map(encoded).sum::<u32>().into()
    }
}

impl Counter {
    /// How many there are.
    pub const COUNT: usize = 6;

    /// The count that waits for nothing; 0 if the CPU lacks the counter.
    pub fn limit(self, cpu: Cpu) -> u32 {
        scheme(cpu).limits.iter().find(|limit| limit.0 == self).map_or(0, |limit| limit.1)
    }

    /// As a wait in assembly names it, if any does.
    pub fn name(self, cpu: Cpu) -> &'static str {
        let mut fields = scheme(cpu).waits.iter().flat_map(|format| format.fields);
        fields.find(|field| field.counter == Some(self)).map_or("", |field| field.name)
    }

    /// Whether a load on it may overwrite the result of an earlier one, with no wait between.
    pub fn writes_in_order(self, cpu: Cpu) -> bool {
        scheme(cpu).writes_in_order.contains(&self)
    }

    /// Those that a callee waits for on entry.
    pub fn drained_by_call(cpu: Cpu) -> &'static [Self] {
        scheme(cpu).drained_by_call
    }
}

#[inline]
fn scheme(cpu: Cpu) -> &'static Scheme {
    SCHEMES[usize::from(cpu.model().counters)]
}

/// The instructions that make these waits, each with its operand.
pub fn encode_waits(waits: &[(Counter, u32)], cpu: Cpu) -> Vec<(Opcode, i64)> {
    let (mut left, mut encoded) = (Waits::from_slice(waits), Vec::new());
    for format in scheme(cpu).waits {
        let count = |field: &WaitField| {
            left.iter().filter(|wait| Some(wait.0) == field.counter).map(|wait| wait.1).min()
        };
        if format.fields.iter().any(|field| count(field).is_some()) {
            encoded.push((format.opcode, format.encode(count)));
            left.retain(|wait| format.fields.iter().all(|field| field.counter != Some(wait.0)));
        }
    }
    encoded
}

impl Opcode {
    /// The counters that it raises.
    #[inline]
    pub fn counters(self, cpu: Cpu) -> &'static [Counter] {
        scheme(cpu).accesses[self.access_kind()].counters
    }

    /// Whether such an access completes before all later ones of its counter, of which the same is true.
    pub fn completes_in_order(self, cpu: Cpu) -> bool {
        scheme(cpu).accesses[self.access_kind()].in_order
    }

    /// Whether it is a `flat_*` access, whose address decides between memory and LDS.
    pub fn is_generic_access(self) -> bool {
        self.is(OpcodeFlags::FLAT) && !self.is(OpcodeFlags::GLOBAL | OpcodeFlags::SCRATCH)
    }

    /// How it encodes its counts. With no CPU, as where a compiler wrote it: in the scheme that follows its fields.
    #[inline]
    pub fn wait_format(self, cpu: Option<Cpu>) -> Option<&'static WaitFormat> {
        if !self.is(OpcodeFlags::SOPP) {
            return None;
        }
        let is_own = |format: &&WaitFormat| format.opcode == self || format.soft == Some(self);
        let is_followed = |format: &&WaitFormat| format.fields.iter().any(|field| field.counter.is_some());
        match cpu {
            Some(cpu) => scheme(cpu).waits.iter().find(is_own),
            None => SCHEMES.iter().flat_map(|scheme| scheme.waits).filter(is_own).find(is_followed),
        }
    }

    /// What it waits for, given its operand; `None` if it is not a wait on counters.
    #[inline]
    pub fn waits(self, operand: Option<i64>, cpu: Cpu) -> Option<Waits> {
        let fields = self.wait_format(Some(cpu))?.fields.iter();
        let counts = fields.filter_map(|field| Some((field.counter?, field.count(operand.unwrap_or(-1)))));
        Some(counts.filter(|&(counter, count)| count < counter.limit(cpu)).collect())
    }

    /// Whether it is a wait of any kind, also on a counter that is not followed.
    pub fn is_wait(self) -> bool {
        self.name().starts_with("S_WAIT")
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

//! Pointers of the LLVM IR, and when two of them are far enough apart. The tests are those of LLVM's basic
//! alias analysis.

use smallvec::SmallVec;

use super::{AddressSpace, MemoryAccess};

/// What a pointer was derived from, when offsets and casts are taken away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Root {
    /// A global variable.
    Global,
    /// An `alloca` or a `noalias` argument.
    Local,
    /// Any other argument.
    Argument,
    /// Anything else, which may point into any object.
    Unknown,
}

/// How an integer is widened to a pointer's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Zero,
    Sign,
    None,
}

/// `extension(value) * scale + offset`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Linear {
    pub value: u32,
    pub extension: Extension,
    /// The width of the value.
    pub bits: u32,
    pub scale: i64,
    pub offset: i64,
    /// Whether no step of it wraps as an unsigned number.
    pub never_wraps: bool,
}

/// One variable part of an address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub value: u32,
    pub extension: Extension,
    pub scale: i64,
    /// The least and the most that the extended value can be.
    pub range: (i64, i64),
    /// The value itself, in arithmetic that wraps at its own width.
    pub narrow: Linear,
}

/// A pointer, as `base + sum of terms + offset`. The IR's values are named by numbers.
#[derive(Clone, Debug)]
pub(crate) struct Pointer {
    /// The address space of its type, which a memory operand need not share.
    pub address_space: AddressSpace,
    /// The value that it was derived from.
    pub object: u32,
    pub root: Root,
    /// Every object that it may point into, through phis and selects. Empty unless all are distinct objects.
    pub objects: SmallVec<[u32; 2]>,
    pub base: u32,
    pub terms: Vec<Term>,
    pub offset: i64,
    /// The width of its offsets, at which they wrap.
    pub bits: u32,
    /// Whether no part of the sum wraps as an unsigned number, so that no term can lower it.
    pub never_wraps: bool,
}

/// What the addresses of two accesses show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Overlap {
    Never,
    Perhaps,
    /// They do overlap, or LLVM may find so. No metadata is believed against that.
    Evident,
}

impl Term {
    pub fn has_variable_of(&self, other: &Self) -> bool {
        (self.value, self.extension) == (other.value, other.extension)
    }
}

/// The number whose low `bits` are those of `value`.
pub(crate) fn sign_extend(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

impl Pointer {
    /// Holds an access through this pointer against one through `other`.
    pub(super) fn overlap(&self, own: &MemoryAccess, other: &Self, theirs: &MemoryAccess) -> Overlap {
        if self.object != other.object {
            return match (self.root, other.root) {
                (Root::Global | Root::Local, Root::Global | Root::Local)
                | (Root::Local, Root::Argument)
                | (Root::Argument, Root::Local) => Overlap::Never,
                _ => Overlap::Perhaps,
            };
        }
        if self.base != other.base || self.bits != other.bits {
            return Overlap::Evident;
        }
        // LLVM does not move a pointer by its operand's offset, but widens the access that lies further on.
        let least = i128::from(own.offset.min(theirs.offset));
        let size = |access: &MemoryAccess| Some(i128::from(access.size?) + i128::from(access.offset) - least);
        let distance = Distance::between(self, other);
        let is_clear = |(first, second): (i128, i128)| {
            distance.is_clear_modulo_scales(first, second)
                || !self.mixes_extensions(other)
                    && (distance.is_clear_throughout_range(first, second)
                        || distance.is_clear_by_least_step(first.max(second))
                        || other.only_adds_to(self, first)
                        || self.only_adds_to(other, second))
        };
        match size(own).zip(size(theirs)).is_some_and(is_clear) {
            true => Overlap::Never,
            false if distance.terms.is_empty() => Overlap::Evident,
            false => Overlap::Perhaps,
        }
    }

    /// Whether the two widen one value in two ways. LLVM may merge such terms, and then knows less of them.
    fn mixes_extensions(&self, other: &Self) -> bool {
        let terms = || self.terms.iter().chain(&other.terms);
        terms().any(|a| terms().any(|b| a.value == b.value && a.extension != b.extension))
    }

    /// Whether it is `lower`, plus at least `size`, plus further terms that cannot be negative.
    fn only_adds_to(&self, lower: &Self, size: i128) -> bool {
        let unsigned = |value: i64| i128::from(value) & ((1 << self.bits) - 1);
        let is_covered = |term: &Term| {
            self.terms
                .iter()
                .any(|own| own.has_variable_of(term) && unsigned(own.scale) >= unsigned(term.scale))
        };
        self.never_wraps
            && self.terms.len() > lower.terms.len()
            && unsigned(self.offset) - unsigned(lower.offset) >= size
            && lower.terms.iter().all(is_covered)
    }
}

/// How far a second pointer lies after a first.
struct Distance<'p> {
    offset: i128,
    /// The variables that do not cancel, with their scales.
    terms: SmallVec<[(&'p Term, i128); 4]>,
    bits: u32,
}

impl<'p> Distance<'p> {
    fn between(first: &'p Pointer, second: &'p Pointer) -> Self {
        let bits = first.bits;
        let difference = |a: i64, b: i64| i128::from(sign_extend(a.wrapping_sub(b), bits));
        let find = |pointer: &'p Pointer, term| pointer.terms.iter().find(|own| own.has_variable_of(term));
        let added = second
            .terms
            .iter()
            .map(|term| (term, difference(term.scale, find(first, term).map_or(0, |own| own.scale))));
        let only_first = first.terms.iter().filter(|term| find(second, term).is_none());
        let terms =
            added.chain(only_first.map(|term| (term, difference(0, term.scale)))).filter(|term| term.1 != 0);
        Self { offset: difference(second.offset, first.offset), terms: terms.collect(), bits }
    }

    /// The variables add only multiples of a power of two, and both accesses fit side by side within it.
    fn is_clear_modulo_scales(&self, first: i128, second: i128) -> bool {
        let period = 1 << self.terms.iter().map(|term| term.1.trailing_zeros()).fold(self.bits, u32::min);
        let offset = self.offset & (period - 1);
        first <= offset && second <= period - offset
    }

    /// Whatever the variables are, the second access starts after the first or ends before it.
    fn is_clear_throughout_range(&self, first: i128, second: i128) -> bool {
        let limit = 1 << (self.bits - 1);
        let (mut least, mut most) = (0, 0);
        for &(term, scale) in &self.terms {
            let (a, b) = (i128::from(term.range.0) * scale, i128::from(term.range.1) * scale);
            (least, most) = (least + a.min(b), most + a.max(b));
            if least.min(least + self.offset) < -limit || most.max(most + self.offset) + second >= limit {
                return false;
            }
        }
        first < limit && (least + self.offset >= first || most + self.offset + second <= 0)
    }

    /// The variables are `x + a` and `x + b`, which differ by a known step even where they wrap.
    fn is_clear_by_least_step(&self, size: i128) -> bool {
        let [(a, scale), (b, opposite)] = self.terms[..] else { return false };
        let shape = |term: &Term| {
            let Linear { value, extension, bits, scale, .. } = term.narrow;
            (term.extension, value, extension, bits, scale)
        };
        let step = i128::from(sign_extend(a.narrow.offset.wrapping_sub(b.narrow.offset), a.narrow.bits));
        // Without this, the step could wrap round the address space once it is scaled.
        let stays_in_range = scale.abs().ilog2() + a.narrow.bits < self.bits;
        scale == -opposite
            && shape(a) == shape(b)
            && stays_in_range
            && (step * scale).abs() >= size + self.offset.abs()
    }
}

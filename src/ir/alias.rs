//! Whether two instructions' memory operands may name the same bytes.
//!
//! Every rule here is one that LLVM 22 also applies, under conditions at least as strict as its own, so a
//! pair that is found apart here is apart in LLVM's graph too.

use std::sync::Arc;

use index_vec::IndexVec;

use super::pointer::Overlap;
use super::{AccessBase, AddressSpace, Instruction, MemoryAccess, MemoryFlags, Pointer};
use super::{Origin, PointerId, TagsId};

/// LLVM gives up on two instructions that have more pairs of memory operands than this.
const MOST_PAIRS: usize = 16;

/// An alias scope. Both fields are metadata numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AliasScope {
    pub domain: u32,
    pub id: u32,
}

/// A `!tbaa` access tag.
#[derive(Clone, Debug, Default)]
pub(crate) struct TypeTag {
    /// The accessed type, then its ancestors up to the root.
    pub ancestors: Vec<u32>,
    /// The outermost type, then each field that holds the access and its ancestors, with the offset in each.
    pub path: Vec<(u32, u64)>,
}

/// The metadata of a memory operand.
#[derive(Clone, Debug, Default)]
pub(crate) struct AliasTags {
    /// `!alias.scope`, sorted.
    pub scopes: Arc<[AliasScope]>,
    /// `!noalias`, sorted.
    pub noalias: Arc<[AliasScope]>,
    pub type_tag: Option<Arc<TypeTag>>,
}

/// The tables that a function's memory operands refer to.
#[derive(Clone, Debug, Default)]
pub struct AliasFacts {
    pub(crate) pointers: IndexVec<PointerId, Pointer>,
    pub(crate) tags: IndexVec<TagsId, AliasTags>,
}

impl AliasFacts {
    /// Whether two accesses, of which one stores, may touch the same bytes.
    pub(super) fn may_alias(&self, earlier: &Instruction, later: &Instruction) -> bool {
        if earlier.memory.len().max(later.memory.len()) <= MOST_PAIRS
            && self.in_different_objects(earlier, later)
        {
            return false;
        }
        // Two reads do not matter, provided that the operands account for what is written.
        let stores = |access: &MemoryAccess| access.flags.contains(MemoryFlags::STORE);
        let is_told =
            |instruction: &Instruction| !instruction.may_store() || instruction.accesses().any(stores);
        let matters = |a, b| stores(a) || stores(b) || !is_told(earlier) || !is_told(later);
        let pairs = earlier.memory.len() * later.memory.len();
        !(1..=MOST_PAIRS).contains(&pairs)
            || earlier.accesses().any(|a| later.accesses().any(|b| matters(a, b) && !self.are_apart(a, b)))
    }

    /// Whether both stay within known objects, and share none.
    fn in_different_objects(&self, a: &Instruction, b: &Instruction) -> bool {
        let objects = |access: &MemoryAccess| match access.place {
            AccessBase::Pointer(id) if !access.flags.contains(MemoryFlags::UNORDERED_ATOMIC) => {
                self.pointers.get(id).map_or(&[][..], |pointer| &pointer.objects)
            }
            _ => &[],
        };
        let differ =
            |a: &[u32], b: &[u32]| !a.is_empty() && !b.is_empty() && !a.iter().any(|x| b.contains(x));
        !a.memory.is_empty()
            && !b.memory.is_empty()
            && a.accesses().all(|a| b.accesses().all(|b| differ(objects(a), objects(b))))
    }

    fn are_apart(&self, a: &MemoryAccess, b: &MemoryAccess) -> bool {
        match (a.place, b.place) {
            (AccessBase::Unknown, _) | (_, AccessBase::Unknown) => false,
            (first, second) if first == second => ranges_apart(a.offset, a.size, b.offset, b.size),
            (AccessBase::Object(_), AccessBase::Object(_)) => true,
            (AccessBase::Stack { spill: true, .. }, AccessBase::Stack { spill: true, .. }) => true,
            (AccessBase::Pointer(_), AccessBase::Stack { spill, .. })
            | (AccessBase::Stack { spill, .. }, AccessBase::Pointer(_)) => spill,
            (AccessBase::Pointer(_), AccessBase::Constant)
            | (AccessBase::Constant, AccessBase::Pointer(_)) => true,
            (AccessBase::Pointer(first), AccessBase::Pointer(second)) => {
                let (Some(first), Some(second)) = (self.pointers.get(first), self.pointers.get(second))
                else {
                    return false;
                };
                match first.overlap(a, second, b) {
                    Overlap::Perhaps => {
                        first.address_space.is_apart_from(second.address_space)
                            || self.tags_apart(a.tags, b.tags)
                    }
                    overlap => overlap == Overlap::Never,
                }
            }
            _ => false,
        }
    }

    fn tags_apart(&self, a: Option<TagsId>, b: Option<TagsId>) -> bool {
        let tags = |id: Option<TagsId>| self.tags.get(id?);
        let (Some(a), Some(b)) = (tags(a), tags(b)) else { return false };
        excludes(&a.noalias, &b.scopes)
            || excludes(&b.noalias, &a.scopes)
            || a.type_tag.as_ref().zip(b.type_tag.as_ref()).is_some_and(|(a, b)| types_apart(a, b))
    }
}

impl AddressSpace {
    /// The table of `AMDGPU::addrspacesMayAlias`.
    fn is_apart_from(self, other: Self) -> bool {
        const LAST_KNOWN: u32 = 9;
        let is_own_memory = |space| matches!(space, Self::REGION | Self::LDS | Self::PRIVATE);
        match (self, other) {
            _ if self == other || self.0.max(other.0) > LAST_KNOWN => false,
            (Self::FLAT, space) | (space, Self::FLAT) => space == Self::REGION,
            _ => is_own_memory(self) || is_own_memory(other),
        }
    }
}

/// Whether two runs of bytes, counted from one address, share none.
pub(super) fn ranges_apart(a: i64, a_size: Option<u64>, b: i64, b_size: Option<u64>) -> bool {
    let (Some(a_size), Some(b_size)) = (a_size, b_size) else { return false };
    a != b && a.abs_diff(b) >= if a < b { a_size } else { b_size }
}

/// Whether `noalias` lists all the scopes that `scopes` has in some domain.
fn excludes(noalias: &[AliasScope], scopes: &[AliasScope]) -> bool {
    scopes
        .chunk_by(|a, b| a.domain == b.domain)
        .any(|domain| domain.iter().all(|scope| noalias.binary_search(scope).is_ok()))
}

/// Type-based aliasing: two accesses overlap only if one may be to a part of the other's object.
fn types_apart(a: &TypeTag, b: &TypeTag) -> bool {
    let Some(common) = a.ancestors.iter().find(|ancestor| b.ancestors.contains(ancestor)) else {
        return false;
    };
    let verdict = |outer: &TypeTag, inner: &TypeTag| {
        if outer.ancestors[0] == *common && outer.path[0].0 == *common {
            return Some(false);
        }
        let (inner_type, inner_offset) = inner.path[0];
        let &(_, offset) = outer.path.iter().find(|(field, _)| *field == inner_type)?;
        Some(offset != inner_offset && inner_type != outer.ancestors[0] && inner_type != inner.ancestors[0])
    };
    verdict(a, b).or_else(|| verdict(b, a)).unwrap_or(true)
}

/// What the compiler's own alias analysis says of plain accesses. It speaks only of two in one span of the input,
/// so not of an instruction that has moved to another block.
#[derive(Clone, Debug, Default)]
pub struct MemoryOrders {
    /// The first access of each span, sorted.
    pub spans: Vec<Origin>,
    /// The pairs that must keep their order, sorted. Those that follow from others may be left out.
    pub pairs: Vec<(Origin, Origin)>,
}

impl MemoryOrders {
    /// Whether the pair is listed; `None` if they lie in different spans.
    pub(super) fn between(&self, earlier: Origin, later: Origin) -> Option<bool> {
        let next_span = self.spans.get(self.spans.partition_point(|&first| first <= earlier));
        next_span
            .is_none_or(|&first| later < first)
            .then(|| self.pairs.binary_search(&(earlier, later)).is_ok())
    }
}

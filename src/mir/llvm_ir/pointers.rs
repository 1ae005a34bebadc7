//! Takes the pointers that memory operands name apart into an object, variables and a constant, as LLVM's
//! basic alias analysis does. Each search stops no later than LLVM's, so it finds nothing that LLVM misses.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::operation::IrValueId;
use super::operation::{Operation, ScaledIndex};
use super::tags::{TagNodes, TagReader};
use super::values::IrValues;
use super::{Metadata, integers, pointer_bits};
use crate::ir::{AddressSpace, AliasFacts, Pointer, PointerId, Root, TagsId};

/// LLVM's `MaxLookupSearchDepth`.
const POINTER_STEPS: usize = 10;
/// How many values the search through phis and selects may visit.
const MOST_MERGED: usize = 32;
/// An address with more variables than this is left whole.
const MOST_TERMS: usize = 16;
/// The address spaces after this are those of buffers, whose offsets are narrower than their pointers.
const LAST_PLAIN_SPACE: u32 = 6;

/// What is known so far about one function's memory operands.
pub(in crate::mir) struct Analysis<'r, 'a> {
    pub metadata: Metadata<'r, 'a>,
    function: &'r str,
    /// Made when first needed.
    values: Option<IrValues<'r, 'a>>,
    tags: TagReader<'r, 'a>,
    pointers: IndexVec<PointerId, Pointer>,
    ids: FxHashMap<IrValueId, PointerId>,
}

impl<'r, 'a> Analysis<'r, 'a> {
    pub fn new(metadata: Metadata<'r, 'a>, function: &'r str) -> Self {
        let tags = TagReader::new(metadata);
        Self { metadata, function, values: None, tags, pointers: IndexVec::new(), ids: FxHashMap::default() }
    }

    pub fn finish(self) -> AliasFacts {
        AliasFacts { pointers: self.pointers, tags: self.tags.tags }
    }

    pub fn tags(&mut self, nodes: TagNodes) -> Option<TagsId> {
        self.tags.read(nodes)
    }

    /// The pointer `%ir.name`.
    pub fn local_pointer(&mut self, name: &'a str) -> Option<(PointerId, AddressSpace)> {
        self.pointer(|values| values.local(name))
    }

    /// The pointer `@name`, or a constant with its type.
    pub fn constant_pointer(&mut self, text: &'a str) -> Option<(PointerId, AddressSpace)> {
        self.pointer(|values| values.pointer(text))
    }

    fn pointer(
        &mut self,
        find: impl FnOnce(&mut IrValues<'r, 'a>) -> Option<IrValueId>,
    ) -> Option<(PointerId, AddressSpace)> {
        let values = self.values.get_or_insert_with(|| IrValues::new(self.metadata.document, self.function));
        let value = find(values)?;
        let id = *self.ids.entry(value).or_insert_with(|| self.pointers.push(describe(values, value)));
        Some((id, self.pointers[id].address_space))
    }
}

fn describe(values: &mut IrValues, value: IrValueId) -> Pointer {
    let address_space = values.definition(value).space;
    let (object, operation) = underlying_object(values, value);
    let mut pointer = Pointer {
        address_space,
        object,
        root: if let Operation::Root(root) = operation { root } else { Root::Unknown },
        objects: distinct_objects(values, object, operation).unwrap_or_default(),
        base: value,
        terms: Vec::new(),
        offset: 0,
        never_wraps: true,
        bits: pointer_bits(address_space),
    };
    if address_space.0 <= LAST_PLAIN_SPACE {
        take_offsets(values, &mut pointer);
    }
    pointer.bits = pointer.bits.min(64);
    pointer
}

fn underlying_object(values: &mut IrValues, mut value: IrValueId) -> (IrValueId, Operation) {
    for _ in 0..POINTER_STEPS {
        match values.definition(value).operation {
            Operation::Offset { base, .. } | Operation::Within(base) | Operation::Cast(base) => value = base,
            operation => return (value, operation),
        }
    }
    (value, values.definition(value).operation)
}

/// The objects that a pointer may be derived from, unless one of them could overlap another.
fn distinct_objects(
    values: &mut IrValues,
    object: IrValueId,
    operation: Operation,
) -> Option<SmallVec<[u32; 2]>> {
    let mut objects = SmallVec::new();
    let mut seen: SmallVec<[IrValueId; 4]> = smallvec![object];
    let mut pending: SmallVec<[_; 2]> = smallvec![(object, operation)];
    while let Some((object, operation)) = pending.pop() {
        match operation {
            Operation::Root(Root::Global | Root::Local) => objects.push(object),
            Operation::Merge(choices) if choices.len() + seen.len() <= MOST_MERGED => {
                for found in choices.iter().map(|&choice| underlying_object(values, choice)) {
                    if !seen.contains(&found.0) {
                        seen.push(found.0);
                        pending.push(found);
                    }
                }
            }
            _ => return None,
        }
    }
    Some(objects)
}

/// Moves the pointer's base back over each `getelementptr`, collecting what it adds.
fn take_offsets(values: &mut IrValues, pointer: &mut Pointer) {
    let whole = pointer.base;
    for _ in 0..POINTER_STEPS {
        match values.definition(pointer.base).operation {
            Operation::Cast(source) if has_offsets_of(values.definition(source).space, pointer.bits) => {
                pointer.base = source;
            }
            // LLVM strips such a cast if nothing is added to it, and then cannot compare the offsets.
            Operation::Cast(_) if pointer.terms.is_empty() && pointer.offset == 0 => {
                pointer.base = !whole;
                break;
            }
            Operation::Offset { base, constant, indices, never_wraps }
                if pointer.terms.len() + indices.len() <= MOST_TERMS =>
            {
                (pointer.base, pointer.offset) = (base, pointer.offset.wrapping_add(constant));
                pointer.never_wraps &= never_wraps;
                indices.into_iter().for_each(|index| add_index(values, pointer, index));
            }
            operation => {
                pointer.never_wraps &= !matches!(operation, Operation::Offset { .. } | Operation::Within(_));
                break;
            }
        }
    }
}

fn has_offsets_of(space: AddressSpace, bits: u32) -> bool {
    space.0 <= LAST_PLAIN_SPACE && pointer_bits(space) == bits
}

fn add_index(values: &mut IrValues, pointer: &mut Pointer, index: ScaledIndex) {
    let (term, whole) = integers::term(values, index, pointer.bits);
    pointer.offset = pointer.offset.wrapping_add(whole.offset);
    pointer.never_wraps &= whole.never_wraps;
    match pointer.terms.iter_mut().find(|own| own.has_variable_of(&term)) {
        Some(own) => own.scale = own.scale.wrapping_add(term.scale),
        None => pointer.terms.push(term),
    }
}

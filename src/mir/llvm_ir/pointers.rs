//! Takes the pointers that memory operands name apart into an object, variables and a constant, as LLVM's
//! basic alias analysis does. Each search stops no later than LLVM's, so it finds nothing that LLVM misses.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::tags::{TagNodes, TagReader};
use super::values::{Index, Operation, Operator, ValueId, Values};
use super::{Metadata, pointer_bits};
use crate::ir::{AddressSpace, AliasFacts, Pointer, PointerId, Root, TagsId};

/// LLVM's `MaxLookupSearchDepth`.
const POINTER_STEPS: usize = 10;
/// The depth of LLVM's `GetLinearExpression`.
const INTEGER_STEPS: usize = 6;
/// How many values the search through phis and selects may visit.
const MOST_MERGED: usize = 32;
/// An address with more variables than this is left whole.
const MOST_TERMS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extension {
    Zero,
    Sign,
    None,
}

/// What is known so far about one function's memory operands.
pub(in crate::mir) struct Analysis<'r, 'a> {
    metadata: Metadata<'r, 'a>,
    function: &'r str,
    /// Made when first needed.
    values: Option<Values<'r, 'a>>,
    tags: TagReader<'r, 'a>,
    pointers: IndexVec<PointerId, Pointer>,
    ids: FxHashMap<ValueId, PointerId>,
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
        find: impl FnOnce(&mut Values<'r, 'a>) -> Option<ValueId>,
    ) -> Option<(PointerId, AddressSpace)> {
        let values = self.values.get_or_insert_with(|| Values::new(self.metadata.document, self.function));
        let value = find(values)?;
        let id = *self.ids.entry(value).or_insert_with(|| self.pointers.push(describe(values, value)));
        Some((id, self.pointers[id].address_space))
    }
}

fn describe(values: &mut Values, value: ValueId) -> Pointer {
    let address_space = values.definition(value).space;
    let (object, operation) = underlying_object(values, value);
    let mut pointer = Pointer {
        address_space,
        object,
        root: if let Operation::Root(root) = operation { root } else { Root::Unknown },
        objects: distinct_objects(values, object, operation).unwrap_or_default(),
        base: value,
        terms: SmallVec::new(),
        offset: 0,
        bits: pointer_bits(address_space),
    };
    // The offsets of buffer pointers are narrower than the pointers.
    if pointer.bits <= 64 && address_space.0 <= 6 {
        take_offsets(values, &mut pointer);
    }
    pointer.bits = pointer.bits.min(64);
    pointer
}

fn underlying_object(values: &mut Values, mut value: ValueId) -> (ValueId, Operation) {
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
    values: &mut Values,
    object: ValueId,
    operation: Operation,
) -> Option<SmallVec<[u32; 2]>> {
    let mut objects = SmallVec::new();
    let mut seen: SmallVec<[ValueId; 4]> = smallvec![object];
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
fn take_offsets(values: &mut Values, pointer: &mut Pointer) {
    for _ in 0..POINTER_STEPS {
        match values.definition(pointer.base).operation {
            Operation::Cast(source) if has_offsets_of(values.definition(source).space, pointer.bits) => {
                pointer.base = source
            }
            Operation::Offset { base, constant, indices }
                if pointer.terms.len() + indices.len() <= MOST_TERMS =>
            {
                (pointer.base, pointer.offset) = (base, pointer.offset.wrapping_add(constant));
                indices.into_iter().for_each(|index| add_index(values, pointer, index));
            }
            _ => return,
        }
    }
}

fn has_offsets_of(space: AddressSpace, bits: u32) -> bool {
    space.0 <= 6 && pointer_bits(space) == bits
}

/// Adds an index to the pointer, as `variable * scale + constant`.
fn add_index(values: &mut Values, pointer: &mut Pointer, Index { mut value, bits, mut scale }: Index) {
    let mut extension = if bits < pointer.bits { Extension::Sign } else { Extension::None };
    for _ in 0..if bits <= pointer.bits { INTEGER_STEPS } else { 0 } {
        match values.definition(value).operation {
            Operation::Extend { value: narrow, is_signed } if extension == Extension::None => {
                (value, extension) = (narrow, if is_signed { Extension::Sign } else { Extension::Zero });
            }
            // An extension can be moved inside only arithmetic that does not wrap.
            Operation::Arithmetic { operator, left, right, bits, never_wraps }
                if never_wraps.get(extension as usize).is_none_or(|&holds| holds) =>
            {
                let right = if extension == Extension::Zero {
                    right & (u64::MAX >> (64 - bits)).cast_signed()
                } else {
                    right
                };
                match operator {
                    Operator::Add => pointer.offset = pointer.offset.wrapping_add(right.wrapping_mul(scale)),
                    Operator::Subtract => {
                        pointer.offset = pointer.offset.wrapping_sub(right.wrapping_mul(scale))
                    }
                    Operator::Multiply => scale = scale.wrapping_mul(right),
                    Operator::ShiftLeft if (0..i64::from(bits)).contains(&right) => scale <<= right,
                    Operator::ShiftLeft => break,
                }
                value = left;
            }
            _ => break,
        }
    }
    let variable = value * 3 + extension as u32;
    match pointer.terms.iter_mut().find(|term| term.0 == variable) {
        Some(term) => term.1 = term.1.wrapping_add(scale),
        None => pointer.terms.push((variable, scale)),
    }
}

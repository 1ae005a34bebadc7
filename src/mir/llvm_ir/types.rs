//! The sizes of LLVM's types under AMDGPU's data layout, for the offsets of `getelementptr`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{IrDocument, name_of};
use crate::ir::AddressSpace;
use crate::mir::cursor::{Cursor, split_commas};

/// How deeply types may nest. A deeper one has no known size.
const DEEPEST: usize = 16;

/// The `p` entries of the data layout.
pub(in crate::mir) fn pointer_bits(space: AddressSpace) -> u32 {
    match space.0 {
        2 | 3 | 5 | 6 => 32,
        7 => 160,
        8 => 128,
        9 => 192,
        _ => 64,
    }
}

/// Reads `ptr` or `ptr addrspace(N)`.
pub(super) fn pointer_type(cursor: &mut Cursor) -> Option<AddressSpace> {
    (cursor.skip_blanks().word() == "ptr").then(|| address_space(cursor))?
}

/// Reads `addrspace(N)`. Without one, the space is flat.
pub(super) fn address_space(cursor: &mut Cursor) -> Option<AddressSpace> {
    if !cursor.skip_blanks().eat_str("addrspace") {
        return Some(AddressSpace::FLAT);
    }
    cursor.skip_blanks().bracketed(b'(', b')')?.trim_ascii().parse().ok().map(AddressSpace)
}

pub(super) struct Type {
    /// With its padding: the distance between two in an array.
    pub size: u64,
    align: u64,
    pub parts: Parts,
}

pub(super) enum Parts {
    None,
    Elements(Rc<Type>),
    /// Each with its offset.
    Fields(Vec<(u64, Rc<Type>)>),
}

pub(super) struct Types<'r, 'a> {
    document: &'r IrDocument<'a>,
    known: FxHashMap<&'a str, Option<Rc<Type>>>,
}

impl<'r, 'a> Types<'r, 'a> {
    pub fn new(document: &'r IrDocument<'a>) -> Self {
        Self { document, known: FxHashMap::default() }
    }

    pub fn get(&mut self, text: &'a str, depth: usize) -> Option<Rc<Type>> {
        let text = text.trim_ascii();
        if let Some(known) = self.known.get(text) {
            return known.clone();
        }
        let read = (depth < DEEPEST).then(|| self.read(text, depth + 1)).flatten();
        self.known.insert(text, read.clone());
        read
    }

    fn read(&mut self, text: &'a str, depth: usize) -> Option<Rc<Type>> {
        let mut cursor = Cursor::over(text);
        let read = match [cursor.peek(), cursor.peek_at(1)] {
            [b'%', _] => {
                cursor.at += 1;
                self.get(self.document.types.get(&name_of(cursor.name()))?, depth)?
            }
            [b'{', _] => self.structure(cursor.bracketed(b'{', b'}')?, false, depth)?,
            [b'<', b'{'] => self.structure(
                Cursor::over(cursor.bracketed(b'<', b'>')?).bracketed(b'{', b'}')?,
                true,
                depth,
            )?,
            [b'[', _] => {
                let (size, element) = self.sequence(cursor.bracketed(b'[', b']')?, depth)?;
                Rc::new(Type { size, align: element.align, parts: Parts::Elements(element) })
            }
            [b'<', _] => unstructured(
                self.sequence(cursor.bracketed(b'<', b'>')?, depth)?.0.checked_next_power_of_two()?,
            ),
            _ => unstructured(match cursor.word() {
                "i8" => 1,
                "i16" | "half" | "bfloat" => 2,
                "i32" | "float" => 4,
                "i64" | "double" => 8,
                "ptr" => u64::from(pointer_bits(address_space(&mut cursor)?) / 8).next_power_of_two(),
                _ => return None,
            }),
        };
        matches!(cursor.skip_blanks().peek(), b'\n' | b';').then_some(read)
    }

    /// The bytes and the element of `4 x float`.
    fn sequence(&mut self, text: &'a str, depth: usize) -> Option<(u64, Rc<Type>)> {
        let (count, element) = text.split_once('x')?;
        let element = self.get(element, depth)?;
        Some((element.size.checked_mul(count.trim_ascii().parse().ok()?)?, element))
    }

    fn structure(&mut self, list: &'a str, is_packed: bool, depth: usize) -> Option<Rc<Type>> {
        let (mut size, mut align, mut fields) = (0_u64, 1, Vec::new());
        for field in split_commas(list) {
            let field = self.get(field, depth)?;
            let field_align = if is_packed { 1 } else { field.align };
            let offset = size.checked_next_multiple_of(field_align)?;
            (size, align) = (offset.checked_add(field.size)?, align.max(field_align));
            fields.push((offset, field));
        }
        Some(Rc::new(Type {
            size: size.checked_next_multiple_of(align)?,
            align,
            parts: Parts::Fields(fields),
        }))
    }
}

/// A scalar or a vector, which is aligned to its size.
fn unstructured(size: u64) -> Rc<Type> {
    Rc::new(Type { size, align: size, parts: Parts::None })
}

//! Reads memory operands: `(volatile load (s32) from %ir.p + 4, align 4, !tbaa !3, addrspace 1)`.

use super::cursor::Cursor;
use super::error::{Cause, Result};
use super::llvm_ir::{Analysis, TagNodes, metadata_number, pointer_bits};
use crate::ir::{AccessBase, AddressSpace, AliasFacts, MemoryAccess, MemoryFlags};

pub(super) struct MemoryReader<'r, 'a> {
    pub analysis: Analysis<'r, 'a>,
    /// Sorted.
    pub spill_slots: &'r [u32],
}

impl<'a> MemoryReader<'_, 'a> {
    pub fn finish(self) -> AliasFacts {
        self.analysis.finish()
    }

    /// Reads what follows `::`.
    pub fn accesses(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<MemoryAccess>> {
        let mut accesses = Vec::with_capacity(1);
        loop {
            accesses.push(self.access(cursor.skip_blanks())?);
            let mut after = *cursor;
            if !after.skip_blanks().eat(b',') {
                return Ok(accesses);
            }
            *cursor = after;
        }
    }

    fn access(&mut self, cursor: &mut Cursor<'a>) -> Result<MemoryAccess> {
        let open = cursor.at;
        if !cursor.eat(b'(') {
            return Err(cursor.expected("a memory operand, such as `(load (s32), addrspace 1)`"));
        }
        let mut access = MemoryAccess { flags: flags(cursor), ..MemoryAccess::default() };
        if !access.flags.intersects(MemoryFlags::LOAD | MemoryFlags::STORE) {
            return Err(cursor.expected("`load` or `store`"));
        }
        access.size = size(cursor);
        if matches!(cursor.skip_blanks().word(), "from" | "into" | "on") {
            (access.place, access.address_space) = self.place(cursor.skip_blanks());
            access.offset = offset(cursor).unwrap_or_else(|| {
                access.place = AccessBase::Unknown;
                0
            });
        }
        let mut nodes = TagNodes::default();
        while cursor.skip_to(b",").is_some() && cursor.eat(b',') {
            cursor.skip_blanks().eat(b'!');
            match cursor.name() {
                "addrspace" => {
                    access.address_space = AddressSpace(cursor.skip_blanks().small_number("a number")?)
                }
                "tbaa" => nodes.tbaa = metadata_number(cursor.skip_blanks().rest()),
                "alias.scope" => nodes.scopes = metadata_number(cursor.skip_blanks().rest()),
                "noalias" => nodes.noalias = metadata_number(cursor.skip_blanks().rest()),
                _ => {}
            }
        }
        access.tags = self.analysis.tags(nodes);
        if cursor.eat(b')') { Ok(access) } else { Err(cursor.fault_since(open, Cause::Unclosed("("))) }
    }

    /// What the access is from or into. Whatever is not understood may be anywhere.
    fn place(&mut self, cursor: &mut Cursor<'a>) -> (AccessBase, AddressSpace) {
        let start = cursor.at;
        let pointer = if cursor.eat_str("%ir.") {
            self.analysis.local_pointer(cursor.name())
        } else if cursor.eat(b'@') {
            cursor.name();
            self.analysis.constant_pointer(cursor.since(start))
        } else if cursor.eat(b'`') {
            let constant = cursor.rest().split('`').next().unwrap_or_default();
            cursor.at += constant.len();
            cursor.eat(b'`');
            self.analysis.constant_pointer(constant)
        } else if cursor.eat_str("%stack.") {
            let index = cursor.number().and_then(|index| u32::try_from(index).ok());
            cursor.name();
            let slot =
                |index| AccessBase::Stack { index, spill: self.spill_slots.binary_search(&index).is_ok() };
            return (index.map_or(AccessBase::Unknown, slot), AddressSpace::PRIVATE);
        } else if matches!(cursor.word(), "constant-pool" | "got" | "jump-table") {
            return (AccessBase::Constant, AddressSpace::CONSTANT);
        } else {
            None
        };
        pointer.map_or_else(Default::default, |(id, address_space)| (AccessBase::Pointer(id), address_space))
    }
}

/// Reads the words before the size.
fn flags(cursor: &mut Cursor) -> MemoryFlags {
    let mut flags = MemoryFlags::empty();
    loop {
        // A flag of the target's own, such as "amdgpu-noclobber".
        if cursor.skip_blanks().string().is_some() {
            continue;
        }
        let mut after = *cursor;
        flags |= match after.word() {
            "load" => MemoryFlags::LOAD,
            "store" => MemoryFlags::STORE,
            "volatile" => MemoryFlags::VOLATILE,
            "invariant" => MemoryFlags::INVARIANT,
            "dereferenceable" => MemoryFlags::DEREFERENCEABLE,
            "unordered" => MemoryFlags::UNORDERED_ATOMIC,
            "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst" => MemoryFlags::ATOMIC,
            "syncscope" if after.skip_blanks().bracketed(b'(', b')').is_some() => MemoryFlags::empty(),
            "non-temporal" => MemoryFlags::empty(),
            word if word.is_empty() || word == "unknown-size" || cursor.peek().is_ascii_digit() => {
                return flags;
            }
            // A word of a later LLVM might ask for order.
            _ => MemoryFlags::VOLATILE,
        };
        *cursor = after;
    }
}

/// Reads `4`, `(s32)`, `(p1)`, `(<2 x s16>)` or `unknown-size`.
fn size(cursor: &mut Cursor) -> Option<u64> {
    let Some(written) = cursor.bracketed(b'(', b')') else {
        return cursor.word().parse().ok();
    };
    let mut written = Cursor::over(written);
    let mut count = 1;
    if written.skip_blanks().eat(b'<') {
        count = written.skip_blanks().number()?;
        written.skip_blanks().eat(b'x');
    }
    let element = written.skip_blanks().word();
    let digits = element.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    let bits: u64 = match (&element[..element.len() - digits.len()], digits.parse().ok()?) {
        ("s" | "i" | "f" | "bf", bits) => bits,
        ("p", space) => pointer_bits(AddressSpace(u32::try_from(space).ok()?)).into(),
        _ => return None,
    };
    Some(bits.checked_mul(count)?.div_ceil(8))
}

/// Reads ` + 4` or ` - 4`, if it is there.
fn offset(cursor: &mut Cursor) -> Option<i64> {
    if cursor.skip_blanks().eat(b'+') {
        cursor.skip_blanks().integer()
    } else if cursor.eat(b'-') {
        cursor.skip_blanks().integer()?.checked_neg()
    } else {
        Some(0)
    }
}

//! The types of integrations/llvm/wavesched.h, which says what each field means.

use std::borrow::Cow;
use std::ffi::c_void;
use std::marker::PhantomData;

pub const NONE: u32 = u32::MAX;

/// A lent array. One that comes from C is valid by the contract of the call that passed it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct List<'a, T> {
    data: *const T,
    size: usize,
    lent: PhantomData<&'a [T]>,
}

impl<'a, T> List<'a, T> {
    #[cfg(test)]
    pub const NULL: Self = Self { data: std::ptr::null(), size: 0, lent: PhantomData };

    pub fn new(items: &'a [T]) -> Self {
        Self { data: items.as_ptr(), size: items.len(), lent: PhantomData }
    }

    /// `None` for a null pointer.
    pub fn get(&self) -> Option<&'a [T]> {
        // SAFETY: the fields are private, so they come from a slice or from the caller's contract.
        (!self.data.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.data, self.size) })
    }

    pub fn items(&self) -> &'a [T] {
        self.get().unwrap_or_default()
    }
}

pub type Text<'a> = List<'a, u8>;

impl<'a> Text<'a> {
    pub fn text(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.items())
    }
}

pub mod strategy {
    pub const MAX_OCCUPANCY: u32 = 1;
    pub const COEXEC: u32 = 2;
}

pub mod solver {
    pub const GREEDY: u32 = 1;
    pub const ILP: u32 = 2;
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RawOptions {
    pub strategy: u32,
    pub solver: u32,
    pub max_effort: bool,
    pub cycles_only: bool,
    pub ignore_pressure: bool,
    pub no_remat: bool,
}

pub mod operand_kind {
    pub const VIRTUAL: u8 = 1;
    pub const PHYSICAL: u8 = 2;
    pub const IMMEDIATE: u8 = 3;
    pub const BLOCK: u8 = 4;
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawOperand {
    pub value: i64,
    pub subregister: u32,
    pub kind: u8,
    /// The bits of [`OperandFlags`](crate::ir::OperandFlags).
    pub flags: u8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawAccess {
    pub bytes: u64,
    pub address_space: u32,
    /// The bits of [`MemoryFlags`](crate::ir::MemoryFlags).
    pub flags: u8,
    pub is_constant: bool,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawInstruction<'a> {
    pub assembly: Text<'a>,
    pub fence: Text<'a>,
    pub opcode: u32,
    pub operands: u32,
    pub accesses: u32,
    pub is_bundled: bool,
    pub is_boundary: bool,
    pub no_fp_exception: bool,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawBlock {
    pub number: u32,
    pub instructions: u32,
    pub successors: u32,
}

#[repr(C)]
pub struct RawTarget<'a> {
    pub cpu: Text<'a>,
    pub features: Text<'a>,
    pub strategy: Text<'a>,
}

#[repr(C)]
pub struct RawFunction<'a> {
    pub name: Text<'a>,
    pub target: RawTarget<'a>,
    pub attributes: Text<'a>,
    pub blocks: List<'a, RawBlock>,
    pub successors: List<'a, u32>,
    pub instructions: List<'a, RawInstruction<'a>>,
    pub operands: List<'a, RawOperand>,
    pub accesses: List<'a, RawAccess>,
    pub classes: List<'a, u32>,
    pub lds_bytes: u32,
    pub occupancy: u32,
    pub is_allocated: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    pub placement: u32,
    pub operand: u32,
    pub virtual_register: u32,
    pub flags: u8,
    pub is_cleared: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addition {
    pub immediate: i64,
    pub opcode: u32,
}

#[repr(C)]
pub struct Template<'a> {
    pub text: Text<'a>,
    pub placement: u32,
}

#[repr(C)]
pub struct RawChanges<'a> {
    pub placements: List<'a, u32>,
    pub block_sizes: List<'a, u32>,
    pub new_registers: List<'a, u32>,
    pub edits: List<'a, Edit>,
    pub additions: List<'a, Addition>,
    pub templates: List<'a, Template<'a>>,
    pub occupancy: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Opcode,
    Register,
    Class,
    Subregister,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    Filled,
    Unfilled,
    Analysis,
    Warning,
}

/// The compiler's callbacks. They are safe to call by the contract of the call that passed them.
#[repr(C)]
pub struct Compiler<'a> {
    pub context: *mut c_void,
    pub name: extern "C" fn(*mut c_void, NameKind, u32) -> Text<'a>,
    pub opcode: extern "C" fn(*mut c_void, Text) -> u32,
    pub may_alias: extern "C" fn(*mut c_void, u32, u32) -> bool,
    pub tell: extern "C" fn(*mut c_void, MessageKind, u32, Text),
    pub apply: extern "C" fn(*mut c_void, &RawChanges),
}

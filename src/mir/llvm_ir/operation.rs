//! What a value of the IR is made from.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::ir::{AddressSpace, Root};

/// An index of `getelementptr` that is not a constant.
#[derive(Clone, Copy)]
pub(super) struct ScaledIndex {
    pub value: IrValueId,
    pub bits: u32,
    pub scale: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
}

/// LLVM's `nuw` and `nsw`.
#[derive(Clone, Copy, Default)]
pub(super) struct NeverWraps {
    pub unsigned: bool,
    pub signed: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Integer {
    Constant(i64),
    Value(IrValueId),
}

#[derive(Clone)]
pub(super) enum Operation {
    /// An object, an argument, or anything that is not looked into.
    Root(Root),
    /// `getelementptr`.
    Offset { base: IrValueId, constant: i64, indices: SmallVec<[ScaledIndex; 1]>, never_wraps: bool },
    /// A pointer into the same object, at an offset that is not known.
    Within(IrValueId),
    /// The same pointer, perhaps in another address space.
    Cast(IrValueId),
    /// `phi` or `select`.
    Merge(Rc<[IrValueId]>),
    /// Integer arithmetic.
    Arithmetic { operator: Operator, left: IrValueId, right: Integer, never_wraps: NeverWraps },
    /// `zext` or `sext`, of a value with so many bits.
    Extend { value: IrValueId, bits: u32, is_signed: bool },
    /// `select` between integers.
    Either([Integer; 2]),
    /// A call whose result is an integer from 0 to this.
    AtMost(u64),
}

#[derive(Clone)]
pub(super) struct Definition {
    pub operation: Operation,
    pub space: AddressSpace,
}

pub(super) type IrValueId = u32;

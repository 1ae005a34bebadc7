//! What LLVM packs into an instruction's integer operands.

/// In a source's modifiers: it is negated, or if it is an integer, sign-extended.
pub const NEGATE: i64 = 1;
/// In a source's modifiers: its absolute value is taken.
pub const ABSOLUTE: i64 = 1 << 1;
/// In a source's modifiers: `op_sel`.
pub const OP_SEL: i64 = 1 << 2;
/// In a packed source's modifiers: `op_sel_hi`. In src0's of any other instruction: the result's `op_sel`.
pub const OP_SEL_HIGH: i64 = 1 << 3;
/// The `dst_sel` that writes a whole register.
pub const DST_SEL_DWORD: i64 = 6;
/// In a `hwreg` operand: the register's number.
pub const HARDWARE_REGISTER_MASK: i64 = 0x3f;
/// The hardware register that holds the rounding modes and vskip.
pub const MODE: i64 = 1;
/// The hardware register that holds the trap status.
pub const TRAPSTS: i64 = 3;
/// The bits of an `s_nop`'s count that the hardware reads.
pub const NOP_COUNT_MASK: i64 = 0xf;

/// LLVM 19 splits padding at `s_nop 7`, and every CPU and assembler accepts that.
const LONGEST_NOP: u32 = 8;

/// The operands of the `s_nop`s that make up so many wait states.
pub fn nop_counts(wait_states: u32) -> impl Iterator<Item = u32> {
    (0..wait_states).step_by(LONGEST_NOP as usize).map(move |done| (wait_states - done).min(LONGEST_NOP) - 1)
}

/// Whether the field of a `hwreg` operand has the bit of MODE that makes a wave skip vector instructions.
pub fn covers_vskip(field: i64) -> bool {
    const VSKIP: i64 = 28;
    let (offset, last) = (field >> 6 & 31, field >> 11 & 31);
    field & HARDWARE_REGISTER_MASK == MODE && (offset..=offset + last).contains(&VSKIP)
}

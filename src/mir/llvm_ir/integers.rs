//! What can be said of the integers that index a pointer: their linear form, and their range. Each search
//! stops no later than LLVM's.

use super::operation::IrValueId;
use super::operation::{Integer, Operation, Operator, ScaledIndex};
use super::values::IrValues;
use crate::ir::{Extension, Linear, Term};

/// The depth of LLVM's `GetLinearExpression`, and of its `computeKnownBits`.
const STEPS: u32 = 6;

fn all_ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// An index of a pointer whose offsets have `pointer_bits`, as a term, and as a whole.
pub(super) fn term(values: &mut IrValues, index: ScaledIndex, pointer_bits: u32) -> (Term, Linear) {
    let ScaledIndex { value, bits, scale } = index;
    let extension = if bits < pointer_bits { Extension::Sign } else { Extension::None };
    let whole = Linear { value, extension, bits, scale, offset: 0, never_wraps: bits <= pointer_bits };
    let wide = if bits <= pointer_bits { linear(values, whole) } else { whole };
    let Linear { value, extension, bits, scale, .. } = wide;
    let narrow = Linear { extension: Extension::None, scale: 1, offset: 0, ..wide };
    let narrow =
        if extension == Extension::None { narrow } else { Linear { bits, ..linear(values, narrow) } };
    let ones = possible_ones(values, value, bits, 0);
    let signed_most = (all_ones(bits) >> 1).cast_signed();
    let range = match i64::try_from(ones) {
        Ok(most) if most <= signed_most || extension == Extension::Zero => (0, most),
        _ => (!signed_most, signed_most),
    };
    (Term { value, extension, scale, range, narrow }, wide)
}

/// Moves what arithmetic with constants it can out of the value, into the scale and the offset.
fn linear(values: &mut IrValues, mut form: Linear) -> Linear {
    for _ in 0..STEPS {
        match values.definition(form.value).operation {
            Operation::Extend { value, bits, is_signed }
                if !is_signed || form.extension != Extension::Zero =>
            {
                let extension = if is_signed { Extension::Sign } else { Extension::Zero };
                form = Linear { value, extension, bits, ..form };
            }
            // LLVM looks through this pair of extensions too, and may find wrapping there.
            Operation::Extend { .. } => return Linear { never_wraps: false, ..form },
            // An extension can be moved inside only arithmetic that does not wrap.
            Operation::Arithmetic { operator, left, right: Integer::Constant(mut right), never_wraps }
                if match form.extension {
                    Extension::Zero => never_wraps.unsigned,
                    Extension::Sign => never_wraps.signed,
                    Extension::None => true,
                } =>
            {
                if form.extension == Extension::Zero {
                    right &= all_ones(form.bits).cast_signed();
                }
                match operator {
                    Operator::Add => form.offset = form.offset.wrapping_add(right.wrapping_mul(form.scale)),
                    Operator::Or if never_wraps.unsigned => {
                        form.offset = form.offset.wrapping_add(right.wrapping_mul(form.scale))
                    }
                    Operator::Subtract => {
                        form.offset = form.offset.wrapping_sub(right.wrapping_mul(form.scale))
                    }
                    Operator::Multiply => form.scale = form.scale.wrapping_mul(right),
                    Operator::ShiftLeft if (0..i64::from(form.bits)).contains(&right) => form.scale <<= right,
                    _ => break,
                }
                form.value = left;
                form.never_wraps &= never_wraps.unsigned && operator != Operator::Subtract;
            }
            _ => break,
        }
    }
    form
}

/// The bits of a value that may be set.
fn possible_ones(values: &mut IrValues, value: IrValueId, bits: u32, depth: u32) -> u64 {
    let all = all_ones(bits);
    if depth == STEPS {
        return all;
    }
    if let Some(ones) = values.possible_ones.get(&(value, depth)) {
        return ones & all;
    }
    let up_to = |most: Option<u64>| most.map_or(all, |most| u64::MAX.unbounded_shr(most.leading_zeros()));
    let operation = values.definition(value).operation;
    let mut ones_of = |operand| match operand {
        Integer::Constant(constant) => i64::cast_unsigned(constant) & all,
        Integer::Value(value) => possible_ones(values, value, bits, depth + 1),
    };
    let ones = match operation {
        Operation::Either([first, second]) => ones_of(first) | ones_of(second),
        Operation::AtMost(most) => up_to(Some(most)),
        Operation::Extend { value, bits, is_signed: false } => possible_ones(values, value, bits, depth + 1),
        Operation::Arithmetic { operator, left, right, .. } => {
            let is_shift = matches!(right, Integer::Constant(by) if (0..i64::from(bits)).contains(&by));
            let (left, right) = (ones_of(Integer::Value(left)), ones_of(right));
            match operator {
                Operator::And => left & right,
                Operator::Or | Operator::Xor => left | right,
                Operator::Add => up_to(left.checked_add(right)),
                Operator::Multiply => up_to(left.checked_mul(right)),
                Operator::ShiftLeft if is_shift => left << right,
                Operator::ShiftRight if is_shift => left >> right,
                _ => all,
            }
        }
        _ => all,
    };
    *values.possible_ones.entry((value, depth)).or_insert(ones & all)
}

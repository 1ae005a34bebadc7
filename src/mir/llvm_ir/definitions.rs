//! Reads the definitions that addresses are computed from. Any other is a root that may point anywhere.

use std::rc::Rc;

use smallvec::SmallVec;

use super::operation::IrValueId;
use super::operation::{Definition, Integer, NeverWraps, Operation, Operator, ScaledIndex};
use super::types::{Parts, address_space, pointer_type};
use super::values::{IrValues, Source};
use crate::ir::{AddressSpace, Root, sign_extend};
use crate::mir::cursor::{Cursor, split_commas};

/// A space that no rule holds for.
const UNKNOWN_SPACE: AddressSpace = AddressSpace(u32::MAX);

impl<'a> IrValues<'_, 'a> {
    pub fn definition(&mut self, id: IrValueId) -> Definition {
        if let Some(definition) = self.definitions.get(&id) {
            return definition.clone();
        }
        let root = |root, space: Option<_>| Definition {
            operation: Operation::Root(root),
            space: space.unwrap_or(UNKNOWN_SPACE),
        };
        let definition = match self.sources[id as usize] {
            Source::Argument(text) => {
                let is_distinct = text.split_ascii_whitespace().any(|word| word == "noalias");
                root(
                    if is_distinct { Root::Local } else { Root::Argument },
                    pointer_type(&mut Cursor::over(text)),
                )
            }
            Source::Global(text) => {
                global_space(text).map_or(root(Root::Unknown, None), |space| root(Root::Global, Some(space)))
            }
            Source::Instruction(text) => {
                self.expression(Cursor::over(text)).unwrap_or_else(|| root(Root::Unknown, result_space(text)))
            }
            Source::Constant(text) => {
                let mut cursor = Cursor::over(text);
                let space = pointer_type(&mut cursor);
                self.expression(cursor).unwrap_or(root(Root::Unknown, space))
            }
        };
        self.definitions.insert(id, definition.clone());
        definition
    }

    /// Reads an instruction, or a constant expression, whose operands stand in parentheses.
    fn expression(&mut self, mut cursor: Cursor<'a>) -> Option<Definition> {
        let opcode = cursor.skip_blanks().word();
        let never_wraps = wrapping_flags(&mut cursor);
        let operands =
            if cursor.peek() == b'(' { cursor.bracketed(b'(', b')')? } else { cursor.skip_to(b";")? };
        let integer = |operation| Definition { operation, space: UNKNOWN_SPACE };
        let mut arithmetic = |operator| self.arithmetic(operator, operands, never_wraps).map(integer);
        match opcode {
            "add" => arithmetic(Operator::Add),
            "or" => arithmetic(Operator::Or),
            "and" => arithmetic(Operator::And),
            "xor" => arithmetic(Operator::Xor),
            "lshr" => arithmetic(Operator::ShiftRight),
            "sub" => arithmetic(Operator::Subtract),
            "mul" => arithmetic(Operator::Multiply),
            "shl" => arithmetic(Operator::ShiftLeft),
            "zext" | "sext" => {
                let (value, bits) = self.integer(operands)?;
                Some(integer(Operation::Extend { value, bits, is_signed: opcode == "sext" }))
            }
            "getelementptr" => self.element_pointer(operands, never_wraps.unsigned),
            "addrspacecast" | "bitcast" => {
                let (from, to) = operands.rsplit_once(" to ")?;
                Some(Definition {
                    operation: Operation::Cast(self.pointer(from)?),
                    space: pointer_type(&mut Cursor::over(to))?,
                })
            }
            "phi" => self.phi(operands),
            "select" if let Some(choices) = self.integer_choices(operands) => {
                Some(integer(Operation::Either(choices)))
            }
            "select" => {
                let mut choices = split_commas(operands).skip(1).map(|choice| self.typed_pointer(choice));
                let ((first, space), (second, _)) = (choices.next()??, choices.next()??);
                Some(Definition { operation: Operation::Merge([first, second].into()), space })
            }
            "alloca" => {
                let written = split_commas(operands).find(|piece| piece.starts_with("addrspace"));
                Some(Definition {
                    operation: Operation::Root(Root::Local),
                    space: address_space(&mut Cursor::over(written?))?,
                })
            }
            "call" | "tail" => upper_bound(operands)
                .map(|most| integer(Operation::AtMost(most)))
                .or_else(|| self.buffer_descriptor(operands)),
            _ => None,
        }
    }

    /// The value and the width of `i32 %x`.
    fn integer(&mut self, typed: &'a str) -> Option<(IrValueId, u32)> {
        let (bits, value) = integer_type(typed)?;
        Some((self.value(value.starts_with('%').then_some(value)?, typed)?, bits))
    }

    fn arithmetic(
        &mut self,
        operator: Operator,
        operands: &'a str,
        never_wraps: NeverWraps,
    ) -> Option<Operation> {
        let mut operands = split_commas(operands);
        let (left, bits) = self.integer(operands.next()?)?;
        let right = self.integer_operand(operands.next()?, bits)?;
        Some(Operation::Arithmetic { operator, left, right, never_wraps })
    }

    fn integer_operand(&mut self, text: &'a str, bits: u32) -> Option<Integer> {
        if text.starts_with('%') {
            return self.value(text, text).map(Integer::Value);
        }
        Some(Integer::Constant(sign_extend(text.parse().ok()?, bits)))
    }

    fn integer_choices(&mut self, operands: &'a str) -> Option<[Integer; 2]> {
        let mut choices = split_commas(operands).skip(1).map(integer_type);
        let ((bits, first), (_, second)) = (choices.next()??, choices.next()??);
        Some([self.integer_operand(first, bits)?, self.integer_operand(second, bits)?])
    }

    fn element_pointer(&mut self, operands: &'a str, never_wraps: bool) -> Option<Definition> {
        let mut operands = split_commas(operands).take_while(|operand| !operand.starts_with('!'));
        let element = operands.next()?;
        let (base, space) = self.typed_pointer(operands.next()?)?;
        let offset = |(constant, indices)| Operation::Offset { base, constant, indices, never_wraps };
        let operation = self.offset(element, operands).map_or(Operation::Within(base), offset);
        Some(Definition { operation, space })
    }

    fn offset(
        &mut self,
        element: &'a str,
        operands: impl Iterator<Item = &'a str>,
    ) -> Option<(i64, SmallVec<[ScaledIndex; 1]>)> {
        let (mut constant, mut indices) = (0_i64, SmallVec::new());
        let mut current = self.types.get(element, 0)?;
        for (position, operand) in operands.enumerate() {
            let (bits, text) = integer_type(operand)?;
            let known = text.parse().ok().map(|index| sign_extend(index, bits));
            match &current.parts {
                _ if position == 0 => {}
                Parts::Elements(element) => current = element.clone(),
                Parts::Fields(fields) => {
                    let (offset, field) = fields.get(usize::try_from(known?).ok()?)?.clone();
                    (constant, current) = (constant.wrapping_add_unsigned(offset), field);
                    continue;
                }
                Parts::None => return None,
            }
            let scale = current.size.cast_signed();
            match known {
                Some(index) => constant = constant.wrapping_add(index.wrapping_mul(scale)),
                None => indices.push(ScaledIndex { value: self.integer(operand)?.0, bits, scale }),
            }
        }
        Some((constant, indices))
    }

    /// Reads `ptr [ %a, %left ], [ %b, %right ]`.
    fn phi(&mut self, operands: &'a str) -> Option<Definition> {
        let mut cursor = Cursor::over(operands);
        let space = pointer_type(&mut cursor)?;
        let pairs = split_commas(cursor.rest()).take_while(|pair| pair.starts_with('['));
        let incoming = |pair| {
            let value = split_commas(Cursor::over(pair).bracketed(b'[', b']')?).next()?;
            self.value(value, value)
        };
        let operation = match pairs.map(incoming).collect::<Option<Rc<_>>>()? {
            values if values.len() == 1 => Operation::Cast(values[0]),
            values => Operation::Merge(values),
        };
        Some(Definition { operation, space })
    }

    /// A descriptor reaches only the object of its base. Where in it, the instruction's registers decide.
    fn buffer_descriptor(&mut self, call: &'a str) -> Option<Definition> {
        let mut cursor = Cursor::over(call);
        cursor.skip_to(b"@")?;
        cursor.eat_str("@llvm.amdgcn.make.buffer.rsrc").then(|| cursor.name())?;
        let base = split_commas(cursor.bracketed(b'(', b')')?).next()?;
        // Attributes may stand between the type and the value.
        let base = self
            .pointer(base)
            .filter(|&id| !matches!(self.sources[id as usize], Source::Constant(_)))
            .or_else(|| {
                let name = base
                    .rsplit(' ')
                    .next()
                    .filter(|name| name.starts_with(['%', '@']) && !name.ends_with([')', '"']))?;
                self.value(name, name)
            })?;
        Some(Definition { operation: Operation::Within(base), space: result_space(call)? })
    }
}

/// Reads the flags after an opcode.
fn wrapping_flags(cursor: &mut Cursor) -> NeverWraps {
    let mut never_wraps = NeverWraps::default();
    loop {
        let mut after = *cursor.skip_blanks();
        match after.word() {
            "nuw" => never_wraps.unsigned = true,
            "nsw" => never_wraps.signed = true,
            "disjoint" => never_wraps = NeverWraps { unsigned: true, signed: true },
            "inbounds" | "nusw" | "nneg" | "exact" => {}
            _ => return never_wraps,
        }
        *cursor = after;
    }
}

/// The width of `i32 x`, and the `x`.
fn integer_type(typed: &str) -> Option<(u32, &str)> {
    let mut cursor = Cursor::over(typed.strip_prefix('i')?);
    let bits = cursor.number().filter(|bits| (1..=64).contains(bits))?;
    Some((bits as u32, cursor.skip_blanks().rest()))
}

/// The 1023 of `call range(i32 0, 1024) i32 @f()`.
fn upper_bound(call: &str) -> Option<u64> {
    let (least, end) = call.split_once('@')?.0.split_once("range(")?.1.split_once(')')?.0.split_once(',')?;
    let (least, end): (u64, u64) = (integer_type(least)?.1.parse().ok()?, end.trim_ascii().parse().ok()?);
    (least < end).then(|| end - 1)
}

/// The address space of a global variable. An alias has none, since it is no object of its own.
fn global_space(definition: &str) -> Option<AddressSpace> {
    let mut words =
        definition.split_ascii_whitespace().take_while(|word| !matches!(*word, "alias" | "ifunc"));
    let mut space = Some(AddressSpace::FLAT);
    loop {
        match words.next()? {
            "global" | "constant" => return space,
            word if word.starts_with("addrspace") => space = address_space(&mut Cursor::over(word)),
            _ => {}
        }
    }
}

/// The address space of the pointer that an instruction yields, where its text shows that plainly.
fn result_space(instruction: &str) -> Option<AddressSpace> {
    let mut cursor = Cursor::over(instruction);
    let typed = match cursor.skip_blanks().word() {
        "inttoptr" | "addrspacecast" | "bitcast" => instruction.rsplit_once(" to ")?.1,
        "extractvalue" | "atomicrmw" | "va_arg" | "alloca" | "getelementptr" => return None,
        _ => {
            let starts_word = |&(at, _): &(usize, _)| at == 0 || instruction[..at].ends_with(' ');
            &instruction[instruction.match_indices("ptr").find(starts_word)?.0..]
        }
    };
    pointer_type(&mut Cursor::over(typed))
}

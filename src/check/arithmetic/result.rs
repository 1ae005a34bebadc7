//! The result of an instruction that only computes, element by element.

use super::float::{self, Rounded};
use super::integer;
use super::operands::{Decoded, Format, value_of, words_of};
use super::state::{LaneState, Location, either, hash};
use crate::asm::Written;
use crate::isa::{Opcode, OpcodeFlags};

/// One instruction under way.
pub(super) struct Evaluation<'s, 'a> {
    pub state: &'s mut LaneState,
    /// The hashes of what it has rounded, compared or stored.
    pub seen: Vec<u64>,
    pub writes: Vec<(Written<'a>, Vec<u32>)>,
}

impl<'a> Evaluation<'_, 'a> {
    /// The new contents of a result register, or `None` if the operation is not understood.
    pub fn compute(&mut self, operation: &Decoded, result: &Written) -> Option<u64> {
        let old = value_of(self.state, result, operation.result);
        let (bits, count) = (operation.result.bits(), operation.sources().len());
        let source = |index, high| operation.source(self.state, index, operation.input, high);
        let selected = |index| operation.flag("op_sel", index) == Some(true);
        let value = if operation.name == "pk_mov" {
            source(0, selected(0)) | source(1, selected(1)) << 32
        } else if operation.name == "cvt_pk"
            && bits == 16
            && operation.result.is_float()
            && operation.input == Format("f32")
        {
            let [low, high] = [0, 1].map(|index| [(source(index, false), operation.input)]);
            self.element(operation, "cvt", &low, old)? | self.element(operation, "cvt", &high, old)? << 16
        } else if let Some(name) = operation.name.strip_prefix("pk_").filter(|_| bits < 64) {
            let [low, high] = [false, true].map(|high| self.packed_sources(operation, name, old, high));
            self.element(operation, name, &low, old)? | self.element(operation, name, &high, old)? << bits
        } else {
            let sources = self.plain_sources(operation, old);
            let value = self.element(operation, operation.name, &sources, old)?;
            operation.placed(self.state, value, selected(count) || operation.name == "fma_mixhi")
        };
        Some(if operation.skips_lanes() { either([value, old].into_iter()) } else { value })
    }

    fn plain_sources<'t>(&self, operation: &Decoded<'t>, old: u64) -> Vec<(u64, Format<'t>)> {
        let source = |index| {
            let kind = source_type(operation, index);
            let high = kind.bits() == 16 && operation.flag("op_sel", index) == Some(true);
            (operation.source(self.state, index, kind, high), kind)
        };
        let accumulator =
            (operation.name == "fmac").then_some((old & operation.result.mask(), operation.result));
        (0..operation.sources().len()).map(source).chain(accumulator).collect()
    }

    fn packed_sources<'t>(
        &self,
        operation: &Decoded<'t>,
        name: &str,
        old: u64,
        high: bool,
    ) -> Vec<(u64, Format<'t>)> {
        let kind = operation.input;
        let (select, negate) = if high { ("op_sel_hi", "neg_hi") } else { ("op_sel", "neg_lo") };
        let source = |index| {
            let value =
                operation.source(self.state, index, kind, operation.flag(select, index).unwrap_or(high));
            if operation.flag(negate, index) == Some(true) { value ^ kind.sign() } else { value }
        };
        let accumulator = (name == "fmac").then_some(old >> (u32::from(high) * kind.bits()) & kind.mask());
        (0..operation.sources().len()).map(source).chain(accumulator).map(|value| (value, kind)).collect()
    }

    /// One element of a result.
    fn element(
        &mut self,
        operation: &Decoded,
        name: &str,
        sources: &[(u64, Format)],
        old: u64,
    ) -> Option<u64> {
        let Decoded { result, input, .. } = *operation;
        let modifiers = operation.modifiers(&["op_sel", "op_sel_hi", "neg_lo", "neg_hi", "bitop3"]);
        let bits: Vec<_> = sources.iter().map(|source| source.0).collect();
        let numbers: Vec<_> = sources.iter().map(|&(bits, kind)| kind.decode(bits)).collect();
        let context = hash((modifiers, self.state.get(Location::Mode)));
        let is_plain = |kind: Format| ["f16", "bf16", "f32", "f64"].contains(&kind.0);
        let exact = |value| (value, None);
        let (value, key): Rounded = match integer::extremum(name, input.0, &bits).filter(|_| modifiers == 0) {
            Some(value) => exact(value),
            None if !is_plain(result) || !is_plain(input) => {
                let first = [0, 1, 2].map(|index| bits.get(index).copied().unwrap_or(0));
                exact(integer::evaluate(operation, name, old, first)?)
            }
            None if name == "cvt" && result.bits() > input.bits() && modifiers == 0 => {
                exact(result.encode(*numbers.first()?))
            }
            None => float::evaluate(name, result, &numbers, context)?,
        };
        self.seen.extend(key);
        Some(value & result.mask())
    }

    /// Any other instruction equals only itself, on the same operands.
    pub fn opaque(&mut self, operation: &Decoded<'a>, opcode: Opcode) {
        let Decoded { name, result, input, .. } = *operation;
        let operands = &operation.words.operands;
        let results = if name.ends_with("_swap") { 2 } else { opcode.def_count().min(1) };
        let accumulates = name.contains("mac") || name.starts_with("dot") && name.ends_with('c');
        let reads_all = results != 1 || accumulates || opcode.is(OpcodeFlags::MUBUF);
        let sources = if reads_all { operands } else { operation.sources() };
        let is_elementwise = !opcode.is(OpcodeFlags::MAY_STORE | OpcodeFlags::VOP3P | OpcodeFlags::DOT)
            && !name.contains("pk");
        let kind = if is_elementwise { input } else { Format("b32") };
        let source = |(index, operand): (usize, &Written)| match words_of(self.state, operand) {
            words if words.len() == 1 => vec![operation.select(self.state, operand, index, kind, false)],
            // The constant 0 may stand for a whole accumulator.
            words if words.iter().all(|&word| word == 0) => vec![0],
            words => words.into_iter().map(u64::from).chain([operand.modifiers as u64]).collect(),
        };
        let sources: Vec<_> = sources.iter().enumerate().map(source).collect();
        let key =
            hash((name, result, input, sources, operation.modifiers(&[]), self.state.get(Location::Mode)));
        if result.is_float() || input.is_float() || opcode.is(OpcodeFlags::MAY_STORE | OpcodeFlags::MATRIX) {
            self.seen.push(key);
        }
        for (index, operand) in operands.iter().take(results).enumerate() {
            let length = words_of(self.state, operand).len();
            let word = |word: usize| match hash((key, index, word)) {
                value if length == 1 && is_elementwise => operation.placed(self.state, value, false) as u32,
                value => value as u32,
            };
            self.writes.push((*operand, (0..length).map(word).collect()));
        }
    }
}

/// Mixed-precision sources are f32 unless marked, and the addend of a widening multiplication is wide.
fn source_type<'a>(operation: &Decoded<'a>, index: usize) -> Format<'a> {
    match operation.name {
        name if name.starts_with("fma_mix") && operation.flag("op_sel_hi", index) != Some(true) => {
            Format("f32")
        }
        name if name.starts_with("fma_mix") && operation.input != Format("bf16") => Format("f16"),
        name if name.starts_with("mad") && index == 2 => operation.result,
        _ => operation.input,
    }
}

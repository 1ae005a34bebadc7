//! An instruction without its encoding, and the reading and writing of its operands.

use super::state::{LaneState, Location, by_halves, hash};
use crate::asm::{Value, Words, Written, integer};
use crate::isa::immediate::{ABSOLUTE, NEGATE};

/// The modifiers that [`Decoded::source`] and [`Decoded::placed`] apply, and those that change no result.
const APPLIED: [&str; 9] = [
    "src0_sel",
    "src1_sel",
    "dst_sel",
    "dst_unused",
    "matrix_a_reuse",
    "matrix_b_reuse",
    "row_mask",
    "bank_mask",
    "bound_ctrl",
];

/// A type as mnemonics name it, such as `f32`, `bf16` or `u24`.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) struct Format<'a>(pub &'a str);

impl Format<'_> {
    /// How much of a register it takes.
    pub fn bits(self) -> u32 {
        self.0
            .trim_start_matches(char::is_alphabetic)
            .parse()
            .ok()
            .filter(|bits| [16, 64].contains(bits))
            .unwrap_or(32)
    }

    pub fn is_float(self) -> bool {
        self.0.starts_with('f') || self.0.starts_with("bf")
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Exact, so a number has one value in all types.
    pub fn decode(self, bits: u64) -> f64 {
        let word = bits as u32;
        match self.0 {
            "f64" => f64::from_bits(bits),
            "bf16" => f32::from_bits(word << 16).into(),
            "f16" => f64::from(f32::from_bits((word & 0x8000) << 16 | (word & 0x7fff) << 13)) * F16_SCALE,
            _ => f32::from_bits(word).into(),
        }
    }

    /// For a number that the type can hold.
    pub fn encode(self, number: f64) -> u64 {
        let word = |number: f64| u64::from((number as f32).to_bits());
        match (self.bits(), self.0) {
            (64, _) => number.to_bits(),
            (_, "bf16") => word(number) >> 16,
            (16, _) => word(number) >> 16 & 0x8000 | word(number / F16_SCALE) >> 13 & 0x7fff,
            _ => word(number),
        }
    }
}

/// Two to the difference between the exponent biases of f32 and f16.
const F16_SCALE: f64 = (1_u128 << 112) as f64;

/// One instruction, or one half of a VOPD pair.
pub(super) struct Decoded<'a> {
    /// Such as `v_add_f32`.
    pub mnemonic: &'a str,
    /// Without the unit and the types: `add`.
    pub name: &'a str,
    pub result: Format<'a>,
    pub input: Format<'a>,
    pub words: Words<'a>,
}

impl<'a> Decoded<'a> {
    pub fn read(text: &'a str) -> Result<Self, String> {
        let (mnemonic, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text, ""));
        let mnemonic =
            ["_dpp", "_sdwa", "_e32", "_e64"].iter().fold(mnemonic, |name, end| name.trim_end_matches(end));
        let name = mnemonic
            .split_once('_')
            .unwrap_or_default()
            .1
            .trim_start_matches("dual_")
            .trim_start_matches("s_");
        let (name, input) = without_type(name).unwrap_or((name, Format("b32")));
        let (name, result) = without_type(name).unwrap_or((name, input));
        Ok(Self {
            mnemonic,
            name,
            result,
            input,
            words: Words::read(rest).map_err(|cause| cause.to_string())?,
        })
    }

    /// The operands after the result, and after a carry that is written too.
    pub fn sources(&self) -> &[Written<'a>] {
        let carries = self.name.contains("_co")
            || self.name == "div_scale"
            || self.name == "mad" && self.result.bits() == 64;
        let results = if carries && self.mnemonic.starts_with('v') { 2 } else { 1 };
        self.words.operands.get(results..).unwrap_or_default()
    }

    pub fn number(&self, modifier: &str) -> Option<u64> {
        self.words.modifier(modifier).and_then(integer).map(|number| number as u64)
    }

    /// An entry of a list such as `op_sel:[0,1]`.
    pub fn flag(&self, modifier: &str, index: usize) -> Option<bool> {
        Some(self.words.modifier(modifier)?.split(',').nth(index)?.contains('1'))
    }

    /// A hash of the modifiers that are neither applied to operands nor among `others`.
    pub fn modifiers(&self, others: &[&str]) -> u64 {
        let matters = |name| !APPLIED.contains(&name) && !others.contains(&name) && !is_dpp(name);
        self.words
            .modifiers
            .iter()
            .filter(|modifier| matters(modifier.0))
            .fold(0, |all, each| all ^ hash(each))
    }

    /// The low or high element of a source, as the operation sees it.
    pub fn source(&self, state: &LaneState, index: usize, kind: Format, high: bool) -> u64 {
        self.sources().get(index).map_or(0, |operand| self.select(state, operand, index, kind, high))
    }

    /// The same for an operand that stands in that source's place.
    pub fn select(
        &self,
        state: &LaneState,
        operand: &Written,
        index: usize,
        kind: Format,
        high: bool,
    ) -> u64 {
        let mut value = value_of(state, operand, kind);
        if let Some(control) = self.words.modifiers.iter().find(|modifier| index == 0 && is_dpp(modifier.0)) {
            value = by_halves(|shift| hash((control, (value >> shift) as u16)) as u16) & u64::from(u32::MAX);
        }
        if let Some((shift, bits)) = ["src0_sel", "src1_sel"].get(index).and_then(|name| self.part(name)) {
            value = field(value, shift, bits, operand.text.starts_with("sext"));
        }
        value = value.unbounded_shr(u32::from(high) * kind.bits()) & kind.mask();
        if operand.modifiers & ABSOLUTE != 0 {
            // Merely clearing the sign would go unnoticed half of the time.
            value = hash(value & !kind.sign()) & (kind.sign() - 1);
        }
        let negated = operand.modifiers & NEGATE != 0 && !operand.text.starts_with("sext");
        if negated { value ^ kind.sign() } else { value }
    }

    /// Whether DPP leaves the result of some lanes as it was.
    pub fn skips_lanes(&self) -> bool {
        let masks = ["row_mask", "bank_mask"].map(|name| self.number(name));
        let may_lack_source = |name: &str| name.contains("_sh") && name != "row_share" || name == "row_bcast";
        masks.iter().flatten().any(|&mask| mask != 0xf)
            || self.words.modifier("bound_ctrl").is_none()
                && self.words.modifiers.iter().any(|modifier| may_lack_source(modifier.0))
    }

    /// The offset and width that an SDWA selector stands for.
    fn part(&self, selector: &str) -> Option<(u32, u32)> {
        let (unit, index) = self.words.modifier(selector)?.split_once('_')?;
        let bits = if unit == "byte" { 8 } else { 16 };
        Some((u32::from(index.parse::<u8>().ok()? % 4) * bits, bits))
    }

    /// The words of the result register, once a result of at most 64 bits is in it.
    pub fn placed(&self, state: &LaneState, value: u64, high: bool) -> u64 {
        let Some(result) = self.words.operands.first() else { return 0 };
        let old = value_of(state, result, self.result);
        let insert = |old: u64, shift: u32, bits: u32| {
            old & !(((1 << bits) - 1) << shift) | field(value, 0, bits, false) << shift
        };
        // On gfx9, the 16-bit instructions that have three sources keep the other half, and the rest clear it.
        let keeps = self.sources().len() > 2 || self.words.modifier("dst_unused") == Some("unused_preserve");
        let old = if keeps { old } else { 0 };
        match self.part("dst_sel") {
            Some((shift, bits)) => insert(old, shift, bits),
            None if self.result.bits() == 16 => insert(old, 16 * u32::from(high), 16),
            None => value,
        }
    }
}

fn without_type(name: &str) -> Option<(&str, Format<'_>)> {
    let (rest, last) = name.rsplit_once('_')?;
    let bits = ["bf", "fp", "f", "b", "i", "u"].iter().find_map(|letters| last.strip_prefix(letters))?;
    bits.parse::<u16>().is_ok().then_some((rest, Format(last)))
}

/// Whether a modifier says which other lane is read.
fn is_dpp(name: &str) -> bool {
    ["quad_perm", "dpp8", "row_", "wave_"].iter().any(|start| name.starts_with(start)) && name != "row_mask"
}

/// Some bits of a value, extended with zeros or with their sign.
pub(super) fn field(value: u64, shift: u32, bits: u32, signed: bool) -> u64 {
    let unused = 64_u32.saturating_sub(bits);
    let top = value.unbounded_shr(shift).unbounded_shl(unused);
    if signed { (top as i64).unbounded_shr(unused) as u64 } else { top.unbounded_shr(unused) }
}

/// The first 64 bits of an operand, without its modifiers.
pub(super) fn value_of(state: &LaneState, operand: &Written, kind: Format) -> u64 {
    match operand.value {
        Value::Register(_) => {
            words_of(state, operand).iter().take(2).rfold(0, |high, &low| high << 32 | u64::from(low))
        }
        // A literal is the high word of a double.
        Value::Integer(literal @ 65..=0xffff_ffff) if kind == Format("f64") => (literal as u64) << 32,
        Value::Integer(literal) => literal as u64,
        Value::Constant => {
            let digits = operand.text.trim_matches(|letter: char| !letter.is_ascii_digit());
            // A sign is part of a plain number, and a modifier of any other.
            let number = operand.text.parse().or_else(|_| digits.parse());
            number.map_or_else(|_| hash(operand.text), |number| kind.encode(number))
        }
        Value::Off => 0,
    }
}

/// All of an operand. A half is moved to the low bits.
pub(super) fn words_of(state: &LaneState, operand: &Written) -> Vec<u32> {
    let Value::Register(register) = operand.value else {
        return vec![value_of(state, operand, Format("b32")) as u32];
    };
    let word = |half: u16| state.get(Location::Word(register.bank, half / 2)) >> (half % 2 * 16);
    let word = |half| if operand.text == "null" { 0 } else { word(half) };
    (register.first..register.first + register.halves).step_by(2).map(word).collect()
}

/// Fills a register, or the half of one.
pub(super) fn write(state: &mut LaneState, operand: &Written, words: &[u32]) {
    let Value::Register(register) = operand.value else { return };
    for (half, &word) in (register.first..register.first + register.halves).step_by(2).zip(words) {
        let (location, shift) = (Location::Word(register.bank, half / 2), half % 2 * 16);
        let kept = if register.halves == 1 { 0xffff_0000 >> shift } else { 0 };
        state.set(location, state.get(location) & kept | word << shift & !kept);
    }
}

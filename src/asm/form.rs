//! Finds the opcode that a mnemonic and its operands stand for, in models/mnemonics.tsv.
//!
//! The table is searched as text and only the mnemonics that a file uses are parsed, so it costs nothing
//! at start-up.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::word::{Value, Words};
use crate::isa::{Bank, Cpu, Opcode, OpcodeFlags, PhysicalRegister};

static TABLE: &str = include_str!("../../models/mnemonics.tsv");
const SELECTORS: [&str; 4] = ["idxen", "lds", "offen", "tfe"];

/// One written operand of a form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FormOperand {
    Off,
    /// One of the opcode's implicit operands. Assemblers let `vcc` be left out.
    Implicit(PhysicalRegister),
    Operand {
        index: usize,
        /// An input that is not written out, and is the same register.
        also: Option<usize>,
        holds: Holds,
    },
}

/// What an operand may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Holds {
    vgpr: bool,
    agpr: bool,
    scalar: bool,
    constant: bool,
    off: bool,
    /// The width of a vector register, unless any will do.
    halves: Option<u16>,
}

/// One way to write one opcode.
#[derive(Debug)]
pub(super) struct Form {
    pub opcode: Opcode,
    slots: SmallVec<[FormOperand; 6]>,
    /// A bit for each of [`SELECTORS`].
    selectors: u8,
    /// For an atomic that is written the same with and without a result: which this is.
    returns: Option<bool>,
}

/// The forms of one CPU.
pub(super) struct Forms {
    pub cpu: Cpu,
    by_mnemonic: FxHashMap<Box<str>, Vec<Form>>,
}

impl Forms {
    pub fn new(cpu: Cpu) -> Self {
        Self { cpu, by_mnemonic: FxHashMap::default() }
    }

    /// Empty if the CPU has no such instruction.
    pub fn named(&mut self, mnemonic: &str) -> &[Form] {
        if !self.by_mnemonic.contains_key(mnemonic) {
            let generation = char::from(b'0' + self.cpu.generation() as u8);
            let forms = rows_of(mnemonic).filter_map(|row| Form::parse(row, generation));
            self.by_mnemonic.insert(mnemonic.into(), forms.collect());
        }
        &self.by_mnemonic[mnemonic]
    }
}

/// The table's rows for a mnemonic, without their first column. Its comments sort before every row.
fn rows_of(mnemonic: &str) -> impl Iterator<Item = &'static str> {
    let (mut low, mut high) = (0, TABLE.len());
    while low < high {
        let start = TABLE[..low.midpoint(high)].rfind('\n').map_or(0, |newline| newline + 1);
        let row = TABLE[start..].split_inclusive('\n').next().unwrap_or_default();
        if row.split('\t').next() < Some(mnemonic) {
            low = start + row.len();
        } else {
            high = start;
        }
    }
    TABLE[low..].lines().map_while(move |row| row.strip_prefix(mnemonic)?.strip_prefix('\t'))
}

/// Splits a mnemonic from the encoding that it asks for.
pub(super) fn split_encoding(mnemonic: &str) -> (&str, &str) {
    let suffix =
        ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"].into_iter().find(|end| mnemonic.ends_with(end));
    mnemonic.split_at(mnemonic.len() - suffix.map_or(0, str::len))
}

/// What a mnemonic's suffix and its modifiers say about its form.
#[derive(Default)]
struct Wanted {
    /// SDWA, DPP or neither.
    encoding: OpcodeFlags,
    /// A bit for each of [`SELECTORS`].
    selectors: u8,
    /// Whether an atomic returns the old value.
    returns: bool,
    /// Whether it needs the long encoding, VOP3.
    long: bool,
}

impl Wanted {
    fn new(suffix: &str, words: &Words) -> Self {
        let mut wanted = Self { long: suffix.starts_with("_e64"), ..Self::default() };
        wanted.encoding.set(OpcodeFlags::SDWA, suffix == "_sdwa");
        wanted.encoding.set(OpcodeFlags::DPP, suffix.ends_with("_dpp"));
        for &(name, value) in &words.modifiers {
            match name {
                "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel" => wanted.encoding |= OpcodeFlags::SDWA,
                "quad_perm" | "dpp8" => wanted.encoding |= OpcodeFlags::DPP,
                "row_en" => {}
                _ if name.starts_with("row_") || name.starts_with("wave_") => {
                    wanted.encoding |= OpcodeFlags::DPP
                }
                "glc" | "sc0" => wanted.returns = true,
                "th" => wanted.returns = value.contains("return"),
                "clamp" | "mul" | "div" | "op_sel" => wanted.long = true,
                _ => wanted.selectors |= selector_bit(name),
            }
        }
        wanted.long |=
            wanted.encoding.is_empty() && words.operands.iter().any(|operand| operand.modifiers != 0);
        wanted
    }
}

/// The form that an assembler would pick: the shortest encoding that holds these words.
pub(super) fn choose<'a>(forms: &'a [Form], suffix: &str, words: &Words) -> Option<&'a Form> {
    let Wanted { encoding, selectors, returns, long } = Wanted::new(suffix, words);
    let takes_operands = |form: &Form| {
        let slots = form.slots_for(words);
        slots.is_some_and(|slots| slots.zip(&words.operands).all(|(slot, written)| slot.takes(written.value)))
    };
    let fits = |form: &&Form| {
        form.opcode.flags() & (OpcodeFlags::SDWA | OpcodeFlags::DPP) == encoding
            && (form.selectors == selectors || form.opcode.is(OpcodeFlags::IMAGE))
            && form.returns.is_none_or(|form| form == returns)
            && takes_operands(form)
    };
    forms.iter().filter(fits).min_by_key(|form| form.opcode.is(OpcodeFlags::VOP3) != long)
}

fn selector_bit(word: &str) -> u8 {
    SELECTORS.iter().position(|&selector| selector == word).map_or(0, |bit| 1 << bit)
}

impl Form {
    fn parse(row: &str, generation: char) -> Option<Self> {
        let mut cells = row.split('\t');
        cells.next().filter(|generations| generations.contains(generation))?;
        let opcode = Opcode::from_name(cells.next()?)?;
        let slots = cells
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .map(FormOperand::parse)
            .collect::<Option<_>>()?;
        let selectors = cells.next().unwrap_or_default().split_whitespace().map(selector_bit).sum();
        let same_either_way =
            opcode.is(OpcodeFlags::MUBUF | OpcodeFlags::SMRD) && opcode.name().contains("ATOMIC");
        Some(Self { opcode, slots, selectors, returns: same_either_way.then(|| opcode.def_count() > 0) })
    }

    /// One slot for each written operand, if their number is right.
    pub fn slots_for(&self, words: &Words) -> Option<impl Iterator<Item = FormOperand>> {
        let all = self.slots.len() == words.operands.len();
        let vcc = FormOperand::Implicit(PhysicalRegister::VCC);
        let slots = self.slots.iter().copied().filter(move |&slot| all || slot != vcc);
        (all || slots.clone().count() == words.operands.len()).then_some(slots)
    }
}

impl FormOperand {
    fn parse(text: &str) -> Option<Self> {
        let Some((index, kinds)) = text.split_once(':') else {
            return if text == "off" {
                Some(Self::Off)
            } else {
                PhysicalRegister::from_name(text).map(Self::Implicit)
            };
        };
        let [vgpr, agpr, scalar, constant, off] = ['v', 'a', 's', 'i', 'o'].map(|kind| kinds.contains(kind));
        let halves = kinds.trim_start_matches(char::is_alphabetic).parse().ok();
        let (index, also) = index.split_once('+').unwrap_or((index, ""));
        Some(Self::Operand {
            index: index.parse().ok()?,
            also: also.parse().ok(),
            holds: Holds { vgpr, agpr, scalar, constant, off, halves },
        })
    }

    fn takes(self, value: Value) -> bool {
        match (self, value) {
            (Self::Off, Value::Off) => true,
            (Self::Implicit(implicit), Value::Register(register)) => implicit.overlaps(register),
            (Self::Operand { holds, .. }, Value::Off) => holds.off,
            (Self::Operand { holds, .. }, Value::Integer(_) | Value::Constant) => holds.constant,
            (Self::Operand { holds, .. }, Value::Register(register)) => match register.bank {
                Bank::Vgpr => holds.vgpr && holds.halves.is_none_or(|halves| halves == register.halves),
                Bank::Agpr => holds.agpr && holds.halves.is_none_or(|halves| halves == register.halves),
                // `lds_direct` stands where a VGPR may.
                _ => holds.scalar || (holds.vgpr && register == PhysicalRegister::LDS_DIRECT),
            },
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found_and_fits_its_opcode() {
        for row in TABLE.lines().filter(|row| !row.starts_with('#')) {
            let (mnemonic, rest) = row.split_once('\t').unwrap();
            assert!(rows_of(mnemonic).any(|found| found == rest), "{row}");
            let form = Form::parse(rest, rest.chars().next().unwrap()).expect(row);
            for slot in form.slots {
                let beyond = matches!(slot, FormOperand::Operand { index, .. } if index >= form.opcode.operand_count());
                assert!(!beyond, "{row}");
            }
        }
    }
}

//! Opcodes: every one that LLVM 19, 22 or 24 can print in MIR, with the facts that its tables give.

use std::fmt;

use super::{Cpu, Features, OpcodeFlags, PhysicalRegister};

/// One of LLVM's AMDGPU opcodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(u16);

/// An explicit operand, by LLVM's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are LLVM's")]
pub enum OperandName {
    Vdst,
    Src0,
    Src1,
    Src2,
    Src0Modifiers,
    Src1Modifiers,
    Src2Modifiers,
    Vdata,
    Vaddr,
    Saddr,
    Srsrc,
    Soffset,
    Offset,
    Addr,
    Offset0,
    Offset1,
    Gds,
    DstSel,
    OpSel,
    Simm16,
    Cbsz,
    MatrixAFmt,
    MatrixBFmt,
    Blgp,
}

const OPERAND_NAMES: usize = OperandName::Blgp as usize + 1;
const ABSENT: u8 = u8::MAX;

/// An opcode's explicit operands in one version of LLVM.
struct Layout {
    count: u8,
    indices: [u8; OPERAND_NAMES],
    /// Pairs of a use and the definition that shares its register.
    ties: [(u8, u8); 2],
}

impl Layout {
    const fn new(count: u8, names: &[(OperandName, u8)], ties: &[(u8, u8)]) -> Self {
        let mut layout = Self { count, indices: [ABSENT; OPERAND_NAMES], ties: [(ABSENT, ABSENT); 2] };
        layout.ties.split_at_mut(ties.len()).0.copy_from_slice(ties);
        let mut next = 0;
        while next < names.len() {
            layout.indices[names[next].0 as usize] = names[next].1;
            next += 1;
        }
        layout
    }

    fn index(&self, name: OperandName) -> Option<usize> {
        Some(self.indices[name as usize]).filter(|&index| index != ABSENT).map(usize::from)
    }
}

/// What a group of opcodes has in common. The small numbers index the other tables.
struct Facts {
    flags: OpcodeFlags,
    layouts: [u16; 3],
    defs: u8,
    writes: u8,
    reads: u8,
    bytes: u8,
    timing: u8,
}

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

static NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/opcode_names.txt"));
/// For each opcode, little-endian: where its name starts (3 bytes), its kind of access (1), its length (1), a bit for each generation
/// that has it if it is a vector instruction (1), and its facts (2).
static ROWS: &[[u8; 8]] = include_bytes!(concat!(env!("OUT_DIR"), "/opcode_rows.bin")).as_chunks().0;

impl Opcode {
    /// For the generated tables.
    pub(super) const fn numbered(number: u16) -> Self {
        Self(number)
    }

    /// The opcode that MIR spells this way.
    pub fn from_name(name: &str) -> Option<Self> {
        BY_NAME.get_key(name).copied()
    }

    /// Every opcode.
    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Self> {
        (0..ROWS.len() as u16).map(Self)
    }

    /// Its name in MIR.
    pub fn name(self) -> &'static str {
        let [a, b, c, _, length, ..] = self.row();
        &NAMES[u32::from_le_bytes([a, b, c, 0]) as usize..][..length.into()]
    }

    /// Whether a gfx9 CPU is known to lack it: it is for a later family, or is a vector instruction that
    /// only other modelled CPUs have.
    pub fn is_foreign_to(self, cpu: Cpu) -> bool {
        let [.., generations, _, _] = self.row();
        let is_elsewhere = generations != 0 && generations & 1 << cpu.generation() as u8 == 0;
        cpu.has(Features::GFX9_ENCODING) && (is_elsewhere || self.name().contains("_gfx1"))
    }

    /// Its properties and classes.
    #[inline]
    pub fn flags(self) -> OpcodeFlags {
        self.facts().flags
    }

    /// Whether it has any of these flags.
    #[inline]
    pub fn is(self, flags: OpcodeFlags) -> bool {
        self.flags().intersects(flags)
    }

    /// How many explicit operands it writes.
    pub fn def_count(self) -> usize {
        self.facts().defs.into()
    }

    /// How many explicit operands it has, definitions included: in LLVM 22, if that has the opcode.
    pub fn operand_count(self) -> usize {
        self.layout().count.into()
    }

    /// Where an operand stands: in LLVM 22, if that has the opcode.
    pub fn operand_index(self, name: OperandName) -> Option<usize> {
        self.layout().index(name)
    }

    /// Where an operand stands in the version of LLVM that gives the opcode `count` explicit operands.
    pub fn operand_index_among(self, count: usize, name: OperandName) -> Option<usize> {
        let mut layouts = self.facts().layouts.iter().map(|&layout| &LAYOUTS[usize::from(layout)]);
        layouts.find(|layout| usize::from(layout.count) == count).unwrap_or(self.layout()).index(name)
    }

    /// The definition whose register this use must share.
    pub fn tied_to(self, index: usize) -> Option<usize> {
        let tie = self.layout().ties.iter().find(|tie| tie.0 != ABSENT && usize::from(tie.0) == index);
        tie.map(|tie| tie.1.into())
    }

    /// The registers that it always writes without naming them.
    pub fn implicit_defs(self) -> &'static [PhysicalRegister] {
        REGISTERS[usize::from(self.facts().writes)]
    }

    /// The registers that it always reads without naming them.
    pub fn implicit_uses(self) -> &'static [PhysicalRegister] {
        REGISTERS[usize::from(self.facts().reads)]
    }

    /// The bytes that a memory opcode moves for each lane; 0 if it moves none, or its operands decide.
    pub fn access_bytes(self) -> u32 {
        self.facts().bytes.into()
    }

    /// Its row among the accesses of models/counters.toml, from 1; 0 if it is none.
    #[inline]
    pub(super) fn access_kind(self) -> usize {
        self.row()[3].into()
    }

    pub(super) fn timing_class(self) -> usize {
        self.facts().timing.into()
    }

    #[inline]
    fn row(self) -> [u8; 8] {
        ROWS[usize::from(self.0)]
    }

    #[inline]
    fn facts(self) -> &'static Facts {
        let [.., low, high] = self.row();
        &FACTS[usize::from(u16::from_le_bytes([low, high]))]
    }

    fn layout(self) -> &'static Layout {
        &LAYOUTS[usize::from(self.facts().layouts[0])]
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl phf_shared::PhfBorrow<str> for Opcode {
    fn borrow(&self) -> &str {
        self.name()
    }
}

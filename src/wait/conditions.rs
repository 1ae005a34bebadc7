//! What the branches that were taken tell about SGPRs. Hand-written kernels test one counter again and again, and wait
//! only as the outcomes allow.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use crate::ir::{Block, BlockId, Instruction, Operand, Register};
use crate::isa::{Bank, OpcodeFlags, OperandName, PhysicalRegister};

/// A set with more ranges is widened.
const MOST_RANGES: usize = 4;
const SIGN: u32 = 1 << 31;

/// Values without sign, as sorted ranges that are apart. Each has its first and its last.
#[derive(Clone, Debug, PartialEq)]
struct Values(SmallVec<[(u32, u32); 2]>);

impl Values {
    /// From the first up to the last, and round through 0 if that is lower.
    fn around(first: u32, last: u32) -> Self {
        Self::of(if first <= last {
            smallvec![(first, last)]
        } else {
            smallvec![(0, last), (first, u32::MAX)]
        })
    }

    fn of(mut ranges: SmallVec<[(u32, u32); 2]>) -> Self {
        ranges.sort_unstable();
        let mut merged = SmallVec::<[(u32, u32); 2]>::new();
        for (first, last) in ranges {
            let is_full = merged.len() == MOST_RANGES;
            match merged.last_mut().filter(|before| is_full || first <= before.1.saturating_add(1)) {
                Some(before) => before.1 = before.1.max(last),
                None => merged.push((first, last)),
            }
        }
        Self(merged)
    }

    fn and(&self, other: &Self) -> Self {
        let common = self.0.iter().flat_map(|a| other.0.iter().map(|b| (a.0.max(b.0), a.1.min(b.1))));
        Self::of(common.filter(|range| range.0 <= range.1).collect())
    }

    fn or(&self, other: &Self) -> Self {
        Self::of(self.0.iter().chain(&other.0).copied().collect())
    }

    fn plus(&self, step: u32) -> Self {
        let moved =
            |&(first, last): &(u32, u32)| Self::around(first.wrapping_add(step), last.wrapping_add(step)).0;
        Self::of(self.0.iter().flat_map(moved).collect())
    }
}

/// A conditional branch on SCC that ends a block.
#[derive(Clone)]
pub(super) struct Test {
    target: BlockId,
    is_taken_if_set: bool,
    /// The register that was compared with a constant, and its values if SCC is clear and if it is set.
    compared: Option<(PhysicalRegister, [Values; 2])>,
}

impl Test {
    pub fn of(block: &Block) -> Option<Self> {
        let is_test =
            |one: &Instruction| one.opcode.is_some_and(|opcode| opcode.name().starts_with("S_CBRANCH_SCC"));
        let at = block.instructions.iter().position(|one| one.is(OpcodeFlags::TERMINATOR))?;
        let branch = Some(&block.instructions[at]).filter(|one| is_test(one))?;
        let &Operand::Block(target) = branch.operands.first()? else { return None };
        // Both ways may lead to one block, and a second branch may have a condition of its own.
        let [a, b] = block.successors[..] else { return None };
        if a == b
            || block.instructions[at + 1..]
                .iter()
                .any(|one| !one.is(OpcodeFlags::BARRIER | OpcodeFlags::META))
        {
            return None;
        }
        let writes = |one: &Instruction, register| {
            one.is(OpcodeFlags::CALL)
                || one.issues_any(|issued| written(issued).any(|own| own.overlaps(register)))
        };
        let before = &block.instructions[..at];
        let compared = before.iter().rposition(|one| writes(one, PhysicalRegister::SCC)).and_then(|place| {
            comparison(&before[place])
                .filter(|found| !before[place + 1..].iter().any(|one| writes(one, found.0)))
        });
        Some(Self { target, is_taken_if_set: branch.opcode?.name().ends_with('1'), compared })
    }

    pub fn register(&self) -> Option<PhysicalRegister> {
        self.compared.as_ref().map(|compared| compared.0)
    }
}

fn comparison(compare: &Instruction) -> Option<(PhysicalRegister, [Values; 2])> {
    let (form, rest) = compare.opcode?.name().strip_prefix("S_CMP")?.split_once('_')?;
    let (relation, kind) = rest.split_once('_')?;
    let lowest = match kind {
        "U32" => 0,
        "I32" => SIGN,
        _ => return None,
    };
    let constant = match (form, compare.immediate(1)?) {
        ("", value) => value as u32,
        (_, value) if lowest == SIGN => value as i16 as u32,
        (_, value) => u32::from(value as u16),
    };
    let (below, above, highest) =
        (constant.wrapping_sub(1), constant.wrapping_add(1), lowest.wrapping_sub(1));
    let (set, clear) = match relation {
        "EQ" | "LG" => ((constant, constant), (above, below)),
        "LT" | "GE" if constant != lowest => ((lowest, below), (constant, highest)),
        "LE" | "GT" if constant != highest => ((lowest, constant), (above, highest)),
        _ => return None,
    };
    let mut values = [clear, set].map(|(first, last)| Values::around(first, last));
    if matches!(relation, "LG" | "GE" | "GT") {
        values.reverse();
    }
    Some((word(compare.operands.first()?)?, values))
}

fn word(operand: &Operand) -> Option<PhysicalRegister> {
    match operand {
        Operand::Register(operand) => match operand.register {
            Register::Physical(own) if own.bank == Bank::Sgpr && own.halves == 2 => Some(own),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn written(one: &Instruction) -> impl Iterator<Item = PhysicalRegister> {
    one.registers().filter(|operand| operand.is_def()).filter_map(|operand| match operand.register {
        Register::Physical(register) => Some(register),
        Register::Virtual { .. } => None,
    })
}

/// The values that some registers can have, by their first unit.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Conditions(BTreeMap<usize, Values>);

impl Conditions {
    /// `followed` has the units of the registers of which every write is passed.
    pub fn pass(&mut self, one: &Instruction, followed: &FixedBitSet) {
        if one.is(OpcodeFlags::CALL) {
            return self.0.clear();
        }
        let result = one
            .operands
            .first()
            .and_then(word)
            .filter(|own| followed[own.units().start])
            .zip(self.result(one));
        for register in written(one) {
            self.0.retain(|unit, _| !register.units().contains(unit));
        }
        self.0.extend(result.map(|(register, values)| (register.units().start, values)));
    }

    fn result(&self, one: &Instruction) -> Option<Values> {
        let constant = |name| match one.operand(name)? {
            Operand::Immediate(value) => Some(*value as u32),
            _ => None,
        };
        let first = || match constant(OperandName::Src0) {
            Some(value) => Some(Values::around(value, value)),
            None => self.0.get(&word(one.operand(OperandName::Src0)?)?.units().start).cloned(),
        };
        match one.opcode?.name() {
            "S_MOV_B32" => first(),
            "S_ADD_U32" | "S_ADD_I32" => Some(first()?.plus(constant(OperandName::Src1)?)),
            "S_SUB_U32" | "S_SUB_I32" => Some(first()?.plus(constant(OperandName::Src1)?.wrapping_neg())),
            _ => None,
        }
    }

    /// What holds on the way from a block that ends in `test` to `next`; `None` if the branch cannot go there.
    pub fn towards(&self, test: &Test, next: BlockId) -> Option<Self> {
        let is_set = (next == test.target) == test.is_taken_if_set;
        let flag = Values::around(is_set.into(), is_set.into());
        let compared =
            test.compared.iter().map(|(register, values)| (*register, &values[usize::from(is_set)]));
        let mut narrowed = self.clone();
        for (register, values) in compared.chain([(PhysicalRegister::SCC, &flag)]) {
            let known = narrowed.0.entry(register.units().start).or_insert_with(|| values.clone());
            *known = known.and(values);
            known.0.first()?;
        }
        Some(narrowed)
    }

    /// Keeps what holds of either. If `is_last`, what would change is given up, so that loops settle. Returns whether
    /// anything changed.
    pub fn join(&mut self, other: &Self, is_last: bool) -> bool {
        let mut changed = false;
        self.0.retain(|unit, own| {
            let joined = other.0.get(unit).map(|theirs| own.or(theirs));
            changed |= joined.as_ref() != Some(own);
            joined.filter(|joined| !is_last || joined == own).map(|joined| *own = joined).is_some()
        });
        changed
    }
}

//! The bytes of LDS that each access can reach, in any wave, from the integer arithmetic that leads to it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Traffic;
use super::ranges::Bounds;
use crate::ir::{BlockId, FlowState, Function, Instruction, Operand, Register};
use crate::isa::{Bank, Cpu, OpcodeFlags, OperandName, PhysicalRegister};

/// A value that has changed this often at one block is given up, so that loops settle.
const MOST_CHANGES: u8 = 4;
/// Each block keeps a table of registers, so a function with more gets no addresses.
const MOST_BLOCKS: usize = 1 << 13;
/// The bits of each dimension in a work-item's packed id.
const ID_BITS: u32 = 10;

/// What one access reaches.
#[derive(Clone, Debug)]
pub(super) struct Reach {
    /// Each of its one or two pieces lies within one of these.
    pub pieces: SmallVec<[Range<u32>; 2]>,
    /// Whether all of its lanes run.
    pub is_unmasked: bool,
    /// Whether it reaches every byte of its pieces, if they do.
    pub is_exact: bool,
}

/// By step. An access that is left out may reach anything.
pub(super) fn reaches(traffic: &Traffic) -> FxHashMap<usize, Reach> {
    let mut reaches = FxHashMap::default();
    if traffic.blocks.len() > MOST_BLOCKS
        || traffic.steps.iter().any(|step| step.instruction.indexes_registers())
    {
        return reaches;
    }
    let steps =
        |block: BlockId| traffic.blocks[block].clone().map(|step| (step, traffic.steps[step].instruction));
    let run = |block, values: &mut Values| steps(block).for_each(|(_, one)| values.pass(one));
    let starts = traffic.function.at_block_starts(Values::at_entry(traffic.function), run);
    for (block, mut values) in starts.into_iter_enumerated() {
        for (step, one) in steps(block) {
            reaches.extend(values.reach(one, traffic.cpu).map(|reach| (step, reach)));
            values.pass(one);
        }
    }
    reaches
}

/// The registers of which something is known, by their word.
#[derive(Clone, Default)]
struct Values {
    known: FxHashMap<usize, Bounds>,
    changes: u8,
}

impl FlowState for Values {
    fn join(&mut self, other: &Self, _: (BlockId, BlockId)) -> bool {
        let (mut changed, is_settling) = (false, self.changes < MOST_CHANGES);
        self.known.retain(|word, own| {
            let joined = own.hull(other.word(*word));
            let is_same = std::mem::replace(own, joined) == joined;
            changed |= !is_same;
            is_same || is_settling && joined != Bounds::ANY
        });
        self.changes += u8::from(changed && is_settling);
        changed
    }
}

fn words(register: PhysicalRegister) -> Range<usize> {
    register.units().start / 2..register.units().end.div_ceil(2)
}

impl Values {
    fn at_entry(function: &Function) -> Self {
        let mut values = Self::default();
        // The lanes that start switched off do not exist, for all that this function does.
        values.known.extend(words(PhysicalRegister::EXEC).map(|word| (word, Bounds::exactly(u32::MAX))));
        if let Some(dimensions) = function.attributes.work_item_ids {
            let size = function.attributes.work_group_size.map_or(u32::MAX, |size| size.1);
            let id = Bounds::up_to(size.clamp(1, 1 << ID_BITS) - 1);
            let shifted = (0..dimensions.into())
                .map(|dimension: u32| id.shift_left(Bounds::exactly(dimension * ID_BITS)));
            let first = PhysicalRegister { bank: Bank::Vgpr, first: 0, halves: 2 };
            values.known.extend(shifted.reduce(Bounds::or).map(|ids| (words(first).start, ids)));
        }
        values
    }

    fn word(&self, word: usize) -> Bounds {
        self.known.get(&word).copied().unwrap_or(Bounds::ANY)
    }

    fn is_unmasked(&self) -> bool {
        words(PhysicalRegister::EXEC).all(|word| self.word(word).constant() == Some(u32::MAX))
    }

    /// The low word of an operand, or its high one.
    fn operand(&self, one: &Instruction, name: OperandName, half: usize) -> Bounds {
        match one.operand(name) {
            // How a literal is widened depends on the opcode.
            Some(&Operand::Immediate(value)) if half == 0 || (-16..=64).contains(&value) => {
                Bounds::exactly((value >> (32 * half)) as u32)
            }
            Some(Operand::Register(operand)) => match operand.register {
                Register::Physical(register) => {
                    words(register).nth(half).map_or(Bounds::ANY, |at| self.word(at))
                }
                Register::Virtual { .. } => Bounds::ANY,
            },
            _ => Bounds::ANY,
        }
    }

    fn pass(&mut self, one: &Instruction) {
        if one.is(OpcodeFlags::CALL) {
            return self.known.clear();
        }
        let (mut result, is_unmasked) = (self.result(one), self.is_unmasked());
        for written in one.registers().filter(|operand| operand.is_def()) {
            let Register::Physical(register) = written.register else { continue };
            let values = std::mem::take(&mut result);
            for (half, word) in words(register).enumerate() {
                let mut value = values.get(half).copied().unwrap_or(Bounds::ANY);
                if !is_unmasked && matches!(register.bank, Bank::Vgpr | Bank::Agpr) {
                    value = value.hull(self.word(word));
                }
                _ = if value == Bounds::ANY {
                    self.known.remove(&word)
                } else {
                    self.known.insert(word, value)
                };
            }
        }
    }

    /// The words of its first result, as far as they are known.
    fn result(&self, one: &Instruction) -> SmallVec<[Bounds; 2]> {
        use OperandName::{Simm16, Src0, Src0Modifiers, Src1, Src1Modifiers, Src2};
        let is_plain = !one
            .is(OpcodeFlags::SDWA | OpcodeFlags::DPP | OpcodeFlags::MATRIX | OpcodeFlags::VOP3P)
            && [Src0Modifiers, Src1Modifiers]
                .iter()
                .all(|&name| one.operand(name).is_none_or(|own| *own == Operand::Immediate(0)));
        let Some(opcode) = one.opcode.filter(|own| own.is(OpcodeFlags::SALU | OpcodeFlags::VALU)) else {
            return smallvec![];
        };
        let [a, b, c] = [Src0, Src1, Src2].map(|name| self.operand(one, name, 0));
        let (high, number) = (|name| self.operand(one, name, 1), Bounds::exactly);
        let short =
            || self.operand(one, Simm16, 0).constant().map_or(Bounds::ANY, |own| number(own as i16 as u32));
        let low_24 = |value: Bounds| value.and(number(0xff_ffff));
        // A clamp saturates what would wrap, and assembly's is not read.
        let or_clamped = |value: Bounds, wraps: bool| {
            if wraps && opcode.is(OpcodeFlags::VOP3) { Bounds::ANY } else { value }
        };
        let is_small = |limit: u32| a.most < limit && b.most < limit;
        let product = low_24(a).multiply(low_24(b));
        let overflows = a.most.saturating_mul(b.most).saturating_add(c.most) >= 1 << 31;
        let name = opcode.name().trim_end_matches("_e32").trim_end_matches("_e64");
        smallvec![match &name[2..] {
            "ACCVGPR_READ_B32" | "ACCVGPR_WRITE_B32" | "ACCVGPR_MOV_B32" => a,
            _ if !is_plain => return smallvec![],
            "MOV_B64" => return smallvec![a, high(Src0)],
            "OR_B64" => return smallvec![a.or(b), high(Src0).or(high(Src1))],
            "AND_SAVEEXEC_B64" | "OR_SAVEEXEC_B64" | "ANDN2_SAVEEXEC_B64" => {
                return words(PhysicalRegister::EXEC).map(|word| self.word(word)).collect();
            }
            "MOV_B32" | "READFIRSTLANE_B32" => a,
            "MOVK_I32" => short(),
            "ADDK_I32" => a.add(short()),
            "MULK_I32" => a.multiply(short()),
            "CNDMASK_B32" | "CSELECT_B32" => a.hull(b),
            "ADD_U32" | "ADD_I32" | "ADD_CO_U32" => or_clamped(a.add(b), !is_small(1 << 30)),
            "SUB_U32" | "SUB_I32" | "SUB_CO_U32" =>
                or_clamped(a.subtract(b), a.least < b.most || !is_small(1 << 31)),
            "SUBREV_U32" | "SUBREV_CO_U32" => or_clamped(b.subtract(a), b.least < a.most),
            "MUL_I32" | "MUL_LO_U32" => a.multiply(b),
            "MUL_U32_U24" => or_clamped(product, !is_small(1 << 16)),
            "MUL_I32_I24" if is_small(1 << 23) => or_clamped(product, !is_small(1 << 15)),
            "MAD_U32_U24" | "MAD_I32_I24" if is_small(1 << 23) && !overflows => product.add(c),
            "LSHL_B32" => a.shift_left(b),
            "LSHLREV_B32" => b.shift_left(a),
            "LSHR_B32" => a.shift_right(b),
            "LSHRREV_B32" => b.shift_right(a),
            "AND_B32" => a.and(b),
            "OR_B32" => a.or(b),
            "XOR_B32" => a.xor(b),
            "ADD3_U32" => a.add(b).add(c),
            "OR3_B32" => a.or(b).or(c),
            "AND_OR_B32" => a.and(b).or(c),
            "XAD_U32" => a.xor(b).add(c),
            "LSHL_ADD_U32" => a.shift_left(b).add(c),
            "LSHL_OR_B32" => a.shift_left(b).or(c),
            "ADD_LSHL_U32" => a.add(b).shift_left(c),
            "BFE_U32" if opcode.is(OpcodeFlags::VALU) => {
                a.shift_right(b).and(number(1).shift_left(c).subtract(number(1)))
            }
            "MBCNT_LO_U32_B32" => b.add(Bounds::up_to(32)),
            "MBCNT_HI_U32_B32" => b.add(Bounds::up_to(31)),
            _ => return smallvec![],
        }]
    }

    fn reach(&self, access: &Instruction, cpu: Cpu) -> Option<Reach> {
        let opcode = access.lds_effect().and(access.opcode)?;
        let offset = |name| self.operand(access, name, 0).constant();
        let (bytes, pair) =
            (opcode.access_bytes(), offset(OperandName::Offset0).zip(offset(OperandName::Offset1)));
        let (base, offsets, length): (_, SmallVec<[u32; 2]>, _) = if opcode.is(OpcodeFlags::LDS_DMA) {
            let stride = bytes.next_power_of_two().max(4);
            (
                self.word(words(PhysicalRegister::M0).start),
                smallvec![offset(OperandName::Offset)?],
                cpu.wave_size() * stride,
            )
        } else if let Some((first, second)) = pair {
            let unit = bytes / 2 * if opcode.name().contains("ST64") { 64 } else { 1 };
            let offsets = smallvec![first.checked_mul(unit)?, second.checked_mul(unit)?];
            (self.operand(access, OperandName::Addr, 0), offsets, bytes / 2)
        } else {
            (self.operand(access, OperandName::Addr, 0), smallvec![offset(OperandName::Offset)?], bytes)
        };
        let piece = |&offset: &u32| {
            let end = base.most.checked_add(offset)?.checked_add(length)?;
            (bytes > 0 && end <= cpu.lds_bytes()).then(|| base.least + offset..end)
        };
        let has_gaps = opcode.is(OpcodeFlags::LDS_DMA) && length != cpu.wave_size() * bytes;
        let is_exact = base.constant().is_some() && !has_gaps;
        Some(Reach {
            pieces: offsets.iter().map(piece).collect::<Option<_>>()?,
            is_unmasked: self.is_unmasked(),
            is_exact,
        })
    }
}

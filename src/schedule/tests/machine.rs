//! Runs a function on hashes: each result is a hash of its opcode and inputs. Addresses are folded into a few
//! words, so that accesses which may alias often do.

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, Instruction, Operand, OperandFlags, Register, VirtualId};
use crate::isa::{Opcode, OpcodeFlags};

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
struct Machine {
    /// By register and half. A missing virtual one is undefined.
    halves: FxHashMap<(Option<VirtualId>, usize), u64>,
    lds: [u64; 6],
    /// What other waves and the host can see.
    seen: Vec<u64>,
}

/// All that can be observed on a few fixed paths.
pub fn run(function: &Function) -> Vec<u64> {
    let paths = [[false, false, false, false], [true, false, true, false], [true, true, false, false]];
    paths.iter().flat_map(|taken| follow(function, taken.iter().copied())).collect()
}

fn follow(function: &Function, mut taken: impl Iterator<Item = bool>) -> Vec<u64> {
    let (mut machine, mut block) = (Machine::default(), BlockId::new(0));
    while let Some(body) = function.blocks.get(block) {
        block += 1;
        for instruction in body.instructions.iter().filter(|one| !one.is_debug() && !one.is_hint()) {
            machine.step(instruction);
            if let Some(Operand::Block(target)) = instruction.operands.first()
                && taken.next() == Some(true)
            {
                block = *target;
            }
        }
    }
    machine.seen
}

fn keys(register: Register) -> Vec<(Option<VirtualId>, usize)> {
    match register {
        Register::Virtual { id, lanes, .. } => {
            (0..64).filter(|half| lanes >> half & 1 == 1).map(|half| (Some(id), half)).collect()
        }
        Register::Physical(register) => register.units().map(|unit| (None, unit)).collect(),
    }
}

impl Machine {
    fn read(&self, operand: &Operand) -> Option<u64> {
        let half = |key: &(Option<VirtualId>, usize)| match self.halves.get(key) {
            Some(&value) => value,
            None if key.0.is_none() => hash(key.1),
            None => panic!("{key:?} is read while undefined"),
        };
        match operand {
            Operand::Register(named) => {
                named.reads().then(|| hash(keys(named.register).iter().map(half).collect::<Vec<_>>()))
            }
            Operand::Immediate(value) => Some(*value as u64),
            _ => None,
        }
    }

    fn step(&mut self, instruction: &Instruction) {
        let inputs: Vec<u64> = instruction.operands.iter().filter_map(|operand| self.read(operand)).collect();
        let mut result = hash((instruction.opcode, &inputs));
        let word = |offset: usize| (inputs[0] % 3 + inputs[offset] / 4) as usize;
        if instruction.is(OpcodeFlags::DS) && instruction.may_store() {
            self.lds[word(2)] = result;
        } else if instruction.is(OpcodeFlags::DS) {
            result = hash((result, self.lds[word(1)]));
        } else if instruction.opcode == Some(Opcode::ATOMIC_FENCE) || instruction.is(OpcodeFlags::TERMINATOR)
        {
            self.seen.push(hash((result, self.lds)));
        }
        if instruction.opcode == Some(Opcode::ATOMIC_FENCE) {
            self.lds = self.lds.map(hash);
        }
        for written in instruction.registers().filter(|operand| operand.is_def()) {
            if written.flags.contains(OperandFlags::UNDEF) {
                self.halves.retain(|key, _| key.0 != written.register.virtual_id());
            }
            self.halves.extend(
                keys(written.register).into_iter().enumerate().map(|(half, key)| (key, hash((result, half)))),
            );
        }
    }
}

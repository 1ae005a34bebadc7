//! Runs one instruction: sorts out its kind, and follows those that move values or switch lanes.

use super::operands::{Decoded, Format, value_of, words_of, write};
use super::result::Evaluation;
use super::state::{LaneState, Location, hash};
use super::{Observation, float, memory};
use crate::asm::{Listing, Value, Written};
use crate::ir::Instruction;
use crate::isa::{Opcode, OpcodeFlags, PhysicalRegister};

/// Calls, and registers that are chosen at run time.
const NOT_FOLLOWED: [&str; 5] = ["swappc", "swap_pc", "s_call", "movrel", "gpr_idx"];
const MODE_WRITES: [&str; 4] = ["s_denorm_mode", "s_round_mode", "hw_reg_mode", "hw_reg_wave_mode"];
/// A bit of gfx1250's mode register that has nothing to do with arithmetic.
const REPLAY_MODE: &str = "mode, 25, 1)";

pub(super) fn run(
    listing: &Listing,
    instruction: &Instruction,
    state: &mut LaneState,
    events: &mut Vec<Observation>,
) -> Result<(), String> {
    let (Some(origin), Some(opcode)) = (instruction.origin, instruction.opcode) else { return Ok(()) };
    let text = listing.text_of(origin).to_ascii_lowercase();
    if NOT_FOLLOWED.iter().any(|part| text.contains(part)) {
        return Err(format!("`{text}` cannot be followed"));
    }
    if let Some(others) = state.also_active() {
        execute(&text, opcode, others)?;
    }
    events.extend(execute(&text, opcode, state)?.into_iter().map(|key| (key, origin)));
    Ok(())
}

/// Gives the hashes of what it rounds, compares or stores.
fn execute(text: &str, opcode: Opcode, state: &mut LaneState) -> Result<Vec<u64>, String> {
    let mut step = Evaluation { state, seen: Vec::new(), writes: Vec::new() };
    if text.starts_with("s_barrier") {
        step.state.set(Location::Barriers, step.state.get(Location::Barriers).wrapping_add(1));
    } else if MODE_WRITES.iter().any(|part| text.contains(part))
        && !text.starts_with("s_getreg")
        && !text.contains(REPLAY_MODE)
    {
        step.state.set(Location::Mode, hash(text) as u32);
        step.seen.push(hash(text));
    } else if !opcode.is(OpcodeFlags::SOPP | OpcodeFlags::LDS_DMA) && !text.starts_with("s_setreg") {
        // Both halves of a VOPD pair read before either writes.
        for half in text.split("::") {
            step.operation(&Decoded::read(half)?, opcode);
        }
    }
    step.writes.iter().for_each(|(result, words)| write(step.state, result, words));
    Ok(step.seen)
}

impl<'a> Evaluation<'_, 'a> {
    fn operation(&mut self, operation: &Decoded<'a>, opcode: Opcode) {
        let name = operation.name;
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        self.follow_exec(operation);
        match operation.words.operands[..] {
            [] => {}
            _ if has(&["prefetch"]) => {}
            _ if has(&["load", "read"]) && opcode.is(OpcodeFlags::MAY_LOAD) => {
                memory::load(operation, self.state)
            }
            _ if has(&["store", "write"]) && opcode.is(OpcodeFlags::MAY_STORE) => {
                self.seen = memory::store(operation, self.state);
            }
            _ if opcode.is(OpcodeFlags::MAY_STORE | OpcodeFlags::DS) => self.opaque(operation, opcode),
            [.., a, b] if name.starts_with("cmp") || name.starts_with("bitcmp") => {
                self.compare(operation, [a, b])
            }
            [a, b] if name == "swap" => {
                self.writes = vec![(a, words_of(self.state, &b)), (b, words_of(self.state, &a))]
            }
            [result, value, lane] if name == "writelane" => {
                self.state
                    .set(self.lane(&result, &lane), value_of(self.state, &value, operation.input) as u32);
            }
            [result, from, lane]
                if name == "readlane" && self.state.find(self.lane(&from, &lane)).is_some() =>
            {
                self.writes.push((result, vec![self.state.get(self.lane(&from, &lane))]));
            }
            [result, ..] => match self.compute(operation, &result) {
                Some(value) => self.writes.push((result, vec![value as u32, (value >> 32) as u32])),
                None => self.opaque(operation, opcode),
            },
        }
    }

    /// LLVM's forms of a divergent `if`, `else` and their end. Anything else only makes the builds seem to differ.
    fn follow_exec(&mut self, operation: &Decoded) {
        let register = |index: usize| match operation.words.operands.get(index)?.value {
            Value::Register(register) => Some(register),
            _ => None,
        };
        let writes_exec = register(0).is_some_and(|result| result.overlaps(PhysicalRegister::EXEC));
        self.state.all_active &= !writes_exec;
        match operation.name {
            name if name == "and_saveexec" || name.starts_with("cmpx") => self.state.begin_if(),
            "mov" | "and" if writes_exec => self.state.begin_if(),
            "or_saveexec" | "andn2_saveexec" | "and_not1_saveexec" if register(1).is_some() => {
                self.state.begin_else();
                self.state.all_active = operation.name == "or_saveexec";
            }
            "or" if writes_exec => self.state.end_if(),
            _ => {}
        }
    }

    fn lane(&self, register: &Written, lane: &Written) -> Location {
        let first = if let Value::Register(register) = register.value { register.first } else { u16::MAX };
        Location::Lane(first, value_of(self.state, lane, Format("b32")))
    }

    /// The mask that it writes is never looked at.
    fn compare(&mut self, operation: &Decoded, sources: [Written; 2]) {
        let (kind, predicate) = (operation.input, operation.name.split_once('_').unwrap_or_default().1);
        if kind.is_float() {
            let [a, b] = [0, 1].map(|index| {
                let high = operation.flag("op_sel", index) == Some(true);
                kind.decode(operation.select(self.state, &sources[index], index, kind, high))
            });
            self.seen.push(float::comparison(predicate, a, b));
        }
    }
}

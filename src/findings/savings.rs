//! The modelled cycles that weaker waits save one wave.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, Instruction, Origin};
use crate::isa::{Cpu, Opcode, Waits, encode_waits};
use crate::timing::{Parameters, Program, Timeline};

/// By wait, for a trip of its innermost loop, or else for its block. Each is timed twice, with no wait weakened and
/// with all, and a wait is given the part of the lead that no later stall takes back.
pub(super) fn savings(
    function: &Function,
    cpu: Cpu,
    enough: &FxHashMap<Origin, &Waits>,
) -> FxHashMap<Origin, u32> {
    let mut saved = FxHashMap::default();
    if enough.is_empty() {
        return saved;
    }
    let loops = function.cfg().innermost_loops();
    let mut looped: Vec<BlockId> = loops.concat();
    looped.sort_unstable();
    let others = function.blocks.indices().filter(|block| looped.binary_search(block).is_err());
    let parameters = Parameters::of(cpu);
    for (blocks, repeats) in
        loops.into_iter().map(|own| (own, true)).chain(others.map(|block| (vec![block], false)))
    {
        let mut code: Vec<&Instruction> =
            blocks.iter().flat_map(|&block| &function.blocks[block].instructions).collect();
        let weakened = |(place, one): (usize, &&Instruction)| {
            let origin = one.origin.filter(|_| one.waits(cpu).is_some())?;
            let (opcode, count) = encode_waits(enough.get(&origin)?, cpu).pop().unzip();
            Some((place, origin, Instruction::new(opcode.unwrap_or(Opcode::KILL), count)))
        };
        let waits: Vec<_> = code.iter().enumerate().filter_map(weakened).collect();
        if waits.is_empty() {
            continue;
        }
        let order: Vec<_> = (0..code.len()).collect();
        let before = Timeline::new(&Program::new(&code, repeats, cpu, parameters), &order);
        waits.iter().for_each(|(place, _, weaker)| code[*place] = weaker);
        let after = Timeline::new(&Program::new(&code, repeats, cpu, parameters), &order);
        let lead_at = |place| (before.cycles_in(0..place) - after.cycles_in(0..place)).max(0);
        let mut kept = lead_at(code.len());
        for (index, (place, origin, _)) in waits.iter().enumerate().rev() {
            let earlier = if index == 0 { 0 } else { kept.min(lead_at(*place)) };
            saved.insert(*origin, (kept - earlier).unsigned_abs());
            kept = earlier;
        }
    }
    saved
}

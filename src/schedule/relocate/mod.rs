//! Sinks and rematerialises cheap instructions towards their uses, when that may gain a wave or avoid a spill.
//!
//! The result is a proposal on a copy of the function, so rolling it back is dropping it.

mod edits;
mod index;
mod safety;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use crate::ir::{BlockId, Function, Instruction, ProgramPoint, VirtualId};
use crate::isa::{Cpu, OpcodeFlags};
use crate::pressure::{LiveSet, Pressure};
use edits::Edits;
use index::{DefUse, virtual_reads};
use safety::Paths;

/// The function with instructions moved, and how many. `None` if no moves look like enough.
pub fn propose(analysis: &Analysis) -> Option<(Function, u32)> {
    let Analysis { function, cpu, liveness, .. } = analysis;
    let limit = analysis.goal.next_limit?;
    let mut peaks: FxHashMap<BlockId, Pressure> = FxHashMap::default();
    for (region, low_pressure) in analysis.regions.iter().zip(&analysis.goal.low_pressure) {
        let peak = peaks.entry(region.block).or_default();
        *peak = peak.max(region.problem.values.peak(low_pressure));
    }
    let crowded = function.blocks.indices().filter_map(|block| {
        let peak = *peaks.get(&block).filter(|peak| peak.exceeds(limit))?;
        Some(Crowded { peak, live: liveness.after(function, block), extended: FxHashSet::default() })
    });
    let mut chooser = Chooser {
        function,
        cpu: *cpu,
        limit,
        crowded: crowded.collect(),
        in_loop: function.cfg().innermost_loops().into_iter().flatten().collect(),
        index: DefUse::new(function),
        paths: Paths::new(function),
        edits: Edits::default(),
    };
    // Users come before what feeds them, so whole chains can follow.
    for (block, body) in function.blocks.iter_enumerated().rev() {
        (0..body.instructions.len())
            .rev()
            .for_each(|index| _ = chooser.consider(ProgramPoint { block, index }));
    }
    let enough = chooser.crowded.iter().all(|crowded| !crowded.peak.exceeds(limit));
    // What only overflows into AGPRs costs a copy, which is no worse than a repeated instruction.
    let spills_to_memory = analysis.goal.waves.is_none() && analysis.goal.peak.vector() > limit.vector();
    let moved = chooser.edits.count();
    (moved > 0 && (enough || spills_to_memory)).then(|| (chooser.edits.apply(function), moved))
}

/// A block that needs more registers than the limit.
struct Crowded {
    /// An estimate, kept up to date as moves are chosen.
    peak: Pressure,
    live: LiveSet,
    /// The inputs of moved instructions, which now outlive it.
    extended: FxHashSet<VirtualId>,
}

impl Crowded {
    fn holds(&self, id: VirtualId) -> bool {
        self.live.lanes(id) != 0 || self.extended.contains(&id)
    }
}

struct Chooser<'a> {
    function: &'a Function,
    cpu: Cpu,
    limit: Pressure,
    crowded: Vec<Crowded>,
    in_loop: FxHashSet<BlockId>,
    index: DefUse,
    paths: Paths<'a>,
    edits: Edits,
}

impl Chooser<'_> {
    /// Moves the instruction at `from` to each other block that reads it, if that is safe and helps.
    fn consider(&mut self, from: ProgramPoint) -> Option<()> {
        let instruction = from.of(self.function);
        let result = safety::sole_result(instruction, &self.index)?;
        let (saved, limit) = (self.size(result), self.limit);
        let relieves = |crowded: &Crowded| {
            crowded.holds(result) && (crowded.peak - saved).excess(limit) < crowded.peak.excess(limit)
        };
        if !self.crowded.iter().any(relieves) {
            return None;
        }
        let sites = self.index.sites(self.function, result, from.block)?;
        let stays = self.index.is_read_in(result, from.block);
        let inputs: FxHashSet<VirtualId> = virtual_reads(instruction).collect();
        let is_hot = |site: &ProgramPoint| self.in_loop.contains(&site.block);
        if !self.is_cheap(instruction, sites.len() + usize::from(stays))
            || !inputs.is_empty() && sites.iter().any(is_hot)
            || inputs.iter().any(|&input| self.edits.has_moved(input))
        {
            return None;
        }
        let added = |crowded: &Crowded| {
            let newly_live = inputs.iter().filter(|&&input| !crowded.holds(input));
            newly_live.fold(Pressure::default(), |sum, &input| sum + self.size(input))
        };
        let changes: Vec<_> = self
            .crowded
            .iter()
            .map(|crowded| crowded.holds(result).then(|| added(crowded) - saved))
            .collect();
        if changes.iter().flatten().any(|change| change.weight() > 0)
            || !sites.iter().all(|&site| self.paths.allow(from, site, &self.index))
        {
            return None;
        }
        for (crowded, change) in self.crowded.iter_mut().zip(changes) {
            if let Some(change) = change {
                crowded.peak += change;
                crowded.extended.extend(&inputs);
            }
        }
        self.index.move_reader(&inputs, (!stays).then_some(from), &sites);
        self.edits.relocate(from, result, sites, stays);
        Some(())
    }

    /// Plain arithmetic may be repeated. A load may only sink, and then costs nothing more.
    fn is_cheap(&self, instruction: &Instruction, instances: usize) -> bool {
        const SLOW: OpcodeFlags = OpcodeFlags::MATRIX.union(OpcodeFlags::TRANS).union(OpcodeFlags::MAY_LOAD);
        /// Above the latency of plain arithmetic on every CPU, and below that of any access.
        const MAX_LATENCY: u16 = 8;
        let is_quick = !instruction.is(SLOW) && instruction.timing(self.cpu).latency <= MAX_LATENCY;
        is_quick || instruction.may_load() && instances == 1
    }

    fn size(&self, id: VirtualId) -> Pressure {
        let register = self.function.registers[id];
        Pressure::of(register.bank, register.lanes)
    }
}

//! Waits that are stricter than any source needs.
//!
//! A wait may leave an access in flight if, on every path, a later wait completes it before anything can tell. Fences
//! do not show in finished code, so any barrier, call or access that it could be ordered with can tell. The later
//! wait is then pinned, so that all waits can be weakened together.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::in_flight::touched;
use super::traffic::is_unseen;
use super::{Pending, Traffic};
use crate::ir::{BlockId, Instruction, Issued};
use crate::isa::{Counter, Opcode, OpcodeFlags, Waits};

/// An access that no wait completes within so many instructions is taken to be needed.
const LONGEST_SEARCH: usize = 512;

/// A wait of the code.
pub struct Judged<'f> {
    pub wait: Issued<'f>,
    /// If it is too strict: the counts that would do.
    pub enough: Option<Waits>,
}

struct Weakener<'a, 'f> {
    traffic: &'a Traffic<'f>,
    /// By the step of a wait and a counter: the count that it now has, if that is not its own.
    counts: FxHashMap<(usize, u8), u32>,
    /// The weakest that others rely on it to have.
    pins: FxHashMap<(usize, u8), u32>,
}

/// Every wait, in layout order.
pub fn judge_waits<'f>(traffic: &Traffic<'f>) -> Vec<Judged<'f>> {
    let mut weakener = Weakener { traffic, counts: FxHashMap::default(), pins: FxHashMap::default() };
    let is_opaque =
        !traffic.is_exact || traffic.steps.iter().any(|step| step.instruction.indexes_registers());
    // Those that stall come first. One with nothing to wait for can then take over their work, at no cost.
    let mut idle = Vec::new();
    for &block in traffic.function.cfg().reverse_postorder().iter().filter(|_| !is_opaque) {
        traffic.walk(block, |step, state| {
            for (counter, count) in traffic.steps[step].instruction.waits(traffic.cpu).unwrap_or_default() {
                let reached = |one: &&Pending| one.counter == counter && one.most >= count;
                let mut completed: Vec<_> = state.iter().filter(reached).collect();
                completed.sort_by_key(|one| one.count);
                let is_in_order = !state.is_out_of_order(counter);
                if completed.is_empty() && (is_in_order || count == 0) {
                    idle.push((step, counter));
                } else if is_in_order || count == 0 {
                    weakener.weaken(block, step, (counter, count), &completed, is_in_order);
                }
            }
        });
    }
    let stalls_less: Vec<usize> = weakener.counts.keys().map(|key| key.0).collect();
    for (step, counter) in idle {
        weakener.set(step, counter, u32::MAX);
    }
    weakener.results(stalls_less)
}

impl<'f> Weakener<'_, 'f> {
    /// `completed` is sorted, the newest first.
    fn weaken(
        &mut self,
        block: BlockId,
        step: usize,
        wait: (Counter, u32),
        completed: &[&Pending],
        is_in_order: bool,
    ) {
        let ((counter, own), mut pins) = (wait, Vec::new());
        let needed = completed.iter().map(|one| (one, one.count.max(own))).find(|&(one, count)| {
            self.later_waits(one, count, block, step).map(|later| pins.push((count, later))).is_none()
        });
        let enough = needed.map_or(u32::MAX, |(_, count)| if is_in_order { count } else { own });
        let enough = enough.min(self.pins.get(&(step, counter as u8)).copied().unwrap_or(u32::MAX));
        if enough == own || !is_in_order && enough != u32::MAX {
            return;
        }
        for (later, count) in pins.into_iter().filter(|pin| pin.0 < enough).flat_map(|pin| pin.1) {
            self.pins.entry((later, counter as u8)).and_modify(|pin| *pin = count.min(*pin)).or_insert(count);
        }
        self.set(step, counter, enough);
    }

    fn set(&mut self, step: usize, counter: Counter, count: u32) {
        let key = (step, counter as u8);
        self.counts.insert(key, self.pins.get(&key).map_or(count, |pin| count.min(*pin)));
    }

    fn count_of(&self, step: usize, (counter, own): (Counter, u32)) -> Option<u32> {
        Some(self.counts.get(&(step, counter as u8)).copied().unwrap_or(own))
            .filter(|&count| count != u32::MAX)
    }

    /// If an access stays in flight past the wait at `start`: the waits that then complete it, each with the weakest
    /// count that does. `None` if something can tell before.
    fn later_waits(
        &self,
        access: &Pending,
        count: u32,
        block: BlockId,
        start: usize,
    ) -> Option<SmallVec<[(usize, u32); 2]>> {
        let Traffic { steps, blocks, function, cpu, .. } = self.traffic;
        // The last count also stands for all that are beyond it.
        let last = access.counter.limit(*cpu) - 1;
        let (mut waits, mut work, mut seen) = (SmallVec::new(), 0, FxHashMap::default());
        let mut open =
            Vec::from_iter((!is_unseen(access) && count < last).then_some((block, start + 1, count)));
        open.first()?;
        'paths: while let Some((block, first, mut count)) = open.pop() {
            for (step, &Issued { instruction: one, .. }) in (first..).zip(&steps[first..blocks[block].end]) {
                work += 1;
                if work > LONGEST_SEARCH || step == start {
                    return None;
                } else if let Some(own) = one.waits(*cpu) {
                    let own = own.into_iter().find(|wait| wait.0 == access.counter);
                    if own.and_then(|own| self.count_of(step, own)).is_some_and(|own| own <= count) {
                        waits.push((step, count));
                        continue 'paths;
                    } else if !access.in_order && one.waits(*cpu)?.iter().any(|wait| wait.1 > 0) {
                        return None;
                    }
                } else if one.opcode == Some(Opcode::S_ENDPGM) {
                    continue 'paths;
                } else if can_tell(one, access) {
                    return None;
                } else if access.in_order && one.counters(*cpu) == [access.counter] {
                    count = last.min(count + 1);
                }
            }
            let successors = &function.blocks[block].successors;
            work += successors.first().map(|_| successors.len())?;
            for &next in successors {
                if seen.get(&next).is_none_or(|&known| count < known) {
                    seen.insert(next, count);
                    open.push((next, blocks[next].start, count));
                }
            }
        }
        Some(waits)
    }

    /// A wait that stalls as long as before is worth a note only if all of it can go.
    fn results(&self, mut stalls_less: Vec<usize>) -> Vec<Judged<'f>> {
        let Traffic { steps, cpu, .. } = self.traffic;
        stalls_less.sort_unstable();
        // The counter of exports is not followed.
        let may_export = steps
            .iter()
            .map(|step| step.instruction)
            .any(|one| one.is(OpcodeFlags::EXP | OpcodeFlags::CALL) || one.is_gds() || one.leaves_function());
        let judged = |(step, &wait): (usize, &Issued<'f>)| {
            let own = wait.instruction.waits(*cpu)?;
            let enough: Waits =
                own.iter().filter_map(|&one| Some((one.0, self.count_of(step, one)?))).collect();
            let is_worth = !own.is_empty() && enough.is_empty() || stalls_less.binary_search(&step).is_ok();
            let is_known = !may_export || !wait.instruction.waits_for_exports(*cpu);
            Some(Judged { wait, enough: (is_worth && is_known).then_some(enough) })
        };
        steps.iter().enumerate().filter_map(judged).collect()
    }
}

/// Whether it can matter to `one` that the access is still in flight.
fn can_tell(one: &Instruction, pending: &Pending) -> bool {
    let is_plain_lds = |one: &Instruction| one.is(OpcodeFlags::DS) && !one.is_gds();
    let is_plain_load = |one: &Instruction| {
        one.is(OpcodeFlags::VMEM)
            && one.loaded().is_some()
            && !one.is(OpcodeFlags::MAY_STORE)
            && !one.opcode.is_some_and(Opcode::is_generic_access)
            && !one.has_cache_policy()
    };
    if pending.result.is_some_and(|result| touched(one).any(|(register, _)| register.overlaps(result))) {
        true
    } else if one.is(OpcodeFlags::VMEM | OpcodeFlags::DS | OpcodeFlags::SMRD) {
        !(is_plain_lds(one) && is_plain_lds(pending.access)
            || is_plain_load(one) && is_plain_load(pending.access))
    } else {
        // A clock, a message or a barrier; but not a mask that is saved.
        let is_harmless = matches!(one.opcode, Some(Opcode::S_NOP | Opcode::S_SETPRIO))
            || one.opcode.is_some_and(|opcode| opcode.name().contains("SAVEEXEC"));
        one.is(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::CALL) && !is_harmless || one.leaves_function()
    }
}

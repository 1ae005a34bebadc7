//! What has completed: no access may be in flight at a point where the input was sure that it was not.
//!
//! Both functions are run against the wait counters, on all paths. The points are barriers, waits, fences and ordered
//! stores; stores that could overtake the access; and the instructions that touch what inline assembly loads, since
//! LLVM will not wait there. Of LLVM's own waits only the surest are counted: at the first touch of a load's result,
//! for that load, and for those before it on its counter if it was issued in the same block.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::matching::Matching;
use super::{Fault, Violation};
use crate::ir::{BlockId, Function, Instruction, OperandFlags, Origin, Register};
use crate::isa::{Bank, Counter, Cpu, Opcode, OpcodeFlags};

/// An access on one counter: its statement's origin, and its own within inline assembly.
type AccessKey = (Option<Origin>, Option<Origin>, Counter);

#[derive(Clone, Copy)]
struct OpenAccess<'a> {
    access: &'a Instruction,
    /// The fewest in-order accesses since; `None` if it is not in order itself.
    followers: Option<u32>,
    /// When it was issued in this block, counted from 1; 0 if before the block.
    time: usize,
}

type OpenAccesses<'a> = BTreeMap<AccessKey, OpenAccess<'a>>;

/// For each point, the accesses that matter there and may be in flight.
type Seen<'a> = FxHashMap<Option<Origin>, (BlockId, &'a Instruction, BTreeMap<AccessKey, &'a Instruction>)>;

pub fn check(matching: &Matching, cpu: Cpu, violations: &mut Vec<Violation>) {
    if matching.changed.is_empty() || !has_points(matching.before, cpu) {
        return;
    }
    let (before, after) =
        (in_flight_at_points(matching.before, cpu), in_flight_at_points(matching.after, cpu));
    for point in matching.after.instructions() {
        let Some((block, _, open)) = after.get(&point.origin) else { continue };
        let was_open =
            |key: &AccessKey| before.get(&point.origin).is_some_and(|(.., open)| open.contains_key(key));
        let is_fault = |(key, access): &(&AccessKey, &&Instruction)| {
            !was_open(key)
                && (key.1.is_some()
                    || is_checkpoint(point, cpu)
                    || matching.before.may_conflict(access, point))
        };
        if let Some((_, access)) = open.iter().find(is_fault) {
            violations.push(Violation::new(Fault::InFlight, *block, [point, *access]));
        }
    }
}

/// Most kernels have only barriers that stand right after their fences, and plain accesses.
fn has_points(function: &Function, cpu: Cpu) -> bool {
    function.blocks.iter().any(|block| {
        let mut is_fenced = false;
        block.instructions.iter().any(|one| {
            let is_point = if one.releases_lds { false } else { is_checkpoint(one, cpu) && !is_fenced };
            is_fenced =
                one.releases_lds || is_fenced && one.members().all(|member| member.counters(cpu).is_empty());
            is_point
                || one.inline_asm.is_some()
                || one.is(OpcodeFlags::LDS_DMA)
                || one.is(OpcodeFlags::SMRD) && !one.is_invariant_load()
        })
    })
}

fn is_checkpoint(instruction: &Instruction, cpu: Cpu) -> bool {
    let is_visible = |one: &Instruction| {
        one.signals_barrier()
            || one.waits(cpu).is_some()
            || one.may_store()
            || one.opcode == Some(Opcode::ATOMIC_FENCE)
    };
    instruction.is_ordered() && instruction.issues_any(is_visible)
}

fn in_flight_at_points(function: &Function, cpu: Cpu) -> Seen<'_> {
    let mut starts: IndexVec<BlockId, OpenAccesses> =
        function.blocks.iter().map(|_| OpenAccesses::new()).collect();
    let (mut seen, mut stale) = (Seen::default(), vec![true; starts.len()]);
    while let Some(block) = stale.iter().position(|&stale| stale).map(BlockId::new) {
        stale[block.index()] = false;
        let mut state = starts[block].clone();
        for (time, instruction) in (1..).zip(&function.blocks[block].instructions) {
            let open = step(&mut state, instruction, time, cpu);
            if !open.is_empty() {
                seen.entry(instruction.origin)
                    .or_insert((block, instruction, BTreeMap::new()))
                    .2
                    .extend(open);
            }
        }
        for &next in &function.blocks[block].successors {
            for (key, open) in &state {
                if starts[next].get(key).is_none_or(|known| known.followers > open.followers) {
                    starts[next].insert(*key, OpenAccess { time: 0, ..*open });
                    stale[next.index()] = true;
                }
            }
        }
    }
    seen
}

/// Takes the state past an instruction, and returns the accesses that matter to it and are in flight.
fn step<'a>(
    state: &mut OpenAccesses<'a>,
    instruction: &'a Instruction,
    time: usize,
    cpu: Cpu,
) -> Vec<(AccessKey, &'a Instruction)> {
    let mut open = Vec::new();
    let is_touched = |one: &OpenAccess| {
        one.access.loaded().is_some_and(|result| touches(instruction, result, one.access, cpu))
    };
    for (key, load) in
        state.iter().filter(|(_, one)| is_touched(one)).map(|(key, one)| (*key, *one)).collect::<Vec<_>>()
    {
        if key.1.is_some() {
            open.push((key, load.access));
            continue;
        }
        let covers = |other: &OpenAccess| {
            load.time > 0 && other.time < load.time && load.followers.and(other.followers).is_some()
        };
        state.retain(|other, own| *other != key && !(other.2 == key.2 && other.1.is_none() && covers(own)));
    }
    if instruction.is(OpcodeFlags::CALL) {
        state.clear();
    } else if instruction.releases_lds {
        state.retain(|key, one| key.2 != Counter::Lds && (key.1.is_some() || one.access.is_invariant_load()));
        return open;
    }
    let (is_checkpoint, mut is_looked_at) = (is_checkpoint(instruction, cpu), false);
    let overtaken = match () {
        () if instruction.is(OpcodeFlags::LDS_DMA) => OpcodeFlags::DS,
        () if instruction.is(OpcodeFlags::VMEM) && instruction.may_store() => OpcodeFlags::SMRD,
        () => OpcodeFlags::empty(),
    };
    let mut look = |state: &OpenAccesses<'a>| {
        if (is_checkpoint || !overtaken.is_empty()) && !std::mem::replace(&mut is_looked_at, true) {
            let matters = |one: &OpenAccess| {
                one.access.touches_mutable_memory() && (is_checkpoint || one.access.is(overtaken))
            };
            open.extend(
                state
                    .iter()
                    .filter(|(key, one)| matters(one) && (is_checkpoint || key.1.is_none()))
                    .map(|(key, one)| (*key, one.access)),
            );
        }
    };
    instruction.for_each_issued(|issued, member| match issued.waits(cpu) {
        Some(waits) => {
            let is_left = |key: &AccessKey, one: &OpenAccess| {
                waits.iter().all(|wait| wait.0 != key.2 || one.followers.unwrap_or(0) < wait.1)
            };
            state.retain(|key, one| is_left(key, one));
        }
        None => {
            look(state);
            raise(
                state,
                (member.origin, issued.origin.filter(|_| member.inline_asm.is_some())),
                issued,
                time,
                cpu,
            );
        }
    });
    look(state);
    open
}

fn raise<'a>(
    state: &mut OpenAccesses<'a>,
    origins: (Option<Origin>, Option<Origin>),
    access: &'a Instruction,
    time: usize,
    cpu: Cpu,
) {
    for &counter in access.counters(cpu) {
        let followers = access.opcode.filter(|opcode| opcode.completes_in_order(cpu)).map(|_| 0);
        let earlier = state.iter_mut().filter(|(key, _)| key.2 == counter && followers.is_some());
        earlier
            .filter_map(|(_, one)| one.followers.as_mut())
            .for_each(|count| *count = counter.limit(cpu).min(*count + 1));
        state.insert((origins.0, origins.1, counter), OpenAccess { access, followers, time });
    }
}

/// Whether the instruction reads `result`, or writes it other than as a load that follows `load` in order.
fn touches(instruction: &Instruction, result: Register, load: &Instruction, cpu: Cpu) -> bool {
    instruction.members().filter(|member| !member.own_flags().contains(OpcodeFlags::META)).any(|member| {
        let in_order = |one: &Instruction| one.opcode.is_some_and(|opcode| opcode.completes_in_order(cpu));
        let follows = || {
            let counters = member.counters(cpu);
            counters == load.counters(cpu)
                && in_order(member)
                && in_order(load)
                && counters.iter().all(|counter| counter.writes_in_order(cpu))
        };
        let is_real =
            |flags: OperandFlags| !flags.contains(OperandFlags::IMPLICIT) || result.bank() == Bank::Special;
        let mut operands =
            member.registers().filter(|own| own.register.overlaps(result) && is_real(own.flags));
        operands.any(|own| {
            let is_result = own.is_def()
                || member.loaded() == Some(own.register)
                    && member.opcode.is_some_and(|opcode| opcode.name().contains("D16"));
            (own.is_def() || own.reads()) && !(is_result && follows())
        })
    })
}

//! Proposes groups: the author's with corrected counts, or those that spell out an order.

use std::collections::BTreeMap;

use super::pattern::{self, Call, Piece};
use crate::graph::NodeId;
use crate::isa::class::{ALU, SALU, TRANS, VALU};
use crate::pipeline::{self, Pipeline};
use crate::schedule::supply::{self, COUNTED, Tally};

/// The mask bits that take instructions which nobody counts.
const ARITHMETIC: u32 = ALU | SALU | TRANS | VALU;

/// The author's pattern, stretched or shrunk to the instructions that there are. Dependences are not considered.
pub fn rescaled(calls: &[Call], classes: &[u32]) -> Vec<Call> {
    let present = supply::tally(classes.iter().map(|&own| (own, 1)));
    let asked = slots(calls);
    let stale = asked.iter().filter_map(|(&mask, &slots)| {
        let is_shared = |own: u32| asked.keys().any(|&other| other != mask && other & own != 0);
        let answering = || present.iter().filter(|&(own, _)| own & mask != 0);
        let count: u64 = answering().map(|(_, count)| count).sum();
        let is_wrong = count < slots || count > slots && answering().all(|(own, _)| own & COUNTED != 0);
        (is_wrong && !answering().any(|(&own, _)| is_shared(own)) && !spans_pipelines(calls, mask, count))
            .then_some((mask, count))
    });
    let stale: Tally = stale.collect();
    let mut pieces = pattern::fold(calls);
    for piece in &mut pieces {
        let Piece::Loop(body, repeats) = piece else { continue };
        // A loop runs once for each few of an access that no other part of the pattern asks for.
        let own = slots(&pattern::unfold(body)).into_iter();
        let own = own.filter(|&(mask, slots)| slots > 0 && slots * *repeats as u64 == asked[&mask]);
        let needed = own
            .filter(|(mask, _)| mask & ARITHMETIC == 0)
            .map(|(mask, slots)| stale.get(&mask).map_or(*repeats, |count| count.div_ceil(slots) as usize));
        *repeats = needed.filter(|&repeats| repeats > 0).min().unwrap_or(*repeats);
    }
    let mut calls = pattern::unfold(&pieces);
    stale.iter().for_each(|(&mask, &count)| share_out(&mut calls, mask, count));
    calls.retain(|call| call.size > 0);
    calls
}

/// An instruction may serve several pipelines, so together they may ask for more than there is.
fn spans_pipelines(calls: &[Call], mask: u32, count: u64) -> bool {
    let mut by_pipeline = BTreeMap::<i64, u64>::new();
    for call in calls.iter().filter(|call| call.mask == mask) {
        *by_pipeline.entry(call.sync_id).or_default() += u64::from(call.size);
    }
    by_pipeline.values().sum::<u64>() > count && by_pipeline.values().all(|&slots| slots <= count)
}

fn slots(calls: &[Call]) -> Tally {
    supply::tally(calls.iter().map(|call| (call.mask, call.size.into())))
}

/// Makes the groups of `mask` add up to `count`. Those that were largest take up the difference, evenly.
fn share_out(calls: &mut [Call], mask: u32, count: u64) {
    let mut sizes: Vec<_> =
        calls.iter_mut().filter(|call| call.mask == mask).map(|call| &mut call.size).collect();
    sizes.iter_mut().for_each(|size| **size = (**size).min(count as u32));
    let mut total: u64 = sizes.iter().map(|size| u64::from(**size)).sum();
    while total != count {
        let Some(largest) = sizes.iter().map(|size| **size).max() else { return };
        let (grows, steps) = (total < count, total.abs_diff(count) as usize);
        let mut own: Vec<_> = sizes.iter_mut().filter(|size| ***size == largest).collect();
        if !grows {
            own.reverse();
        }
        for size in own.into_iter().take(steps) {
            (**size, total) = if grows { (**size + 1, total + 1) } else { (**size - 1, total - 1) };
        }
    }
}

/// A filled slot. Neighbours of one pipeline with the same mask and tag make a group.
#[derive(Clone, Copy)]
struct FilledSlot {
    sync_id: i64,
    place: usize,
    mask: u32,
    tag: Option<u32>,
}

/// The groups cut to what `order` fills, and widened for what would then be left over. `order` fills them all.
pub fn trimmed(pipelines: &[Pipeline], classes: &[u32], order: &[NodeId]) -> Vec<Call> {
    let (mut filled, mut taken) = (Vec::new(), vec![false; order.len()]);
    for pipeline in pipelines {
        let groups = pipeline::assign(pipeline, order);
        for (place, node) in order.iter().enumerate() {
            let Some(group) = groups[node.index()] else { continue };
            let mask = pipeline.groups[group as usize].mask;
            filled.push(FilledSlot { sync_id: pipeline.sync_id, place, mask, tag: Some(group) });
            taken[place] = true;
        }
    }
    let mut slots = supply::tally(filled.iter().map(|slot| (slot.mask, 1)));
    let is_requested = |own: u32| own & COUNTED != 0 && slots.keys().any(|mask| mask & own != 0);
    let requested = supply::tally(classes.iter().filter(|&&own| is_requested(own)).map(|&own| (own, 1)));
    // Widening a group that is already there keeps the pattern's shape, so that comes first.
    for may_add_group in [false, true] {
        let mut surplus = supply::deficits(&requested, &slots);
        for (place, node) in order.iter().enumerate() {
            let own = classes[node.index()];
            if taken[place] || surplus.iter().all(|surplus| !surplus.kinds.contains(&own)) {
                continue;
            }
            let Some(slot) = slot_at(&filled, place, own, may_add_group) else { continue };
            filled.insert(index_of(&filled, slot.sync_id, place), slot);
            taken[place] = true;
            *slots.entry(slot.mask).or_default() += 1;
            surplus = supply::deficits(&requested, &slots);
        }
    }
    let groups =
        filled.chunk_by(|one, next| (one.sync_id, one.mask, one.tag) == (next.sync_id, next.mask, next.tag));
    groups.map(|own| Call { mask: own[0].mask, size: own.len() as u32, sync_id: own[0].sync_id }).collect()
}

fn index_of(filled: &[FilledSlot], sync_id: i64, place: usize) -> usize {
    filled.partition_point(|slot| (slot.sync_id, slot.place) < (sync_id, place))
}

/// A slot for an instruction of `classes` where it stands: in a neighbour's group, or else in a new one.
fn slot_at(filled: &[FilledSlot], place: usize, classes: u32, may_add_group: bool) -> Option<FilledSlot> {
    let answers = |slot: &&FilledSlot| slot.mask & classes != 0;
    let neighbour = filled.chunk_by(|one, next| one.sync_id == next.sync_id).find_map(|own| {
        let index = index_of(own, own[0].sync_id, place);
        own[index.saturating_sub(1)..own.len().min(index + 1)].iter().find(answers)
    });
    let new = || {
        filled.iter().filter(|_| may_add_group).find(answers).map(|like| FilledSlot { tag: None, ..*like })
    };
    neighbour.copied().or_else(new).map(|slot| FilledSlot { place, ..slot })
}

/// One pipeline that spells out the matrix and memory instructions of `order`.
pub fn spelled_out(classes: &[u32], order: &[NodeId]) -> Vec<Call> {
    let counted = order.iter().map(|node| classes[node.index()]).filter(|own| own & COUNTED != 0);
    let masks: Vec<_> = counted.map(pattern::narrowest).collect();
    masks.chunk_by(u32::eq).map(|run| Call { mask: run[0], size: run.len() as u32, sync_id: 0 }).collect()
}

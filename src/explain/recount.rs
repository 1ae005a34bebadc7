//! Proposes groups: the author's with corrected counts, or those that spell out an order.

use super::pattern::{self, Call, Piece};
use crate::graph::NodeId;
use crate::pipeline::{self, Barrier, Pipeline};
use crate::report::supply::{self, COUNTED, Leftovers, Tally};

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
            .filter(|(mask, _)| mask & COUNTED_MASKS != 0)
            .map(|(mask, slots)| stale.get(&mask).map_or(*repeats, |count| count.div_ceil(slots) as usize));
        *repeats = needed.filter(|&repeats| repeats > 0).min().unwrap_or(*repeats);
    }
    let mut calls = pattern::unfold(&pieces);
    stale.iter().for_each(|(&mask, &count)| share_out(&mut calls, mask, count));
    calls.retain(|call| call.size > 0);
    calls
}

/// The masks that ask for matrix or memory instructions alone.
const COUNTED_MASKS: u32 = {
    use crate::isa::class::{ALL, ALU, SALU, TRANS, VALU};
    ALL & !(ALU | SALU | TRANS | VALU)
};

/// An instruction may serve several pipelines, so together they may ask for more than there is.
fn spans_pipelines(calls: &[Call], mask: u32, count: u64) -> bool {
    let own = || calls.iter().filter(|call| call.mask == mask);
    let in_pipeline =
        |id| own().filter(|call| call.sync_id == id).map(|call| u64::from(call.size)).sum::<u64>();
    let total: u64 = own().map(|call| u64::from(call.size)).sum();
    total > count && own().all(|call| in_pipeline(call.sync_id) <= count)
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

/// One group, with the place in the order at which it starts.
struct Placed {
    call: Call,
    first: usize,
    last: usize,
}

/// The groups cut to what `order` fills, and widened for what would then be left over. `order` fills them all.
pub fn trimmed(pipelines: &[Pipeline], classes: &[u32], order: &[NodeId]) -> Vec<Call> {
    let (mut placed, mut taken) = (Vec::<Placed>::new(), vec![false; order.len()]);
    for pipeline in pipelines {
        let (groups, mut current) = (pipeline::assign(pipeline, order), None);
        for (place, node) in order.iter().enumerate() {
            let Some(group) = groups[node.index()] else { continue };
            if current.replace(group) != Some(group) {
                let call =
                    Call { mask: pipeline.groups[group as usize].mask, size: 0, sync_id: pipeline.sync_id };
                placed.push(Placed { call, first: place, last: place });
            }
            let own = placed.last_mut().expect("one was just added");
            (own.call.size, own.last, taken[place]) = (own.call.size + 1, place, true);
        }
    }
    let mut left = leftovers(&placed, classes);
    for may_add_group in [false, true] {
        for (place, node) in order.iter().enumerate() {
            let own = classes[node.index()];
            if left > 0 && !taken[place] && own & COUNTED != 0 {
                taken[place] = absorb(&mut placed, place, own, may_add_group, |placed| {
                    let now = leftovers(placed, classes);
                    let helps = now < left;
                    left = left.min(now);
                    helps
                });
            }
        }
    }
    placed.into_iter().map(|own| own.call).collect()
}

fn leftovers(placed: &[Placed], classes: &[u32]) -> u32 {
    let barriers: Vec<Barrier> = placed.iter().map(|own| own.call.below(classes.len())).collect();
    Leftovers::new(classes, &barriers).count()
}

/// Gives the instruction at `place` a slot where it stands, and keeps that if it `helps`.
fn absorb(
    placed: &mut Vec<Placed>,
    place: usize,
    classes: u32,
    may_add_group: bool,
    mut helps: impl FnMut(&[Placed]) -> bool,
) -> bool {
    let in_pipeline = |index: usize, id: i64| placed.get(index).filter(|other| other.call.sync_id == id);
    let answers = |own: &Placed| own.call.mask & classes != 0;
    let is_beside = |index: usize| {
        let id = placed[index].call.sync_id;
        in_pipeline(index.wrapping_sub(1), id).is_none_or(|earlier| earlier.last < place)
            && in_pipeline(index + 1, id).is_none_or(|later| place < later.first)
    };
    if let Some(index) = (0..placed.len()).find(|&index| answers(&placed[index]) && is_beside(index)) {
        placed[index].call.size += 1;
        let (kept, own) = (helps(placed), &mut placed[index]);
        match kept {
            true => (own.first, own.last) = (own.first.min(place), own.last.max(place)),
            false => own.call.size -= 1,
        }
        return kept;
    }
    let Some(like) = placed.iter().find(|own| may_add_group && answers(own)).map(|own| own.call) else {
        return false;
    };
    // Inside another group's span it cannot stay; the next solve moves it to that group's end.
    let index = placed.partition_point(|own| (own.call.sync_id, own.first) < (like.sync_id, place));
    placed.insert(index, Placed { call: Call { size: 1, ..like }, first: place, last: place });
    let kept = helps(placed);
    if !kept {
        placed.remove(index);
    }
    kept
}

/// One pipeline that spells out the matrix and memory instructions of `order`.
pub fn spelled_out(classes: &[u32], order: &[NodeId]) -> Vec<Call> {
    let counted = order.iter().map(|node| classes[node.index()]).filter(|own| own & COUNTED != 0);
    let masks: Vec<_> = counted.map(pattern::narrowest).collect();
    masks.chunk_by(u32::eq).map(|run| Call { mask: run[0], size: run.len() as u32, sync_id: 0 }).collect()
}

//! LDS accesses that are in flight while another may reach the same bytes.
//!
//! A barrier waits for no counter. So what is in flight there races with whatever any wave does before its next
//! barrier, and a load to LDS also with its own wave's accesses. Kernels that keep several buffers do this on purpose.
//! A race is therefore no finding if the addresses are surely apart, an error if they surely meet, and else a warning.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::{Reach, reaches};
use super::lack::{LONGEST_PATH, Lack, Rivals};
use super::possible::Paths;
use super::traffic::is_unseen;
use super::{InFlight, Pending, Traffic};
use crate::hazard::{Rule, RuleSet};
use crate::ir::{BlockId, Instruction, LdsEffect};
use crate::isa::{Counter, OpcodeFlags};

/// The search from a barrier ends after this many blocks and accesses. All accesses then count as its rivals.
const LONGEST_SEARCH: usize = 1024;
/// Of the rivals in the whole function, so many are compared by their addresses.
const MOST_COMPARED: usize = 256;

struct Races<'a, 'f> {
    traffic: &'a Traffic<'f>,
    rules: RuleSet,
    /// Every step that may touch LDS.
    users: Vec<usize>,
    reaches: OnceCell<FxHashMap<usize, Reach>>,
    shares_barriers: OnceCell<bool>,
    paths: OnceCell<Paths<'a, 'f>>,
}

/// What follows a barrier, up to the next.
struct Interval {
    /// The steps that may touch LDS, each with whether every wave that passes the barrier comes to it.
    users: Vec<(usize, bool)>,
    is_whole: bool,
}

/// In layout order.
pub fn races<'f>(traffic: &Traffic<'f>, rules: RuleSet) -> Vec<Lack<'f>> {
    let users =
        (0..traffic.steps.len()).filter(|&step| effect(traffic.steps[step].instruction).is_some()).collect();
    let races = Races {
        traffic,
        rules,
        users,
        reaches: OnceCell::new(),
        shares_barriers: OnceCell::new(),
        paths: OnceCell::new(),
    };
    let mut found = Vec::new();
    for block in traffic.blocks.indices().filter(|_| !races.users.is_empty()) {
        // The last race with a transfer, and which issue of which access that is.
        let mut last: Option<(usize, (usize, u8))> = None;
        traffic.walk(block, |step, state| {
            if traffic.steps[step].instruction.signals_barrier() {
                return found.extend(races.at_barrier(block, step, state));
            }
            let Some((lack, transfer)) = races.with_own_transfer(block, step, state) else { return };
            let is_repeat = |&(at, known): &(usize, _)| {
                known == transfer && std::ptr::eq(found[at].rule, lack.rule) && lack.site.is_none()
            };
            match last.filter(is_repeat).and_then(|(at, _)| found[at].race.as_mut()) {
                Some(rivals) => rivals.accesses += 1,
                None => {
                    last = Some((found.len(), transfer));
                    found.push(lack);
                }
            }
        });
    }
    found
}

/// What it may do to LDS. Code that cannot be seen may write it.
fn effect(one: &Instruction) -> Option<LdsEffect> {
    if one.is(OpcodeFlags::CALL) || one.leaves_function() {
        Some(LdsEffect::Write)
    } else if one.opcode.is_some_and(|opcode| opcode.is_generic_access()) {
        Some(if one.is(OpcodeFlags::MAY_STORE) { LdsEffect::Write } else { LdsEffect::Read })
    } else {
        one.lds_effect().filter(|_| !one.is_gds())
    }
}

/// What an access in flight is surely not done with.
fn open_effect(pending: &Pending) -> Option<LdsEffect> {
    let is_lds_part = pending.counter == Counter::Lds || pending.access.is(OpcodeFlags::LDS_DMA);
    (pending.doubt.is_none() && !is_unseen(pending) && is_lds_part).then(|| effect(pending.access))?
}

fn writes(effect: LdsEffect) -> bool {
    matches!(effect, LdsEffect::Write | LdsEffect::Fill)
}

impl<'a, 'f> Races<'a, 'f> {
    fn at_barrier(&self, block: BlockId, barrier: usize, state: &InFlight<'f>) -> Vec<Lack<'f>> {
        let interval = OnceCell::new();
        let size = self.traffic.function.attributes.work_group_size;
        let is_one_wave = size.is_some_and(|size| size.1 <= self.traffic.cpu.wave_size());
        let kinds = [
            (Rule::WRITE_AT_BARRIER, LdsEffect::Write),
            (Rule::READ_AT_BARRIER, LdsEffect::Read),
            (Rule::READ_AT_BARRIER, LdsEffect::Drain),
            (Rule::TRANSFER_AT_BARRIER, LdsEffect::Fill),
        ];
        let race = |(rule, kind)| {
            let open: Vec<_> = state.iter().filter(|one| open_effect(one) == Some(kind)).collect();
            let Interval { users, is_whole } =
                open.first().map(|_| interval.get_or_init(|| self.interval(block, barrier)))?;
            let is_sure = |one: &Pending, (user, is_reached_by_all): (usize, bool)| {
                // Only a transfer races with its own wave.
                self.surely_meet(one.id, user)
                    && (kind == LdsEffect::Fill
                        || is_reached_by_all && !is_one_wave && self.shares_barriers())
            };
            let sure =
                open.iter().filter_map(|&one| Some((one, users.iter().find(|&&user| is_sure(one, user))?.0)));
            if let Some(lack) = self.sure_race(block, barrier, state, sure.collect()) {
                return Some(lack);
            }
            let is_rival = |&user: &usize| open.iter().any(|one| self.may_meet(one.id, user));
            let mut rivals: Vec<_> = users.iter().map(|user| user.0).filter(is_rival).collect();
            if rivals.is_empty() && !(*is_whole && self.shares_barriers()) {
                let mut all = self.users.iter().copied().enumerate();
                rivals.extend(
                    all.find(|(place, user)| *place >= MOST_COMPARED || is_rival(user)).map(|found| found.1),
                );
                return self.race(rule, block, barrier, state, &open, &rivals);
            }
            let has_rival = |one: &&Pending| rivals.iter().any(|&user| self.may_meet(one.id, user));
            self.race(
                rule,
                block,
                barrier,
                state,
                &open.iter().copied().filter(has_rival).collect::<Vec<_>>(),
                &rivals,
            )
        };
        kinds.into_iter().filter_map(race).collect()
    }

    /// Transfers land in their order, so one does not race with the next.
    fn with_own_transfer(
        &self,
        block: BlockId,
        user: usize,
        state: &InFlight<'f>,
    ) -> Option<(Lack<'f>, (usize, u8))> {
        let access = self.traffic.steps[user].instruction;
        effect(access).filter(|_| access.counters(self.traffic.cpu).contains(&Counter::Lds))?;
        let is_rival =
            |one: &&Pending| open_effect(one) == Some(LdsEffect::Fill) && self.may_meet(one.id, user);
        let open: Vec<_> = state.iter().filter(is_rival).collect();
        let oldest = open.iter().max_by_key(|one| one.count)?;
        let sure = open.iter().filter(|one| self.surely_meet(one.id, user)).map(|&one| (one, user));
        let lack = self.sure_race(block, user, state, sure.collect());
        let lack =
            lack.or_else(|| self.race(Rule::TRANSFER_IN_FLIGHT, block, user, state, &open, &[user]))?;
        Some((lack, (oldest.id, oldest.trips)))
    }

    /// `pairs` have an access in flight and a step that it surely meets.
    fn sure_race(
        &self,
        block: BlockId,
        at: usize,
        state: &InFlight<'f>,
        pairs: Vec<(&Pending<'f>, usize)>,
    ) -> Option<Lack<'f>> {
        let is_possible = |&&(one, _): &&(&Pending, usize)| {
            let Traffic { steps, .. } = self.traffic;
            let paths = self.paths.get_or_init(|| Paths::new(self.traffic));
            paths.can_be_in_flight(one, steps[at].instruction)
        };
        let &(newest, user) = pairs.iter().filter(is_possible).min_by_key(|pair| pair.0.count)?;
        let lack = self.race(Rule::LDS_RACE, block, at, state, &[newest], &[user])?;
        Some(Lack { site: Some(lack.consumer.site()), ..lack })
    }

    /// One that is not to be repaired.
    fn race(
        &self,
        rule: &'static Rule,
        block: BlockId,
        at: usize,
        state: &InFlight<'f>,
        open: &[&Pending<'f>],
        rivals: &[usize],
    ) -> Option<Lack<'f>> {
        let Traffic { steps, starts, .. } = self.traffic;
        let first = steps[*rivals.first().filter(|_| self.rules.has(rule))?];
        let (newest, oldest) =
            (open.iter().min_by_key(|one| one.count)?, open.iter().max_by_key(|one| one.count)?);
        Some(Lack {
            path: oldest.path_to(block, starts, LONGEST_PATH),
            wait: Some(state.wait_for(newest)),
            site: None,
            race: Some(Rivals { first, accesses: rivals.len() as u32, in_flight: open.len() as u32 }),
            ..Lack::new(rule, steps[oldest.id], steps[at])
        })
    }

    fn interval(&self, block: BlockId, barrier: usize) -> Interval {
        let (mut users, mut seen, mut work) = (Vec::new(), FxHashSet::default(), 0);
        let mut open = vec![(block, barrier + 1)];
        'blocks: while let Some((block, first)) = open.pop() {
            let Traffic { blocks, steps, function, .. } = self.traffic;
            let events = self.traffic.events_of(block);
            let last = blocks[block].clone().last().filter(|&last| steps[last].instruction.leaves_function());
            for &step in events[events.partition_point(|&step| step < first)..].iter().chain(&last) {
                if steps[step].instruction.signals_barrier() {
                    continue 'blocks;
                }
                users.extend(effect(steps[step].instruction).map(|_| (step, first > 0)));
                work += 1;
                if work > LONGEST_SEARCH {
                    return Interval { users, is_whole: false };
                }
            }
            work += 1;
            if work > LONGEST_SEARCH {
                return Interval { users, is_whole: false };
            }
            let onward = function.blocks[block].successors.iter().rev();
            open.extend(onward.filter(|&&next| seen.insert(next)).map(|&next| (next, 0)));
        }
        Interval { users, is_whole: true }
    }

    /// Whether waves that meet at a barrier are all at the same one, as far as the flow shows. Otherwise they may have
    /// jobs of their own, or run half a trip apart, and any access of the function may follow it.
    fn shares_barriers(&self) -> bool {
        *self.shares_barriers.get_or_init(|| {
            let (cfg, steps) = (self.traffic.function.cfg(), &self.traffic.steps);
            let has_barrier = |block: &BlockId| {
                self.traffic.events_of(*block).iter().any(|&step| steps[step].instruction.signals_barrier())
            };
            let blocks: Vec<_> = cfg.reverse_postorder().iter().copied().filter(has_barrier).collect();
            blocks.windows(2).all(|pair| cfg.dominates(pair[0], pair[1]))
        })
    }

    fn reach(&self, step: usize) -> Option<&Reach> {
        self.reaches.get_or_init(|| reaches(self.traffic)).get(&step)
    }

    fn effects(&self, steps: [usize; 2]) -> [bool; 2] {
        steps.map(|step| effect(self.traffic.steps[step].instruction).is_some_and(writes))
    }

    fn may_meet(&self, open: usize, user: usize) -> bool {
        let overlap = |(open, user): (&Reach, &Reach)| {
            open.pieces.iter().any(|a| user.pieces.iter().any(|b| a.start < b.end && b.start < a.end))
        };
        self.effects([open, user]) != [false; 2]
            && (!self.traffic.is_exact || self.reach(open).zip(self.reach(user)).is_none_or(overlap))
    }

    /// Two writes are left out, since waves often write the same value.
    fn surely_meet(&self, first: usize, second: usize) -> bool {
        let covers = |all: &Reach, some: &Reach| {
            let meet = |a: &std::ops::Range<u32>, b: &std::ops::Range<u32>| match some.is_exact {
                true => a.start < b.end && b.start < a.end,
                false => a.start <= b.start && b.end <= a.end,
            };
            all.is_exact && all.pieces.iter().any(|a| some.pieces.iter().any(|b| meet(a, b)))
        };
        let [one_writes, other_writes] = self.effects([first, second]);
        one_writes != other_writes
            && self.reach(first).zip(self.reach(second)).is_some_and(|(one, other)| {
                one.is_unmasked && other.is_unmasked && (covers(one, other) || covers(other, one))
            })
    }
}

//! Gives every empty slot of a region one cause, and only a cause that is proved.
//!
//! The request is tightened step by step, and each step is charged with the slots that it is proved to cost:
//! the instructions that there are; those above each barrier; the dependences; the other pipelines; the
//! registers. What lies between the best order found and the best bound is charged to the search.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::chain::{self, Chain};
use crate::graph::{Graph, NodeId};
use crate::pipeline::{self, Barrier, Pipeline, Settings, Solution, Solver};
use crate::pressure::Pressure;
use crate::schedule::supply::{self, Deficit};

/// How many pairs of pipelines are solved in search of two that conflict.
const PAIRS_TRIED: usize = 12;

/// A region with the order that it was given.
pub struct Case<'a> {
    pub graph: &'a Graph,
    pub pipelines: &'a [Pipeline],
    /// By node: the mask bits that it answers to.
    pub classes: &'a [u32],
    /// None for the pipelines of an `IGLP_OPT`.
    pub barriers: &'a [Barrier],
    pub order: &'a [NodeId],
    /// No legal order fills more.
    pub bound: u32,
    /// `None` if the order was not chosen for its fit.
    pub settings: Option<Settings<'a>>,
    pub fuller: Option<Fuller>,
}

/// An order that fills more, and exceeds the register limit.
#[derive(Clone, Copy, Debug)]
pub struct Fuller {
    pub filled: u32,
    pub peak: Pressure,
    /// The peak of the order that was kept.
    pub kept: Pressure,
    /// The budget for the function's waves. Where a trial allocation overran it, a tighter one was used.
    pub limit: Pressure,
}

/// Empty slots with one cause.
#[derive(Clone, Debug)]
pub struct Finding {
    pub slots: u64,
    pub cause: Cause,
    /// The pipeline and the group to point at.
    pub place: (usize, usize),
}

#[derive(Clone, Debug)]
pub enum Cause {
    /// The region has too few instructions for these masks.
    TooFew(Vec<Deficit>),
    /// It has enough, but not above the barriers.
    BelowBarrier,
    /// With a chain for each mask that one was found for.
    Dependence(Vec<Chain>),
    /// The pipelines fill `apart` slots when each is solved alone, and at most `together` in one order.
    Conflict {
        apart: u64,
        together: u64,
        pair: Option<(usize, usize)>,
    },
    /// No order fills them, but the search did not settle whether one pipeline alone could.
    DependenceOrConflict,
    Registers(Fuller),
    /// No order was found that fills more than `found`, and none exists that fills more than `bound`.
    Unproved {
        found: u64,
        bound: u64,
    },
    /// The objective is cycles.
    Ignored,
}

/// How many slots of each group `groups` fills.
pub fn filled_by_group(pipeline: &Pipeline, groups: &[Option<u32>]) -> Vec<u32> {
    let mut filled = vec![0; pipeline.groups.len()];
    groups.iter().flatten().for_each(|&group| filled[group as usize] += 1);
    filled
}

fn empty_by_group(pipeline: &Pipeline, groups: &[Option<u32>]) -> Vec<u64> {
    let filled = filled_by_group(pipeline, groups);
    pipeline.groups.iter().zip(filled).map(|(group, filled)| u64::from(group.size - filled)).collect()
}

/// What one pipeline can fill on its own.
struct Alone {
    findings: Vec<Finding>,
    /// In the region's order.
    delivered: u32,
    found: u32,
    bound: u32,
    /// Its last group that is short, though there are instructions for it.
    short: usize,
}

impl Case<'_> {
    /// The findings' slots add up to the slots that stay empty.
    pub fn findings(&self) -> Vec<Finding> {
        let alone: Vec<_> =
            (0..self.pipelines.len()).into_par_iter().map(|index| self.alone(index)).collect();
        let sum = |figure: fn(&Alone) -> u32| alone.iter().map(|one| u64::from(figure(one))).sum::<u64>();
        let (filled, apart, bounds) = (sum(|one| one.delivered), sum(|one| one.found), sum(|one| one.bound));
        let bound = bounds.min(self.bound.into());
        let found = self.fuller.map_or(filled, |fuller| fuller.filled.into());
        let loser = alone.iter().position(|one| one.delivered < one.found);
        let loser = loser.or_else(|| alone.iter().position(|one| one.delivered < one.bound));
        let mut findings: Vec<_> = alone.iter().flat_map(|one| one.findings.clone()).collect();
        let Some(loser) = loser else { return findings };
        let mut charge = |slots: u64, cause: &dyn Fn() -> Cause| {
            findings.extend((slots > 0).then(|| Finding {
                slots,
                cause: cause(),
                place: (loser, alone[loser].short),
            }));
        };
        if self.settings.is_none() {
            charge(bounds - filled, &|| Cause::Ignored);
            return findings;
        }
        charge(apart.saturating_sub(bound), &|| Cause::Conflict {
            apart,
            together: bound,
            pair: self.pair(&alone),
        });
        charge(bounds - bound.max(apart), &|| Cause::DependenceOrConflict);
        if let Some(fuller) = self.fuller {
            charge(found - filled, &|| Cause::Registers(fuller));
        }
        charge(bound - found, &|| Cause::Unproved { found, bound });
        findings
    }

    fn alone(&self, index: usize) -> Alone {
        let (own, pipeline) = (&self.pipelines[index..=index], &self.pipelines[index]);
        let asked: u64 = pipeline.groups.iter().map(|group| u64::from(group.size)).sum();
        let delivered = pipeline::fit(own, self.order);
        let mut alone =
            Alone { findings: Vec::new(), delivered, found: delivered, bound: delivered, short: 0 };
        if u64::from(delivered) == asked {
            return alone;
        }
        let unordered = Graph::new(self.graph.len(), Vec::new());
        let greedy = Settings { solver: Solver::Greedy, ..Settings::default() };
        let matched = pipeline::solve(&unordered, own, &greedy).bound;
        let groups = pipeline::assign(pipeline, self.order);
        let mut empty = empty_by_group(pipeline, &groups);
        alone.findings = self.shortages(index, asked - u64::from(matched), &mut empty);
        alone.short = empty.iter().rposition(|&slots| slots > 0).unwrap_or(0);
        alone.bound = matched;
        let Some(settings) = self.settings.as_ref().filter(|_| delivered < matched) else { return alone };
        let is_settled = self.pipelines.len() == 1 && self.fuller.is_none();
        let solution = (!is_settled).then(|| pipeline::solve(self.graph, own, settings));
        let own_bound = solution.as_ref().map_or(self.bound, |solution| solution.bound);
        alone.bound = matched.min(own_bound).min(self.bound);
        let fuller = solution.filter(|solution| solution.filled > delivered);
        alone.found = fuller.as_ref().map_or(delivered, |solution| solution.filled);
        if alone.bound < matched {
            let groups = fuller.map_or(groups, |Solution { order, .. }| pipeline::assign(pipeline, &order));
            alone.findings.push(self.dependences(index, (matched - alone.bound).into(), &groups));
        }
        alone
    }

    /// Explains the `missing` slots that stay empty even with no dependences, and takes them out of `empty`.
    fn shortages(&self, index: usize, missing: u64, empty: &mut [u64]) -> Vec<Finding> {
        let groups = &self.pipelines[index].groups;
        let slots = supply::tally(groups.iter().map(|group| (group.mask, group.size.into())));
        let mut deficits = supply::deficits(&slots, &supply::tally(self.classes.iter().map(|&own| (own, 1))));
        if self.barriers.is_empty() && missing > 0 {
            // A built-in pattern picks its candidates by more than their class.
            let wanted = slots.values().sum();
            deficits =
                vec![Deficit { kinds: slots.into_keys().collect(), wanted, available: wanted - missing }];
        }
        let too_few: u64 = deficits.iter().map(Deficit::missing).sum();
        let firsts = deficits.iter().filter_map(|deficit| {
            let own = (0..groups.len()).rev().filter(|&group| deficit.kinds.contains(&groups[group].mask));
            claim(empty, own, deficit.missing()).last().copied()
        });
        let first = firsts.min();
        let mut findings = Vec::new();
        if let Some(group) = first {
            findings.push(Finding { slots: too_few, cause: Cause::TooFew(deficits), place: (index, group) });
        }
        if missing > too_few {
            let is_cut_off = |&group: &usize| {
                let answering = self.classes.iter().filter(|&own| own & groups[group].mask != 0);
                groups[group].candidates.count_ones(..) < answering.count()
            };
            let cut_off: Vec<_> = (0..groups.len()).filter(is_cut_off).collect();
            let group =
                *claim(empty, cut_off.iter().copied(), missing - too_few).first().unwrap_or(&cut_off[0]);
            findings.push(Finding {
                slots: missing - too_few,
                cause: Cause::BelowBarrier,
                place: (index, group),
            });
        }
        findings
    }

    /// `groups` is the assignment of the fullest order that was found for this pipeline.
    fn dependences(&self, index: usize, slots: u64, groups: &[Option<u32>]) -> Finding {
        let pipeline = &self.pipelines[index];
        let empty = empty_by_group(pipeline, groups);
        let short: Vec<_> = (0..empty.len()).filter(|&group| empty[group] > 0).collect();
        let mut by_mask: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        short.iter().for_each(|&group| by_mask.entry(pipeline.groups[group].mask).or_default().push(group));
        let mut chains: Vec<_> =
            by_mask.values().filter_map(|short| chain::find(self.graph, pipeline, groups, short)).collect();
        chains.sort_by_key(|chain| chain.group);
        let group = chains.first().map_or(short[0], |chain| chain.group);
        Finding { slots, cause: Cause::Dependence(chains), place: (index, group) }
    }

    /// Two pipelines that are proved to fill less together than apart.
    fn pair(&self, alone: &[Alone]) -> Option<(usize, usize)> {
        if self.pipelines.len() == 2 {
            return Some((0, 1));
        }
        let loses = |index: usize| alone[index].delivered < alone[index].found;
        let pairs = (0..alone.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let pairs: Vec<_> =
            pairs.filter(|&(one, other)| loses(one) || loses(other)).take(PAIRS_TRIED).collect();
        let settings = self.settings.as_ref()?;
        pairs.into_par_iter().find_first(|&(one, other)| {
            let both = [self.pipelines[one].clone(), self.pipelines[other].clone()];
            pipeline::solve(self.graph, &both, settings).bound < alone[one].found + alone[other].found
        })
    }
}

/// Takes up to `slots` out of `empty`, from these groups in turn. Returns those that gave any.
fn claim(empty: &mut [u64], groups: impl Iterator<Item = usize>, mut slots: u64) -> Vec<usize> {
    let gives = |&group: &usize| {
        let taken = slots.min(empty[group]);
        (slots, empty[group]) = (slots - taken, empty[group] - taken);
        taken > 0
    };
    groups.filter(gives).collect()
}

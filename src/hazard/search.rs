//! Finds the producer that a consumer is furthest short of, on any path.
//!
//! The search walks backwards, and enters a block again whenever it has found a shorter way to it. So it
//! ends at a fixed point where each producer has been seen at its least distance, loops included. No rule
//! reaches further than 20 wait states, so its cost does not grow with the function.

use rustc_hash::FxHashMap;

use super::class::Class;
use super::flow::Flow;
use super::table::{Link, Row, RowSet, Scope, When};
use super::{Profile, Rules};
use crate::ir::{Instruction, Register};
use crate::isa::{Bank, OpcodeFlags, PhysicalRegister};

/// Two steps that are too close.
#[derive(Clone, Debug)]
pub(super) struct Hazard {
    pub row: &'static Row,
    pub producer: usize,
    pub consumer: usize,
    pub needed: u32,
    /// The wait states between the two in the input.
    pub present: u32,
    /// How many are still missing, after the padding put in so far.
    pub missing: u32,
    /// The branches taken on the way, in order.
    pub branches: Vec<usize>,
    /// Whether the consumer reads a later SALU result, and not the producer's.
    pub is_rewritten: bool,
}

/// A step to be visited, and the way back from it to the consumer.
#[derive(Clone, Copy)]
struct Visit {
    step: usize,
    /// The wait states between it and the consumer, padding included.
    distance: u32,
    padding: u32,
    /// The nearest branch taken, as an index into the search's list of them.
    branch: Option<usize>,
    /// Whether that way leaves a block before its last branch.
    left_early: bool,
    /// If MFMAs count for their passes: the kind of the first one on that way, and the distance just before it.
    next_mfma: Option<(Class, u32)>,
    /// The [words](scalar_words) that SALU instructions write on that way.
    rewritten: u128,
}

impl Visit {
    /// An MFMA cannot start before the last one of its kind has made its passes.
    fn pass_mfma(&mut self, mfma: &Profile) {
        let kind = mfma.class & (Class::XDL | Class::SGEMM | Class::DGEMM);
        if let Some((_, distance)) = self.next_mfma.filter(|next| next.0 == kind) {
            self.distance = self.distance.max(distance + (2 << mfma.passes) - 1);
        }
        self.next_mfma = Some((kind, self.distance + 1));
    }

    /// Whether all that the row links the two by has been written again since.
    fn has_rewritten(&self, row: &Row, producer: &Instruction, consumer: &Instruction) -> bool {
        let linked = || match row.link {
            Link::None => words_of(row.whole_register().into_iter()) & scalar_words(producer, true),
            _ => scalar_words(producer, true) & scalar_words(consumer, false),
        };
        self.rewritten != 0 && row.is_on_scalars() && linked() != 0 && linked() & !self.rewritten == 0
    }

    /// Whether it finds each earlier step at least as near as `other` does.
    fn is_nearer_than(&self, other: &Self) -> bool {
        let is_nearer = |(kind, own)| other.next_mfma.is_some_and(|next| next.0 == kind && own <= next.1);
        self.distance <= other.distance
            && self.rewritten & !other.rewritten == 0
            && self.next_mfma.is_none_or(is_nearer)
    }
}

pub(super) struct BackwardSearch {
    rules: Rules,
    rows: RowSet,
    /// The most wait states that any row asks for, of those that the function has a producer of.
    pub reach: u32,
    stack: Vec<Visit>,
    /// Each taken branch, with the one that follows it.
    branches: Vec<(usize, Option<usize>)>,
    /// For the start of each block: the last way by which this search entered it.
    entered: FxHashMap<usize, Visit>,
}

impl BackwardSearch {
    pub fn new(rules: Rules, flow: &Flow) -> Self {
        let produced = flow.steps.iter().fold(0, |all, step| all | step.profile.produces);
        let rows = produced & rules.select(|row| row.scope == Scope::Pair);
        let reach = rules.each(rows).flat_map(|row| row.waits).max().unwrap_or(0).into();
        Self { rules, rows, reach, stack: Vec::new(), branches: Vec::new(), entered: FxHashMap::default() }
    }

    /// The hazard that needs the most padding in front of this step.
    pub fn worst(&mut self, flow: &Flow, consumer: usize) -> Option<Hazard> {
        let step = &flow.steps[consumer];
        let (second, rows) = ((step.instruction?, &step.profile), step.profile.consumes & self.rows);
        if rows == 0 {
            return None;
        }
        // Clearing a table costs its whole size, which one wide join may have made large.
        if !self.entered.is_empty() {
            self.entered = FxHashMap::default();
        }
        self.branches.clear();
        self.stack.push(Visit {
            step: consumer - 1,
            distance: step.padding,
            padding: step.padding,
            branch: None,
            left_early: false,
            next_mfma: None,
            rewritten: 0,
        });
        let mut worst: Option<(&'static Row, Visit, u32)> = None;
        let mut missing = 0;
        let mut passed = Class::empty();
        while let Some(mut visit) = self.stack.pop() {
            while visit.distance.saturating_add(missing) < self.reach {
                let step = &flow.steps[visit.step];
                let Some(instruction) = step.instruction else {
                    self.enter_predecessors(flow, visit);
                    break;
                };
                if self.rules.counts_passes && step.profile.class.contains(Class::MFMA) {
                    visit.pass_mfma(&step.profile);
                }
                for row in self.rules.each(step.profile.produces & rows) {
                    let needed = u32::from(row.waits_after(&step.profile));
                    if needed > visit.distance + missing
                        && (row.between.is_empty() || has_third(flow, row, visit, consumer, passed))
                        && row.joins((instruction, &step.profile), second)
                        && !(self.rules.follows_values && visit.has_rewritten(row, instruction, second.0))
                    {
                        (worst, missing) = (Some((row, visit, needed)), needed - visit.distance);
                    }
                }
                if visit.distance < 2 && !visit.left_early {
                    passed |= step.profile.class;
                }
                if step.profile.class.contains(Class::SALU) && !instruction.is(OpcodeFlags::SOPP) {
                    visit.rewritten |= scalar_words(instruction, true);
                }
                visit.step -= 1;
                visit.distance += u32::from(step.wait_states) + step.padding;
                visit.padding += step.padding;
            }
        }
        let (row, visit, needed) = worst?;
        let branches = std::iter::successors(visit.branch, |&branch| self.branches[branch].1);
        let branches = branches.map(|branch| self.branches[branch].0).collect();
        let present = visit.distance - visit.padding;
        let is_rewritten = visit.has_rewritten(row, flow.steps[visit.step].instruction?, second.0);
        Some(Hazard { row, producer: visit.step, consumer, needed, present, missing, branches, is_rewritten })
    }

    fn enter_predecessors(&mut self, flow: &Flow, visit: Visit) {
        if self.entered.get(&visit.step).is_some_and(|known| known.is_nearer_than(&visit)) {
            return;
        }
        self.entered.insert(visit.step, visit);
        for step in flow.predecessors(visit.step).rev() {
            let mut branch = visit.branch;
            if step + 1 != visit.step && flow.steps[step].instruction.is_some() {
                branch = Some(self.branches.len());
                self.branches.push((step, visit.branch));
            }
            let left_early =
                visit.left_early || flow.steps.get(step + 1).is_some_and(|next| next.wait_states > 0);
            self.stack.push(Visit { step, branch, left_early, ..visit });
        }
    }
}

/// Whether the instruction that a row wants between its two is there. `passed` has the classes of those that the
/// search has met within one wait state of the consumer. As in LLVM, one on another path to the consumer counts.
fn has_third(flow: &Flow, row: &Row, producer: Visit, consumer: usize, passed: Class) -> bool {
    let is_unbroken = |&at: &usize| flow.is_fallen_into(at + 1) && flow.steps[at + 1].padding == 0;
    let mut before = (0..consumer).rev().take_while(is_unbroken).map(|at| &flow.steps[at]);
    let third = match row.when {
        When::OnAnyPath => {
            before.find(|step| step.wait_states > 0).map_or(Class::empty(), |step| step.profile.class)
        }
        _ => passed,
    };
    third.intersects(row.between) && !producer.left_early
}

/// A bit for each SGPR that it writes, or reads, and for each of the special registers up to M0.
fn scalar_words(instruction: &Instruction, written: bool) -> u128 {
    words_of(
        instruction.registers().filter(|operand| operand.is_def() == written).map(|operand| operand.register),
    )
}

fn words_of(registers: impl Iterator<Item = Register>) -> u128 {
    /// The special registers come after the SGPRs.
    const SPECIAL: u16 = 106;
    let words = registers.map(|register| match register {
        Register::Physical(register @ PhysicalRegister { bank: Bank::Sgpr | Bank::Special, .. }) => {
            let first = register.first / 2 + if register.bank == Bank::Special { SPECIAL } else { 0 };
            ((1_u128 << register.halves.div_ceil(2).min(32)) - 1).checked_shl(first.into()).unwrap_or(0)
        }
        _ => 0,
    });
    words.fold(0, |all, own| all | own)
}

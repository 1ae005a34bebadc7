//! Decides a function's padding: in layout order, directly before each consumer, the least that satisfies
//! every rule on every path.
//!
//! Padding only lengthens paths, so a consumer that was satisfied stays so. Padding at the head of a loop is
//! decided before that of its body, and what the body's makes needless is taken back afterwards.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::Rules;
use super::class::Class;
use super::clause::Clause;
use super::flow::Flow;
use super::search::{BackwardSearch, Hazard};
use super::table::Scope;
use crate::ir::{Instruction, Operand, Register};
use crate::isa::{Bank, OperandName};

/// Stands in for any amount of padding.
pub(super) const ENDLESS: u32 = 1 << 16;
/// Padding just before a join of more paths is taken to be needed: judging each path's would be quadratic.
const WIDEST_JOIN: usize = 256;
/// VGPRs are allocated in blocks of this many.
const VGPR_BLOCK: u16 = 8;

/// A hazard of the input.
pub(super) struct Found {
    pub hazard: Hazard,
    /// Whether the padding cures it. Otherwise it lies inside text that padding cannot be written into.
    pub cured: bool,
}

pub(super) struct Padder<'a, 'b> {
    pub flow: &'b mut Flow<'a>,
    pub rules: Rules,
    search: BackwardSearch,
    /// Every edge, by the step that it leaves. Made when first needed.
    forward: Option<Vec<(usize, usize)>>,
}

impl<'a, 'b> Padder<'a, 'b> {
    pub fn new(flow: &'b mut Flow<'a>, rules: Rules) -> Self {
        Self { search: BackwardSearch::new(rules, flow), flow, rules, forward: None }
    }

    /// Sets each step's padding, and returns the reasons for it in layout order.
    pub fn pad(&mut self) -> Vec<Found> {
        let mut found = Vec::new();
        let mut clause = Clause::new(self.rules);
        for at in 0..self.flow.steps.len() {
            if self.flow.steps[at].profile.consumes != 0 {
                self.pad_pairs(at, &mut clause, &mut found);
                self.pad_clause(at, &mut clause, &mut found);
            }
            clause.pass(self.flow, at);
        }
        found.retain_mut(|found| self.take_back(found));
        found.extend(self.shifts_by_last_vgpr().into_iter().map(|hazard| Found { hazard, cured: false }));
        found.sort_by_key(|found| found.hazard.consumer);
        found
    }

    /// The worst pair of each consumer, with no padding added.
    pub fn each_pair(&mut self) -> Vec<Found> {
        let steps = 0..self.flow.steps.len();
        let hazards: Vec<_> = steps.filter_map(|at| self.search.worst(self.flow, at)).collect();
        let found = |hazard: Hazard| Found {
            cured: self.flow.steps[hazard.consumer].site == hazard.consumer,
            hazard,
        };
        hazards.into_iter().map(found).collect()
    }

    fn pad_pairs(&mut self, at: usize, clause: &mut Clause, found: &mut Vec<Found>) {
        let site = self.flow.steps[at].site;
        if site != at {
            let padding = std::mem::replace(&mut self.flow.steps[site].padding, ENDLESS);
            let inner = self.search.worst(self.flow, at);
            self.flow.steps[site].padding = padding;
            if let Some(hazard) = inner {
                // What follows is judged as if its author had mended it.
                self.flow.steps[at].padding += hazard.missing;
                found.push(Found { hazard, cured: false });
            }
        }
        if let Some(hazard) = self.search.worst(self.flow, at) {
            self.flow.steps[site].padding += hazard.missing;
            clause.restart(self.flow, site, at);
            found.push(Found { hazard, cured: true });
        }
    }

    fn pad_clause(&mut self, at: usize, clause: &mut Clause, found: &mut Vec<Found>) {
        // At most twice: padding at the site, then at the step itself.
        while clause.refuses(self.flow, at)
            && let Some(hazard) = clause.hazard(self.flow, at)
        {
            let site = self.flow.steps[at].site;
            let cured = hazard.producer < site;
            let padded = if cured { site } else { at };
            self.flow.steps[padded].padding += hazard.missing;
            clause.restart(self.flow, padded, at);
            found.push(Found { hazard, cured });
        }
    }

    /// Lessens the padding for a hazard that crosses a back edge. Returns whether any is left.
    fn take_back(&mut self, found: &mut Found) -> bool {
        let Hazard { consumer, missing, .. } = found.hazard;
        let step = &self.flow.steps[consumer];
        let loops = found.hazard.branches.iter().any(|&branch| branch >= consumer);
        // Padding in front of a memory instruction also ends a clause, which those after it rely on.
        if !loops
            || step.site != consumer
            || step.profile.class.intersects(Class::VMEM | Class::SMEM | Class::DS)
        {
            return true;
        }
        self.flow.steps[consumer].padding -= missing;
        let needed = self.missing_from(consumer).min(missing);
        self.flow.steps[consumer].padding += needed;
        found.hazard.missing = needed;
        needed > 0
    }

    /// The most that any consumer lacks, of those near enough after this step to depend on it.
    pub fn missing_from(&mut self, start: usize) -> u32 {
        let forward = self.forward.get_or_insert_with(|| self.flow.forward_edges());
        let mut nearest = FxHashMap::<usize, u32>::default();
        let mut stack = vec![(start, 0)];
        let mut missing = 0;
        while let Some((at, distance)) = stack.pop() {
            let known = nearest.get(&at).copied();
            if distance >= self.search.reach || known.is_some_and(|known| known <= distance) {
                continue;
            }
            if self.flow.predecessors(at).len() > WIDEST_JOIN {
                return ENDLESS;
            }
            nearest.insert(at, distance);
            if known.is_none() {
                missing = missing.max(self.search.worst(self.flow, at).map_or(0, |hazard| hazard.missing));
            }
            let after = distance + u32::from(self.flow.steps[at].wait_states);
            stack.extend(
                self.flow.successors(at, forward).map(|next| (next, after + self.flow.steps[next].padding)),
            );
        }
        missing
    }

    /// A 64-bit shift reads the VGPR after its amount, which fails if that one is not allocated.
    pub fn shifts_by_last_vgpr(&self) -> Vec<Hazard> {
        let rows = self.rules.select(|row| row.scope == Scope::LastVgpr);
        let steps = &self.flow.steps;
        let end_of = |register| match register {
            Register::Physical(register) if register.bank == Bank::Vgpr => {
                Some((register.first + register.halves) / 2)
            }
            _ => None,
        };
        let registers = || steps.iter().filter_map(|step| step.instruction).flat_map(Instruction::registers);
        let used = LazyCell::new(|| registers().filter_map(|operand| end_of(operand.register)).max());
        let hazard = |at: usize| {
            let row = self.rules.each(steps[at].profile.consumes & rows).next()?;
            let Operand::Register(amount) = steps[at].instruction?.operand(OperandName::Src0)? else {
                return None;
            };
            end_of(amount.register).filter(|&end| end % VGPR_BLOCK == 0 && *used == Some(end))?;
            Some(Hazard {
                row,
                producer: at,
                consumer: at,
                needed: 0,
                present: 0,
                missing: 0,
                branches: Vec::new(),
                is_rewritten: false,
            })
        };
        (0..steps.len()).filter_map(hazard).collect()
    }
}

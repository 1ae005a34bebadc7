//! The XNACK rule. After a page fault, a whole run of adjacent VMEM or SMEM instructions is issued again, so
//! none of them may write what any of them reads, and no store may follow a load.

use fixedbitset::FixedBitSet;

use super::Rules;
use super::flow::Flow;
use super::search::Hazard;
use super::table::{RowSet, Scope};
use crate::ir::{Instruction, Register};
use crate::isa::{OpcodeFlags, PhysicalRegister};

/// The run of memory instructions that ends at the step last passed.
#[derive(Clone)]
pub(super) struct Clause {
    rules: Rules,
    rows: RowSet,
    /// The row that the run's members produce; none if there is no run.
    row: RowSet,
    first: usize,
    written: FixedBitSet,
    read: FixedBitSet,
    writes: bool,
    /// Whether something is both written and read.
    conflict: bool,
}

impl Clause {
    pub fn new(rules: Rules) -> Self {
        let units = FixedBitSet::with_capacity(PhysicalRegister::UNITS);
        let rows = rules.select(|row| row.scope == Scope::Clause);
        Self {
            rules,
            rows,
            row: 0,
            first: 0,
            written: units.clone(),
            read: units,
            writes: false,
            conflict: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.row != 0
    }

    pub fn began_before(&self, at: usize) -> bool {
        self.is_open() && self.first < at
    }

    /// Whether this step would extend the run, and may not.
    pub fn refuses(&self, flow: &Flow, at: usize) -> bool {
        let step = &flow.steps[at];
        let extends = self.row & step.profile.consumes != 0 && step.padding == 0 && self.writes;
        step.instruction.is_some_and(|instruction| {
            extends
                && (self.conflict
                    || instruction.own_flags().contains(OpcodeFlags::MAY_STORE)
                    || self.clashes(instruction))
        })
    }

    /// Why the run refuses this step: the nearest member that it clashes with.
    pub fn hazard(&self, flow: &Flow, consumer: usize) -> Option<Hazard> {
        let profiled = |at: usize| Some((flow.steps[at].instruction?, &flow.steps[at].profile));
        let second = profiled(consumer)?;
        let clashes = |&at: &usize| profiled(at).is_some_and(|first| self.rules.breaks_clause(first, second));
        let producer = (self.first..consumer).rev().find(clashes).unwrap_or(self.first);
        let row = self.rules.each(self.row).next()?;
        let needed = row.waits[0].into();
        Some(Hazard {
            row,
            producer,
            consumer,
            needed,
            present: 0,
            missing: needed,
            branches: Vec::new(),
            is_rewritten: false,
        })
    }

    /// Moves on past this step.
    pub fn pass(&mut self, flow: &Flow, at: usize) {
        let step = &flow.steps[at];
        let row = step.profile.produces & self.rows;
        let ends = step.padding > 0 || (step.wait_states > 0 && row != self.row);
        if self.is_open() && (ends || !flow.is_fallen_into(at)) {
            self.close();
        }
        let Some(instruction) = step.instruction.filter(|_| row != 0) else { return };
        if !self.is_open() {
            (self.row, self.first) = (row, at);
        }
        self.conflict |= self.clashes(instruction);
        for (register, is_def) in registers(instruction) {
            if is_def { &mut self.written } else { &mut self.read }.insert_range(register.units());
            self.writes |= is_def;
        }
    }

    /// Starts again from this step, and moves on to just before `end`.
    pub fn restart(&mut self, flow: &Flow, start: usize, end: usize) {
        self.close();
        (start..end).for_each(|at| self.pass(flow, at));
    }

    fn close(&mut self) {
        (self.row, self.writes, self.conflict) = (0, false, false);
        self.written.clear();
        self.read.clear();
    }

    fn clashes(&self, instruction: &Instruction) -> bool {
        registers(instruction).any(|(register, is_def)| {
            let reads_it =
                || registers(instruction).any(|(other, is_def)| !is_def && other.overlaps(register));
            if is_def {
                self.read.contains_any_in_range(register.units()) || reads_it()
            } else {
                self.written.contains_any_in_range(register.units())
            }
        })
    }
}

fn registers(instruction: &Instruction) -> impl Iterator<Item = (PhysicalRegister, bool)> {
    instruction.registers().filter_map(|operand| match operand.register {
        Register::Physical(register) => Some((register, operand.is_def())),
        Register::Virtual { .. } => None,
    })
}

//! What one instruction asks of the machine.

use super::parameters::{Parameters, Queue, Shadow};
use super::unit::{Cycle, Unit};
use crate::ir::Instruction;
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};

/// The largest operand of an `s_nop` on any CPU.
const LONGEST_NOP: i64 = 127;

/// One instruction, bundle or statement of inline assembly, as the machine sees it.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub unit: Unit,
    /// Cycles for which the wave can issue nothing else.
    pub issue: Cycle,
    /// Wait states that it stands for.
    pub wait_states: i32,
    /// Cycles from its issue, or from the head of its queue, to its result.
    pub latency: Cycle,
    /// Cycles for which it holds its unit.
    pub busy: Cycle,
    /// How much unserved work its unit's queue holds before issue blocks.
    pub backlog: Cycle,
    /// The counter by which its completion is awaited.
    pub counter: Option<Counter>,
    /// A transfer between memory and LDS, which only a counter wait completes.
    pub is_transfer: bool,
    /// A wait that is already in the code.
    pub is_wait: bool,
    pub(super) shadow: Shadow,
}

impl Step {
    pub fn new(instruction: &Instruction, cpu: Cpu, parameters: &Parameters) -> Self {
        let mut whole = Self::default();
        instruction.for_each_issued(|issued, _| {
            // Inline assembly may wait for a load of its own.
            let waits = issued.waits(cpu);
            if whole.counter.is_some_and(|own| waits.iter().flatten().any(|&wait| wait == (own, 0))) {
                (whole.issue, whole.counter) = (whole.issue.max(whole.latency), None);
            }
            whole = std::mem::take(&mut whole)
                .then(Self { is_wait: waits.is_some(), ..Self::single(issued, cpu, parameters) });
        });
        whole
    }

    /// A bundle, or inline assembly, takes the time of all its instructions. It is otherwise like the last that is more
    /// than scalar.
    fn then(self, next: Self) -> Self {
        let keeps_own = next.unit == Unit::Free
            || next.unit == Unit::Scalar && !matches!(self.unit, Unit::Free | Unit::Scalar);
        let main = if keeps_own { &self } else { &next };
        Self {
            issue: self.issue + next.issue,
            wait_states: self.wait_states + next.wait_states,
            latency: self.latency.max(self.issue + next.latency),
            busy: if self.unit == next.unit { self.busy + next.busy } else { main.busy },
            counter: next.counter.or(self.counter),
            is_wait: self.is_wait || next.is_wait,
            ..*main
        }
    }

    fn single(instruction: &Instruction, cpu: Cpu, parameters: &Parameters) -> Self {
        let unit = Unit::of(instruction);
        let Some(opcode) = instruction.opcode.filter(|_| unit != Unit::Free) else { return Self::default() };
        let timing = instruction.timing(cpu);
        let mut step = Self {
            unit,
            issue: timing.micro_ops.max(1).into(),
            wait_states: 1,
            latency: timing.latency.into(),
            counter: instruction.counters(cpu).first().copied(),
            is_transfer: opcode.is(OpcodeFlags::LDS_DMA),
            ..Self::default()
        };
        match unit {
            Unit::Matrix => {
                step.busy = timing.busy.into();
                step.shadow = parameters.shadow(opcode.name(), step.latency);
            }
            Unit::Lds => step.queue_in(parameters.lds.as_ref(), opcode),
            Unit::Memory => step.queue_in(parameters.memory.as_ref(), opcode),
            _ if opcode == Opcode::COPY => {
                // A vector move takes one register at a time, and a scalar move two.
                let halves = instruction.registers().next().map_or(2, |result| result.register.halves());
                step.issue = halves.div_ceil(if unit == Unit::Valu { 2 } else { 4 }) as Cycle;
                (step.wait_states, step.latency) = (step.issue, step.issue);
            }
            _ if opcode == Opcode::S_NOP => {
                step.issue = instruction.immediate(0).unwrap_or(0).clamp(0, LONGEST_NOP) as Cycle + 1;
                step.wait_states = step.issue;
            }
            _ if opcode == Opcode::INLINEASM => step.wait_states = 0,
            _ => {}
        }
        step
    }

    fn queue_in(&mut self, queue: Option<&Queue>, opcode: Opcode) {
        let Some(queue) = queue else { return };
        let width = match opcode.access_bytes() {
            0..=4 => 0,
            5..=8 => 1,
            _ => 2,
        };
        self.busy = queue.interval[width];
        self.backlog = (queue.depth - 1) * self.busy;
        self.latency = queue.latency.map_or(self.latency, |latency| latency[width]);
        if let Some(issue) = queue.write_issue.filter(|_| opcode.is(OpcodeFlags::MAY_STORE)) {
            self.issue = issue[width];
        }
    }
}

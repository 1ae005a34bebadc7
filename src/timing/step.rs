//! What one instruction asks of the machine.

use super::parameters::{Parameters, Queue, Shadow};
use super::waits::explicit_waits;
use crate::ir::Instruction;
use crate::isa::{Bank, Counter, Cpu, Opcode, OpcodeFlags};

/// A time in issue slots: 4 clocks on gfx9, 1 on gfx12.
pub type Slot = i32;

/// The largest operand of an `s_nop` on any CPU.
const LONGEST_NOP: i64 = 127;

/// What an instruction competes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Emits no code.
    #[default]
    Free,
    /// Scalar arithmetic, scalar loads, waits and branches.
    Scalar,
    Lds,
    /// Vector memory.
    Memory,
    Valu,
    /// Packed f32 arithmetic, which some CPUs cannot overlap with a matrix instruction.
    Packed,
    Matrix,
}

impl Kind {
    pub const COUNT: usize = 7;

    fn of(instruction: &Instruction) -> Self {
        let Some(opcode) = instruction.opcode else { return Self::Scalar };
        let is = |flags| opcode.is(flags);
        match opcode {
            Opcode::COPY if writes_vector(instruction) => Self::Valu,
            Opcode::BUNDLE | Opcode::ATOMIC_FENCE => Self::Free,
            _ if is(OpcodeFlags::META | OpcodeFlags::DEBUG) => Self::Free,
            _ if is(OpcodeFlags::MATRIX) => Self::Matrix,
            _ if is(OpcodeFlags::VMEM | OpcodeFlags::LDS_DMA) => Self::Memory,
            _ if is(OpcodeFlags::DS) => Self::Lds,
            _ if is(OpcodeFlags::VOP3P) && is_packed_f32(opcode.name()) => Self::Packed,
            _ if is(OpcodeFlags::VALU) => Self::Valu,
            _ => Self::Scalar,
        }
    }
}

/// One instruction, or one bundle, as the machine sees it.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub kind: Kind,
    /// Slots for which the wave can issue nothing else.
    pub issue: Slot,
    /// Wait states that it stands for.
    pub wait_states: i32,
    /// Slots from its issue, or from the head of its queue, to its result.
    pub latency: Slot,
    /// Slots for which it holds its kind's unit.
    pub busy: Slot,
    /// How much unserved work its unit's queue holds before issue blocks.
    pub backlog: Slot,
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
        let members = instruction.members().map(|member| Self::single(member, cpu, parameters));
        Self {
            is_wait: explicit_waits(instruction, cpu).is_some(),
            ..members.reduce(Self::then).unwrap_or_default()
        }
    }

    /// A bundle takes the time of all its members, and is otherwise like the last that emits code.
    fn then(self, next: Self) -> Self {
        if next.kind == Kind::Free {
            return self;
        }
        Self {
            issue: self.issue + next.issue,
            wait_states: self.wait_states + next.wait_states,
            latency: self.issue + next.latency,
            busy: next.busy + if self.kind == next.kind { self.busy } else { 0 },
            counter: next.counter.or(self.counter),
            ..next
        }
    }

    fn single(instruction: &Instruction, cpu: Cpu, parameters: &Parameters) -> Self {
        let kind = Kind::of(instruction);
        let Some(opcode) = instruction.opcode.filter(|_| kind != Kind::Free) else { return Self::default() };
        let timing = instruction.timing(cpu);
        let mut step = Self {
            kind,
            issue: timing.micro_ops.max(1).into(),
            wait_states: 1,
            latency: timing.latency.into(),
            counter: instruction.counters(cpu).first().copied(),
            is_transfer: opcode.is(OpcodeFlags::LDS_DMA),
            ..Self::default()
        };
        match kind {
            Kind::Matrix => {
                step.busy = timing.busy.into();
                step.shadow = parameters.shadow(opcode.name(), step.latency);
            }
            Kind::Lds => step.queue_in(parameters.lds.as_ref(), opcode),
            Kind::Memory => step.queue_in(parameters.memory.as_ref(), opcode),
            _ if opcode == Opcode::COPY => {
                // A vector move takes one register at a time, and a scalar move two.
                let halves = instruction.registers().next().map_or(2, |result| result.register.halves());
                step.issue = halves.div_ceil(if kind == Kind::Valu { 2 } else { 4 }) as Slot;
                (step.wait_states, step.latency) = (step.issue, step.issue);
            }
            _ if opcode == Opcode::S_NOP && !parameters.as_llvm_mca => {
                step.issue = instruction.immediate(0).unwrap_or(0).clamp(0, LONGEST_NOP) as Slot + 1;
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

fn writes_vector(instruction: &Instruction) -> bool {
    let result = instruction.registers().next();
    result.is_some_and(|result| !matches!(result.register.bank(), Bank::Sgpr | Bank::Special))
}

fn is_packed_f32(name: &str) -> bool {
    name.starts_with("V_PK_") && name.contains("_F32")
}

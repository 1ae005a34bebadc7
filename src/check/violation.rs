//! What the checker reports.

use std::fmt;

use crate::ir::{BlockId, Instruction, Origin};
use crate::isa::Opcode;

/// The rule that was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The blocks, their successors or the register classes differ.
    Shape,
    /// An instruction of the input is missing.
    Lost,
    /// An instruction has no original, or stands twice.
    Added,
    /// An instruction differs in more than its `undef`, `killed` and `dead` flags.
    Changed,
    /// An instruction left its region.
    Boundary,
    /// An instruction passed a `SCHED_BARRIER` that bars it.
    SchedBarrier,
    /// An access or a floating-point exception passed an ordered memory reference.
    OrderedMemory,
    /// A store and an access that may touch the same bytes changed places.
    Memory,
    /// A read sees another value.
    Value,
    /// The block ends with another value in a register.
    FinalValue,
    /// A value is read after it was called `killed` or `dead`.
    EndedEarly,
    /// The first write of part of a register lacks `undef`.
    MissingUndef,
    /// An instruction that must stay in its block left it, or was copied.
    Immovable,
    /// A moved instruction stands where its old place does not lead, or where nothing may stand.
    Misplaced,
    /// A moved instruction passed a write of something that it reads.
    InputChanged,
    /// An access may be in flight where the input was sure of its end.
    InFlight,
}

/// One way in which a schedule is illegal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The rule that was broken.
    pub fault: Fault,
    /// Where it shows.
    pub block: BlockId,
    /// The instructions concerned, the offender first.
    pub origins: Vec<Origin>,
    names: Vec<&'static str>,
}

impl Violation {
    pub(super) fn new<'a>(
        fault: Fault,
        block: BlockId,
        concerned: impl IntoIterator<Item = &'a Instruction>,
    ) -> Self {
        let mut violation = Self { fault, block, origins: Vec::new(), names: Vec::new() };
        for instruction in concerned {
            violation.origins.extend(instruction.origin);
            violation.names.push(instruction.opcode.map_or("an unknown opcode", Opcode::name));
        }
        violation
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.names.first().unwrap_or(&"an earlier block");
        let second = self.names.get(1).unwrap_or(&"an earlier block");
        match self.fault {
            Fault::Shape => write!(f, "the blocks or the register classes changed"),
            Fault::Lost => write!(f, "{first} is missing"),
            Fault::Added => write!(f, "{first} was added"),
            Fault::Changed => write!(f, "{first} was changed"),
            Fault::Boundary => write!(f, "{first} passed {second}, and one of them ends a region"),
            Fault::SchedBarrier => write!(f, "{first} passed {second}, against the barrier's mask"),
            Fault::OrderedMemory => {
                write!(f, "{first} passed {second}, and one is an ordered memory reference")
            }
            Fault::Memory => write!(f, "{first} passed {second}, which may touch the same memory"),
            Fault::Value => write!(f, "{first} no longer reads the value from {second}"),
            Fault::FinalValue => write!(f, "the block no longer ends with the value from {first}"),
            Fault::EndedEarly => write!(f, "the value from {first} is read after a `killed` or `dead` flag"),
            Fault::MissingUndef => write!(f, "{first} starts a register, and lacks `undef`"),
            Fault::Immovable => write!(f, "{first} may not be sunk or copied"),
            Fault::Misplaced => write!(f, "{first} may not stand at its new place"),
            Fault::InFlight => write!(f, "{second} may still be in flight at {first}"),
            Fault::InputChanged => {
                write!(f, "{first} passed {second}, which writes a register that it reads")
            }
        }
    }
}

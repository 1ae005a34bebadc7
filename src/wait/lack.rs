//! A wait that finished code lacks, and the rules that one instruction and the accesses in flight decide.

use smallvec::SmallVec;

use super::demands::is_event;
use super::in_flight::Doubt;
use super::{InFlight, Pending};
use crate::hazard::{Level, Rule, RuleSet};
use crate::ir::{BlockId, Instruction, Issued, Site};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};

/// A path names at most so many of its last edges, or a long function's findings would be quadratic in size.
pub(super) const LONGEST_PATH: usize = 64;

/// Two instructions that need a wait between them.
#[derive(Clone)]
pub struct Lack<'f> {
    pub rule: &'static Rule,
    pub producer: Issued<'f>,
    pub consumer: Issued<'f>,
    /// The edges from the one to the other.
    pub path: Vec<(BlockId, BlockId)>,
    /// The weakest that is enough; `None` where the cure is another instruction.
    pub wait: Option<(Counter, u32)>,
    /// Where the cure goes; `None` if none is to be made.
    pub site: Option<Site>,
    pub race: Option<Rivals<'f>>,
}

/// The accesses that may reach the same bytes of LDS as those in flight.
#[derive(Clone, Copy)]
pub struct Rivals<'f> {
    pub first: Issued<'f>,
    pub accesses: u32,
    pub in_flight: u32,
}

impl<'f> Lack<'f> {
    /// One whose cure goes directly before the consumer.
    pub(super) fn new(rule: &'static Rule, producer: Issued<'f>, consumer: Issued<'f>) -> Self {
        Self {
            rule,
            producer,
            consumer,
            path: Vec::new(),
            wait: None,
            site: Some(consumer.site()),
            race: None,
        }
    }
}

/// Whether an access of another block can be in flight before an instruction.
pub(super) type IsPossible<'a> = &'a dyn Fn(&Pending, &Instruction) -> bool;

/// The accesses that must complete before `user`: for each counter, the one that needs the strictest wait.
pub(super) fn awaited<'f>(
    user: &Instruction,
    state: &InFlight<'f>,
    rules: RuleSet,
    is_possible: IsPossible,
    cpu: Cpu,
) -> SmallVec<[(&'static Rule, Pending<'f>); 2]> {
    let mut found = SmallVec::<[(&Rule, Pending); 2]>::new();
    let mut add = |sure: &'static Rule, pending: &Pending<'f>| {
        let rule = match pending.doubt {
            None => sure,
            Some(Doubt::Overflow) => Rule::COUNTER_OVERFLOW,
            Some(Doubt::OutOfOrder) => Rule::COUNT_OUT_OF_ORDER,
        };
        let is_ruled_out = || {
            pending.is_from_other_block()
                && pending.doubt.is_none()
                && sure.level == Level::Error
                && !is_possible(pending, user)
        };
        if !rules.has(sure) || !rules.has(rule) {
            return;
        }
        let rule = if is_ruled_out() { Rule::IMPOSSIBLE_PATH } else { rule };
        if rules.has(rule) {
            match found.iter_mut().find(|known| known.1.counter == pending.counter) {
                Some(known) if known.1.count > pending.count => *known = (rule, *pending),
                Some(_) => {}
                None => found.push((rule, *pending)),
            }
        }
    };
    for (pending, follows) in state.touched_by(user, cpu) {
        if !follows {
            add(Rule::LOAD_IN_FLIGHT, pending);
        } else if pending.counter == Counter::Lds
            && !user.opcode.is_some_and(|own| own.name().contains("_D16"))
        {
            add(Rule::LDS_LOAD_OVERWRITE, pending);
        }
    }
    if user.leaves_function() {
        // A tail call may count on its callee's opening wait, and a subroutine on its caller's.
        for one in state
            .iter()
            .filter(|one| one.access.opcode != Some(Opcode::BUFFER_INV) && is_event(one.access, cpu))
        {
            add(
                if user.is_return() && one.result.is_some() {
                    Rule::LOAD_AT_RETURN
                } else {
                    Rule::ACCESS_AT_EXIT
                },
                one,
            );
        }
    } else if is_store_to_memory(user) {
        let is_write_back = |one: &&Pending| one.access.opcode == Some(Opcode::BUFFER_WBL2);
        state.iter().filter(is_write_back).for_each(|one| add(Rule::WRITE_BACK, one));
    }
    found
}

fn is_store_to_memory(access: &Instruction) -> bool {
    let flags = access.own_flags();
    flags.contains(OpcodeFlags::MAY_STORE)
        && flags.intersects(OpcodeFlags::VMEM)
        && !flags.intersects(OpcodeFlags::LDS_DMA | OpcodeFlags::SCRATCH)
}

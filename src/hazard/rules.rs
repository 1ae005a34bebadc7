//! The one question that the scheduler and the padding pass both ask: how far apart must these two be?
//!
//! Nothing here has a side effect, and registers may be virtual or physical.

use super::RuleSet;
use super::class::{OperandTags, RegisterKind, Role};
use super::profile::{Profile, hardware_register, registers};
use super::table::{Counted, Link, RULES, Row, RowSet, Rule, Scope, When, rows};
use crate::ir::{Instruction, Register};
use crate::isa::immediate::NOP_COUNT_MASK;
use crate::isa::{Cpu, Opcode, OpcodeFlags, PhysicalRegister};

/// An instruction with its profile.
pub(crate) type Profiled<'a> = (&'a Instruction, &'a Profile);

/// What must lie between two instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Gap {
    /// Wait states: each instruction is one, and `S_NOP n` is n + 1.
    pub wait_states: u8,
    /// VALU instructions or `V_NOP`s.
    pub valu: u8,
}

/// The rules in force for one CPU. Sets of its rows are bit masks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    cpu: Cpu,
    rows: &'static [Row],
    enabled: RowSet,
    /// The rows that two instructions alone decide.
    pairs: RowSet,
    clauses: RowSet,
    counts_valu: bool,
    /// Whether an MFMA that another follows fills as many wait states as it has passes.
    pub(super) counts_passes: bool,
    /// Whether a SALU write of an SGPR ends the hazard of an earlier VALU write.
    pub(super) follows_values: bool,
}

impl Rules {
    /// Every rule of this CPU that gives findings.
    pub fn new(cpu: Cpu) -> Self {
        Self::among(cpu, RuleSet::default())
    }

    /// The clause rule holds unless XNACK is off.
    pub fn among(cpu: Cpu, set: RuleSet) -> Self {
        let rows = rows(cpu.name());
        let counts_valu = rows.iter().all(|row| row.counts == Counted::Valu);
        let counts_passes = !counts_valu && !set.has(Rule::MFMAS_BETWEEN);
        let mut rules = Self {
            cpu,
            rows,
            enabled: RowSet::MAX,
            pairs: 0,
            clauses: 0,
            counts_valu,
            counts_passes,
            follows_values: !set.has(Rule::SGPR_REWRITTEN),
        };
        rules.enabled =
            rules.select(|row| set.has(&RULES[row.rule]) && (row.scope != Scope::Clause || cpu.xnack()));
        rules.pairs = rules.select(|row| row.scope == Scope::Pair && row.between.is_empty());
        rules.clauses = rules.select(|row| row.scope == Scope::Clause);
        rules
    }

    /// Classifies an instruction, a whole bundle, or inline assembly that has been read. An unknown opcode matches nothing.
    pub fn profile(&self, instruction: &Instruction) -> Profile {
        let mut profile = self.profile_alone(instruction);
        if instruction.has_parts() {
            instruction.for_each_issued(|part, _| {
                let part = self.profile_alone(part);
                profile.produces |= part.produces;
                profile.consumes |= part.consumes;
            });
        }
        profile
    }

    /// What must lie between the two, if the producer runs first.
    #[inline]
    pub fn between(&self, producer: Profiled, consumer: Profiled) -> Gap {
        if producer.1.produces & consumer.1.consumes & self.pairs == 0 {
            Gap::default()
        } else if !producer.0.has_parts() && !consumer.0.has_parts() {
            self.gap(producer, consumer)
        } else {
            self.between_parts(producer.0, consumer.0)
        }
    }

    /// Whether `later` may not follow `earlier` in one run of memory instructions: any other instruction,
    /// or an `S_NOP`, must come between. Never, with XNACK off.
    pub fn breaks_clause(&self, earlier: Profiled, later: Profiled) -> bool {
        let operands = || earlier.0.all_registers().chain(later.0.all_registers());
        let is_read = |register| operands().any(|other| !other.is_def() && other.register.overlaps(register));
        earlier.1.produces & later.1.consumes & self.clauses != 0
            && earlier.0.all_registers().any(|operand| operand.is_def())
            && (later.0.is(OpcodeFlags::MAY_STORE)
                || operands().any(|operand| operand.is_def() && is_read(operand.register)))
    }

    /// Whether the CPU's rules count VALU instructions, and not wait states.
    pub(super) fn counts_valu(&self) -> bool {
        self.counts_valu
    }

    /// How far it parts the instructions around it, without the rest of its bundle. Of a VOPD pair, which is read as
    /// a bundle of two and issues as one, the second counts.
    pub(super) fn distance_of(&self, instruction: &Instruction) -> u8 {
        if !self.counts_valu {
            return instruction.wait_states();
        }
        let flags = instruction.own_flags();
        let is_paired = instruction.bundled.first().is_some_and(|second| second.origin == instruction.origin);
        (flags.contains(OpcodeFlags::VALU)
            && !flags.intersects(OpcodeFlags::LDS_DMA | OpcodeFlags::META)
            && !is_paired)
            .into()
    }

    /// The rows in force that meet a condition.
    #[inline]
    pub(super) fn select(&self, wanted: impl Fn(&Row) -> bool) -> RowSet {
        self.enabled & self.rows.iter().rfold(0, |set, row| set << 1 | RowSet::from(wanted(row)))
    }

    /// The rows of a set.
    pub(super) fn each(&self, mut set: RowSet) -> impl Iterator<Item = &'static Row> + use<> {
        let rows = self.rows;
        std::iter::from_fn(move || {
            let row = rows.get(set.trailing_zeros() as usize)?;
            set &= set - 1;
            Some(row)
        })
    }

    /// Classifies an instruction without the rest of its bundle.
    pub(super) fn profile_alone(&self, instruction: &Instruction) -> Profile {
        let Some(opcode) = instruction.opcode.filter(|_| !instruction.is_wrapper()) else {
            return Profile::default();
        };
        let (mut profile, tags) = Profile::classify(self.cpu, instruction, opcode);
        profile.produces = self.select(|row| row.producer.matches(profile.class, tags));
        profile.consumes = self.select(|row| row.consumer.matches(profile.class, tags));
        profile
    }

    fn gap(&self, producer: Profiled, consumer: Profiled) -> Gap {
        let mut gap = Gap::default();
        for row in self.each(producer.1.produces & consumer.1.consumes & self.pairs) {
            let so_far = if row.counts == Counted::Valu { &mut gap.valu } else { &mut gap.wait_states };
            let waits = row.waits_after(producer.1);
            if waits > *so_far && row.joins(producer, consumer) {
                *so_far = waits;
            }
        }
        gap
    }

    /// The members that stand between two others fill wait states, but no VALU slots: a VOPD pair issues as one.
    #[cold]
    fn between_parts(&self, producers: &Instruction, consumers: &Instruction) -> Gap {
        let mut widest = Gap::default();
        let (mut after, mut parts) = (0_u8, [Vec::new(), Vec::new()]);
        producers.for_each_issued(|part, _| parts[0].push(part));
        consumers.for_each_issued(|part, _| parts[1].push(part));
        for &producer in parts[0].iter().rev() {
            let first = self.profile_alone(producer);
            let mut filled = after;
            for &consumer in &parts[1] {
                let second = self.profile_alone(consumer);
                let gap = self.gap((producer, &first), (consumer, &second));
                widest.wait_states = widest.wait_states.max(gap.wait_states.saturating_sub(filled));
                widest.valu = widest.valu.max(gap.valu);
                filled = filled.saturating_add(consumer.wait_states());
            }
            after = after.saturating_add(producer.wait_states());
        }
        widest
    }
}

impl Instruction {
    /// The wait states that it fills, without the rest of its bundle. Inline assembly counts for none.
    pub(crate) fn wait_states(&self) -> u8 {
        match self.opcode {
            Some(Opcode::S_NOP) => (self.immediate(0).unwrap_or(0) & NOP_COUNT_MASK) as u8 + 1,
            Some(opcode) if opcode.is(OpcodeFlags::META) || self.is_wrapper() => 0,
            _ => 1,
        }
    }

    fn has_parts(&self) -> bool {
        !self.bundled.is_empty() || self.inline_asm.is_some()
    }

    /// Whether its operands only sum up those of the instructions inside it.
    pub(super) fn is_wrapper(&self) -> bool {
        self.opcode == Some(Opcode::BUNDLE) || self.inline_asm.is_some()
    }
}

impl Row {
    #[inline]
    pub fn waits_after(&self, producer: &Profile) -> u8 {
        self.waits[usize::from(producer.passes)]
    }

    /// Whether the producer's operand is a scalar register.
    pub fn is_on_scalars(&self) -> bool {
        !self.producer.operands.intersects(OperandTags::of(Role::all(), RegisterKind::VECTOR))
    }

    /// EXEC or VCC, if the row is about any write of one of them.
    pub fn whole_register(&self) -> Option<Register> {
        let mut named =
            [(RegisterKind::EXEC, PhysicalRegister::EXEC), (RegisterKind::VCC, PhysicalRegister::VCC)]
                .into_iter();
        named
            .find(|named| self.producer.operands == OperandTags::of(Role::WRITE, named.0))
            .map(|named| Register::Physical(named.1))
    }

    /// Whether the row holds between two instructions, each of which matches its side.
    pub fn joins(&self, producer: Profiled, consumer: Profiled) -> bool {
        self.links(producer, consumer)
            && match self.when {
                When::Always | When::OnAnyPath => true,
                When::DifferentOpcode => producer.0.opcode != consumer.0.opcode,
                When::DifferentMnemonic => mnemonic(producer.0) != mnemonic(consumer.0),
                When::DifferentPasses => producer.1.passes != consumer.1.passes,
                When::SameHardwareRegister => hardware_register(producer.0) == hardware_register(consumer.0),
            }
    }

    fn links(&self, producer: Profiled, consumer: Profiled) -> bool {
        self.link == Link::None
            || registers(producer.0).any(|(index, from)| {
                producer.1.tags(index, from).intersects(self.producer.operands)
                    && registers(consumer.0).any(|(index, to)| {
                        let identical = from.register == to.register;
                        from.register.overlaps(to.register)
                            && (self.link == Link::Overlap || identical == (self.link == Link::Identical))
                            && consumer.1.tags(index, to).intersects(self.consumer.operands)
                    })
            })
    }
}

/// An opcode's name without LLVM's lower-case suffixes.
fn mnemonic(instruction: &Instruction) -> Option<&'static str> {
    instruction.opcode?.name().split(char::is_lowercase).next()
}

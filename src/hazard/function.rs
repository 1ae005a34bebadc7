//! Holds one function to the rules on wait states, level by level.

use super::class::Class;
use super::flow::Flow;
use super::pass::{Found, Padder};
use super::table::{COMPLETE, RULES, Scope};
use super::{Level, Rule, RuleSet, Rules};
use crate::Error;
use crate::ir::{Function, Instruction, Issued, Origin};
use crate::isa::Cpu;

/// Two instructions that are too close.
pub(crate) struct Shortfall<'f> {
    pub rule: &'static Rule,
    pub producer: Issued<'f>,
    pub consumer: Issued<'f>,
    /// The branches taken on the way, in order.
    pub branches: Vec<Issued<'f>>,
    pub needed: u32,
    pub present: u32,
    pub missing: u32,
    /// Whether padding cures it.
    pub cured: bool,
}

pub(crate) struct WaitStates<'f> {
    flow: Flow<'f>,
    cpu: Cpu,
    rules: RuleSet,
}

impl<'f> WaitStates<'f> {
    /// `site_of` gives the instruction that another's padding has to be written in front of.
    pub fn new(function: &'f Function, cpu: Cpu, rules: RuleSet, site_of: &dyn Fn(Origin) -> Origin) -> Self {
        Self { flow: Flow::new(function, &Rules::among(cpu, RuleSet::ALL), site_of), cpu, rules }
    }

    /// How many instructions the function has, and how many of them are calls or returns.
    pub fn counts(&self) -> (usize, usize) {
        let issued = || self.flow.steps.iter().filter(|step| step.wait_states > 0);
        (
            issued().count(),
            issued().filter(|step| step.profile.class.contains(Class::LEAVES_FUNCTION)).count(),
        )
    }

    /// The least wait states that satisfy every level, in layout order, if a wait is put before each of `awaited`,
    /// which is sorted.
    pub fn padding(&mut self, awaited: &[Origin]) -> Vec<(Origin, u32)> {
        let has_wait = |origin: Origin| u32::from(awaited.binary_search(&origin).is_ok());
        for (at, step) in self.flow.steps.iter_mut().enumerate() {
            let origin = step.instruction.and_then(|own| own.origin).filter(|_| step.site == at);
            step.padding = origin.map_or(0, has_wait);
        }
        Padder::new(&mut self.flow, Rules::among(self.cpu, self.rules)).pad();
        let left = self.flow.padding().into_iter().map(|(origin, all)| (origin, all - has_wait(origin)));
        left.filter(|padding| padding.1 > 0).collect()
    }

    /// In layout order. The errors are found first, since the padding for a warning might hide one.
    pub fn shortfalls(&mut self) -> Vec<Shortfall<'f>> {
        self.flow.steps.iter_mut().for_each(|step| step.padding = 0);
        let mut found =
            Padder::new(&mut self.flow, Rules::among(self.cpu, self.rules.errors(self.cpu))).pad();
        let mut rules: Vec<_> = found.iter().map(|error| &RULES[error.hazard.row.rule]).collect();
        for warning in Padder::new(&mut self.flow, Rules::among(self.cpu, self.rules)).pad() {
            // An error's rule is still unmet only where the first pass had a reason to spare the pair.
            let rule = &RULES[warning.hazard.row.rule];
            let reason = if warning.hazard.is_rewritten { Rule::SGPR_REWRITTEN } else { Rule::MFMAS_BETWEEN };
            if warning.hazard.row.scope != Scope::LastVgpr {
                rules.push(if rule.level_on(self.cpu) == Level::Error { reason } else { rule });
                found.push(warning);
            }
        }
        let mut all: Vec<_> = rules.into_iter().zip(found).collect();
        all.sort_by_key(|(_, found)| found.hazard.consumer);
        all.into_iter().map(|(rule, found)| self.shortfall(rule, found)).collect()
    }

    /// Each consumer's worst error if none is repaired.
    pub fn each_error(&mut self) -> Vec<Shortfall<'f>> {
        let padding: Vec<_> =
            self.flow.steps.iter_mut().map(|step| std::mem::take(&mut step.padding)).collect();
        let found =
            Padder::new(&mut self.flow, Rules::among(self.cpu, self.rules.errors(self.cpu))).each_pair();
        self.flow.steps.iter_mut().zip(padding).for_each(|(step, own)| step.padding = own);
        found.into_iter().map(|found| self.shortfall(&RULES[found.hazard.row.rule], found)).collect()
    }

    /// After [`Self::shortfalls`], and last: each instruction that `can_go`, its wait states, and how many of
    /// them no rule needs, be it only a note or turned off.
    pub fn surplus(&mut self, can_go: impl Fn(&Instruction) -> bool) -> Vec<(Issued<'f>, u32, u32)> {
        let nops = Padder::new(&mut self.flow, Rules::among(self.cpu, RuleSet::ALL)).surplus(can_go);
        nops.into_iter().map(|(at, present, unneeded)| (self.flow.issued(at), present, unneeded)).collect()
    }

    fn shortfall(&self, rule: &'static Rule, Found { hazard, cured }: Found) -> Shortfall<'f> {
        Shortfall {
            rule,
            producer: self.flow.issued(hazard.producer),
            consumer: self.flow.issued(hazard.consumer),
            branches: hazard.branches.iter().map(|&branch| self.flow.issued(branch)).collect(),
            needed: hazard.needed,
            present: hazard.present,
            missing: hazard.missing,
            cured,
        }
    }
}

/// Code is never called clean by rules that are known to be too few.
pub(crate) fn require_complete(cpu: Cpu) -> Result<(), Error> {
    if COMPLETE.contains(&cpu.name()) {
        return Ok(());
    }
    Err(Error::new(format!(
        "the hazard rules for {cpu} are incomplete, so its code can be neither checked nor padded; they are \
         complete for {}",
        COMPLETE.join(", ")
    )))
}

//! Which rules are in force, and at what level.

use super::table::{Level, RULES, Rule};
use crate::Error;
use crate::isa::Cpu;

/// A set of rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RuleSet(u128);

impl RuleSet {
    pub const ALL: Self = Self(u128::MAX);

    /// All that give findings, but for those of these names and their parts.
    pub fn without(names: &[String]) -> Result<Self, Error> {
        if let Some(name) = names.iter().find(|name| RULES.iter().all(|rule| rule.name != *name)) {
            let known: Vec<_> = RULES.iter().map(|rule| rule.name).collect();
            return Err(Error::new(format!("there is no rule `{name}`; the rules are {}", known.join(", "))));
        }
        let is_named =
            |rule: &Rule| names.iter().any(|name| name == rule.name || Some(&name[..]) == rule.part_of);
        Ok(Self::default().retain(|rule| !is_named(rule)))
    }

    pub fn errors(self, cpu: Cpu) -> Self {
        self.retain(|rule| rule.level_on(cpu) == Level::Error)
    }

    pub fn with(self, rule: &Rule) -> Self {
        Self(self.0 | 1 << rule.number)
    }

    #[inline]
    pub fn has(self, rule: &Rule) -> bool {
        self.0 >> rule.number & 1 == 1
    }

    fn retain(self, keep: impl Fn(&Rule) -> bool) -> Self {
        RULES.iter().filter(|rule| self.has(rule) && keep(rule)).fold(Self(0), Self::with)
    }
}

/// All that give findings.
impl Default for RuleSet {
    fn default() -> Self {
        Self::ALL.retain(|rule| rule.level > Level::Note)
    }
}

impl Rule {
    /// The clause rule depends on a mode, which the CPU may settle.
    pub(crate) fn level_on(&self, cpu: Cpu) -> Level {
        if cpu.has_xnack_on() && self.name == "xnack-clause" { Level::Error } else { self.level }
    }
}

//! Runs the pass on each function of a file, and puts what it finds in the file's own terms.

use rustc_hash::FxHashMap;

use super::class::Class;
use super::flow::Flow;
use super::pass::{Found, Padder};
use super::report::{Finding, Level, Place, Report, Surplus};
use super::table::{COMPLETE, RULES};
use super::{Rule, Rules};
use crate::Error;
use crate::ir::{Function, Origin};
use crate::isa::Cpu;

/// The text that functions were read from.
pub(crate) trait Source {
    fn place(&self, function: usize, origin: Origin) -> Place;

    /// The instruction that another's padding has to be written in front of.
    fn site_of(&self, origin: Origin) -> Origin {
        origin
    }
}

/// The report on a file, made function by function.
pub(crate) struct Survey {
    removed: Vec<&'static Rule>,
    last_rules: Option<(Cpu, Rules)>,
    /// Whether to look for padding that is not needed.
    wants_surplus: bool,
    report: Report,
    /// For the line and text of each `s_nop`, its place in the report. A macro's is met many times.
    nops: FxHashMap<(u32, String), usize>,
}

impl Survey {
    pub fn new(without_rules: &[String], wants_surplus: bool) -> Result<Self, Error> {
        let named = |name: &String| {
            RULES.iter().find(|rule| rule.name == name).ok_or_else(|| {
                let known: Vec<_> = RULES.iter().map(|rule| rule.name).collect();
                Error::new(format!("there is no rule `{name}`; the rules are {}", known.join(", ")))
            })
        };
        let removed = without_rules.iter().map(named).collect::<Result<_, _>>()?;
        Ok(Self {
            removed,
            last_rules: None,
            wants_surplus,
            report: Report::default(),
            nops: FxHashMap::default(),
        })
    }

    /// Checks one function. Returns the wait states to put before its instructions, in layout order.
    pub fn add(
        &mut self,
        source: &impl Source,
        index: usize,
        function: &Function,
        cpu: Cpu,
    ) -> Result<Vec<(Origin, u32)>, Error> {
        let rules = self.rules_for(cpu)?;
        let mut flow = Flow::new(function, &rules, &|origin| source.site_of(origin));
        let issued = flow.steps.iter().filter(|step| step.wait_states > 0);
        self.report.calls +=
            issued.clone().filter(|step| step.profile.class.contains(Class::LEAVES_FUNCTION)).count();
        self.report.instructions += issued.count();
        self.report.functions += 1;

        let mut pass = Padder::new(&mut flow, rules);
        let found = pass.pad();
        let nops = if self.wants_surplus { pass.surplus() } else { Vec::new() };
        let place = |at: usize| match flow.steps[at].inlined {
            Some(text) => {
                Place { text: text.into(), ..source.place(index, flow.origin_of(flow.steps[at].site)) }
            }
            None => source.place(index, flow.origin_of(at)),
        };
        self.report.findings.extend(found.iter().map(|found| finding(found, function, place)));
        for (at, present, unneeded) in nops {
            self.add_nop(Surplus { function: function.name.clone(), nop: place(at), present, unneeded });
        }
        Ok(flow.padding())
    }

    fn rules_for(&mut self, cpu: Cpu) -> Result<Rules, Error> {
        if let Some((_, rules)) = self.last_rules.filter(|last| last.0 == cpu) {
            return Ok(rules);
        }
        require_complete(cpu)?;
        let mut rules = Rules::new(cpu);
        self.removed.iter().for_each(|rule| rules.remove(rule));
        self.last_rules = Some((cpu, rules));
        Ok(rules)
    }

    fn add_nop(&mut self, nop: Surplus) {
        let surplus = &mut self.report.surplus;
        let known = *self.nops.entry((nop.nop.line, nop.nop.text.clone())).or_insert(surplus.len());
        match surplus.get_mut(known) {
            Some(earlier) => earlier.unneeded = earlier.unneeded.min(nop.unneeded),
            None => surplus.push(nop),
        }
    }

    pub fn finish(mut self) -> Report {
        self.report.surplus.retain(|nop| nop.unneeded > 0);
        self.report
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

fn finding(Found { hazard, cured }: &Found, function: &Function, place: impl Fn(usize) -> Place) -> Finding {
    let rule = &RULES[hazard.row.rule];
    Finding {
        function: function.name.clone(),
        rule: rule.name,
        level: Level::Error,
        about: rule.about,
        producer: place(hazard.producer),
        consumer: place(hazard.consumer),
        path: hazard.branches.iter().map(|&branch| place(branch)).collect(),
        needed: hazard.needed,
        present: hazard.present,
        add: hazard.missing,
        repairable: *cured,
        wait: None,
        race: None,
    }
}

//! Puts what a check found in the terms of the text that it was read from.

use std::ptr;

use super::report::{Finding, Place, Race, Wait};
use crate::hazard::{Rule, Shortfall};
use crate::ir::{BlockId, Function, Issued, Operand, Origin, Site};
use crate::isa::{Counter, Cpu};
use crate::wait::Lack;

/// The text that functions were read from.
pub(crate) trait Source {
    fn place(&self, function: usize, origin: Origin) -> Place;

    /// The instruction that another's padding has to be written in front of.
    fn site_of(&self, origin: Origin) -> Origin {
        origin
    }

    /// Whether the function's waits are all there, or are still to be added by its compiler.
    fn has_waits(&self, _function: usize) -> bool {
        true
    }
}

/// One function of a source.
pub(super) struct Subject<'a, S> {
    pub source: &'a S,
    pub index: usize,
    pub function: &'a Function,
    pub cpu: Cpu,
}

impl<S: Source> Subject<'_, S> {
    pub fn place(&self, Issued { instruction, member }: Issued) -> Place {
        let place = self.source.place(self.index, member.origin.expect("it was read"));
        match member.inline_code().zip(instruction.origin).filter(|_| !ptr::eq(instruction, member)) {
            Some((code, origin)) => Place { text: code.texts[origin.index()].clone(), ..place },
            None => place,
        }
    }

    pub fn can_write(&self, site: Site) -> bool {
        matches!(site, Site::Before(origin) if self.source.site_of(origin) == origin)
    }

    pub fn wait(&self, (counter, count): (Counter, u32)) -> Wait {
        Wait { counter: counter.name(self.cpu), count }
    }

    /// The branch by which one block leads to another, unless it falls into it.
    fn branch(&self, (from, to): (BlockId, BlockId)) -> Option<Place> {
        let code = &self.function.blocks[from].instructions;
        let jump = code.iter().rev().take(2).find(|one| one.operands.contains(&Operand::Block(to)));
        let instruction = jump.or(code.last()).filter(|_| to != from + 1)?;
        Some(self.place(Issued { instruction, member: instruction }))
    }

    fn finding(&self, rule: &'static Rule, producer: Issued, consumer: Issued) -> Finding {
        Finding {
            function: self.function.name.clone(),
            rule: rule.name,
            level: rule.level_on(self.cpu),
            about: rule.about,
            producer: self.place(producer),
            consumer: self.place(consumer),
            path: Vec::new(),
            needed: 0,
            present: 0,
            add: 0,
            repairable: false,
            wait: None,
            race: None,
        }
    }

    pub fn shortfall(&self, one: &Shortfall) -> Finding {
        Finding {
            path: one.branches.iter().map(|&branch| self.place(branch)).collect(),
            needed: one.needed,
            present: one.present,
            add: one.missing,
            repairable: one.cured,
            ..self.finding(one.rule, one.producer, one.consumer)
        }
    }

    pub fn lack(&self, lack: &Lack) -> Finding {
        Finding {
            path: lack.path.iter().filter_map(|&edge| self.branch(edge)).collect(),
            repairable: lack.site.is_some_and(|site| self.can_write(site)),
            wait: lack.wait.map(|wait| self.wait(wait)),
            race: lack.race.map(|rivals| Race {
                with: self.place(rivals.first),
                accesses: rivals.accesses,
                in_flight: rivals.in_flight,
            }),
            ..self.finding(lack.rule, lack.producer, lack.consumer)
        }
    }
}

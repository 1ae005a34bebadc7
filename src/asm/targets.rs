//! Finds what a label or a distance leads to.

use std::cell::{OnceCell, RefCell};

use super::addresses::Addresses;
use super::error::Cause;
use super::offsets::Relative;
use super::program::{Assembled, Label};
use super::statement::{Statements, first_word, is_name};
use super::symbol::{Maker, Symbol};
use crate::isa::{Cpu, Features};
use crate::reading::excerpt;

/// Where a jump leads.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// An index into the program's code.
    Code(usize),
    /// A return, or a call that does not come back.
    Outside,
    /// Past the end of its function, which a correct program never does.
    Nowhere,
}

pub(super) struct Targets<'a> {
    pub program: &'a Assembled<'a>,
    /// Those that the program was read from.
    pub statements: &'a Statements,
    /// What was found by its distance.
    pub relative: RefCell<Vec<Relative>>,
    cpu: Cpu,
    addresses: OnceCell<Option<Addresses>>,
}

impl<'a> Targets<'a> {
    pub fn new(program: &'a Assembled, statements: &'a Statements, cpu: Cpu) -> Self {
        Self { program, statements, relative: RefCell::default(), cpu, addresses: OnceCell::new() }
    }

    pub fn operands(&self, at: usize) -> &str {
        first_word(&self.statements.code[self.program.places.raw[at].span.clone()]).1
    }

    pub fn label(&self, name: &str) -> Result<Target, Cause> {
        match self.program.labels.get(name) {
            Some(&Label::Code(at)) => Ok(Target::Code(at)),
            Some(Label::End) => Ok(Target::Nowhere),
            Some(Label::Data | Label::Repeated) | None => Err(Cause::NoSuchTarget(excerpt(name))),
        }
    }

    /// In a listing, the address so many bytes after the start of an instruction.
    pub fn address(&self, at: usize, bytes: i64) -> Option<u64> {
        self.program.places.raw[at].address?.checked_add_signed(bytes)
    }

    /// Whether a function of the code object starts so many bytes after the end of a 4-byte instruction.
    pub fn is_function(&self, at: usize, bytes: i64) -> bool {
        self.address(at, bytes + 4)
            .is_some_and(|address| Symbol::at(self.program.maker.symbols(), address).is_some())
    }

    /// What lies so many bytes after the end of a 4-byte instruction.
    pub fn after(&self, at: usize, bytes: i64, written: &str) -> Result<Target, Cause> {
        let maker = self.program.maker;
        let found = self.addresses.get_or_init(|| {
            if self.program.places.iter().any(|place| place.address.is_some()) {
                Some(Addresses::stated(self.program))
            } else {
                let is_measured = matches!(maker, Maker::Unknown) && self.cpu.has(Features::GFX9_ENCODING);
                is_measured.then(|| Addresses::measured(self.program, self.statements))
            }
        });
        let found = found.as_ref().and_then(|addresses| addresses.after(at, bytes + 4));
        // Added lines would change the filler of an alignment.
        let gaps_up_to = |at: usize| self.program.gaps.partition_point(|gap| gap.0 <= at);
        let to = found.filter(|&to| gaps_up_to(to) == gaps_up_to(at));
        self.relative.borrow_mut().push(Relative { from: at, to });
        let own = self.address(at, 0).and_then(|address| Symbol::around(maker.symbols(), address));
        let is_end = own.is_some_and(|own| own.end.is_some() && own.end == self.address(at, bytes + 4));
        let is_filler = |to: usize| self.program.fallen_into.get(to) != Some(&true);
        match found {
            Some(to) if !(is_end && is_filler(to)) => Ok(Target::Code(to)),
            _ if is_end => Ok(Target::Nowhere),
            _ if self.address(at, 0).is_none() => Err(Cause::NoSuchOffset),
            _ => Err(Cause::NoSuchTarget(excerpt(written))),
        }
    }
}

pub(super) fn symbols(expression: &str) -> impl Iterator<Item = &str> {
    let words = expression.split(|letter: char| letter.is_ascii() && !is_name(letter as u8));
    words.filter(|word| word.starts_with(|letter: char| !letter.is_ascii_digit()))
}

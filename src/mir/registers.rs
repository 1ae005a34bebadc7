//! A function's virtual registers. Only those that an instruction names get an id, since most of
//! `registers:` has been coalesced away by the time of scheduling.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::error::{Cause, Fault, Result};
use super::layout::{FunctionText, RegisterText};
use super::limits;
use crate::ir::{VirtualId, VirtualRegister};
use crate::isa::{self, Bank};
use crate::reading::excerpt;

/// What GlobalISel writes in place of a class.
const GENERIC_CLASSES: [&str; 5] = ["_", "sgpr", "vgpr", "agpr", "vcc"];

/// Numbers up to this far beyond twice the registers seen are kept in an array.
const DENSE_SLACK: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    /// The class that `registers:` gives, or nothing.
    declared: &'a str,
    id: Option<VirtualId>,
}

#[derive(Default)]
pub(super) struct RegisterTable<'a> {
    dense: Vec<Entry<'a>>,
    sparse: FxHashMap<u32, Entry<'a>>,
    named: FxHashMap<&'a str, Entry<'a>>,
    declarations: usize,
    /// One with no lanes has no class yet.
    registers: IndexVec<VirtualId, VirtualRegister>,
    texts: IndexVec<VirtualId, RegisterText<'a>>,
    classes: FxHashMap<&'a str, VirtualRegister>,
}

impl<'a> RegisterTable<'a> {
    fn numbered(&mut self, number: u32) -> &mut Entry<'a> {
        let index = number as usize;
        if index >= self.dense.len() {
            if index > DENSE_SLACK + 2 * (self.declarations + self.registers.len()) {
                return self.sparse.entry(number).or_default();
            }
            let start = self.dense.len() as u32;
            self.dense.extend((start..=number).map(|number| self.sparse.remove(&number).unwrap_or_default()));
        }
        &mut self.dense[index]
    }

    /// Takes in a row of `registers:`.
    pub fn declare(&mut self, number: u32, class: &'a str, span: Range<usize>) -> Result<()> {
        self.declarations += 1;
        self.numbered(number).declared = class;
        limits::check(limits::REGISTERS, self.declarations, span)
    }

    /// The register that `%name` or `%name:class` means, and its class as far as it is known yet.
    pub fn mention(
        &mut self,
        name: &'a str,
        number: Option<u32>,
        class: Option<&'a str>,
        span: Range<usize>,
    ) -> Result<(VirtualId, VirtualRegister)> {
        let next = self.registers.next_idx();
        let entry = match number {
            Some(number) => self.numbered(number),
            None => self.named.entry(name).or_default(),
        };
        let (id, declared) = (*entry.id.get_or_insert(next), entry.declared);
        if id == next {
            limits::check(limits::REGISTERS, self.registers.len() + 1, span.clone())?;
            self.registers.push(VirtualRegister { bank: Bank::Vgpr, lanes: 0, copy_of: None });
            let is_declared = !matches!(declared, "" | "_");
            self.texts.push(RegisterText { name, class: "", declared: is_declared });
            if is_declared || class.is_none() && !declared.is_empty() {
                self.classify(id, declared, span.clone())?;
            }
        }
        if let Some(class) = class.filter(|class| *class != self.texts[id].class) {
            self.classify(id, class, span)?;
        }
        Ok((id, self.registers[id]))
    }

    fn classify(&mut self, id: VirtualId, class: &'a str, span: Range<usize>) -> Result<()> {
        let text = &mut self.texts[id];
        if !text.class.is_empty() {
            let cause =
                Cause::ConflictingClass { register: excerpt(text.name), earlier: excerpt(text.class) };
            return Err(Fault::new(span, cause));
        }
        text.class = class;
        self.registers[id] = match self.classes.get(class) {
            Some(register) => *register,
            None if GENERIC_CLASSES.contains(&class) => return Err(Fault::new(span, Cause::Generic)),
            None => {
                let unknown = || Fault::new(span, Cause::UnknownClass(excerpt(class)));
                let (bank, lanes) = isa::register_class(class).ok_or_else(unknown)?;
                *self.classes.entry(class).or_insert(VirtualRegister { bank, lanes, copy_of: None })
            }
        };
        Ok(())
    }

    /// The registers, each with its class. Their names and numbers go into `text`.
    pub fn finish(self, text: &mut FunctionText<'a>) -> Result<IndexVec<VirtualId, VirtualRegister>> {
        if let Some(id) = self.registers.position(|register| register.lanes == 0) {
            let first = text.mentions.iter().find(|mention| mention.id == Some(id));
            let span = first.map_or(0..0, |mention| super::layout::span(mention.sigil, mention.end));
            return Err(Fault::new(span, Cause::Classless(excerpt(self.texts[id].name))));
        }
        text.registers = self.texts;
        text.unused_number = self.dense.len() as u32;
        text.huge_numbers = self.sparse.into_keys().collect();
        text.huge_numbers.sort_unstable();
        Ok(self.registers)
    }
}

//! The values of one IR function, by name.

use rustc_hash::FxHashMap;

use super::operation::Definition;
use super::operation::IrValueId;
use super::types::{Types, pointer_type};
use super::{IrDocument, Name, name_of};
use crate::ir::AddressSpace;
use crate::mir::cursor::{Cursor, Line, split_commas};

/// A longer constant expression is nested too deeply to be worth reading.
const LONGEST_CONSTANT: usize = 4096;

/// Later arguments are unknown.
const MOST_ARGUMENTS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// What follows the `=`.
    Instruction(&'a str),
    Global(&'a str),
    /// Its type and attributes.
    Argument(&'a str),
    /// With its type.
    Constant(&'a str),
}

pub(super) struct IrValues<'r, 'a> {
    document: &'r IrDocument<'a>,
    pub types: Types<'r, 'a>,
    locals: FxHashMap<Name<'a>, IrValueId>,
    globals: FxHashMap<Name<'a>, IrValueId>,
    constants: FxHashMap<&'a str, IrValueId>,
    pub sources: Vec<Source<'a>>,
    pub definitions: FxHashMap<IrValueId, Definition>,
    /// The bits that may be set in a value, as far as a search that has come so deep can tell.
    pub possible_ones: FxHashMap<(IrValueId, u32), u64>,
    /// Whether the numbers in the text leave no gap, so that `%ir.7` is the text's `%7`.
    has_true_numbers: bool,
}

impl<'r, 'a> IrValues<'r, 'a> {
    /// Indexes the function's arguments and instructions by name.
    pub fn new(document: &'r IrDocument<'a>, function: &str) -> Self {
        let mut values = Self {
            document,
            types: Types::new(document),
            locals: FxHashMap::default(),
            globals: FxHashMap::default(),
            constants: FxHashMap::default(),
            sources: Vec::new(),
            definitions: FxHashMap::default(),
            possible_ones: FxHashMap::default(),
            has_true_numbers: true,
        };
        document.functions.get(function).and_then(|text| values.index(text));
        values
    }

    fn index(&mut self, text: &'a str) -> Option<()> {
        self.locals.reserve(memchr::memchr_iter(b'\n', text.as_bytes()).count());
        let (mut cursor, mut next_number) = (Cursor::over(text), 0);
        for argument in split_commas(cursor.bracketed(b'(', b')')?).take(MOST_ARGUMENTS) {
            match argument.rsplit_once('%').filter(|(_, name)| Cursor::over(name).name() == *name) {
                Some((description, name)) => {
                    self.name_local(name, Source::Argument(description), &mut next_number)
                }
                None => next_number += 1,
            }
        }
        cursor.skip_to(b"{")?;
        let mut is_entry = true;
        for line in Line::all(text, cursor.at + 1) {
            let mut cursor = line.cursor(text);
            if matches!(cursor.peek(), b'\n' | b';') {
                continue;
            }
            let is_value = cursor.eat(b'%');
            let name = cursor.name();
            let is_label = !is_value && cursor.eat(b':');
            // An entry block with no label takes a number, too.
            next_number += u64::from(std::mem::take(&mut is_entry) && !is_label);
            if is_label {
                self.count(name, &mut next_number);
            } else if is_value && cursor.skip_blanks().eat(b'=') {
                self.name_local(name, Source::Instruction(cursor.rest()), &mut next_number);
            }
        }
        Some(())
    }

    fn count(&mut self, name: &str, next_number: &mut u64) {
        if let Some(number) = Cursor::over(name).number() {
            self.has_true_numbers &= number == *next_number;
            *next_number += 1;
        }
    }

    fn name_local(&mut self, name: &'a str, source: Source<'a>, next_number: &mut u64) {
        self.count(name, next_number);
        self.locals.insert(name_of(name), push(&mut self.sources, source));
    }

    /// The value that a memory operand calls `%ir.name`.
    pub fn local(&self, name: &'a str) -> Option<IrValueId> {
        let is_number = name.starts_with(|first: char| first.is_ascii_digit());
        self.locals.get(&name_of(name)).copied().filter(|_| self.has_true_numbers || !is_number)
    }

    /// The value of `%name`, of `@name`, or of a constant pointer. `typed` is the same text with its type.
    pub fn value(&mut self, text: &'a str, typed: &'a str) -> Option<IrValueId> {
        let mut cursor = Cursor::over(text.trim_ascii_start());
        if cursor.eat(b'%') {
            self.locals.get(&name_of(cursor.name())).copied()
        } else if cursor.eat(b'@') {
            let name = name_of(cursor.name());
            let source = Source::Global(self.document.globals.get(&name)?);
            Some(*self.globals.entry(name).or_insert_with(|| push(&mut self.sources, source)))
        } else {
            let add = || push(&mut self.sources, Source::Constant(typed));
            (typed.len() <= LONGEST_CONSTANT).then(|| *self.constants.entry(typed).or_insert_with(add))
        }
    }

    /// The value of `ptr addrspace(3) %p`, or of a bare `@name`.
    pub fn pointer(&mut self, typed: &'a str) -> Option<IrValueId> {
        if typed.starts_with('@') {
            return self.value(typed, typed);
        }
        self.typed_pointer(typed).map(|(id, _)| id)
    }

    pub fn typed_pointer(&mut self, typed: &'a str) -> Option<(IrValueId, AddressSpace)> {
        let mut cursor = Cursor::over(typed.trim_ascii());
        let space = pointer_type(&mut cursor)?;
        Some((self.value(cursor.rest(), typed.trim_ascii())?, space))
    }
}

fn push<'a>(sources: &mut Vec<Source<'a>>, source: Source<'a>) -> IrValueId {
    sources.push(source);
    sources.len() as IrValueId - 1
}

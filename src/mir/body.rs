//! Reads the blocks of a function, and notes where each instruction stands in the text.

use std::ops::Range;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Line};
use super::error::{Cause, Fault, Result};
use super::layout::{BlockText, FunctionText, InstructionText, offset, span};
use super::limits::{self, Usage};
use super::memory::MemoryReader;
use super::registers::RegisterTable;
use crate::ir::{Block, BlockId, Function, Instruction, Operand, OperandFlags, Origin, Register};
use crate::isa::{Lanes, Opcode, OpcodeFlags, PhysicalRegister};

/// What the readers of a file's functions share.
#[derive(Default)]
pub(super) struct Shared<'a> {
    pub usage: Usage,
    /// Where each stands first.
    pub unknown_opcodes: FxHashMap<&'a str, usize>,
    physical_registers: FxHashMap<&'a str, PhysicalRegister>,
    subregisters: FxHashMap<&'a str, Lanes>,
}

pub(super) struct BodyReader<'r, 'a> {
    text: &'a str,
    pub usage: &'r mut Usage,
    pub unknown_opcodes: &'r mut FxHashMap<&'a str, usize>,
    pub physical_registers: &'r mut FxHashMap<&'a str, PhysicalRegister>,
    pub subregisters: &'r mut FxHashMap<&'a str, Lanes>,
    pub registers: RegisterTable<'a>,
    pub memory: MemoryReader<'r, 'a>,
    pub layout: FunctionText<'a>,
    /// Those of the instruction being read.
    pub operands: Vec<Operand>,
    /// Whether a register was named before its class was.
    pub has_late_class: bool,
    pub block_references: Vec<(u32, Range<usize>)>,
    blocks: IndexVec<BlockId, Block>,
    block_ids: FxHashMap<u32, BlockId>,
    lists_successors: IndexVec<BlockId, bool>,
    /// The head of the bundle that is open, and the place of its `{`.
    bundle: Option<(Origin, usize)>,
}

impl<'r, 'a> BodyReader<'r, 'a> {
    pub fn new(
        text: &'a str,
        shared: &'r mut Shared<'a>,
        registers: RegisterTable<'a>,
        memory: MemoryReader<'r, 'a>,
    ) -> Self {
        let Shared { usage, unknown_opcodes, physical_registers, subregisters } = shared;
        Self {
            text,
            usage,
            unknown_opcodes,
            physical_registers,
            subregisters,
            registers,
            memory,
            layout: FunctionText::default(),
            operands: Vec::new(),
            has_late_class: false,
            block_references: Vec::new(),
            blocks: IndexVec::new(),
            block_ids: FxHashMap::default(),
            lists_successors: IndexVec::new(),
            bundle: None,
        }
    }

    /// Reads the lines in `body`.
    pub fn read(mut self, body: Range<usize>) -> Result<(Function, FunctionText<'a>)> {
        for line in Line::all(&self.text[..body.end], body.start) {
            self.line(line)?;
        }
        self.require_no_bundle()?;
        self.resolve_blocks()?;
        let mut function = Function {
            registers: self.registers.finish(&mut self.layout)?,
            blocks: self.blocks,
            aliases: self.memory.finish().into(),
            ..Function::default()
        };
        if self.has_late_class {
            apply_classes(&mut function);
        }
        Ok((function, self.layout))
    }

    fn line(&mut self, line: Line) -> Result<()> {
        let mut cursor = line.cursor(self.text);
        if matches!(cursor.peek(), b'\n' | b';' | b'#') {
            return Ok(());
        }
        limits::check(limits::LINE_BYTES, line.end - line.start, line.content..line.content)?;
        // Where the text of the next instruction starts, comments aside.
        let mut piece = line.start;
        while !matches!(cursor.skip_blanks().peek(), b'\n' | b';') {
            if cursor.eat_str("bb.") {
                self.label(&mut cursor, line)?;
            } else if cursor.eat_str("successors:") {
                self.successors(&mut cursor, line)?;
            } else if cursor.eat_str("liveins:") {
                cursor.at = line.end;
                self.extend_block_header(line, line.next)?;
            } else if cursor.peek() == b'}' {
                self.close_bundle(&mut cursor, line)?;
            } else {
                self.statement(&mut cursor, line, piece)?;
            }
            piece = cursor.at;
            self.usage.check(line.content..line.end)?;
        }
        Ok(())
    }

    fn label(&mut self, cursor: &mut Cursor<'a>, line: Line) -> Result<()> {
        self.require_no_bundle()?;
        let number = cursor.small_number("a block's number")?;
        if cursor.skip_to(b":;").is_none() || !cursor.eat(b':') {
            return Err(cursor.expected("`:` after a block's label"));
        }
        self.open_block(number, line, piece_end(*cursor, line))
    }

    fn open_block(&mut self, number: u32, line: Line, start: usize) -> Result<()> {
        let id = self.blocks.push(Block { number, ..Block::default() });
        if self.block_ids.insert(number, id).is_some() {
            return Err(Fault::new(line.content..line.end, Cause::RepeatedBlock(number)));
        }
        let (start, first) = (offset(start), self.layout.instructions.len());
        let indent = offset(line.start)..offset(line.content);
        self.layout.blocks.push(BlockText { start, end: start, origins: first..first, indent });
        self.lists_successors.push(false);
        self.usage.instructions += 1;
        Ok(())
    }

    /// The block being read. The first needs no label.
    fn current_block(&mut self, line: Line) -> Result<BlockId> {
        if self.blocks.is_empty() {
            self.open_block(0, line, line.start)?;
        }
        Ok(self.blocks.last_idx())
    }

    fn extend_block_header(&mut self, line: Line, end: usize) -> Result<BlockId> {
        let id = self.current_block(line)?;
        let block = &mut self.layout.blocks[id];
        if !block.origins.is_empty() {
            let cause = Cause::Expected("`successors:` and `liveins:` above the block's instructions");
            return Err(Fault::new(line.content..line.end, cause));
        }
        (block.start, block.end) = (offset(end), offset(end));
        Ok(id)
    }

    fn successors(&mut self, cursor: &mut Cursor<'a>, line: Line) -> Result<()> {
        let id = self.extend_block_header(line, line.next)?;
        self.lists_successors[id] = true;
        while !matches!(cursor.skip_blanks().peek(), b'\n' | b';') {
            let start = cursor.at;
            if !cursor.eat_str("%bb") {
                return Err(cursor.expected("a block, such as `%bb.1`"));
            }
            let successor = self.block_reference(cursor, start)?;
            self.blocks[id].successors.push(successor);
            self.usage.operands += 1;
            cursor.skip_blanks().bracketed(b'(', b')');
            cursor.skip_blanks().eat(b',');
        }
        Ok(())
    }

    /// Reads an instruction, and the `{` after it if it opens a bundle.
    fn statement(&mut self, cursor: &mut Cursor<'a>, line: Line, piece: usize) -> Result<()> {
        let id = self.current_block(line)?;
        let (start, first_mention) = (cursor.at, self.layout.mentions.len());
        let origin = self.layout.instructions.next_idx();
        let instruction = Instruction { origin: Some(origin), ..self.instruction(cursor)? };
        let mut after = *cursor;
        let end = after.at;
        after.skip_blanks().eat(b',');
        let brace = after.skip_blanks().at;
        let opens_bundle = after.eat(b'{');
        if !opens_bundle && !matches!(after.peek(), b'\n' | b';' | b'}') {
            return Err(after.expected("the end of the instruction"));
        }
        *cursor = after;

        let block = &mut self.layout.blocks[id];
        if block.origins.is_empty() {
            (block.start, block.end) = (offset(piece), offset(piece));
            block.indent = offset(line.start)..offset(line.content);
        }
        let next = offset(piece_end(after, line));
        self.layout.instructions.push(InstructionText {
            lead: std::mem::replace(&mut block.end, next),
            start: offset(start),
            end: offset(end),
            next,
            mentions: offset(first_mention)..offset(self.layout.mentions.len()),
            closing: None,
        });
        block.origins.end += 1;
        self.usage.instructions += 1;

        let instructions = &mut self.blocks[id].instructions;
        match instructions.last_mut() {
            Some(head) if self.bundle.is_some() => head.bundled.push(instruction),
            _ => instructions.push(instruction),
        }
        if opens_bundle {
            self.require_no_bundle()?;
            self.bundle = Some((origin, brace));
        }
        Ok(())
    }

    fn close_bundle(&mut self, cursor: &mut Cursor<'a>, line: Line) -> Result<()> {
        let (Some((head, _)), Some(block)) = (self.bundle.take(), self.layout.blocks.last_mut()) else {
            return Err(cursor.expected("an instruction: no bundle is open"));
        };
        cursor.at += 1;
        let next = offset(piece_end(*cursor, line));
        self.layout.instructions[head].closing = Some(std::mem::replace(&mut block.end, next)..next);
        Ok(())
    }

    fn require_no_bundle(&self) -> Result<()> {
        self.bundle.map_or(Ok(()), |(_, brace)| Err(Fault::new(brace..brace + 1, Cause::Unclosed("{"))))
    }

    /// Turns block numbers into ids, and completes each block's successors as LLVM does.
    fn resolve_blocks(&mut self) -> Result<()> {
        if let Some((number, span)) =
            self.block_references.iter().find(|row| !self.block_ids.contains_key(&row.0))
        {
            return Err(Fault::new(span.clone(), Cause::NoSuchBlock(*number)));
        }
        let count = self.blocks.len();
        let mut listed_for = index_vec::index_vec![None; count];
        let mut references = self.block_references.iter().map(|row| row.1.start).peekable();
        for (id, block) in self.blocks.iter_mut_enumerated() {
            let resolve = |target: &mut BlockId| *target = self.block_ids[&target.raw()];
            block.successors.iter_mut().for_each(resolve);
            let code = span(self.layout.blocks[id].start, self.layout.blocks[id].end);
            let passed = std::iter::from_fn(|| references.next_if(|&at| at < code.end));
            if passed.last().is_some_and(|at| code.contains(&at)) {
                for_each_member(&mut block.instructions, |member| {
                    let branches = member.is(OpcodeFlags::TERMINATOR)
                        || !self.lists_successors[id] && member.opcode != Some(Opcode::PHI);
                    for operand in &mut member.operands {
                        if let Operand::Block(target) = operand {
                            resolve(target);
                            block.successors.extend(branches.then_some(*target));
                        }
                    }
                });
            }
            let last = block.instructions.iter().rfind(|instruction| !instruction.is_debug());
            let falls_through = !last.is_some_and(|last| last.is(OpcodeFlags::BARRIER));
            if !self.lists_successors[id] && falls_through && id + 1 < count {
                block.successors.push(id + 1);
            }
            block.successors.retain(|&successor: &BlockId| {
                let last: &mut Option<BlockId> = &mut listed_for[successor];
                last.replace(id) != Some(id)
            });
        }
        Ok(())
    }
}

/// Where a piece of text that ends at the cursor stops: past the line's end, unless more code follows.
fn piece_end(mut cursor: Cursor, line: Line) -> usize {
    let at = cursor.at;
    if matches!(cursor.skip_blanks().peek(), b'\n' | b';') { line.next } else { at }
}

fn for_each_member(instructions: &mut [Instruction], mut visit: impl FnMut(&mut Instruction)) {
    for instruction in instructions {
        visit(instruction);
        instruction.bundled.iter_mut().for_each(&mut visit);
    }
}

/// Completes the operands that were read before their register's class.
fn apply_classes(function: &mut Function) {
    for block in &mut function.blocks {
        for_each_member(&mut block.instructions, |member| {
            for operand in &mut member.operands {
                if let Operand::Register(operand) = operand
                    && let Register::Virtual { id, bank, lanes } = &mut operand.register
                {
                    *bank = function.registers[*id].bank;
                    if !operand.flags.contains(OperandFlags::SUBREGISTER) {
                        *lanes = function.registers[*id].lanes;
                    }
                }
            }
        });
    }
}

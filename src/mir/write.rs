//! Writes a module back. Text is copied from the input wherever it still says what the functions say, so
//! an untouched module comes back byte for byte, and no comment is ever lost.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::layout::{BlockText, FunctionText, Offset, span};
use super::patch::Patcher;
use crate::ir::{Block, Function, Instruction, Origin};

/// In place of an offset in the input, after a line that was not copied from it.
const NEW_LINE: usize = usize::MAX;

pub(super) fn write(text: &str, functions: &[Function], layouts: &[FunctionText]) -> String {
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    let newline = if first_line.ends_with("\r\n") { "\r\n" } else { "\n" };
    let mut output =
        Output { text, written: String::with_capacity(text.len() + text.len() / 16), from: 0, newline };
    let mut done = 0;
    for (function, layout) in functions.iter().zip(layouts) {
        let mut writer = FunctionWriter::new(&mut output, function, layout);
        let mut occupancy = layout.occupancy.clone().zip(function.attributes.occupancy);
        for (block, place) in function.blocks.iter().zip(&layout.blocks) {
            if let Some(((at, _), waves)) =
                occupancy.take_if(|((at, old), new)| old != new && at.start < place.start as usize)
            {
                writer.output.replace(&mut done, at, &waves.to_string());
            }
            writer.output.copy(done..place.start as usize, "");
            writer.block(block, place);
            done = place.end as usize;
        }
        if let Some(((at, _), waves)) = occupancy.filter(|((_, old), new)| old != new) {
            output.replace(&mut done, at, &waves.to_string());
        }
    }
    output.copy(done..text.len(), "");
    output.written
}

struct Output<'a> {
    text: &'a str,
    written: String,
    /// The end of what was last copied.
    from: usize,
    newline: &'static str,
}

impl Output<'_> {
    /// Ends the last line, if it is unfinished.
    fn end_line(&mut self) {
        if !self.written.ends_with('\n') {
            self.written.push_str(self.newline);
        }
        self.from = NEW_LINE;
    }

    /// Copies a piece of the input. One that does not follow on from the last starts a line.
    fn copy(&mut self, piece: Range<usize>, indent: &str) {
        if piece.is_empty() {
            return;
        }
        if piece.start != self.from {
            self.end_line();
            if !self.text[..piece.start].ends_with('\n') {
                self.written.push_str(indent);
            }
        }
        self.from = piece.end;
        self.written.push_str(&self.text[piece]);
    }

    /// Copies the input from `done` on, up to and with `new` in place of the text `at`.
    fn replace(&mut self, done: &mut usize, at: Range<usize>, new: &str) {
        self.copy(*done..at.start, "");
        self.written.push_str(new);
        (*done, self.from) = (at.end, at.end);
    }
}

struct FunctionWriter<'w, 'a> {
    output: &'w mut Output<'a>,
    layout: &'w FunctionText<'a>,
    patcher: Patcher<'w>,
    /// The instructions that the function still has.
    kept: FixedBitSet,
    /// Those whose comments have been written.
    seen: FixedBitSet,
    /// That of the current block's instructions.
    indent: String,
}

impl<'w, 'a> FunctionWriter<'w, 'a> {
    fn new(output: &'w mut Output<'a>, function: &'w Function, layout: &'w FunctionText<'a>) -> Self {
        let seen = FixedBitSet::with_capacity(layout.instructions.len());
        let mut kept = seen.clone();
        let members =
            function.blocks.iter().flat_map(|block| &block.instructions).flat_map(Instruction::members);
        kept.extend(members.filter_map(|member| member.origin).map(Origin::index));
        let patcher = Patcher::new(output.text, function, layout);
        Self { output, layout, patcher, kept, seen, indent: String::new() }
    }

    fn block(&mut self, block: &Block, place: &BlockText) {
        self.indent.clear();
        self.indent += &self.output.text[span(place.indent.start, place.indent.end)];
        if place.origins.is_empty() {
            self.indent += "  ";
        }
        block.instructions.iter().for_each(|instruction| self.bundle(instruction));
        self.orphaned_comments(place.origins.end);
    }

    /// No pass makes a bundle, so its braces are in the text.
    fn bundle(&mut self, head: &Instruction) {
        self.instruction(head);
        self.indent += "  ";
        head.bundled.iter().for_each(|member| self.instruction(member));
        self.indent.truncate(self.indent.len() - 2);
        if let Some(closing) =
            head.origin.and_then(|origin| self.layout.instructions[origin].closing.as_ref())
        {
            self.output.copy(span(closing.start, closing.end), &self.indent);
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let Some(origin) = instruction.origin else {
            let line = self.patcher.print(instruction);
            return self.new_line(&line);
        };
        let place = &self.layout.instructions[origin];
        let text = self.output.text;
        let mut lead = span(place.lead, place.start);
        if self.seen.put(origin.index()) {
            lead.start += text[lead.clone()].rfind('\n').map_or(0, |newline| newline + 1);
        } else {
            self.orphaned_comments(origin.index());
        }
        // Padding stands directly above what it is for.
        while self.output.from == NEW_LINE
            && let Some((line, _)) = text[lead.clone()].split_once('\n')
            && line.trim_ascii().is_empty()
        {
            lead.start += line.len() + 1;
        }
        if lead.start != self.output.from && lead.is_empty() {
            self.output.end_line();
            self.output.written += &self.indent;
        }
        self.output.copy(lead, &self.indent);
        self.patcher.write(instruction, origin, &mut self.output.written);
        self.output.written += &text[span(place.end, place.next)];
        self.output.from = place.next as usize;
    }

    fn new_line(&mut self, line: &str) {
        self.output.end_line();
        self.output.written.extend([&self.indent, line, self.output.newline]);
    }

    /// Writes the comments of the removed instructions that stood just above the one numbered `below`.
    fn orphaned_comments(&mut self, below: usize) {
        let is_orphan = |&index: &usize| !self.kept[index] && !self.seen[index];
        let first = (0..below).rev().take_while(is_orphan).last().unwrap_or(below);
        for place in &self.layout.instructions.raw[first..below] {
            self.comments_in(place.lead, place.start);
            self.comments_in(place.end, place.next);
            if let Some(closing) = &place.closing {
                self.comments_in(closing.start, closing.end);
            }
        }
        self.seen.insert_range(first..below);
    }

    fn comments_in(&mut self, start: Offset, end: Offset) {
        let text = self.output.text;
        for line in text[span(start, end)].lines() {
            let comment = line.trim_start_matches([' ', '\t', ',', '{', '}']);
            if !comment.trim_ascii().is_empty() {
                self.new_line(comment);
            }
        }
    }
}

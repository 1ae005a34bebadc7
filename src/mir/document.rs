//! Splits a file into its YAML documents, and says what a file is if it is not MIR.

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::Module;
use super::body::{BodyReader, Shared};
use super::cursor::Line;
use super::error::{Cause, Fault, ParseError, Result};
use super::header::{Header, is_comment, is_marker};
use super::layout::{FunctionText, offset};
use super::limits;
use super::llvm_ir::{Analysis, IrDocument, Metadata};
use super::memory::MemoryReader;
use crate::ir::{Function, Instruction, OperandFlags};
use crate::isa::OpcodeFlags;
use crate::reading::{after_marks, excerpt};

/// Triton's listing of dependences follows the last function. It is not YAML.
const TRITON_LISTING: &str = "========== SCHEDULING DAG";

const IR_STARTS: [&str; 7] =
    ["define ", "declare ", "target triple", "target datalayout", "source_filename", "@", "attributes #"];
const ASSEMBLY_STARTS: [&str; 9] = [".", "s_", "v_", "ds_", "buffer_", "global_", "flat_", "scratch_", "//"];

/// MIR is YAML: it opens with `---`, or has a `body: |`.
pub fn is_mir(text: &str) -> bool {
    let mut lines = text[after_marks(text)..].lines().map(str::trim_ascii);
    let opens = lines
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .is_some_and(|line| line.starts_with("---"));
    let is_body = |at: usize| text[at + "\nbody:".len()..].trim_start_matches([' ', '\t']).starts_with('|');
    opens || memmem::find_iter(text.as_bytes(), "\nbody:").any(is_body)
}

/// Whether the first line that is no comment is one of LLVM IR.
pub fn is_llvm_ir(text: &str) -> bool {
    let first = Line::all(text, after_marks(text)).find(|&line| !is_comment(text, line));
    first.is_some_and(|line| starts_with_any(line.text(text), &IR_STARTS))
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start))
}

impl<'a> Module<'a> {
    /// Reads a file, from before or after register allocation.
    pub fn parse(text: &'a str) -> std::result::Result<Self, ParseError> {
        read(text).map_err(|fault| fault.locate(text))
    }
}

fn read(text: &str) -> Result<Module<'_>> {
    limits::check(limits::FILE_BYTES, text.len(), 0..0)?;
    let mut module = Module::empty(text);
    let (mut shared, mut names) = (Shared::default(), FxHashSet::default());
    let mut at = after_marks(text);
    let mut is_marked = false;
    while let Some(line) = Line::all(text, at).find(|&line| !is_comment(text, line)) {
        let written = line.text(text);
        let opens_ir = written.trim_start_matches(['-', ' ', '\t']).starts_with('|');
        if opens_ir && (is_marked || is_marker(text, line)) {
            at = next_marker(text, line.next);
            module.ir = ir_document(text, line, at)?;
            is_marked = true;
        } else if is_marker(text, line) || written.starts_with("%YAML") {
            (at, is_marked) = (line.next, true);
        } else if written.starts_with(TRITON_LISTING) {
            at = next_marker(text, line.next);
        } else if is_marked || written.starts_with("name:") {
            limits::check(limits::FUNCTIONS, module.functions.len() + 1, line.content..line.end)?;
            let header = Header::read(text, line).map_err(|fault| blame_cut(text, fault, false))?;
            at = header.end;
            if let Some((name, line)) = header.name.as_ref().filter(|(name, _)| !names.insert(name.clone())) {
                return Err(Fault::new(line.content..line.end, Cause::RepeatedFunction(excerpt(name))));
            }
            let (function, layout) = function(text, line, header, &module.ir, &mut shared)?;
            module.functions.push(function);
            module.layouts.push(layout);
        } else {
            return Err(Fault::new(line.content..line.end, other_language(text, line)));
        }
    }
    if module.functions.is_empty() {
        let cause = match is_marked {
            _ if text.trim_ascii().contains('\r') && !text.contains('\n') => Cause::CarriageReturns,
            true => Cause::NoFunction,
            false => Cause::Empty,
        };
        return Err(at_end(text, cause));
    }
    module.unknown_opcodes = shared.unknown_opcodes.into_iter().collect();
    module.unknown_opcodes.sort_unstable_by_key(|&(_, at)| at);
    Ok(module)
}

/// The IR below the line `opening`, up to `end`.
fn ir_document(text: &str, opening: Line, end: usize) -> Result<IrDocument<'_>> {
    let ir = &text[opening.next..end];
    limits::check(
        limits::IR_LINES,
        memchr::memchr_iter(b'\n', ir.as_bytes()).count(),
        opening.content..opening.end,
    )?;
    let document = IrDocument::new(ir);
    let Some(triple) = document.foreign_triple() else { return Ok(document) };
    let start = triple.as_ptr().addr() - text.as_ptr().addr();
    Err(Fault::new(start..start + triple.len(), Cause::OtherTarget(excerpt(triple))))
}

/// The start of the first `---` or `...` line from `from` on, or the end of the text.
fn next_marker(text: &str, from: usize) -> usize {
    Line::all(text, from).find(|&line| is_marker(text, line)).map_or(text.len(), |line| line.start)
}

fn other_language(text: &str, first: Line) -> Cause {
    let language = Line::all(text, first.start).take(100).find_map(|line| match line.text(text) {
        line if starts_with_any(line, &IR_STARTS) => Some(Cause::LlvmIr),
        line if starts_with_any(line, &ASSEMBLY_STARTS) && !line.starts_with("...") => Some(Cause::Assembly),
        _ => None,
    });
    language.unwrap_or(Cause::NotMir)
}

fn function<'a>(
    text: &'a str,
    first: Line,
    header: Header<'a>,
    ir: &IrDocument<'a>,
    shared: &mut Shared<'a>,
) -> Result<(Function, FunctionText<'a>)> {
    // People may leave out the last `...`. LLVM never does.
    let is_open = header.end == text.len();
    let is_suspect = is_open && header.is_printed;
    let Some((name, name_line)) = header.name else {
        return Err(Fault::new(first.content..first.end, Cause::Nameless));
    };
    if is_open && header.body.is_none() {
        return Err(at_end(text, Cause::CutOff));
    }
    let analysis = Analysis::new(Metadata { document: ir, own: &header.metadata }, &name);
    let memory = MemoryReader { analysis, spill_slots: &header.spill_slots };
    let (mut function, mut layout) = BodyReader::new(text, shared, header.registers, memory)
        .read(header.body.unwrap_or_default())
        .map_err(|fault| if is_open { blame_cut(text, fault, is_suspect) } else { fault })?;
    let last = function.blocks.last().and_then(|block| block.instructions.last());
    let ends_mid_line =
        layout.blocks.last().is_some_and(|block| block.end as usize == text.len()) && !text.ends_with('\n');
    if is_suspect && !last.is_some_and(|last| last.is(OpcodeFlags::TERMINATOR))
        || is_open && function.blocks.is_empty()
        || ends_mid_line && last.is_some_and(is_incomplete)
    {
        return Err(at_end(text, Cause::CutOff));
    }
    function.attributes = ir.attributes(&name);
    function.attributes.lds_bytes = header.lds_bytes.unwrap_or(function.attributes.lds_bytes);
    function.attributes.occupancy = header.occupancy.as_ref().map(|row| row.1).filter(|&waves| waves != 0);
    function.name = name;
    (layout.start, layout.occupancy, layout.metadata) =
        (offset(name_line.start), header.occupancy, header.metadata);
    Ok((function, layout))
}

/// Whether it lacks the end of its opcode or some of its implicit operands, which come last.
fn is_incomplete(instruction: &Instruction) -> bool {
    let implicit =
        instruction.registers().filter(|operand| operand.flags.contains(OperandFlags::IMPLICIT)).count();
    instruction
        .opcode
        .is_none_or(|opcode| implicit < opcode.implicit_defs().len() + opcode.implicit_uses().len())
}

/// Replaces a fault that a cut would explain: one on an unfinished last line, or in a function that LLVM
/// printed and that lacks its `...`, something missing.
fn blame_cut(text: &str, fault: Fault, is_suspect: bool) -> Fault {
    let is_on_last_line = memchr::memchr(b'\n', &text.as_bytes()[fault.start()..]).is_none();
    match fault.cause() {
        Cause::NoSuchBlock(_) | Cause::Unclosed("{") | Cause::Classless(_) if is_suspect => {
            at_end(text, Cause::CutOff)
        }
        Cause::Expected(_) | Cause::Unclosed(_) if is_on_last_line => at_end(text, Cause::CutOff),
        Cause::Limit(_) => fault,
        _ if is_on_last_line && is_suspect => at_end(text, Cause::CutOff),
        _ => fault,
    }
}

fn at_end(text: &str, cause: Cause) -> Fault {
    let end = text.trim_ascii_end().len();
    Fault::new(end..end, cause)
}

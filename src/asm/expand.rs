//! Has llvm-mc expand symbols, macros and repetitions, and keeps the way back to the user's own text.
//!
//! Each statement is preceded by an `.ident` directive with its number. llvm-mc copies these to its output in
//! the order that it runs them, so each instruction there follows the number of the statement that made it.

use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::error::{Cause, ParseError};
use super::limits;
use super::position::{Marker, TextPosition};
use super::statement::{Statement, StatementKind, Statements, first_word};
use crate::ir::Origin;
use crate::isa::Cpu;
use crate::reading::after_marks;

const MARK: &str = "wavesched:";
/// The most that llvm-mc may write as errors and warnings.
const MESSAGE_BYTES: u64 = 16 << 20;

/// How to run llvm-mc on assembly that has symbols in its registers, macros, `.rept`, `.if` or `.include`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembler {
    /// The programs to try, in order. With none, such assembly is refused.
    pub programs: Vec<PathBuf>,
    /// Further arguments, such as `-I` and `--defsym`.
    pub arguments: Vec<OsString>,
}

impl Default for Assembler {
    fn default() -> Self {
        let programs = ["llvm-mc-22", "llvm-mc", "/opt/rocm/llvm/bin/llvm-mc"];
        Self { programs: programs.map(PathBuf::from).into(), arguments: Vec::new() }
    }
}

/// llvm-mc's output, and the markers that its `.ident`s number.
pub(super) struct Expansion {
    pub text: String,
    pub markers: Vec<Marker>,
}

/// llvm-mc's output, cut just past the limit, and its messages if it failed.
type Ran = (String, Option<String>);

impl Assembler {
    /// `reason` is why the text could not be read as it stands.
    pub(super) fn expand(
        &self,
        text: &str,
        statements: Statements,
        cpu: Cpu,
        reason: ParseError,
    ) -> Result<Expansion, ParseError> {
        if self.programs.is_empty() {
            return Err(reason);
        }
        let Expansion { text: marked, markers } = mark(text, statements);
        let run = |flags| {
            let ran = self.run_any(flags, cpu, &marked, &reason.cause);
            ran.map_err(|cause| ParseError { cause, line: reason.line })
        };
        let mut ran = run(&["-show-encoding"])?;
        // A descriptor may insist that XNACK is off.
        if ran
            .1
            .as_ref()
            .is_some_and(|messages| messages.contains(".amdhsa_reserve_xnack_mask does not match"))
        {
            ran = run(&["-show-encoding", "-mattr=-xnack"])?;
        }
        match ran {
            (text, None) => Ok(Expansion { text, markers }),
            (_, Some(messages)) => Err(rejection(&messages, &marked)),
        }
    }

    /// The instructions in these lists of bytes. A list that does not decode gives nothing.
    pub(super) fn disassemble(&self, bytes: &str, cpu: Cpu) -> Result<String, Cause> {
        Ok(self.run_any(&["--disassemble"], cpu, bytes, &Cause::DataInCode)?.0)
    }

    /// Runs the first of the programs that there is.
    fn run_any(&self, flags: &[&str], cpu: Cpu, text: &str, reason: &Cause) -> Result<Ran, Cause> {
        let mut failure = None;
        for program in &self.programs {
            match self.run(program, flags, cpu, text) {
                Ok(ran) => return Ok(ran),
                Err(error) => failure = failure.or(Some((program.display().to_string(), error.to_string()))),
            }
        }
        let Some((program, error)) = failure else { return Err(reason.clone()) };
        Err(Cause::NoAssembler { reason: Box::new(reason.clone()), program, error })
    }

    /// Files stand in for two of the three pipes, so none can block.
    fn run(&self, program: &Path, flags: &[&str], cpu: Cpu, text: &str) -> io::Result<Ran> {
        let (mut input, mut messages) = (tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(text.as_bytes())?;
        input.rewind()?;
        let mut child = Command::new(program)
            .args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={}", cpu.name())])
            .args((cpu.wave_size() == 64).then_some("-mattr=+wavefrontsize64"))
            .args(flags)
            .args(&self.arguments)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(messages.try_clone()?)
            .spawn()?;
        #[cfg(target_os = "linux")]
        limit_resources(&child);
        let mut output = Vec::new();
        child
            .stdout
            .take()
            .expect("it is piped")
            .take(limits::BYTES.most as u64 + 1)
            .read_to_end(&mut output)?;
        let text = String::from_utf8_lossy(&output).into_owned();
        if child.wait()?.success() || output.len() > limits::BYTES.most {
            return Ok((text, None));
        }
        output.clear();
        messages.rewind()?;
        messages.take(MESSAGE_BYTES).read_to_end(&mut output)?;
        Ok((text, Some(String::from_utf8_lossy(&output).into_owned())))
    }
}

/// llvm-mc builds a whole repetition in memory, however large its count, and reports every failed use of a
/// recursive macro.
#[cfg(target_os = "linux")]
fn limit_resources(child: &std::process::Child) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    const MEMORY_BYTES: u64 = 1 << 30;
    for (resource, bytes) in [(Resource::As, MEMORY_BYTES), (Resource::Fsize, MESSAGE_BYTES)] {
        // This fails only if the child has ended, or has a lower limit already.
        _ = prlimit(
            Some(Pid::from_child(child)),
            resource,
            Rlimit { current: Some(bytes), maximum: Some(bytes) },
        );
    }
}

/// The line that stands for the marker with this number.
pub(super) fn ident(number: usize) -> String {
    format!(".ident \"{MARK}{number}\"\n")
}

/// The text with a marker before each statement that may make an instruction.
pub(super) fn mark(text: &str, statements: Statements) -> Expansion {
    let (mut marked, mut markers) = (String::new(), Vec::new());
    let mut copied = after_marks(text);
    let mut depth = 0_usize;
    for statement in statements
        .list
        .iter()
        .filter(|each| matches!(each.kind, StatementKind::Directive | StatementKind::Instruction))
    {
        marked.push_str(&text[copied..statement.span.start]);
        copied = statement.span.start;
        // A macro's name may start with a dot, so directives are marked too.
        marked.push_str(&ident(markers.len()));
        markers.push(Marker { offset: copied, line: statement.line, nested: depth > 0 });
        match first_word(statements.text_of(statement)).0.to_ascii_lowercase().as_str() {
            ".macro" | ".rept" | ".rep" | ".irp" | ".irpc" => depth += 1,
            ".endm" | ".endmacro" | ".endr" => depth = depth.saturating_sub(1),
            // llvm-mc insists that this agree with its flags, whose features do not bear on expansion.
            ".amdgcn_target" => marked.push(';'),
            // Other targets' name for an instruction's word, which llvm-mc lacks for this one.
            ".inst" => {
                marked.push_str(".long");
                copied += ".inst".len();
            }
            _ => {}
        }
    }
    marked.push_str(&text[copied..]);
    Expansion { text: marked, markers }
}

/// llvm-mc's first error, at the user's line that led to it.
fn rejection(messages: &str, marked: &str) -> ParseError {
    if messages.contains("Stack dump:") && !messages.contains("error: ") {
        return Cause::AssemblerCrashed.into();
    }
    let mut lines = messages.lines().skip_while(|line| !line.contains("error: "));
    let first = lines.next().or(messages.lines().next()).unwrap_or("it failed without a message");
    let message = first.split_once("error: ").map_or(first, |(_, message)| message);
    let notes = lines.take_while(|line| !line.contains("error: "));
    let line_in_input = |line: &str| {
        let (_, place) = line.split_once("<stdin>:")?;
        place.split(':').next()?.parse::<usize>().ok()
    };
    let line = std::iter::once(first).chain(notes).find_map(line_in_input).map(|line| {
        // Each marker added one line.
        let added = marked.lines().take(line.saturating_sub(1)).filter(|line| line.contains(MARK)).count();
        (line - added) as u32
    });
    let included =
        first.split_once(": error").map(|(place, _)| place).filter(|place| !place.starts_with('<'));
    let message = included.map_or_else(|| message.into(), |place| format!("{message} ({place})"));
    ParseError { line, cause: Cause::Rejected(message) }
}

/// Tells, for each instruction of a text in turn, which statement of the user's made it.
#[derive(Default)]
pub(super) struct Trail<'a> {
    /// `None` if the text is the user's own.
    markers: Option<&'a [Marker]>,
    last: Marker,
    last_outside: Marker,
    /// The first instruction since the last marker.
    first: Option<Origin>,
    /// Whether neither a label nor an instruction has come since the last marker that is not nested.
    fresh: bool,
}

impl<'a> Trail<'a> {
    pub fn through(markers: &'a [Marker]) -> Self {
        Self { markers: Some(markers), ..Self::default() }
    }

    /// Whether the text is not the user's own.
    pub fn is_marked(&self) -> bool {
        self.markers.is_some()
    }

    pub fn pass_ident(&mut self, operand: &str) {
        let number =
            operand.trim_matches('"').strip_prefix(MARK).and_then(|number| number.parse::<usize>().ok());
        if let Some(&marker) = number.and_then(|number| self.markers?.get(number)) {
            (self.last, self.first) = (marker, None);
            if !marker.nested {
                (self.last_outside, self.fresh) = (marker, true);
            }
        }
    }

    pub fn pass_label(&mut self) {
        self.fresh = false;
    }

    pub fn line_of(&self, statement: &Statement) -> u32 {
        if self.markers.is_some() { self.last.line } else { statement.line }
    }

    pub fn place(&mut self, statement: &Statement, origin: Origin) -> TextPosition {
        let span = statement.span.clone();
        if self.markers.is_none() {
            let marker = Marker { offset: span.start, line: statement.line, nested: false };
            return TextPosition {
                span,
                statement: marker.offset,
                marker,
                used_at: None,
                site: origin,
                address: None,
            };
        }
        let used_at = self.last.nested.then_some(self.last_outside.line);
        // Padding for a macro's first instruction goes before this use of it, and so spares its other uses.
        let padded_at = if std::mem::take(&mut self.fresh) { self.last_outside } else { self.last };
        let marker = Marker { line: self.last.line, ..padded_at };
        TextPosition {
            span,
            statement: self.last.offset,
            marker,
            used_at,
            site: *self.first.get_or_insert(origin),
            address: None,
        }
    }
}

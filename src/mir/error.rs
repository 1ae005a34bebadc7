//! Why a text could not be read, and where.

use std::ops::Range;

use crate::reading::{Limit, after_marks};

/// MIR that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct ParseError {
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// The bytes at fault. Both ends lie between characters.
    pub span: Range<usize>,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a piece of MIR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error("the file is empty")]
    Empty,
    #[error("this is LLVM IR, not MIR; `llc -stop-before=machine-scheduler` makes MIR of it")]
    LlvmIr,
    #[error("this is assembly, not MIR; `llc -stop-before=machine-scheduler` makes MIR of LLVM IR")]
    Assembly,
    #[error("this is not MIR: expected `---`, or a function's `name:`")]
    NotMir,
    #[error("the file has no machine function; it may be cut off")]
    NoFunction,
    #[error("its lines end in carriage returns alone; save the file with LF or CRLF")]
    CarriageReturns,
    #[error("the file ends in the middle of a function; it seems to be cut off")]
    CutOff,
    #[error("this function has no `name:`")]
    Nameless,
    #[error("an earlier function is also named `{0}`")]
    RepeatedFunction(String),
    #[error("this file is for `{0}`, not for an AMD GCN GPU")]
    OtherTarget(String),
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("this `{0}` is never closed")]
    Unclosed(&'static str),
    #[error("{opcode} takes {operands}")]
    MalformedHint { opcode: &'static str, operands: &'static str },
    #[error("this function has no block bb.{0}")]
    NoSuchBlock(u32),
    #[error("this function already has a block bb.{0}")]
    RepeatedBlock(u32),
    #[error("this is generic GlobalISel code; take the MIR after instruction selection")]
    Generic,
    #[error("unknown register `${0}`")]
    UnknownRegister(String),
    #[error("unknown register class `{0}`")]
    UnknownClass(String),
    #[error("unknown subregister index `{0}`")]
    UnknownSubregister(String),
    #[error("`%{0}` has no class: give it one here, as in `%{0}:vgpr_32`, or under `registers:`")]
    Classless(String),
    #[error("`%{register}` is of class `{earlier}` elsewhere")]
    ConflictingClass { register: String, earlier: String },
    #[error("this number is too large")]
    NumberTooLarge,
    #[error(transparent)]
    Limit(#[from] Limit),
}

/// An error whose line is not yet counted. It is boxed so that the readers' results stay small.
#[derive(Debug)]
pub(super) struct Fault(Box<(Range<usize>, Cause)>);

pub(super) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(span: Range<usize>, cause: Cause) -> Self {
        Self(Box::new((span, cause)))
    }

    pub fn start(&self) -> usize {
        self.0.0.start
    }

    pub fn cause(&self) -> &Cause {
        &self.0.1
    }

    pub fn locate(self, text: &str) -> ParseError {
        let (span, cause) = *self.0;
        let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
        let before = &text[..span.start];
        let line_start = memchr::memrchr(b'\n', before.as_bytes()).map_or(0, |newline| newline + 1);
        let count = |number: usize| u32::try_from(number + 1).unwrap_or(u32::MAX);
        ParseError {
            line: count(memchr::memchr_iter(b'\n', before.as_bytes()).count()),
            column: count(before[line_start.max(after_marks(before))..].chars().count()),
            span,
            cause,
        }
    }
}

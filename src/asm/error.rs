//! Why assembly could not be read, and where.

use crate::reading::Limit;

/// Assembly that could not be read, or whose flow of control could not be followed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ParseError {
    /// Counted from 1; `None` if the whole text is at fault.
    pub line: Option<u32>,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a piece of assembly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error("the text has no instruction")]
    Empty,
    #[error("the text names no CPU with `.amdgcn_target`; give one with --cpu")]
    NoCpu,
    #[error("this code is for {stated}, but {asked} was asked for")]
    OtherCpu { stated: String, asked: &'static str },
    #[error(transparent)]
    UnknownCpu(#[from] crate::isa::UnknownCpu),
    #[error("{cpu} has no instruction `{mnemonic}`")]
    UnknownMnemonic { mnemonic: String, cpu: &'static str },
    #[error("these are not operands of `{0}`")]
    Operands(String),
    #[error("cannot read `{0}`")]
    Operand(String),
    #[error("`{0}` must be expanded")]
    Unexpanded(String),
    #[error("this line ends in a carriage return alone; save the file with LF or CRLF")]
    CarriageReturn,
    #[error("this `{0}` is never closed")]
    Unclosed(&'static str),
    #[error("the label `{0}` is already defined")]
    RepeatedLabel(String),
    #[error("cannot follow this jump: `{0}` is not a label or an address in this code")]
    NoSuchTarget(String),
    #[error("cannot follow this jump: its target is computed at run time, and may be inside a function")]
    ComputedJump,
    #[error("cannot follow this jump: no instruction starts at its offset, or data lies in between")]
    NoSuchOffset,
    #[error(
        "lines have to be added, but the offset in this instruction cannot be made to follow them; use a label"
    )]
    FixedJump,
    #[error("this data may be executed, and is not understood as an instruction")]
    DataInCode,
    #[error(
        "the trace leaves out the code that follows; check the code object, which rocprofv3 saves beside it"
    )]
    GapInTrace,
    #[error("{0}")]
    Trace(String),
    #[error("code runs on across a change of section")]
    SplitSection,
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error(
        "{reason}; llvm-mc would expand symbols and macros and decode data, but `{program}` could not be run: {error}"
    )]
    NoAssembler { reason: Box<Cause>, program: String, error: String },
    #[error("llvm-mc crashed, most likely because a macro or a repetition expands past its limit on memory")]
    AssemblerCrashed,
    #[error("llvm-mc rejects this: {0}")]
    Rejected(String),
}

impl Cause {
    /// Whether the text may be readable once llvm-mc has put it in its plain form.
    pub(super) fn may_need_expansion(&self) -> bool {
        matches!(
            self,
            Self::UnknownMnemonic { .. }
                | Self::Operands(_)
                | Self::Operand(_)
                | Self::Unexpanded(_)
                | Self::RepeatedLabel(_)
        ) || self.may_need_decoding()
    }

    /// Whether the text may be readable once the data in its code is decoded.
    pub(super) fn may_need_decoding(&self) -> bool {
        matches!(self, Self::DataInCode | Self::NoSuchTarget(_) | Self::NoSuchOffset)
    }

    pub(super) fn at(self, line: u32) -> ParseError {
        ParseError { line: Some(line), cause: self }
    }
}

impl From<Cause> for ParseError {
    fn from(cause: Cause) -> Self {
        Self { line: None, cause }
    }
}

//! Why a function is left to the compiler's own scheduler.

use super::messages;
use super::types::{Compiler, MessageKind, RawFunction};
use crate::ir::Origin;
use crate::report::{Warning, readable_name};
use crate::schedule::Objection;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("there is no model of the CPU `{0}`")]
    Cpu(String),
    #[error("it asks for LLVM's `{0}` strategy; -wavesched-strategy overrides that")]
    Strategy(String),
    #[error("{1}")]
    Assembly(Option<Origin>, Objection),
    #[error("{}", .0.message)]
    Limit(Warning),
    #[error("unknown {0} `{1}`")]
    Unknown(&'static str, String),
    #[error("internal error: {0}")]
    Internal(String),
}

impl Refusal {
    /// Code that is merely beyond the models gets a remark, and the rest a warning.
    pub fn tell(&self, compiler: &Compiler, function: &RawFunction, outcome: &str) {
        let (kind, origin) = match self {
            Self::Cpu(_) | Self::Strategy(_) => (MessageKind::Unfilled, None),
            Self::Assembly(origin, Objection::UnknownHazards(_)) => (MessageKind::Unfilled, *origin),
            Self::Assembly(origin, _) | Self::Limit(Warning { origin, .. }) => {
                (MessageKind::Warning, *origin)
            }
            Self::Unknown(..) | Self::Internal(_) => (MessageKind::Warning, None),
        };
        messages::tell(
            compiler,
            kind,
            origin,
            &format!("`{}` {outcome}: {self}", readable_name(&function.name.text())),
        );
    }
}

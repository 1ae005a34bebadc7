//! What a compile gives.

use std::fmt;

use crate::report::{Report, readable_name};

/// A compiled module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compiled {
    /// The assembly or the object.
    pub output: Vec<u8>,
    /// What was achieved before register allocation, less the functions that fell back. Its lines are those of the
    /// stage `input.mir`.
    pub report: Report,
    /// The same after allocation, for the stage `allocated.mir`. It is empty if that step was left out.
    pub allocated: Report,
    /// The functions whose code is the stock compile's.
    pub fallbacks: Vec<Fallback>,
    /// llc's warnings and remarks. It calls the module `<stdin>`.
    pub llc_messages: String,
    /// The intermediate files by name, in the order that they were made, if they were asked for.
    pub stages: Vec<(&'static str, String)>,
}

/// A function that wavesched's order was not used for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fallback {
    /// Its name.
    pub function: String,
    /// Why not.
    pub reason: String,
}

impl fmt::Display for Fallback {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "`{}` falls back to the stock compile: {}", readable_name(&self.function), self.reason)
    }
}

impl Fallback {
    pub(super) fn new(function: &str, reason: &str) -> Self {
        Self { function: function.into(), reason: reason.into() }
    }
}

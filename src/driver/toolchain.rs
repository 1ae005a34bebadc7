//! What a caller says about the tools.

use std::path::PathBuf;

use crate::isa::Cpu;

/// What a compile produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Emit {
    /// Assembly text
    #[default]
    Asm,
    /// A relocatable object file
    Obj,
}

/// What makes the stock compile, when llc is run with no step named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reference {
    /// The LLVM that runs the steps.
    SameLlvm,
    /// Another one, as in Triton. Its arithmetic may differ, and the one kernel falls back unless it is the same.
    OtherLlvm,
}

/// How llc is run.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// `None` takes the first of `llc-22`, `llc-19` and `llc` that is on the `PATH`.
    pub llc: Option<PathBuf>,
    /// Given to every run of llc. Without an `-O` among them, `-O3` is added.
    pub flags: Vec<String>,
    /// `None` takes `-mcpu` from the flags, or else the module's `target-cpu`.
    pub cpu: Option<Cpu>,
    /// Assembly or an object.
    pub emit: Emit,
    /// Fill [`Compiled::stages`](super::Compiled::stages). The compile then always waits for the stock one.
    pub keep_stages: bool,
}

//! Why a compile fails.

use std::path::PathBuf;

/// Why a module could not be compiled at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// The module, the CPU and the flags do not make a job that can be done.
    #[error("{0}")]
    Setup(String),
    /// llc is missing, or is not a program.
    #[error("cannot run {}: {cause}", llc.display())]
    Start {
        /// The program.
        llc: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// llc refused the module or crashed.
    #[error("{} failed ({status})\n{}", llc.display(), messages.trim_end())]
    Llc {
        /// The program.
        llc: PathBuf,
        /// How it ended.
        status: std::process::ExitStatus,
        /// Its standard error. It calls the module `<stdin>`.
        messages: String,
    },
}

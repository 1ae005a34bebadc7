//! Runs llc on pipes, never through a shell.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use super::CompileError;

/// A program and the flags that every run of it gets.
pub struct Llc {
    pub program: PathBuf,
    pub flags: Vec<String>,
}

/// What a successful run printed.
pub struct Printed {
    pub output: Vec<u8>,
    pub messages: String,
}

impl Llc {
    pub fn run(&self, input: &[u8], flags: &[&str]) -> Result<Printed, CompileError> {
        let unstarted = |cause| CompileError::Start { llc: self.program.clone(), cause };
        let mut child = Command::new(&self.program)
            .args(&self.flags)
            .args(flags)
            .args(["-o", "-", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(unstarted)?;
        let mut stdin = child.stdin.take().expect("it was piped");
        let ended = thread::scope(|scope| {
            // An llc that stops reading says why in its status and its messages.
            scope.spawn(move || drop(stdin.write_all(input)));
            child.wait_with_output().map_err(unstarted)
        })?;
        let messages = text(ended.stderr);
        if !ended.status.success() {
            return Err(CompileError::Llc { llc: self.program.clone(), status: ended.status, messages });
        }
        Ok(Printed { output: ended.stdout, messages })
    }
}

/// llc escapes other bytes in names and strings, so only its comments can hold any that are not UTF-8.
pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

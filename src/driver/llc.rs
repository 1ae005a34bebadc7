//! Runs llc on pipes, never through a shell. No process outlives the value that started it.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::CompileError;

/// A program and the flags that every run of it gets.
pub struct Llc {
    program: PathBuf,
    flags: Vec<String>,
    /// Processes that wait for their input, each with its own flags.
    warm: RefCell<Vec<(Vec<&'static str>, Process)>>,
}

/// What a successful run printed.
#[derive(Clone)]
pub struct Printed {
    pub output: Vec<u8>,
    pub messages: String,
}

impl Printed {
    /// llc escapes other bytes in names and strings, so only its comments can hold any that are not UTF-8.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }
}

impl Llc {
    pub fn new(program: PathBuf, flags: Vec<String>) -> Self {
        Self { program, flags, warm: RefCell::default() }
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn flags(&self) -> &[String] {
        &self.flags
    }

    pub fn run(&self, input: &[u8], flags: &[&str]) -> Result<Printed, CompileError> {
        self.start(input, flags)?.finish()
    }

    /// Loads llc for a later run with these flags. On a small kernel, loading takes longer than a step's work.
    pub fn warm_up(&self, flags: &[&'static str]) {
        // The run itself tries again, and reports the failure.
        self.warm.borrow_mut().extend(self.spawn(flags).map(|process| (flags.to_vec(), process)));
    }

    pub fn start(&self, input: &[u8], flags: &[&str]) -> Result<Run<'_>, CompileError> {
        let warm = self.warm.borrow_mut().extract_if(.., |(own, _)| own == flags).next();
        let process = warm.map_or_else(|| self.spawn(flags), |(_, process)| Ok(process));
        let mut process = process.map_err(|cause| self.cannot_run(cause))?;
        let Child { stdin, stdout, stderr, .. } = &mut process.0;
        let ((mut stdin, stdout), stderr) =
            stdin.take().zip(stdout.take()).zip(stderr.take()).expect("they were piped");
        let (input, printed, caller) = (input.to_vec(), Arc::new(OnceLock::new()), thread::current());
        let run = Run { llc: self, process, printed: Arc::clone(&printed) };
        // Nothing joins these threads: where llc is a script, its children keep the pipes open after it is killed.
        thread::spawn(move || drop(stdin.write_all(&input)));
        thread::spawn(move || {
            let messages = thread::spawn(|| read_all(stderr));
            printed.get_or_init(|| {
                let output = read_all(stdout)?;
                let messages = messages.join().expect("reading does not panic")?;
                Ok(Printed { output, messages: String::from_utf8_lossy(&messages).into() })
            });
            caller.unpark();
        });
        Ok(run)
    }

    fn spawn(&self, flags: &[&str]) -> io::Result<Process> {
        let mut command = Command::new(&self.program);
        command.args(&self.flags).args(flags).args(["-o", "-", "-"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Process)
    }

    fn cannot_run(&self, cause: io::Error) -> CompileError {
        CompileError::Start { llc: self.program.clone(), cause }
    }
}

/// A run that goes on in the background, until it ends or is dropped.
pub struct Run<'a> {
    llc: &'a Llc,
    process: Process,
    printed: Arc<OnceLock<Result<Printed, io::ErrorKind>>>,
}

impl Run<'_> {
    pub fn has_ended(&self) -> bool {
        self.printed.get().is_some()
    }

    /// Waits for the end. It may be called again.
    pub fn finish(&mut self) -> Result<Printed, CompileError> {
        let printed = self.printed.wait().clone().map_err(|kind| self.llc.cannot_run(kind.into()))?;
        let status = self.process.0.wait().map_err(|cause| self.llc.cannot_run(cause))?;
        if !status.success() {
            return Err(CompileError::Llc {
                llc: self.llc.program.clone(),
                status,
                messages: printed.messages,
            });
        }
        Ok(printed)
    }

    /// What the first of the two to succeed printed.
    pub fn race(&mut self, other: &mut Self) -> Result<Printed, CompileError> {
        while !self.has_ended() && !other.has_ended() {
            thread::park();
        }
        let (first, second) = if self.has_ended() { (self, other) } else { (other, self) };
        first.finish().or_else(|_| second.finish())
    }
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

fn read_all(mut pipe: impl Read) -> Result<Vec<u8>, io::ErrorKind> {
    let mut bytes = Vec::new();
    pipe.read_to_end(&mut bytes).map(|_| bytes).map_err(|error| error.kind())
}

pub(super) const OBJECT: &str = "-filetype=obj";
pub(super) const UNSCHEDULED: [&str; 2] = ["-enable-misched=false", "-enable-post-misched=false"];

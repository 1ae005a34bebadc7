//! Runs llvm-objdump on a code object.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Error;
use crate::reading::excerpt;

/// How to run llvm-objdump, which decodes code objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disassembler {
    /// The programs to try, in order. With none, code objects are refused.
    pub programs: Vec<PathBuf>,
}

impl Default for Disassembler {
    fn default() -> Self {
        let programs = ["llvm-objdump-22", "llvm-objdump", "/opt/rocm/llvm/bin/llvm-objdump"];
        Self { programs: programs.map(PathBuf::from).into() }
    }
}

impl Disassembler {
    /// The listing, from the first program that succeeds: an old one may not know the CPU.
    pub(super) fn list(&self, elf: &[u8]) -> Result<impl BufRead + use<>, Error> {
        let no_room = |error| Error::new(format!("cannot write a temporary file for llvm-objdump: {error}"));
        let mut input = tempfile::NamedTempFile::new().map_err(no_room)?;
        input.write_all(elf).map_err(no_room)?;
        let (mut rejected, mut missing) = (None, None);
        for program in &self.programs {
            let name = program.display();
            match run(program, input.path()) {
                Ok(Ok(listing)) => return Ok(BufReader::with_capacity(1 << 16, listing)),
                Ok(Err(message)) => {
                    _ = rejected.get_or_insert(format!("`{name}` cannot decode this: {message}"))
                }
                Err(error) => _ = missing.get_or_insert(format!(", but `{name}` could not be run: {error}")),
            }
        }
        let needed = || format!("a code object is decoded by llvm-objdump{}", missing.unwrap_or_default());
        Err(Error::new(rejected.unwrap_or_else(needed)))
    }
}

/// Its output, or its message if it fails. It writes each line by itself, which costs less to a file than to a
/// pipe, and a library's listing may not fit in memory.
fn run(program: &Path, input: &Path) -> io::Result<Result<File, String>> {
    let mut listing = tempfile::tempfile()?;
    let mut command = Command::new(program);
    let output = command.arg("-d").arg(input).stdin(Stdio::null()).stdout(listing.try_clone()?).output()?;
    if output.status.success() {
        listing.rewind()?;
        return Ok(Ok(listing));
    }
    let messages = String::from_utf8_lossy(&output.stderr).replace(&format!("'{}': ", input.display()), "");
    let error = messages.lines().find_map(|line| Some(excerpt(line.split_once("error: ")?.1)));
    Ok(Err(error.unwrap_or_else(|| format!("it ended with {}", output.status))))
}

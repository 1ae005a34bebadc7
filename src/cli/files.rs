//! The files that a command names, and its messages about them.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use wavesched::ci::Refusal;
use wavesched::report::Warning;

use super::outcome::{Failure, place};
use super::output::Destination;

/// Far above any real kernel, and low enough that reading it fits in a gigabyte.
const MAX_INPUT_BYTES: u64 = 128 << 20;

/// A file's text, and its name for messages.
pub struct Input {
    pub name: PathBuf,
    pub text: String,
}

impl Input {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let (name, bytes) = read_bytes(path)?;
        let text = decode(bytes).map_err(|refusal| Failure::at(name, &refusal))?;
        Ok(Self { name: name.to_owned(), text })
    }

    /// The library's refusal of this file, with its place.
    pub fn refused(&self, error: wavesched::Error) -> Failure {
        Failure::at(&self.name, &error.into())
    }

    pub fn warn(&self, warnings: &[Warning]) {
        for warning in warnings {
            tell(format_args!("{}: warning: {}\n", place(&self.name, warning.line, None), warning.message));
        }
    }
}

/// A file's name for messages, and its bytes. `-` is standard input.
pub fn read_bytes(path: &Path) -> Result<(&Path, Vec<u8>), Failure> {
    let name = if path == Path::new("-") { Path::new("<stdin>") } else { path };
    Ok((name, read_limited(path).map_err(|error| Failure::about(name, error))?))
}

/// A file's bytes, unless they are too many for a text. `-` is standard input.
pub fn read_limited(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len().min(MAX_INPUT_BYTES));
    let mut bytes = Vec::with_capacity(size as usize + 1);
    source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(io::Error::other(format!("larger than the limit of {} MB", MAX_INPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

pub fn decode(bytes: Vec<u8>) -> Result<String, Refusal> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        Refusal { line: line.try_into().ok(), ..Refusal::new("this is not UTF-8 text") }
    })
}

/// Writes to standard error. With that closed there is nobody to tell, so the work goes on.
pub fn tell(message: impl Display) {
    let _ = io::stderr().write_all(message.to_string().as_bytes());
}

/// Refuses a side output, such as a report, that would overwrite the input or go where `output` goes.
pub fn keep_apart(side: Option<&Path>, input: &Path, output: Option<&Path>) -> Result<(), Failure> {
    // A path that leads nowhere clashes with nothing, and its folder may be made before it is written.
    let Some((side, Ok(own))) = side.map(|side| (side, Destination::of(side))) else { return Ok(()) };
    let is_output = output.is_some_and(|output| Destination::of(output).is_ok_and(|other| other == own));
    let input = fs::canonicalize(if input == Path::new("-") { Path::new("/dev/stdin") } else { input });
    match own {
        Destination::File(file) if is_output || input.is_ok_and(|input| input == file) => {
            Err(Failure::about(side, "this file is also the input or the output; name another"))
        }
        Destination::Stdout if is_output => {
            Err(Failure("error: two outputs cannot both go to standard output; name a file for one".into()))
        }
        _ => Ok(()),
    }
}

/// Whether `path` is `-`, or another name of standard output.
pub fn is_stdout(path: &Path) -> bool {
    matches!(Destination::of(path), Ok(Destination::Stdout))
}

/// Writes to `path`, or with `-` to standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    copy(path, bytes)
}

/// The same, for what may not fit in memory.
pub fn copy(path: &Path, content: impl Read) -> Result<(), Failure> {
    let name = if path == Path::new("-") { Path::new("<stdout>") } else { path };
    let written = Destination::of(path).and_then(|destination| destination.write(content));
    written.map_err(|error| Failure::about(name, error))
}

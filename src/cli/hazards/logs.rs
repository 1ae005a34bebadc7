//! `--report` and `--sarif`.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use wavesched::ci::{Counts, JsonLog, SarifLog, Subject, Verdict};

use super::args::Args;
use crate::cli::files;
use crate::cli::outcome::Failure;
use crate::cli::output::Destination;

/// The logs of a run. They grow in temporary files, as they may not fit in memory, and are put in place whole.
pub struct Logs<'a> {
    args: &'a Args,
    json: Option<(&'a Path, JsonLog<BufWriter<File>>)>,
    sarif: Option<(&'a Path, SarifLog<BufWriter<File>>)>,
}

impl<'a> Logs<'a> {
    pub fn open(args: &'a Args) -> Result<Self, Failure> {
        Ok(Self {
            args,
            json: begin(args.report.as_deref(), JsonLog::new)?,
            sarif: begin(args.sarif.as_deref(), |out| SarifLog::new(out, Path::new(".")))?,
        })
    }

    pub fn add(&mut self, subject: &Subject, verdict: &Verdict) -> Result<(), Failure> {
        let is_one_text =
            subject.object.is_none() && matches!(&self.args.files[..], [only] if !only.is_dir());
        if let Some((path, _)) = self.json.take_if(|_| is_one_text) {
            write_single(path, verdict)?;
        }
        if let Some((path, log)) = &mut self.json {
            log.add(subject, verdict).map_err(spooling(path))?;
        }
        self.sarif.as_mut().map_or(Ok(()), |(path, log)| log.add(subject, verdict).map_err(spooling(path)))
    }

    pub fn finish(self, counts: &Counts) -> Result<(), Failure> {
        let json = self.json.map_or(Ok(()), |(path, log)| put_in_place(path, log.finish(counts)));
        json.and(self.sarif.map_or(Ok(()), |(path, log)| put_in_place(path, log.finish())))
    }
}

/// The report on one text file is that file's alone. If it is refused, there is none.
pub fn write_single(path: &Path, verdict: &Verdict) -> Result<(), Failure> {
    let Verdict::Checked(checked) = verdict else { return Ok(()) };
    let json = serde_json::to_string_pretty(checked).map_err(|error| Failure::about(path, error))?;
    files::write(path, (json + "\n").as_bytes())
}

fn begin<L>(
    path: Option<&Path>,
    new: impl FnOnce(BufWriter<File>) -> io::Result<L>,
) -> Result<Option<(&Path, L)>, Failure> {
    let Some(path) = path else { return Ok(None) };
    // A missing folder is better found before a long run than after it.
    Destination::of(path).map_err(|error| Failure::about(path, error))?;
    let log = tempfile::tempfile().map(BufWriter::new).and_then(new).map_err(spooling(path))?;
    Ok(Some((path, log)))
}

fn put_in_place(path: &Path, log: io::Result<BufWriter<File>>) -> Result<(), Failure> {
    let log = log.map_err(spooling(path))?;
    let mut file = log.get_ref();
    io::Seek::rewind(&mut file).map_err(spooling(path))?;
    files::copy(path, file)
}

fn spooling(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::about(path, format!("cannot write its temporary file: {error}"))
}

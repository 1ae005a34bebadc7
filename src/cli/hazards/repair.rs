//! Without `--check`: repairs one file, and prints what is left.

use wavesched::ci::Verdict;
use wavesched::padding::{self, Level};

use super::args::Args;
use super::jobs::{self, Content};
use super::{logs, messages};
use crate::cli::files;
use crate::cli::outcome::{Failure, Outcome};

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let [path] = &args.files[..] else {
        return Err(Failure("error: one file is repaired at a time; --check takes several".into()));
    };
    if path.is_dir() {
        return Err(Failure::about(
            path,
            "a folder can be checked but not repaired: use --check, or name a file",
        ));
    }
    files::keep_apart(args.report.as_deref(), path, Some(&args.output))?;
    let subject = jobs::subject(path);
    let refused = |refusal| Failure::at(subject.file(), &refusal);
    let Content::Text(text) = Content::read(path).map_err(refused)? else {
        let cause = "a binary can be checked but not repaired: use --check, and repair its source";
        return Err(Failure::about(subject.file(), cause));
    };
    let padded = padding::pad(&text, &args.options(path)).map_err(|error| refused(error.into()))?;
    files::write(&args.output, padded.text.as_bytes())?;
    files::tell(messages::left_by_repair(&subject, &padded.report, args.show_all));
    let failed = padded.report.findings.iter().any(|each| !each.repairable && each.level == Level::Error);
    if let Some(path) = &args.report {
        logs::write_single(path, &Verdict::Checked(padded.report.into()))?;
    }
    Ok(if failed { Outcome::Findings } else { Outcome::Done })
}

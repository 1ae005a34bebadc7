//! `--baseline` and `--update-baseline`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use wavesched::ci::{Baseline, Known, Subject, Verdict, relative_path};
use wavesched::padding::rules;

use super::args::Args;
use super::messages::counted;
use crate::cli::files;
use crate::cli::outcome::{Failure, printable};
use crate::cli::output::Destination;

pub struct BaselineFile<'a> {
    path: &'a Path,
    args: &'a Args,
    baseline: Baseline,
    /// The file whose code objects are coming in.
    current: Option<Current>,
    added: usize,
    removed: usize,
}

#[derive(Default)]
struct Current {
    name: String,
    /// Its entries that no finding has used yet.
    unused: Known,
    /// What an update will record.
    found: Known,
    is_refused: bool,
    /// The CPUs of the code objects that were passed over.
    unchecked: Vec<String>,
}

impl<'a> BaselineFile<'a> {
    pub fn open(path: &'a Path, args: &'a Args) -> Result<Self, Failure> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && args.update_baseline => {
                Destination::of(path).map(|_| Vec::new())
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(Failure::about(path, "there is no such baseline; --update-baseline writes one"));
            }
            read => read,
        };
        let bytes = bytes.map_err(|error| Failure::about(path, error))?;
        let baseline = if bytes.is_empty() && args.update_baseline {
            Baseline::default()
        } else {
            let parsed = files::decode(bytes).and_then(|text| Ok(Baseline::parse(&text)?));
            parsed.map_err(|refusal| Failure::at(path, &refusal))?
        };
        Ok(Self { path, args, baseline, current: None, added: 0, removed: 0 })
    }

    /// Sets the known findings apart. After a file's last code object, returns the note on what no longer occurs.
    pub fn apply(&mut self, subject: &Subject, verdict: &mut Verdict, ends_file: bool) -> String {
        let mut current = self.current.take().unwrap_or_else(|| {
            let name = self.name_of(subject);
            Current { unused: self.baseline.of(&name), name, ..Current::default() }
        });
        match verdict {
            Verdict::Refused(_) => current.is_refused = true,
            Verdict::PassedOver(_) => current.unchecked.extend(subject.cpu().map(Into::into)),
            Verdict::Checked(checked) => {
                checked.report.reveal(|_| true);
                checked.baselined = current.unused.take(subject.cpu(), &mut checked.report.findings);
                if self.args.update_baseline {
                    self.added += checked.report.findings.len();
                    checked.baselined.append(&mut checked.report.findings);
                    current.found.add(subject.cpu(), &checked.baselined);
                }
            }
        }
        if ends_file {
            return self.end_file(subject, current);
        }
        self.current = Some(current);
        String::new()
    }

    /// Writes the update, if one was asked for.
    pub fn finish(self) -> Result<(), Failure> {
        let name = printable(self.path.display());
        for file in self.baseline.files().filter(|file| self.is_gone(file)) {
            let file = printable(file);
            files::tell(format_args!(
                "{name}: note: {file} no longer exists; its lines here can be deleted\n"
            ));
        }
        if self.args.update_baseline {
            let text = self.baseline.write(Vec::new());
            files::write(self.path, &text.map_err(|error| Failure::about(self.path, error))?)?;
            let added = counted(self.added, "finding");
            files::tell(format_args!("{name}: {added} added, {} removed\n", self.removed));
        }
        Ok(())
    }

    fn end_file(&mut self, subject: &Subject, mut current: Current) -> String {
        // What this run did not look for may still be there.
        let unseen = current.unused.split_off(|rule, cpu| {
            current.is_refused
                || self.is_turned_off(rule)
                || current.unchecked.iter().any(|unchecked| Some(unchecked.as_str()) == cpu)
        });
        let stale = current.unused.left();
        let count = stale.values().copied().fold(0, usize::saturating_add);
        if self.args.update_baseline {
            self.removed = self.removed.saturating_add(count);
            current.found.merge(&unseen);
            self.baseline.set(&current.name, current.found);
        }
        if count == 0 || self.args.update_baseline {
            return String::new();
        }
        let rules: Vec<_> = stale.iter().map(|(rule, count)| format!("{count} {rule}")).collect();
        let (file, findings, rules) = (subject.file(), counted(count, "finding"), rules.join(", "));
        let verb = if count == 1 { "occurs" } else { "occur" };
        let note = format!("{findings} in the baseline no longer {verb} ({rules}); use --update-baseline");
        printable(format_args!("{file}: note: {note}")) + "\n"
    }

    fn is_turned_off(&self, rule: &str) -> bool {
        let whole = rules().iter().find(|each| each.name == rule).and_then(|rule| rule.part_of);
        self.args.without_rule.iter().any(|name| name == rule || Some(name.as_str()) == whole)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// From the baseline's own folder, so that it holds in any checkout and from any working directory.
    fn name_of(&self, subject: &Subject) -> String {
        let Some(path) = &subject.path else { return subject.file() };
        let path = relative_path(path, self.folder());
        path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    /// Whether a file is missing from a folder of this run. Its entries stay: it may only be unbuilt.
    fn is_gone(&self, file: &str) -> bool {
        let is_in = |folder: &PathBuf| Path::new(file).starts_with(relative_path(folder, self.folder()));
        file != "<stdin>"
            && !self.folder().join(file).exists()
            && self.args.files.iter().filter(|path| path.is_dir()).any(is_in)
    }
}

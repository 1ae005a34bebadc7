//! Reads a file, and makes a job of each text or code object in it.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;
use wavesched::ci::{ObjectName, Refusal, Subject, Verdict};
use wavesched::padding::{self, CodeObject};

use super::args::Args;
use crate::cli::files;

/// What a file holds.
pub enum Content {
    Text(String),
    Binary(Result<Vec<CodeObject>, wavesched::Error>),
}

/// One thing to check.
pub struct Job {
    subject: Subject,
    work: Work,
}

enum Work {
    Text(String),
    Object(CodeObject),
    PassOver(Refusal),
    Refuse(Refusal),
}

impl Content {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        if path != Path::new("-")
            && path.is_file()
            && let Ok(Some(binary)) = mapped_binary(path)
        {
            return Ok(Self::Binary(padding::code_objects(&binary)));
        }
        let bytes = files::read_limited(path)?;
        Ok(if padding::is_binary(&bytes) {
            Self::Binary(padding::code_objects(&bytes))
        } else {
            Self::Text(files::decode(bytes)?)
        })
    }
}

/// A library may have gigabytes, of which only the device code is looked at.
fn mapped_binary(path: &Path) -> io::Result<Option<Mmap>> {
    // SAFETY: the map is only read, and briefly. As with a linker, its input must not be rewritten meanwhile.
    let map = unsafe { Mmap::map(&File::open(path)?) }?;
    Ok(padding::is_binary(&map).then_some(map))
}

/// Also true of a file that cannot be opened or is damaged, so that it is refused and not passed over.
pub fn may_have_device_code(path: &Path) -> bool {
    let has_none = |binary: Mmap| padding::code_objects(&binary).is_ok_and(|objects| objects.is_empty());
    !mapped_binary(path).is_ok_and(|binary| binary.is_none_or(has_none))
}

pub fn subject(path: &Path) -> Subject {
    Subject { path: (path != Path::new("-")).then(|| path.into()), object: None }
}

/// At least one. `refusal` is what is already known against the file.
pub fn of(path: &Path, refusal: Option<Refusal>, args: &Args) -> Vec<Job> {
    let work = match refusal.map_or_else(|| Content::read(path), Err) {
        Ok(Content::Text(text)) => Work::Text(text),
        Ok(Content::Binary(Ok(objects))) if objects.is_empty() => {
            Work::Refuse(Refusal::new("this binary has no code for an AMD GPU"))
        }
        Ok(Content::Binary(Ok(objects))) => return of_objects(path, objects, args),
        Ok(Content::Binary(Err(error))) => Work::Refuse(error.into()),
        Err(refusal) => Work::Refuse(refusal),
    };
    vec![Job { subject: subject(path), work }]
}

fn of_objects(path: &Path, objects: Vec<CodeObject>, args: &Args) -> Vec<Job> {
    let is_wanted = |object: &CodeObject| args.cpu.map_or(object.is_covered(), |cpu| object.runs_on(cpu));
    // With none to check, each is refused for its own reason.
    let any_wanted = objects.iter().any(is_wanted);
    let job = |object: CodeObject| {
        let (name, cpu) =
            (Some(object.name.clone()).filter(|name| !name.is_empty()), object.cpu_name().to_owned());
        // One that names no CPU may be for any.
        let work = match args.cpu {
            _ if is_wanted(&object) || !any_wanted || cpu.is_empty() => Work::Object(object),
            Some(asked) => {
                Work::PassOver(Refusal::new(format!("it is for {cpu}, and --cpu is {}", asked.name())))
            }
            None => Work::PassOver(Refusal::new(format!("the checker does not cover {cpu}"))),
        };
        Job { subject: Subject { object: Some(ObjectName { name, cpu }), ..subject(path) }, work }
    };
    objects.into_iter().map(job).collect()
}

impl Job {
    pub fn run(self, args: &Args) -> (Subject, Verdict) {
        let options = args.options(self.subject.path.as_deref().unwrap_or(Path::new("-")));
        let report = match self.work {
            Work::Text(text) => padding::check(&text, &options),
            Work::Object(object) => padding::check_object(&object, &options),
            Work::PassOver(reason) => return (self.subject, Verdict::PassedOver(reason)),
            Work::Refuse(refusal) => return (self.subject, Verdict::Refused(refusal)),
        };
        let verdict = match report {
            Ok(report) => Verdict::Checked(report.into()),
            Err(error) => Verdict::Refused(error.into()),
        };
        (self.subject, verdict)
    }
}

//! Where output goes. A file is replaced whole or not at all; anything else is only written to.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{self, Path, PathBuf};

use super::interrupts;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(PartialEq, Eq)]
pub enum Destination {
    Stdout,
    Stderr,
    /// A device, a pipe, or a descriptor that the caller opened.
    Stream(PathBuf),
    /// A regular file, which need not exist yet, by a path that has no links.
    File(PathBuf),
}

impl Destination {
    /// `-` is standard output. Links are followed one at a time: the last may lead to nothing yet, and one that
    /// names a descriptor, as `/dev/stdout` does, must not be followed to the file behind it.
    pub fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        let descriptors = fs::canonicalize("/dev/fd").ok();
        let mut path = path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let names_folder = path.to_string_lossy().ends_with(path::is_separator);
            let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_folder) else {
                return Err(io::ErrorKind::IsADirectory.into());
            };
            let folder = fs::canonicalize(folder)?;
            let entry = folder.join(name);
            if descriptors.as_ref() == Some(&folder) {
                return Ok(match name.to_str() {
                    Some("1") => Self::Stdout,
                    Some("2") => Self::Stderr,
                    _ => Self::Stream(entry),
                });
            }
            match fs::read_link(&entry) {
                Ok(target) => path = folder.join(target),
                Err(_) if entry.exists() && !entry.is_file() => return Ok(Self::Stream(entry)),
                Err(_) => return Ok(Self::File(entry)),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    pub fn write(&self, mut content: impl Read) -> io::Result<()> {
        let mut send = |out: &mut dyn Write| io::copy(&mut content, out).and_then(|_| out.flush());
        let written = match self {
            Self::Stdout => send(&mut io::stdout()),
            Self::Stderr => send(&mut io::stderr()),
            Self::Stream(path) => send(&mut File::options().append(true).open(path)?),
            Self::File(path) => interrupts::held_during(|| replace(path, send)),
        };
        // A reader that has left, such as `head`, has all that it wants.
        written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }
}

/// Writes beside the file and renames, so that a full disk or a kill leaves the old one whole.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "this file is read-only"));
    }
    let folder = path.parent().expect("the path is absolute, and names a file");
    // tempfile's own files are private, where a new output should follow the umask.
    let mut new =
        tempfile::Builder::new().prefix(".wavesched").make_in(folder, |name| File::create_new(name))?;
    if let Some(old) = old {
        inherit(new.as_file(), &old)?;
    }
    fill(new.as_file_mut())?;
    new.as_file().sync_data()?;
    new.persist(path).map(drop).map_err(|error| error.error)
}

/// Gives `new` the old file's permissions, and its group and owner as far as this user may.
fn inherit(new: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new, None, Some(old.gid()));
        let _ = fchown(new, Some(old.uid()), None);
    }
    new.set_permissions(old.permissions())
}

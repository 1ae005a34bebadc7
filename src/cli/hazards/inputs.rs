//! The files that the arguments name, folders included.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustc_hash::FxHashSet;
use walkdir::WalkDir;
use wavesched::ci::Refusal;

use super::jobs;

/// Of files that must have code, whatever is in them. Triton's cache has `.amdgcn`.
const EXTENSIONS: [&str; 7] = ["s", "asm", "mir", "amdgcn", "co", "hsaco", "hipfb"];

/// A file to check.
pub struct Input {
    pub path: PathBuf,
    /// Set if it is already known that it cannot be.
    pub refusal: Option<Refusal>,
}

/// In the arguments' order, and each file once, however many names or links lead to it.
pub fn list(arguments: &[PathBuf]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for path in arguments {
        if path != Path::new("-") && path.is_dir() {
            inputs.extend(in_folder(path));
        } else {
            inputs.push(Input { path: path.clone(), refusal: None });
        }
    }
    let mut seen = FxHashSet::default();
    inputs.retain(|input| seen.insert(fs::canonicalize(&input.path).unwrap_or_else(|_| input.path.clone())));
    inputs
}

fn in_folder(folder: &Path) -> Vec<Input> {
    let mut inputs = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                if is_named_as_code(entry.path()) || jobs::may_have_device_code(entry.path()) {
                    inputs.push(Input { path: entry.into_path(), refusal: None });
                }
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                // A link back to a folder above, or to nothing, hides no code.
                let cause = error.into_io_error();
                let cause =
                    cause.filter(|cause| cause.kind() != io::ErrorKind::NotFound || is_named_as_code(&path));
                inputs.extend(cause.map(|cause| Input { path, refusal: Some(cause.into()) }));
            }
        }
    }
    if inputs.is_empty() {
        let cause = format!(
            "this folder has nothing to check: no binary with AMD GPU code, and no file that ends in .{}",
            EXTENSIONS.join(", .")
        );
        inputs.push(Input { path: folder.into(), refusal: Some(Refusal::new(cause)) });
    }
    inputs
}

fn is_named_as_code(path: &Path) -> bool {
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

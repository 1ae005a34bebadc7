//! The source of the plugin, which the program carries. So every way to install it can build the plugin, and the
//! two are always of one version.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

/// The C++, by name and text. It is listed file by file, since its folder also holds an example that people build in place.
pub static SHIM: [(&str, &str); 10] = [
    ("wavesched.h", include_str!("../../../integrations/llvm/wavesched.h")),
    ("shim.h", include_str!("../../../integrations/llvm/shim.h")),
    ("plugin.cpp", include_str!("../../../integrations/llvm/plugin.cpp")),
    ("describe.cpp", include_str!("../../../integrations/llvm/describe.cpp")),
    ("guard.cpp", include_str!("../../../integrations/llvm/guard.cpp")),
    ("apply.cpp", include_str!("../../../integrations/llvm/apply.cpp")),
    ("function_info.cpp", include_str!("../../../integrations/llvm/function_info.cpp")),
    ("debug_values.cpp", include_str!("../../../integrations/llvm/debug_values.cpp")),
    ("host_check.cpp", include_str!("../../../integrations/llvm/host_check.cpp")),
    ("link_warning.cpp", include_str!("../../../integrations/llvm/link_warning.cpp")),
];

/// The benchmarks are here because cargo looks for each target that the manifest names.
static FOLDERS: [(&str, Dir); 5] = [
    ("benches", include_dir!("$CARGO_MANIFEST_DIR/benches")),
    ("build", include_dir!("$CARGO_MANIFEST_DIR/build")),
    ("models", include_dir!("$CARGO_MANIFEST_DIR/models")),
    ("src", include_dir!("$CARGO_MANIFEST_DIR/src")),
    ("templates", include_dir!("$CARGO_MANIFEST_DIR/templates")),
];

static FILES: [(&str, &str); 3] = [
    ("build.rs", include_str!("../../../build.rs")),
    ("Cargo.lock", include_str!("../../../Cargo.lock")),
    // The table keeps cargo from taking the tree for a member of whatever workspace it is unpacked in.
    ("Cargo.toml", concat!(include_str!("../../../Cargo.toml"), "\n[workspace]\n")),
];

/// Makes `tree` hold the crate, with the shim beside its manifest. If it does already, the files keep their times,
/// so that cargo builds nothing again. Otherwise nothing of another version stays.
pub fn unpack(tree: &Path) -> io::Result<()> {
    let mut files: Vec<_> =
        FILES.iter().chain(&SHIM).map(|(name, text)| (tree.join(name), text.as_bytes())).collect();
    FOLDERS.iter().for_each(|(name, folder)| list(folder, &tree.join(name), &mut files));
    if files.iter().all(|(path, bytes)| fs::read(path).is_ok_and(|old| old == *bytes)) {
        return Ok(());
    }
    if tree.exists() {
        fs::remove_dir_all(tree)?;
    }
    files.iter().try_for_each(|(path, bytes)| {
        fs::create_dir_all(path.parent().unwrap_or(tree))?;
        fs::write(path, bytes)
    })
}

/// Adds the files in and below `folder`, whose paths count from `root`.
fn list<'a>(folder: &'a Dir, root: &Path, files: &mut Vec<(PathBuf, &'a [u8])>) {
    files.extend(folder.files().map(|file| (root.join(file.path()), file.contents())));
    folder.dirs().for_each(|inner| list(inner, root, files));
}

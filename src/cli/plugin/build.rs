//! `wavesched plugin build`: the library as an archive, the shim's objects, and one link.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;

use super::source;
use crate::cli::files;
use crate::cli::outcome::Failure;

/// The shim is written against this version's interfaces.
const OLDEST_LLVM: u32 = 22;
/// The library is not exported, and LLVM's symbols are left for the program that loads the plugin to supply.
const LINK_FLAGS: [&str; 8] = [
    "-shared",
    "-Wl,--gc-sections",
    "-Wl,--hash-style=gnu",
    "-Wl,--exclude-libs,ALL",
    "-Wl,--strip-debug",
    "-pthread",
    "-ldl",
    "-lm",
];

/// Another LLVM lacks some of these symbols. With weak references it loads the plugin all the same, and
/// host_check.cpp can say what is wrong.
const WEAKEN_LLVM: [&str; 2] = ["--wildcard", "--weaken-symbol=*4llvm*"];

#[derive(clap::Args)]
pub struct Build {
    /// The llvm-config of the LLVM that will load the plugin
    #[arg(long, value_name = "PROGRAM", default_value = "llvm-config")]
    llvm_config: PathBuf,
    /// The C++ compiler
    #[arg(long, value_name = "PROGRAM", default_value = "c++")]
    cxx: PathBuf,
    /// Keep intermediate files here, so that the next build is quick [default: a temporary folder]
    #[arg(long, value_name = "FOLDER")]
    build_dir: Option<PathBuf>,
    /// Where the plugin goes
    #[arg(short, long, value_name = "OUT.so", default_value = DEFAULT_PLUGIN)]
    output: PathBuf,
}

impl Build {
    pub fn run(&self) -> Result<(), Failure> {
        let (version, flags) = self.ask_llvm()?;
        let temporary = tempfile::tempdir().map_err(|error| Failure::about(std::env::temp_dir(), error))?;
        let folder = self.build_dir.as_deref().unwrap_or(temporary.path());
        let no_cargo =
            |Failure(why)| Failure(format!("{why}; the plugin is built with Rust, from https://rustup.rs"));
        output_of(Command::new("cargo").arg("--version")).map_err(no_cargo)?;
        let tree = folder.join("wavesched-source");
        source::unpack(&tree).map_err(|error| Failure::about(&tree, error))?;

        // The shim goes first, since a missing header shows at once, and the library takes minutes.
        let units = source::SHIM.par_iter().filter(|(name, _)| name.ends_with(".cpp"));
        let objects = units.map(|(name, _)| self.compile(&tree.join(name), &flags, &version, folder));
        let objects: Vec<_> = objects.collect::<Result<_, _>>()?;
        let (library, linked) = (build_library(&tree, folder)?, temporary.path().join(DEFAULT_PLUGIN));
        output_of(
            Command::new(&self.cxx).args(objects).arg(library).args(LINK_FLAGS).arg("-o").arg(&linked),
        )?;
        // A link that fails or is interrupted must not leave half a plugin where a build system looks for one.
        files::write(&self.output, &files::read_bytes(&linked)?.1)?;
        files::tell(format_args!("built {} for LLVM {version}\n", self.output.display()));
        Ok(())
    }

    /// LLVM's version, and the flags that make code agree with its build.
    fn ask_llvm(&self) -> Result<(String, Vec<OsString>), Failure> {
        let ask = |question| output_of(Command::new(&self.llvm_config).arg(question));
        let version = ask("--version")?;
        let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        if major.is_none_or(|major| major < OLDEST_LLVM) {
            let cause = format!(
                "the plugin needs LLVM {OLDEST_LLVM}, not {version}; `wavesched compile` needs no plugin"
            );
            return Err(Failure::about(&self.llvm_config, cause));
        }
        let mut flags: Vec<OsString> = ask("--cxxflags")?.split_whitespace().map(Into::into).collect();
        flags.extend(["-O2", "-fPIC", "-fvisibility=hidden", "-ffunction-sections"].map(Into::into));
        // LLVM's classes have other layouts with assertions on, and llvm-config leaves this flag out.
        if ask("--assertion-mode")? == "OFF" {
            flags.push("-DNDEBUG".into());
        }
        Ok((version, flags))
    }

    /// The object is named by all that went into it, so one that exists is up to date.
    fn compile(
        &self,
        source: &Path,
        flags: &[OsString],
        llvm: &str,
        folder: &Path,
    ) -> Result<PathBuf, Failure> {
        let mut hasher = DefaultHasher::new();
        (source.file_name(), source::SHIM, &self.cxx, flags, llvm).hash(&mut hasher);
        let object = folder.join(format!("shim-{:016x}.o", hasher.finish()));
        if !object.exists() {
            let partial = object.with_extension("partial");
            output_of(Command::new(&self.cxx).args(flags).arg("-c").arg(source).arg("-o").arg(&partial))?;
            output_of(Command::new("objcopy").args(WEAKEN_LLVM).arg(&partial))?;
            fs::rename(partial, &object).map_err(|error| Failure::about(&object, error))?;
        }
        Ok(object)
    }
}

fn build_library(tree: &Path, folder: &Path) -> Result<PathBuf, Failure> {
    let mut cargo = Command::new("cargo");
    cargo.args([
        "rustc",
        "--release",
        "--locked",
        "--no-default-features",
        "--lib",
        "--crate-type=staticlib",
    ]);
    cargo.arg("--manifest-path").arg(tree.join("Cargo.toml")).arg("--target-dir").arg(folder);
    output_of(&mut cargo)?;
    Ok(folder.join("release/libwavesched.a"))
}

/// Runs a tool, whose own messages go straight to the user.
fn output_of(command: &mut Command) -> Result<String, Failure> {
    let program = PathBuf::from(command.get_program());
    let output = command.stderr(Stdio::inherit()).output();
    match output.map_err(|error| Failure::about(&program, format!("cannot be run: {error}")))? {
        done if done.status.success() => Ok(String::from_utf8_lossy(&done.stdout).trim().to_owned()),
        failed => Err(Failure::about(&program, format!("failed with {}", failed.status))),
    }
}

pub(super) const DEFAULT_PLUGIN: &str = "wavesched-llvm.so";

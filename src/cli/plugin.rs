//! `wavesched plugin`: builds the LLVM plugin, and prints the flags that load it.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;

use super::Outcome;
use super::files::{self, Failure};

const DEFAULT_PLUGIN: &str = "wavesched-llvm.so";
/// The shim is written against this version's interfaces.
const OLDEST_LLVM: u32 = 22;
const SHIM: &str = "integrations/llvm";
const HEADERS: [&str; 2] = ["wavesched.h", "shim.h"];
const SOURCES: [&str; 4] = ["plugin.cpp", "describe.cpp", "apply.cpp", "function_info.cpp"];
/// The library is not exported, and LLVM's symbols are left for the program that loads the plugin to supply.
const LINK_FLAGS: [&str; 7] = [
    "-shared",
    "-Wl,--gc-sections",
    "-Wl,--exclude-libs,ALL",
    "-Wl,--strip-debug",
    "-pthread",
    "-ldl",
    "-lm",
];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build the plugin for one LLVM; needs cargo, a C++ compiler and LLVM's headers
    Build(Build),
    /// Print the flags that make a compiler use the plugin
    Flags(Flags),
}

#[derive(clap::Args)]
struct Build {
    /// The llvm-config of the LLVM that will load the plugin
    #[arg(long, value_name = "PROGRAM", default_value = "llvm-config")]
    llvm_config: PathBuf,
    /// The C++ compiler
    #[arg(long, value_name = "PROGRAM", default_value = "c++")]
    cxx: PathBuf,
    /// wavesched's source tree [default: the one that this program was built from]
    #[arg(long, value_name = "FOLDER", default_value = env!("CARGO_MANIFEST_DIR"), hide_default_value = true)]
    source: PathBuf,
    /// Keep intermediate files here, so that the next build is quick [default: a temporary folder]
    #[arg(long, value_name = "FOLDER")]
    build_dir: Option<PathBuf>,
    /// Where the plugin goes
    #[arg(short, long, value_name = "OUT.so", default_value = DEFAULT_PLUGIN)]
    output: PathBuf,
}

#[derive(clap::Args)]
struct Flags {
    /// The built plugin
    #[arg(default_value = DEFAULT_PLUGIN)]
    plugin: PathBuf,
    /// The program that takes the flags
    #[arg(long = "for", value_enum, default_value_t)]
    tool: Tool,
    /// More of LLVM's options to pass on, such as -wavesched-effort=max
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Tool {
    /// A compile with clang
    #[default]
    Clang,
    /// A clang command whose device linker generates the code: -fgpu-rdc, --offload-new-driver
    Link,
    /// llc
    Llc,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    match &args.action {
        Action::Build(build) => build.run()?,
        Action::Flags(flags) => flags.print()?,
    }
    Ok(Outcome::Done)
}

impl Flags {
    fn print(&self) -> Result<(), Failure> {
        let missing =
            |error| Failure::about(&self.plugin, format!("{error}; `wavesched plugin build` makes it"));
        let plugin = fs::canonicalize(&self.plugin).map_err(missing)?;
        // clang gives a plain -mllvm to its linker and assembler too, which lack the plugin and reject it.
        let (load, pass_on) = match self.tool {
            Tool::Clang => ("-fplugin=", "-Xclang=-mllvm -Xclang="),
            Tool::Link => ("-Xoffload-linker -plugin-opt=-load=", "-Xoffload-linker -plugin-opt="),
            Tool::Llc => ("-load=", ""),
        };
        let options = std::iter::once("-misched=wavesched").chain(self.options.iter().map(String::as_str));
        let options: String = options.map(|option| format!(" {pass_on}{}", quoted(option))).collect();
        files::write(None, format!("{load}{}{options}\n", quoted(&plugin.to_string_lossy())).as_bytes())
    }
}

/// As a POSIX shell, make and CMake read it back.
fn quoted(word: &str) -> String {
    match word.chars().all(|letter| letter.is_alphanumeric() || "/._-+@:,=".contains(letter)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

impl Build {
    fn run(&self) -> Result<(), Failure> {
        let headers: Vec<_> = HEADERS.iter().map(|name| self.read_source(name)).collect::<Result<_, _>>()?;
        let (version, flags) = self.ask_llvm()?;
        let temporary = tempfile::tempdir().map_err(|error| Failure::about(&std::env::temp_dir(), error))?;
        let folder = self.build_dir.as_deref().unwrap_or(temporary.path());
        fs::create_dir_all(folder).map_err(|error| Failure::about(folder, error))?;

        let library = self.build_library(folder)?;
        let compile = |name: &&str| self.compile(name, &flags, (&version, &headers), folder);
        let objects: Vec<_> = SOURCES.par_iter().map(compile).collect::<Result<_, _>>()?;
        output_of(
            Command::new(&self.cxx).args(objects).arg(library).args(LINK_FLAGS).arg("-o").arg(&self.output),
        )?;
        files::tell(format_args!("built {} for LLVM {version}\n", self.output.display()));
        Ok(())
    }

    fn read_source(&self, name: &str) -> Result<Vec<u8>, Failure> {
        let path = self.source.join(SHIM).join(name);
        fs::read(&path).map_err(|error| {
            Failure::about(&path, format!("{error}; --source names wavesched's source tree"))
        })
    }

    /// LLVM's version, and the flags that make code agree with its build.
    fn ask_llvm(&self) -> Result<(String, Vec<OsString>), Failure> {
        let ask = |question| output_of(Command::new(&self.llvm_config).arg(question));
        let version = ask("--version")?;
        if version
            .split('.')
            .next()
            .and_then(|major| major.parse().ok())
            .is_none_or(|major: u32| major < OLDEST_LLVM)
        {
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

    fn build_library(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let mut cargo = Command::new("cargo");
        cargo.args(["rustc", "--release", "--locked", "--lib", "--crate-type=staticlib"]);
        cargo.arg("--manifest-path").arg(self.source.join("Cargo.toml")).arg("--target-dir").arg(folder);
        output_of(&mut cargo)?;
        Ok(folder.join("release/libwavesched.a"))
    }

    /// The object is named by all that went into it, so one that exists is up to date.
    fn compile(
        &self,
        name: &str,
        flags: &[OsString],
        inputs: impl Hash,
        folder: &Path,
    ) -> Result<PathBuf, Failure> {
        let mut hasher = DefaultHasher::new();
        (self.read_source(name)?, &self.cxx, flags, inputs).hash(&mut hasher);
        let object = folder.join(format!("{name}.{:016x}.o", hasher.finish()));
        if !object.exists() {
            let (source, partial) = (self.source.join(SHIM).join(name), object.with_extension("partial"));
            output_of(Command::new(&self.cxx).args(flags).arg("-c").arg(source).arg("-o").arg(&partial))?;
            fs::rename(partial, &object).map_err(|error| Failure::about(&object, error))?;
        }
        Ok(object)
    }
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

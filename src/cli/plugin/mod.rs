//! `wavesched plugin`: builds the LLVM plugin, and prints the flags that load it.

mod build;
mod source;

use std::fs;
use std::path::{Path, PathBuf};

use super::Outcome;
use super::files::{self, Failure};
use build::Build;

const DEFAULT_PLUGIN: &str = "wavesched-llvm.so";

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
        files::write(
            Path::new("-"),
            format!("{load}{}{options}\n", quoted(&plugin.to_string_lossy())).as_bytes(),
        )
    }
}

/// As a POSIX shell, make and CMake read it back.
fn quoted(word: &str) -> String {
    match word.chars().all(|letter| letter.is_alphanumeric() || "/._-+@:,=".contains(letter)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

//! `wavesched plugin flags`: words for `$(...)`, which splits at blanks, removes no quotes and ignores a failure.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::build::DEFAULT_PLUGIN;
use crate::cli::files;
use crate::cli::outcome::Failure;

/// No compiler knows this option, so each stops and quotes it.
const FAILING_FLAG: &str = "--wavesched-plugin-flags-failed-see-its-error-above";

#[derive(clap::Args)]
pub struct Flags {
    /// The built plugin
    #[arg(default_value = DEFAULT_PLUGIN)]
    plugin: PathBuf,
    /// The program that takes the flags
    #[arg(long = "for", value_enum, default_value_t)]
    tool: Tool,
    /// Quote blanks and the like, for make, CMake or eval [default: name a response file that holds such flags]
    #[arg(long)]
    quoted: bool,
    /// More of LLVM's options to pass on, such as -wavesched-effort=max
    #[arg(last = true, value_name = "OPTION")]
    options: Vec<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Tool {
    /// Any clang command: a compile, a link, or both
    #[default]
    Clang,
    /// Only clang's compile, for a device linker that cannot load plugins
    Compile,
    /// Only clang's device linker, which generates the code under -fgpu-rdc and the like
    Link,
    /// llc
    Llc,
}

impl Flags {
    pub fn print(&self) -> Result<(), Failure> {
        let missing =
            |error| Failure::about(&self.plugin, format!("{error}; `wavesched plugin build` makes it"));
        let plugin = fs::canonicalize(&self.plugin).map_err(missing)?;
        let words = self.words(&plugin.to_string_lossy());
        let mut line = words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        if !self.quoted && !words.iter().all(|word| is_plain(word)) {
            line = format!("@{}", response_file(&line)?.display());
        }
        files::write(Path::new("-"), format!("{line}\n").as_bytes())
    }

    fn words(&self, plugin: &str) -> Vec<String> {
        let load = format!("-load={plugin}");
        let options = || ["-misched=wavesched"].into_iter().chain(self.options.iter().map(String::as_str));
        let for_llc = || [load.as_str()].into_iter().chain(options());
        // clang gives a plain -mllvm to its linker and assembler too, which may lack the plugin and reject it.
        let compile = [format!("-fplugin={plugin}"), format!("-fpass-plugin={plugin}")]
            .into_iter()
            .chain(options().flat_map(|option| ["-Xclang=-mllvm".into(), format!("-Xclang={option}")]));
        let link = for_llc().flat_map(|option| ["-Xoffload-linker".into(), format!("-plugin-opt={option}")]);
        match self.tool {
            // Most commands use only one half, and -Werror would stop at the other.
            Tool::Clang => ["--start-no-unused-arguments".into()]
                .into_iter()
                .chain(compile.chain(link))
                .chain(["--end-no-unused-arguments".into()])
                .collect(),
            Tool::Compile => compile.collect(),
            Tool::Link => link.collect(),
            Tool::Llc => for_llc().map(str::to_owned).collect(),
        }
    }
}

/// With no flags at all, the build that asked for them would go on unscheduled.
pub fn print_failing_flag() {
    if !io::stdout().is_terminal() {
        // The failure that led here is the one to report.
        let _ = files::write(Path::new("-"), format!("{FAILING_FLAG}\n").as_bytes());
    }
}

/// A file with a plain path that holds `line`. It is named by its text, so builds can share it.
fn response_file(line: &str) -> Result<PathBuf, Failure> {
    let caches =
        [env::var_os("XDG_CACHE_HOME").map(PathBuf::from), env::home_dir().map(|home| home.join(".cache"))];
    let is_usable = |cache: &PathBuf| cache.is_absolute() && cache.to_str().is_some_and(is_plain);
    let folder = caches.into_iter().flatten().find(is_usable).map(|cache| cache.join("wavesched"));
    let folder = folder.ok_or_else(|| {
        Failure("error: these flags need a response file; set XDG_CACHE_HOME to a folder with no blank in its path".into())
    })?;
    let mut hasher = DefaultHasher::new();
    line.hash(&mut hasher);
    let file = folder.join(format!("{:016x}.flags", hasher.finish()));
    if !fs::read(&file).is_ok_and(|old| old == line.as_bytes()) {
        fs::create_dir_all(&folder).map_err(|error| Failure::about(&folder, error))?;
        files::write(&file, line.as_bytes())?;
    }
    Ok(file)
}

/// Whether a shell leaves the word as it is. Braces with no comma between them, as in `{cpu}`, do not expand.
fn is_plain(word: &str) -> bool {
    word.replace("{cpu}", "").chars().all(|letter| letter.is_alphanumeric() || "/._-+@:,=".contains(letter))
}

/// As a POSIX shell, make, CMake and LLVM's response files read it back. The last two take a backslash as an
/// escape even between quotes.
fn quoted(word: &str) -> String {
    let escaped =
        |letter: char| if "'\\".contains(letter) { format!(r"'\{letter}'") } else { letter.to_string() };
    match is_plain(word) {
        true => word.to_owned(),
        false => format!("'{}'", word.chars().map(escaped).collect::<String>()),
    }
}

//! The command's arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wavesched::Cpu;
use wavesched::padding::Options;

#[derive(clap::Args)]
pub struct Args {
    /// Assembly, or MIR after register allocation; `-` is standard input. With --check, any number of these, and of
    /// listings, code objects, libraries and folders
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Repair nothing: list the findings, and exit with status 1 if one is an error
    #[arg(long, conflicts_with = "output")]
    pub check: bool,
    /// Such as gfx942 or gfx90a:xnack- [default: the file's own]
    #[arg(long)]
    pub cpu: Option<Cpu>,
    /// Turn a rule off; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub without_rule: Vec<String>,
    /// Print every finding and note, with no repeats folded
    #[arg(long)]
    pub show_all: bool,
    /// Write the findings as JSON; `-` is standard output
    #[arg(long, value_name = "OUT.json")]
    pub report: Option<PathBuf>,
    /// Where the padded text goes; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
    /// What expands macros and symbols [default: llvm-mc-22, llvm-mc, or ROCm's]
    #[arg(long, value_name = "PROGRAM")]
    llvm_mc: Option<PathBuf>,
    /// Exit with status 1 on a warning too
    #[arg(long, requires = "check", help_heading = "With --check")]
    pub deny_warnings: bool,
    /// Known findings, which do not fail the check
    #[arg(long, value_name = "FILE", requires = "check", help_heading = "With --check")]
    pub baseline: Option<PathBuf>,
    /// Record this run's findings in the baseline, which is made if it is missing
    #[arg(long, requires = "baseline", help_heading = "With --check")]
    pub update_baseline: bool,
    /// Write the findings as SARIF 2.1.0, for code scanning; `-` is standard output
    #[arg(long, value_name = "OUT", requires = "check", help_heading = "With --check")]
    pub sarif: Option<PathBuf>,
    /// What decodes code objects [default: llvm-objdump-22, llvm-objdump, or ROCm's]
    #[arg(long, value_name = "PROGRAM", help_heading = "With --check")]
    llvm_objdump: Option<PathBuf>,
    /// For llvm-mc, such as `-I include --defsym K=64`
    #[arg(last = true)]
    llvm_mc_flags: Vec<OsString>,
}

impl Args {
    /// How to check or pad this file.
    pub fn options(&self, file: &Path) -> Options {
        let mut options =
            Options { cpu: self.cpu, without_rules: self.without_rule.clone(), ..Options::default() };
        options.assembler.arguments.clone_from(&self.llvm_mc_flags);
        if let Some(program) = &self.llvm_mc {
            options.assembler.programs = vec![program.clone()];
        }
        if let Some(program) = &self.llvm_objdump {
            options.disassembler.programs = vec![program.clone()];
        }
        if let Some(folder) = file.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            options.assembler.arguments.extend(["-I".into(), folder.into()]);
        }
        options
    }
}

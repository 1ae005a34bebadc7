//! `wavesched hazards`.

use std::ffi::OsString;
use std::path::PathBuf;

use wavesched::Cpu;
use wavesched::padding::{self, Assembler, Finding, Options, Report};

use super::files::{self, Input};
use super::outcome::{Failure, Outcome};

/// More surplus `s_nop`s than this are only counted, so that they do not bury the findings.
const LISTED_SURPLUS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Assembly, an `llvm-objdump -d` listing, or MIR after register allocation; `-` is standard input
    file: PathBuf,
    /// Write nothing: list each hazard, and exit with status 1 if there is one
    #[arg(long, conflicts_with = "output")]
    check: bool,
    /// Such as gfx942 or gfx90a:xnack- [default: the file's own]
    #[arg(long)]
    cpu: Option<Cpu>,
    /// Turn a rule off; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    without_rule: Vec<String>,
    /// Write the findings as JSON; `-` is standard output
    #[arg(long, value_name = "OUT.json")]
    report: Option<PathBuf>,
    /// Where the padded text goes; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// What expands macros and symbols [default: llvm-mc-22, llvm-mc, or ROCm's]
    #[arg(long, value_name = "PROGRAM")]
    llvm_mc: Option<PathBuf>,
    /// For llvm-mc, such as `-I include --defsym K=64`
    #[arg(last = true)]
    llvm_mc_flags: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    files::keep_apart(args.report.as_deref(), &args.file, (!args.check).then_some(&args.output))?;
    let input = Input::read(&args.file)?;
    let options = Options {
        cpu: args.cpu,
        without_rules: args.without_rule.clone(),
        assembler: args.assembler(),
        ..Options::default()
    };
    let (report, failed) = if args.check {
        let report = padding::check(&input.text, &options).map_err(|error| input.refused(error))?;
        report.findings.iter().for_each(|finding| describe(&input, finding));
        summarize(&input, &report);
        let failed = !report.is_clean();
        (report, failed)
    } else {
        let padded = padding::pad(&input.text, &options).map_err(|error| input.refused(error))?;
        files::write(&args.output, padded.text.as_bytes())?;
        let left = padded.report.findings.iter().filter(|finding| !finding.repairable);
        let failed = left.inspect(|finding| describe(&input, finding)).count() > 0;
        (padded.report, failed)
    };
    if let Some(path) = &args.report {
        let json = serde_json::to_string_pretty(&report).map_err(|error| Failure::about(path, error))?;
        files::write(path, (json + "\n").as_bytes())?;
    }
    Ok(if failed { Outcome::Findings } else { Outcome::Done })
}

impl Args {
    fn assembler(&self) -> Assembler {
        let mut assembler = Assembler { arguments: self.llvm_mc_flags.clone(), ..Assembler::default() };
        if let Some(program) = &self.llvm_mc {
            assembler.programs = vec![program.clone()];
        }
        if let Some(folder) = self.file.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            assembler.arguments.extend(["-I".into(), folder.into()]);
        }
        assembler
    }
}

fn describe(input: &Input, finding: &Finding) {
    files::tell(format_args!("{}:{}: error: {finding}\n", input.name.display(), finding.consumer.line));
    if !finding.repairable {
        files::tell("        = this cannot be repaired from here: mend it where it is written\n");
    }
}

fn summarize(input: &Input, report: &Report) {
    let name = input.name.display();
    let note = |text: &str| files::tell(format_args!("{name}: note: {text}\n"));
    for surplus in report.surplus.iter().take(LISTED_SURPLUS) {
        files::tell(format_args!("{name}:{}: note: {surplus}\n", surplus.nop.line));
    }
    if report.surplus.len() > LISTED_SURPLUS {
        note(&format!("--report lists all {} such `s_nop`s", report.surplus.len()));
    }
    if report.findings.iter().any(|finding| finding.rule == "xnack-clause") {
        note("if this code only runs with XNACK off, add `:xnack-` to --cpu");
    }
    if report.calls > 0 {
        let calls = counted(report.calls, "call or return", "calls and returns");
        note(&format!("only MFMA results were checked across its {calls}"));
    }
    let hazards = counted(report.findings.len(), "hazard", "hazards");
    let instructions = counted(report.instructions, "instruction", "instructions");
    let unneeded = report.surplus.iter().map(|nop| nop.unneeded as usize).sum();
    let unneeded = counted(unneeded, "wait state", "wait states");
    files::tell(format_args!("{name}: {hazards} in {instructions}; {unneeded} not needed\n"));
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

//! `wavesched explain`.

use std::io::{self, IsTerminal};
use std::path::{self, Path, PathBuf};

use wavesched::explain::{Explanation, Style};

use super::files::{self, Input};
use super::options::SchedulingArgs;
use super::outcome::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// MIR from just before LLVM's machine scheduler, or finished assembly; - is standard input
    file: PathBuf,
    #[command(flatten)]
    scheduling: SchedulingArgs,
    /// Leave nothing out: every region, whole patterns and chains, and all advised groups
    #[arg(long)]
    all: bool,
    /// Write the timelines as one page that needs no network
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Where the text goes [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write the figures of every region as JSON
    #[arg(long, value_name = "OUT.json")]
    report: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    files::keep_apart(args.html.as_deref(), &args.file, args.output.as_deref())?;
    files::keep_apart(args.report.as_deref(), &args.file, args.output.as_deref())?;
    files::keep_apart(args.report.as_deref(), &args.file, args.html.as_deref())?;
    // Unlike a schedule, the text cannot stand in for the input.
    files::keep_apart(args.output.as_deref(), &args.file, None)?;
    let input = Input::read(&args.file)?;
    let explanation = Explanation::new(&input.text, args.scheduling.cpu, &args.scheduling.options());
    let explanation = explanation.map_err(|error| input.refused(error))?;
    let style = Style {
        name: &input.name.to_string_lossy(),
        color: args.output.is_none() && io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
        complete: args.all,
        read_source: Some(&|source| read_source(&args.file, source)),
    };
    input.warn(&explanation.report().warnings);
    if let Some(path) = &args.html {
        files::write(path, explanation.html(&style).as_bytes())?;
    }
    if let Some(path) = &args.report {
        files::write(path, explanation.report().to_json().as_bytes())?;
    }
    // Standard output holds one thing only.
    let is_taken = [&args.html, &args.report].into_iter().flatten().any(|path| files::is_stdout(path));
    if args.output.is_some() || !is_taken {
        files::write(args.output.as_deref().unwrap_or(Path::new("-")), explanation.text(&style).as_bytes())?;
    }
    Ok(args.scheduling.outcome(explanation.report()))
}

/// A relative path is looked for in the working folder, then in the input's and those above it.
fn read_source(input: &Path, source: &str) -> Option<String> {
    let input = path::absolute(input).ok()?;
    let mut folders = std::iter::once(Path::new(".")).chain(input.ancestors().skip(1));
    let path = folders.find_map(|folder| Some(folder.join(source)).filter(|path| path.is_file()))?;
    Input::read(&path).ok().map(|source| source.text)
}

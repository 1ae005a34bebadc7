//! `wavesched export`.

use std::fs;
use std::path::{Path, PathBuf};

use wavesched::Cpu;

use super::files::{self, Input};
use super::outcome::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// MIR from just before LLVM's machine scheduler; - is standard input
    file: PathBuf,
    /// The CPU, such as gfx942 or gfx90a:xnack- [default: each function's target-cpu]
    #[arg(long)]
    cpu: Option<Cpu>,
    /// Where the .lp files go; it is made if it is not there
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,
}

/// A region that has no program does not keep the others from being written.
pub fn run(args: &Args) -> Result<Outcome, Failure> {
    let input = Input::read(&args.file)?;
    let programs = wavesched::export(&input.text, args.cpu).map_err(|error| input.refused(error))?;
    fs::create_dir_all(&args.output).map_err(|error| Failure::about(&args.output, error))?;
    let (mut written, mut refusals) = (0, Vec::new());
    for program in programs {
        let Ok(program) = program.map_err(|error| refusals.push(input.refused(error).0)) else { continue };
        let (path, (variables, rows)) = (args.output.join(&program.file_name), program.size());
        files::keep_apart(Some(&path), &args.file, None)?;
        files::write(&path, program.to_string().as_bytes())?;
        files::write(Path::new("-"), format!("{}\n", path.display()).as_bytes())?;
        files::tell(format_args!("  {variables} variables, {rows} rows\n"));
        written += 1;
    }
    if !refusals.is_empty() {
        return Err(Failure(refusals.join("\n")));
    }
    if written == 0 {
        files::tell(format_args!("{}: warning: no region has a slot to fill\n", input.name.display()));
    }
    Ok(Outcome::Done)
}

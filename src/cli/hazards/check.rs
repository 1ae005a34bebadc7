//! `--check`: every input is checked, whatever becomes of the others.

use std::path::Path;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use wavesched::ci::Tally;
use wavesched::padding;

use super::args::Args;
use super::baseline::BaselineFile;
use super::in_order::in_order;
use super::inputs::{self, Input};
use super::logs::Logs;
use super::{jobs, messages};
use crate::cli::files;
use crate::cli::outcome::{Failure, Outcome, printable};

pub fn run(args: &Args) -> Result<Outcome, Failure> {
    padding::check_options(&args.options(Path::new("-")))
        .map_err(|error| Failure(format!("error: {}", printable(error))))?;
    let inputs = inputs::list(&args.files);
    keep_outputs_apart(args, &inputs)?;
    let mut baseline = args.baseline.as_deref().map(|path| BaselineFile::open(path, args)).transpose()?;
    let (mut logs, mut tally) = (Logs::open(args)?, Tally::default());
    let bar = progress_bar(inputs.len());
    let jobs = inputs.into_iter().flat_map(|Input { path, refusal }| {
        let jobs = jobs::of(&path, refusal, args);
        let count = jobs.len();
        bar.inc_length(count as u64 - 1);
        jobs.into_iter().zip((1..=count).map(move |number| number == count))
    });
    in_order(
        jobs,
        |(job, ends_file)| (job.run(args), ends_file),
        |((subject, mut verdict), ends_file)| {
            let stale = baseline.as_mut().map(|baseline| baseline.apply(&subject, &mut verdict, ends_file));
            tally.add(&verdict);
            let text = stale.unwrap_or_default()
                + &messages::about(&subject, &verdict, args.show_all, bar.length() == Some(1));
            advance(&bar, &text);
            logs.add(&subject, &verdict)
        },
    )?;
    bar.finish_and_clear();
    if bar.length() > Some(1) {
        files::tell(messages::about_run(&tally));
    }
    // One output that cannot be written does not cost the other.
    let (logged, saved) = (logs.finish(&tally.counts), baseline.map_or(Ok(()), BaselineFile::finish));
    logged.and(saved)?;
    Ok(match tally.counts {
        counts if counts.refused > 0 => Outcome::Refused,
        counts if counts.fail(args.deny_warnings) => Outcome::Findings,
        _ => Outcome::Done,
    })
}

fn keep_outputs_apart(args: &Args, inputs: &[Input]) -> Result<(), Failure> {
    let named: Vec<&Path> =
        [&args.baseline, &args.report, &args.sarif].into_iter().flatten().map(AsRef::as_ref).collect();
    for (index, &side) in named.iter().enumerate() {
        for input in inputs {
            files::keep_apart(Some(side), &input.path, None)?;
        }
        for &earlier in &named[..index] {
            files::keep_apart(Some(side), earlier, Some(earlier))?;
        }
    }
    Ok(())
}

fn progress_bar(files: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("checking {wide_bar} {pos}/{len} {elapsed}");
    ProgressBar::with_draw_target(Some(files as u64), ProgressDrawTarget::hidden())
        .with_style(style.expect("a valid template"))
        .with_finish(ProgressFinish::AndClear)
}

/// The bar appears once it is known that more is to come, and only on a terminal.
fn advance(bar: &ProgressBar, text: &str) {
    if bar.position() == 0 && bar.length() > Some(1) {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    if !text.is_empty() {
        bar.suspend(|| files::tell(text));
    }
    bar.inc(1);
}

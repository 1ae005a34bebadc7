//! A Markdown table of greedy cost against exact cost, with the bound and the times, for each kernel that asks
//! for a pipeline. Registers are ignored. `--max` adds the highest effort.

mod kernels;

use std::time::Instant;

use kernels::Kernel;
use wavesched::{Effort, Options, Solver, schedule};

struct Run {
    asked: u64,
    cost: u64,
    least_cost: u64,
    milliseconds: f64,
}

fn run(kernel: &Kernel, solver: Solver, effort: Effort) -> Run {
    let options = Options { solver, effort, ignore_pressure: true, ..Options::default() };
    let timed = |_| {
        let start = Instant::now();
        let report = schedule(&kernel.mir, Some(kernel.cpu), &options).expect("valid MIR").report;
        (start.elapsed(), report.regions)
    };
    let repeats = if effort == Effort::Max { 1 } else { 3 };
    let (time, regions) = (0..repeats).map(timed).min_by_key(|run| run.0).expect("at least one run");
    Run {
        asked: regions.iter().map(|region| region.asked).sum(),
        cost: regions.iter().map(|region| region.asked - u64::from(region.after.filled)).sum(),
        least_cost: regions.iter().map(|region| region.asked - u64::from(region.bound)).sum(),
        milliseconds: time.as_secs_f64() * 1e3,
    }
}

fn main() {
    let mut efforts = vec![("Exact", Effort::Default)];
    efforts.extend(std::env::args().any(|argument| argument == "--max").then_some(("Max", Effort::Max)));
    let headings: String =
        efforts.iter().map(|(name, _)| format!(" {name} cost | Cost bound | ms |")).collect();
    println!(
        "| Kernel | Slots | Greedy cost | ms |{headings}\n|---|{}",
        "--:|".repeat(3 + 3 * efforts.len())
    );
    for kernel in kernels::all() {
        let greedy = run(&kernel, Solver::Greedy, Effort::Default);
        if greedy.asked == 0 {
            continue;
        }
        print!("| {} | {} | {} | {:.1} |", kernel.name, greedy.asked, greedy.cost, greedy.milliseconds);
        for &(_, effort) in &efforts {
            let exact = run(&kernel, Solver::Exact, effort);
            let bound =
                if exact.cost == exact.least_cost { "proved".into() } else { exact.least_cost.to_string() };
            print!(" {} | {bound} | {:.1} |", exact.cost, exact.milliseconds);
        }
        println!();
    }
}

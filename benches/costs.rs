//! A Markdown table of the cost that each solver reaches, with its bound and its time, for each kernel that asks for a
//! pipeline. Registers are ignored. `--max` adds the exact solver at the highest effort.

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
    let repeats = if effort == Effort::Max || solver == Solver::Ilp { 1 } else { 3 };
    let (time, regions) = (0..repeats).map(timed).min_by_key(|run| run.0).expect("at least one run");
    Run {
        asked: regions.iter().map(|region| region.asked).sum(),
        cost: regions.iter().map(|region| region.asked - u64::from(region.after.filled)).sum(),
        least_cost: regions.iter().map(|region| region.asked - u64::from(region.bound)).sum(),
        milliseconds: time.as_secs_f64() * 1e3,
    }
}

fn main() {
    let mut columns = vec![("ILP", Solver::Ilp, Effort::Default), ("Exact", Solver::Exact, Effort::Default)];
    columns.extend(std::env::args().any(|argument| argument == "--max").then_some((
        "Max",
        Solver::Exact,
        Effort::Max,
    )));
    let headings: String =
        columns.iter().map(|(name, ..)| format!(" {name} cost | Cost bound | ms |")).collect();
    println!(
        "| Kernel | Slots | Greedy cost | ms |{headings}\n|---|{}",
        "--:|".repeat(3 + 3 * columns.len())
    );
    for kernel in kernels::all() {
        let greedy = run(&kernel, Solver::Greedy, Effort::Default);
        if greedy.asked == 0 {
            continue;
        }
        print!("| {} | {} | {} | {:.1} |", kernel.name, greedy.asked, greedy.cost, greedy.milliseconds);
        for &(_, solver, effort) in &columns {
            let own = run(&kernel, solver, effort);
            let bound = if own.cost == own.least_cost { "proved".into() } else { own.least_cost.to_string() };
            print!(" {} | {bound} | {:.1} |", own.cost, own.milliseconds);
        }
        println!();
    }
}

//! Prints the greedy order beside the exact one, for each region that asks for a pipeline.
//!
//!     cargo run --release --example greedy_and_exact -- [FILE.mir CPU]

use std::error::Error;

use wavesched::{Options, Region, Schedule, Solver, solve_with};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or_else(|| "examples/attention.gfx942.mir".into());
    let cpu = arguments.next().as_deref().unwrap_or("gfx942").parse()?;
    for region in Region::from_mir(&std::fs::read_to_string(path)?)? {
        let [greedy, exact] = [Solver::Greedy, Solver::Exact].map(|solver| {
            solve_with(&region, cpu, &Options { solver, ignore_pressure: true, ..Options::default() })
        });
        if exact.slots.is_empty() {
            continue;
        }
        println!("{}, bb.{} (* fills a slot)", region.function(), region.block());
        println!("{:50}exact: cost {}", format!("greedy: cost {}", greedy.cost), exact.cost);
        for place in 0..exact.order.len() {
            println!("{:50}{}", cell(&region, &greedy, place), cell(&region, &exact, place));
        }
    }
    Ok(())
}

fn cell(region: &Region, schedule: &Schedule, place: usize) -> String {
    let instruction = schedule.order[place];
    let mark = if schedule.slots.iter().any(|slot| slot.instruction == instruction) { '*' } else { ' ' };
    let mut words = region.instructions()[instruction].split_whitespace();
    format!("{mark} {}", words.find(|word| word.starts_with(char::is_uppercase)).unwrap_or_default())
}

//! Prints the schedule of each region that asks for a pipeline, with the group that each instruction fills.
//!
//!     cargo run --release --example show_groups -- [FILE.mir CPU]

use std::error::Error;

use wavesched::{Region, solve};

const TEXT_WIDTH: usize = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or_else(|| "examples/attention.gfx942.mir".into());
    let cpu = arguments.next().as_deref().unwrap_or("gfx942").parse()?;
    for region in Region::from_mir(&std::fs::read_to_string(path)?)? {
        let schedule = solve(&region, cpu);
        if schedule.slots.is_empty() {
            continue;
        }
        let (function, block) = (region.function(), region.block());
        println!(
            "{function}, bb.{block}: {} slots filled, at most {} can be",
            schedule.filled, schedule.bound
        );
        for &instruction in &schedule.order {
            let slots = schedule.slots.iter().filter(|slot| slot.instruction == instruction);
            let groups: Vec<_> =
                slots.map(|slot| format!("sync {} group {}", slot.sync_id, slot.group)).collect();
            println!("  {:18} {:.TEXT_WIDTH$}", groups.join(", "), region.instructions()[instruction]);
        }
    }
    Ok(())
}

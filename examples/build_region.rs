//! Builds a small GEMM loop in code, asks for its LDS reads to be spread between the MFMAs, and solves it.
//!
//!     cargo run --release --example build_region

use std::error::Error;

use wavesched::{AddressSpace, MemoryAccess, RegionBuilder, class, solve};

const TILES: usize = 4;

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = RegionBuilder::new();
    let (address, weights) = (code.vgpr(1), code.vgpr(2));
    let fragments: [_; TILES] = std::array::from_fn(|_| code.vgpr(4));
    for fragment in fragments {
        let sum = code.vgpr(4);
        for half in [0..2, 2..4] {
            let multiply = code.instruction("V_MFMA_F32_16X16X16F16_vgprcd_e64");
            multiply.writes(sum).reads(fragment.words(half)).reads(weights).reads(sum);
        }
        code.live_out(sum);
    }
    for (fragment, offset) in fragments.into_iter().zip((0..).step_by(16)) {
        let read = code.instruction("DS_READ_B128_gfx9").writes(fragment).reads(address).immediate(offset);
        read.accesses(MemoryAccess::load(AddressSpace::LDS, 16));
    }
    for _ in 0..TILES {
        code.group(class::MFMA, 2, 0).group(class::DS_READ, 1, 0);
    }

    let region = code.repeats().build()?;
    let schedule = solve(&region, "gfx942".parse()?);
    println!("cost {}, {} slots filled, proved: {}", schedule.cost, schedule.filled, schedule.proved);
    for instruction in schedule.order {
        println!("{instruction:3}  {}", region.instructions()[instruction]);
    }
    Ok(())
}

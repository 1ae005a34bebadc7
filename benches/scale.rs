//! Time and peak memory as one region grows to over ten times the largest real kernel.

use std::time::Instant;

use wavesched::{AddressSpace, MemoryAccess, Region, RegionBuilder, class, solve};

/// A dequantising GEMM loop. Each step is an LDS read, ten VALU instructions and four MFMAs, and has four groups.
fn kernel(steps: i64) -> Region {
    let mut code = RegionBuilder::new();
    let (address, packed) = (code.vgpr(1), code.vgpr(1));
    let sums: [_; 4] = std::array::from_fn(|_| code.vgpr(4));
    for step in 0..steps {
        let (fragment, weights) = (code.vgpr(2), code.vgpr(2));
        let read = code.instruction("DS_READ_B64_gfx9").writes(fragment).reads(address).immediate(8 * step);
        read.accesses(MemoryAccess::load(AddressSpace::LDS, 8));
        for word in 0..2 {
            let mut value = packed;
            for stage in 0..5 {
                let result = if stage < 4 { code.vgpr(1) } else { weights.words(word..word + 1) };
                code.instruction("V_XOR_B32_e32").writes(result).immediate(step).reads(value);
                value = result;
            }
        }
        for sum in sums {
            code.instruction("V_MFMA_F32_16X16X16F16_vgprcd_e64")
                .writes(sum)
                .reads(weights)
                .reads(fragment)
                .reads(sum);
        }
    }
    for _ in 0..steps {
        code.group(class::MFMA, 2, 0).group(class::VALU, 5, 0).group(class::MFMA, 2, 0).group(
            class::DS_READ,
            1,
            0,
        );
    }
    sums.into_iter().for_each(|sum| _ = code.live_out(sum));
    code.repeats().build().expect("a valid region")
}

fn peak_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().to_owned())
}

fn main() {
    println!(
        "| Instructions | Groups | Slots filled | Bound | ms | Peak memory |\n|--:|--:|--:|--:|--:|--:|"
    );
    for steps in [10, 100, 1000] {
        let (region, start) = (kernel(steps), Instant::now());
        let schedule = solve(&region, "gfx942".parse().expect("a known CPU"));
        let (milliseconds, memory) = (start.elapsed().as_secs_f64() * 1e3, peak_memory().unwrap_or_default());
        let (instructions, groups) = (region.instructions().len(), 4 * steps);
        println!(
            "| {instructions} | {groups} | {} | {} | {milliseconds:.0} | {memory} |",
            schedule.filled, schedule.bound
        );
    }
}

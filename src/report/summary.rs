//! A report in a few lines.

use std::fmt;

use super::{FunctionReport, RegionReport, Report};

/// Beyond this many, functions are summed up in one line.
const FUNCTIONS_LISTED: usize = 8;

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.functions.len() > FUNCTIONS_LISTED {
            writeln!(out, "{} functions", self.functions.len())?;
            return regions(out, &self.regions.iter().collect::<Vec<_>>());
        }
        self.functions.iter().try_for_each(|function| self.function(out, function))
    }
}

impl Report {
    fn function(&self, out: &mut fmt::Formatter, function: &FunctionReport) -> fmt::Result {
        let own: Vec<_> = self.regions.iter().filter(|region| region.function == function.function).collect();
        if own.is_empty() && self.functions.len() > 1 {
            return Ok(());
        }
        writeln!(out, "{} ({})", function.function, function.cpu)?;
        regions(out, &own)?;
        let before = own.iter().map(|region| region.before.registers.vgprs).max().unwrap_or(0);
        write!(
            out,
            "  registers  {before} -> {} vector, {} scalar",
            function.registers.vgprs, function.registers.sgprs
        )?;
        write!(out, "; waves {} -> {}", function.occupancy_before, function.occupancy)?;
        match function.relocated {
            0 => writeln!(out),
            moved => writeln!(out, "; {moved} sunk or rematerialised"),
        }
    }
}

fn regions(out: &mut fmt::Formatter, regions: &[&RegionReport]) -> fmt::Result {
    let sum = |among: &[&RegionReport], figure: fn(&RegionReport) -> u32| -> u64 {
        among.iter().map(|region| u64::from(figure(region))).sum()
    };
    let asked: u64 = regions.iter().map(|region| region.asked).sum();
    if asked > 0 {
        let (before, filled) = (sum(regions, |one| one.before.filled), sum(regions, |one| one.after.filled));
        write!(out, "  slots      {before} -> {filled} of {asked} filled; ")?;
        match sum(regions, |one| one.bound) {
            bound if bound == filled => write!(out, "proved the most possible")?,
            bound => write!(out, "no order fills more than {bound}")?,
        }
        match sum(regions, |one| one.filled_ignoring_registers.unwrap_or(one.after.filled)) {
            more if more > filled => writeln!(out, "; {more} with more registers")?,
            _ => writeln!(out)?,
        }
    }
    if let leftovers @ 1.. = sum(regions, |one| one.leftovers) {
        writeln!(out, "  left over  {leftovers} matrix or memory instructions that no slot takes")?;
    }
    let loops: Vec<_> = regions.iter().copied().filter(|region| region.in_loop).collect();
    let (timed, what) = if loops.is_empty() { (regions, "") } else { (&loops[..], " a loop trip") };
    let (before, after) = (sum(timed, |one| one.before.cycles), sum(timed, |one| one.after.cycles));
    writeln!(
        out,
        "  cycles     {before} -> {after}{what} (modelled); floor {}",
        sum(timed, |one| one.cycles_bound)
    )
}

//! A report in a few lines.

use std::fmt;

use super::{Figures, FunctionReport, RegionReport, Report, readable_name};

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

/// The modelled cycles of one trip of each loop, or of all the code if it has no loop. They print as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cycles {
    /// How many loops are summed up.
    pub loops: usize,
    /// In the input order.
    pub before: u64,
    /// In the new order.
    pub after: u64,
    /// No legal order takes fewer.
    pub floor: u64,
}

impl Cycles {
    fn of(regions: &[&RegionReport]) -> Self {
        let loops =
            regions.iter().filter(|region| region.in_loop && region.after.other_cycles.is_some()).count();
        let timed = || regions.iter().filter(|region| region.in_loop || loops == 0);
        let all = |figures: Figures| u64::from(figures.cycles) + figures.other_cycles.map_or(0, u64::from);
        Self {
            loops,
            before: timed().map(|region| all(region.before)).sum(),
            after: timed().map(|region| all(region.after)).sum(),
            floor: timed().map(|region| u64::from(region.cycles_bound)).sum(),
        }
    }
}

impl fmt::Display for Cycles {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} -> {}", self.before, self.after)?;
        match self.loops {
            0 => {}
            1 => write!(out, " a loop trip")?,
            loops => write!(out, " for one trip of each of {loops} loops")?,
        }
        write!(out, " (modelled)")
    }
}

impl Report {
    /// The cycles of all its functions together.
    pub fn cycles(&self) -> Cycles {
        Cycles::of(&self.regions.iter().collect::<Vec<_>>())
    }

    fn function(&self, out: &mut fmt::Formatter, function: &FunctionReport) -> fmt::Result {
        let own: Vec<_> = self.regions.iter().filter(|region| region.function == function.function).collect();
        if own.is_empty() && self.functions.len() > 1 {
            return Ok(());
        }
        writeln!(out, "{} ({})", readable_name(&function.function), function.cpu)?;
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
    let sum = |figure: fn(&RegionReport) -> u32| {
        regions.iter().map(|region| u64::from(figure(region))).sum::<u64>()
    };
    let asked: u64 = regions.iter().map(|region| region.asked).sum();
    if asked > 0 {
        let (before, filled) = (sum(|one| one.before.filled), sum(|one| one.after.filled));
        write!(out, "  slots      {before} -> {filled} of {asked} filled; ")?;
        match sum(|one| one.bound) {
            bound if bound == filled => write!(out, "proved the most possible")?,
            bound => write!(out, "no order fills more than {bound}")?,
        }
        match sum(|one| one.filled_ignoring_registers.unwrap_or(one.after.filled)) {
            more if more > filled => writeln!(out, "; {more} with more registers")?,
            _ => writeln!(out)?,
        }
    }
    if let leftovers @ 1.. = sum(|one| one.leftovers) {
        writeln!(out, "  left over  {leftovers} matrix or memory instructions that no slot takes")?;
    }
    let cycles = Cycles::of(regions);
    writeln!(out, "  cycles     {cycles}; floor {}", cycles.floor)
}

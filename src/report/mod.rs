//! What scheduling achieved, as data. Its JSON form is described in docs/report.md.

mod name;
mod summary;

use serde::Serialize;

use crate::ir::Origin;
use crate::options::Strategy;
use crate::pipeline::Method;
use crate::pressure::Pressure;
pub use name::readable_name;
pub use summary::Cycles;

/// The version of the JSON form.
const FORMAT: u32 = 1;

/// The results for a file. `Display` gives a few lines of summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// One for each function, in the file's order.
    pub functions: Vec<FunctionReport>,
    /// One for each region that has two instructions or asks for a pipeline, in the file's order.
    pub regions: Vec<RegionReport>,
    /// What the user should know, though the result is right.
    pub warnings: Vec<Warning>,
}

impl Report {
    /// The report as a JSON document.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            format: u32,
            #[serde(flatten)]
            report: &'a Report,
        }
        let json = serde_json::to_string_pretty(&Versioned { format: FORMAT, report: self });
        json.expect("a report holds only text and numbers") + "\n"
    }

    /// Slots that stay empty, over all regions.
    pub fn empty_slots(&self) -> u64 {
        self.regions.iter().map(RegionReport::empty_slots).sum()
    }

    /// [`RegionReport::leftovers`], over all regions.
    pub fn leftovers(&self) -> u64 {
        self.regions.iter().map(|region| u64::from(region.leftovers)).sum()
    }

    /// The report for a function that is left as it came.
    pub(crate) fn refusal(why: Warning) -> Self {
        Self { warnings: vec![why], ..Self::default() }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.functions.extend(other.functions);
        self.regions.extend(other.regions);
        self.warnings.extend(other.warnings);
    }
}

/// The most registers live at once. The allocator needs at least these, and usually a few more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Registers {
    /// Vector registers, accumulation registers included.
    pub vgprs: u32,
    /// Those that must be accumulation registers.
    pub agprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
}

impl From<Pressure> for Registers {
    fn from(peak: Pressure) -> Self {
        Self { vgprs: peak.vector(), agprs: peak.agprs(), sgprs: peak.sgprs() }
    }
}

/// One function's registers and waves.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Its symbol. [`readable_name`] is for people.
    pub function: String,
    /// The CPU that it was scheduled for.
    pub cpu: String,
    /// The strategy that was used.
    pub strategy: Strategy,
    /// Waves for each SIMD that its registers, LDS and attributes allow.
    pub occupancy: u32,
    /// The same for the input order.
    pub occupancy_before: u32,
    /// Its peak.
    #[serde(flatten)]
    pub registers: Registers,
    /// Instructions sunk or rematerialised.
    pub relocated: u32,
}

/// The figures of one order of a region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// Slots filled in pipeline order.
    pub filled: u32,
    /// Modelled cycles; in a loop, for one trip in the steady state.
    pub cycles: u32,
    /// On the first listed region of a loop, or of a block outside loops: the cycles there that no listed region
    /// has. They are those of its boundaries, and of regions too small to list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_cycles: Option<u32>,
    /// Its peak.
    #[serde(flatten)]
    pub registers: Registers,
}

/// One scheduling region.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RegionReport {
    /// The function's symbol.
    pub function: String,
    /// The N of `bb.N`.
    pub block: u32,
    /// The line of its first instruction, if it came from text.
    pub line: Option<u32>,
    /// Its first instruction, by its place in the table of whatever read it.
    #[serde(skip)]
    pub(crate) origin: Option<Origin>,
    /// Its size, without hints and debug values.
    pub instructions: u32,
    /// Whether it lies in an innermost loop.
    pub in_loop: bool,
    /// Slots that its pipelines ask for.
    pub asked: u64,
    /// Matrix and memory instructions of a class that its groups ask for, but have no slot for.
    pub leftovers: u32,
    /// The new order.
    #[serde(flatten)]
    pub after: Figures,
    /// The input order.
    pub before: Figures,
    /// No legal order fills more slots, whatever its registers.
    pub bound: u32,
    /// The new order fills `bound` slots.
    pub proved: bool,
    /// The method that found the best fit.
    pub found_by: Method,
    /// The method that gave the bound.
    pub bounded_by: Method,
    /// Where the register limit cost slots: the best fit found without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filled_ignoring_registers: Option<u32>,
    /// No legal order takes fewer modelled cycles.
    pub cycles_bound: u32,
}

impl RegionReport {
    /// Slots that the new order leaves empty.
    pub fn empty_slots(&self) -> u64 {
        self.asked - u64::from(self.after.filled)
    }

    /// Whether it belongs in [`Report::regions`].
    pub(crate) fn is_listed(&self) -> bool {
        self.instructions > 1 || self.asked > 0
    }
}

/// Sets [`Figures::other_cycles`] among the regions of one loop or block, given all its cycles in each order.
pub(crate) fn note_other_cycles<'a>(
    regions: impl Iterator<Item = &'a mut RegionReport>,
    [before, after]: [u32; 2],
) {
    let mut listed = regions.filter(|region| region.is_listed());
    let Some(first) = listed.next() else { return };
    let less =
        |(before, after), region: &RegionReport| (before - region.before.cycles, after - region.after.cycles);
    let (before, after) = listed.fold(less((before, after), first), |left, region| less(left, region));
    (first.before.other_cycles, first.after.other_cycles) = (Some(before), Some(after));
}

/// Something that the user should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The line concerned, if the code came from text.
    pub line: Option<u32>,
    /// The instruction concerned.
    #[serde(skip)]
    pub(crate) origin: Option<Origin>,
    /// The function that it leaves as it came, if it does, and the reason.
    #[serde(skip)]
    pub(crate) leaves: Option<(String, String)>,
    /// What happened, and why.
    pub message: String,
}

impl Warning {
    pub(crate) fn about(origin: Option<Origin>, message: impl ToString) -> Self {
        Self { line: None, origin, leaves: None, message: message.to_string() }
    }

    pub(crate) fn leaving(function: &str, origin: Option<Origin>, reason: impl ToString) -> Self {
        let reason = reason.to_string();
        let message = format!("`{}` stays as it came: {reason}", readable_name(function));
        Self { leaves: Some((function.into(), reason)), ..Self::about(origin, message) }
    }

    pub(crate) fn unknown_opcode(origin: Option<Origin>, name: &str) -> Self {
        Self::about(origin, format!("unknown opcode {name}: nothing is moved past it"))
    }
}

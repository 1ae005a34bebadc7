//! Turns a report into the compiler's remarks and warnings.

use super::types::{Compiler, MessageKind, NONE, Text};
use crate::ir::{Function, Origin};
use crate::report::{RegionReport, Report, Warning};

pub fn tell(compiler: &Compiler, kind: MessageKind, origin: Option<Origin>, message: &str) {
    (compiler.tell)(compiler.context, kind, origin.map_or(NONE, Origin::raw), Text::new(message.as_bytes()));
}

/// One remark for each region that asks for a pipeline, one for the function, and every warning.
pub fn tell_report(compiler: &Compiler, report: &Report, function: &Function) {
    for region in report.regions.iter().filter(|region| region.asked > 0) {
        let kind = if region.empty_slots() == 0 { MessageKind::Filled } else { MessageKind::Unfilled };
        tell(compiler, kind, first_hint(function, region).or(region.origin), &pipeline_remark(region));
    }
    tell(compiler, MessageKind::Analysis, None, report.to_string().trim_end());
    tell_warnings(compiler, &report.warnings);
}

pub fn tell_warnings(compiler: &Compiler, warnings: &[Warning]) {
    for warning in warnings {
        tell(compiler, MessageKind::Warning, warning.origin, &warning.message);
    }
}

/// The author knows a pipeline by the line that asks for it.
fn first_hint(function: &Function, region: &RegionReport) -> Option<Origin> {
    let block = function.blocks.iter().find(|block| block.number == region.block)?;
    let mut runs = block.instructions.split(|instruction| instruction.is_boundary());
    let run = runs.find(|run| run.iter().any(|instruction| instruction.origin == region.origin))?;
    run.iter().find(|instruction| instruction.is_hint())?.origin
}

fn pipeline_remark(region: &RegionReport) -> String {
    let (filled, asked) = (region.after.filled, region.asked);
    if region.empty_slots() == 0 {
        return format!("filled all {asked} pipeline slots");
    }
    let limit = match region.filled_ignoring_registers {
        _ if region.proved => "no legal order fills more".to_owned(),
        Some(more) => {
            format!("more registers would allow {more}, and no legal order fills more than {}", region.bound)
        }
        None => format!("no legal order fills more than {}", region.bound),
    };
    format!("filled {filled} of {asked} pipeline slots; {limit}")
}

//! What the plugin and `compile` do to a function between register allocation and LLVM's waits and padding.

use crate::ir::Function;
use crate::isa::Cpu;
use crate::report::Report;
use crate::{Options, function, padding};

/// Schedules `function` again, and then pads the hazards that LLVM will not see.
pub fn finish(function: &mut Function, cpu: Cpu, options: &Options) -> Report {
    let mut report = function::reschedule(function, cpu, options);
    report.warnings.extend(padding::pad_around_inline(function, cpu));
    report
}

//! Settles which CPU a function is for.

use crate::Error;
use crate::ir::Function;
use crate::isa::Cpu;
use crate::report::readable_name;

/// The CPU that the caller `asked` for, or else the function's own, with the function's features. `line` is
/// where the function starts.
pub fn cpu_of(function: &Function, asked: Option<Cpu>, line: u32) -> Result<Cpu, Error> {
    let name = || readable_name(&function.name);
    let stated = function.attributes.cpu.as_deref().filter(|cpu| !cpu.is_empty() && *cpu != "generic");
    let cpu = match (asked, stated) {
        (Some(asked), Some(stated)) if asked.name() != stated => {
            return Err(Error::at(
                line,
                format!("`{}` is for {stated}, but {} was asked for", name(), asked.name()),
            ));
        }
        (Some(asked), _) => asked,
        (None, Some(stated)) => stated.parse().map_err(|unknown| Error::at(line, unknown))?,
        (None, None) => {
            return Err(Error::at(line, format!("`{}` has no target-cpu; name one with --cpu", name())));
        }
    };
    Ok(cpu.with_features(function.attributes.features.as_deref().unwrap_or("")))
}

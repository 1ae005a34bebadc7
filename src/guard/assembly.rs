//! The guard on a compiler's assembly.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::shift;
use crate::asm::{self, Assembler, Cause, Listing, ParseError};
use crate::isa::Cpu;
use crate::wait::{AtBarrier, Demands};

/// By the name of a function.
pub type ByFunction<T> = FxHashMap<String, T>;

/// Assembly with what it lacked.
#[derive(Debug, Default)]
pub struct Guarded {
    pub text: String,
    pub at_barriers: ByFunction<Vec<AtBarrier>>,
    /// The functions whose demands could not be placed. They have all else that they lacked.
    pub misaligned: Vec<String>,
    /// The functions that still have an error, each with its description.
    pub errors: Vec<(String, String)>,
}

/// [`lacks`](super::lacks), for each function.
pub fn assembly(
    text: &str,
    cpu: Cpu,
    demands: &ByFunction<Demands>,
    allowed: &ByFunction<Vec<AtBarrier>>,
) -> Result<Guarded, ParseError> {
    let assembler = Assembler::default();
    let readable = asm::without_unreadable(text, cpu, &assembler);
    let listing = match Listing::parse_compiled(&readable, cpu, &assembler) {
        Err(error) if error.cause == Cause::Empty => {
            return Ok(Guarded { text: text.into(), ..Guarded::default() });
        }
        listing => listing?,
    };
    if let Some(replaced) = shift::in_assembly(&listing, text) {
        return assembly(&replaced, cpu, demands, allowed);
    }
    let (mut guarded, mut insertions, none) = (Guarded::default(), Vec::new(), Demands::default());
    let mut unplaced: BTreeMap<_, _> =
        demands.iter().map(|(name, demands)| (symbol(name), demands)).collect();
    for function in &listing.functions {
        let name = &function.name;
        let (demands, allowed) = (unplaced.remove(symbol(name)).unwrap_or(&none), allowed.get(name));
        let lacks = super::lacks(function, listing.cpu, demands, allowed.map(Vec::as_slice));
        insertions.extend(lacks.insertions);
        guarded.misaligned.extend(lacks.misaligned.map(|_| name.clone()));
        guarded.errors.extend(lacks.error.map(|error| (name.clone(), error)));
        guarded.at_barriers.insert(name.clone(), lacks.at_barriers);
    }
    guarded
        .misaligned
        .extend(unplaced.into_iter().filter(|(_, demands)| !demands.is_empty()).map(|(name, _)| name.into()));
    Ok(Guarded { text: asm::with_lines(text, listing.lines_for(&insertions)), ..guarded })
}

/// A name less the marks that only one of IR and assembly gives it: that it is private, or is not to be mangled.
fn symbol(name: &str) -> &str {
    name.trim_start_matches('\u{1}').trim_start_matches(".L")
}

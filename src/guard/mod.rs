//! The last look at code that is about to ship, in every route. It adds the waits and the padding that the compiler
//! left out, and changes nothing else. No pass that can drop either runs after it.

#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use crate::asm::{self, Assembler, Listing, ParseError};
use crate::hazard::missing_padding;
use crate::ir::{Function, Insertion};
use crate::isa::Cpu;
use crate::wait::{self, AtBarrier, Demands, Misaligned};

/// What one finished function lacks, and what its barriers see once it has that. Its inline assembly has been read.
/// With `allowed`, no barrier is to see more than its entry there.
pub fn lacks(
    function: &Function,
    cpu: Cpu,
    demands: &Demands,
    allowed: Option<&[AtBarrier]>,
) -> Result<(Vec<Insertion>, Vec<AtBarrier>), Misaligned> {
    let (mut insertions, at_barriers) = wait::repair(function, cpu, demands, allowed)?;
    insertions.extend(missing_padding(function, cpu));
    Ok((insertions, at_barriers))
}

/// By the name of a function.
pub type ByFunction<T> = FxHashMap<String, T>;

/// A compiler's assembly with what it lacked.
#[derive(Debug, Default)]
pub struct Guarded {
    pub text: String,
    pub at_barriers: ByFunction<Vec<AtBarrier>>,
    /// The functions whose demands could not be placed. They have all else that they lacked.
    pub misaligned: Vec<String>,
}

/// [`lacks`], for each function of a compiler's assembly.
pub fn assembly(
    text: &str,
    cpu: Cpu,
    demands: &ByFunction<Demands>,
    allowed: &ByFunction<Vec<AtBarrier>>,
) -> Result<Guarded, ParseError> {
    let assembler = Assembler::default();
    let readable = asm::without_unreadable(text, cpu, &assembler);
    let listing = match Listing::parse_compiled(&readable, cpu, &assembler) {
        Err(error) if error.cause == asm::Cause::Empty => {
            return Ok(Guarded { text: text.into(), ..Guarded::default() });
        }
        listing => listing?,
    };
    let (mut guarded, mut insertions, none) = (Guarded::default(), Vec::new(), Demands::default());
    for function in &listing.functions {
        let name = &function.name;
        let with = |demands| lacks(function, listing.cpu, demands, allowed.get(name).map(Vec::as_slice));
        let (lacking, at_barriers) = with(demands.get(name).unwrap_or(&none)).unwrap_or_else(|Misaligned| {
            guarded.misaligned.push(name.clone());
            with(&none).expect("any code aligns with no demands")
        });
        insertions.extend(lacking);
        guarded.at_barriers.insert(name.clone(), at_barriers);
    }
    Ok(Guarded { text: asm::with_lines(text, listing.lines_for(&insertions)), ..guarded })
}

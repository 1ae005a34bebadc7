//! Reads what fences and loads to LDS demand of a module's waits, from a run of llc that stops short of adding them.

use super::mir_text;
use crate::asm::{self, Assembler};
use crate::guard::ByFunction;
use crate::isa::Cpu;
use crate::mir::{Module, ParseError};
use crate::wait::Demands;

pub const BEFORE_WAITS: &str = "-stop-before=si-insert-waitcnts";

/// Whether MIR from any step has something to demand. Otherwise that run is saved.
pub fn may_have_any(mir: &str) -> bool {
    const ORDERING: [&str; 5] = ["ATOMIC_FENCE", " acquire", " release", " acq_rel", " seq_cst"];
    mir_text::functions(mir).any(|function| ORDERING.iter().any(|word| function.contains(word)))
        || mir_text::loads_into_lds(mir)
}

/// `mir` is what llc printed under [`BEFORE_WAITS`].
pub fn read(mir: &str, cpu: Cpu) -> Result<ByFunction<Demands>, ParseError> {
    if mir_text::functions(mir).next().is_none() {
        return Ok(ByFunction::default());
    }
    let functions = Module::parse(mir)?.functions.into_iter().map(|mut function| {
        asm::read_inline(&mut function, cpu, &Assembler::default());
        let demands = Demands::new(&function, cpu, |fill, access| function.may_conflict(fill, access));
        (function.name, demands)
    });
    Ok(functions.collect())
}

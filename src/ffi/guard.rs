//! The guard, as two calls: one before the compiler's wait pass, and one after its hazard pass.

use super::changes::Changes;
use super::types::{Compiler, MessageKind, RawFunction};
use super::{Refusal, messages, read};
use crate::asm::{self, Assembler};
use crate::guard;
use crate::ir::{Function, Instruction};
use crate::isa::Cpu;
use crate::report::readable_name;
use crate::wait::Demands;

pub fn demands(raw: &RawFunction, cpu: Cpu, compiler: &Compiler) -> Result<Demands, Refusal> {
    let may_alias = |fill: &Instruction, access: &Instruction| {
        let origins = fill.origin.zip(access.origin);
        origins.is_none_or(|(fill, access)| (compiler.may_alias)(compiler.context, fill.raw(), access.raw()))
    };
    Ok(Demands::new(&read_whole(raw, cpu, compiler)?, cpu, may_alias))
}

/// After any change the compiler asks once more, since a replaced shift comes before all else.
pub fn changes(
    raw: &RawFunction,
    cpu: Cpu,
    demands: &Demands,
    compiler: &Compiler,
) -> Result<Changes, Refusal> {
    let function = read_whole(raw, cpu, compiler)?;
    let shifts = guard::shift::templates(&function, cpu);
    if !shifts.is_empty() {
        return Changes::replacing(&function, shifts, compiler);
    }
    let lacks = guard::lacks(&function, cpu, demands, None);
    if let Some(cause) = lacks.misaligned {
        let message = format!("the fences of `{}` cannot be checked: {cause}", readable_name(&function.name));
        messages::tell(compiler, MessageKind::Warning, None, &message);
    }
    if let Some(error) = lacks.error {
        messages::tell(
            compiler,
            MessageKind::Warning,
            None,
            &format!("in `{}`, {error}", readable_name(&function.name)),
        );
    }
    if lacks.insertions.is_empty() {
        return Ok(Changes::default());
    }
    Changes::between(&function, &guard::with_insertions(&function, lacks.insertions), compiler)
}

/// A statement that cannot be read has already left its function to the compiler, with a warning.
fn read_whole(raw: &RawFunction, cpu: Cpu, compiler: &Compiler) -> Result<Function, Refusal> {
    let (mut function, _) = read::function(raw, compiler)?;
    asm::read_inline(&mut function, cpu, &Assembler::default());
    Ok(function)
}

//! What llc makes by itself in one go, but for loads sunk across fences. It runs in the background, and is waited
//! for only if it is needed: LLVM's solver for groups can take a hundred times as long as the rest of a compile.

use super::assembly::Assembly;
use super::llc::{Llc, Run};
use super::{CompileError, Emit, OBJECT, UNSCHEDULED, fence};

pub struct Stock<'a> {
    llc: &'a Llc,
    module: &'a [u8],
    run: Run<'a>,
}

impl<'a> Stock<'a> {
    pub fn start(llc: &'a Llc, module: &'a [u8]) -> Result<Self, CompileError> {
        Ok(Self { llc, module, run: llc.start(module, &[])? })
    }

    /// Assembly that agrees with the stock compile's in all that does not depend on the order of instructions.
    pub fn in_any_order(&mut self) -> Result<String, CompileError> {
        if self.run.has_ended()
            && let Ok(printed) = self.run.finish()
        {
            return Ok(printed.text());
        }
        Ok(self.run.race(&mut self.llc.start(self.module, &UNSCHEDULED)?)?.text())
    }

    /// The assembly, with the `fenced` functions compiled without machine-sink, and llc's messages.
    pub fn finish(&mut self, fenced: &[String]) -> Result<(String, String), CompileError> {
        let join = |sunk: &str, unsunk: &str, names: &[&str]| {
            Assembly::parse(sunk).with_functions_of(&Assembly::parse(unsunk), names)
        };
        let printed = self.run.finish()?;
        Ok((fence::unsink(self.llc, self.module, &[], printed.text(), fenced, join)?, printed.messages))
    }

    /// What is written if the whole module falls back to `assembly`.
    pub fn output(&self, assembly: &str, fenced: &[String], emit: Emit) -> Result<Vec<u8>, CompileError> {
        match emit {
            Emit::Asm => Ok(assembly.into()),
            Emit::Obj if fenced.is_empty() => Ok(self.llc.run(self.module, &[OBJECT])?.output),
            Emit::Obj => Ok(self.llc.run(self.module, &[OBJECT, fence::NO_SINKING])?.output),
        }
    }
}

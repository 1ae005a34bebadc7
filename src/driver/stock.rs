//! What llc makes by itself in one go, but for loads sunk across fences. It runs in the background, and is waited
//! for only if it is needed: LLVM's solver for groups can take a hundred times as long as the rest of a compile.

use super::assembly::Assembly;
use super::llc::{Llc, Printed, Run};
use super::{CompileError, Emit, OBJECT, UNSCHEDULED, fence, route};

pub struct Stock<'a> {
    llc: &'a Llc,
    module: &'a [u8],
    run: Run<'a>,
    flags: &'static [&'static str],
    /// A warning, if the compile failed, and one without LLVM's schedulers has taken its place.
    pub failure: Option<String>,
}

impl<'a> Stock<'a> {
    pub fn start(llc: &'a Llc, module: &'a [u8]) -> Result<Self, CompileError> {
        Ok(Self { llc, module, run: llc.start(module, &[])?, flags: &[], failure: None })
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
        let printed = self.run.finish().or_else(|error| self.without_schedulers(error))?;
        Ok((
            fence::unsink(self.llc, self.module, self.flags, printed.text(), fenced, join)?,
            printed.messages,
        ))
    }

    /// LLVM's schedulers crash on some hints. The first error stands if they are not to blame.
    fn without_schedulers(&mut self, error: CompileError) -> Result<Printed, CompileError> {
        let cause = route::setback("compile the module with its own schedulers", &error);
        let printed = self.llc.run(self.module, &UNSCHEDULED).map_err(|_| error)?;
        self.flags = &UNSCHEDULED;
        self.failure =
            Some(format!("{cause}, so spills and occupancy are not compared with a stock compile's"));
        Ok(printed)
    }

    /// What is written if the whole module falls back to `assembly`.
    pub fn output(&self, assembly: &str, fenced: &[String], emit: Emit) -> Result<Vec<u8>, CompileError> {
        match emit {
            Emit::Asm => Ok(assembly.into()),
            Emit::Obj => {
                let sinking: &[&str] = if fenced.is_empty() { &[] } else { &[fence::NO_SINKING] };
                Ok(self.llc.run(self.module, &[self.flags, &[OBJECT], sinking].concat())?.output)
            }
        }
    }
}

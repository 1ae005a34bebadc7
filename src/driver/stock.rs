//! What llc makes by itself in one go, but for loads sunk across fences. It runs in the background, and is waited
//! for only if it is needed: LLVM's solver for groups can take a hundred times as long as the rest of a compile.

use super::assembly::Assembly;
use super::job::Job;
use super::llc::{Llc, OBJECT, Printed, Run, UNSCHEDULED};
use super::{CompileError, Emit, Reference, demands, fence, route};
use crate::guard::{self, ByFunction};
use crate::isa::Cpu;
use crate::report::readable_name;
use crate::wait::Demands;

pub struct Stock<'a> {
    llc: &'a Llc,
    module: &'a [u8],
    run: Run<'a>,
    /// Those that made the assembly.
    flags: Vec<&'static str>,
    /// The functions to be compiled without machine-sink.
    pub fenced: Vec<String>,
    /// A warning, if the compile failed, and one without LLVM's schedulers has taken its place.
    pub failure: Option<String>,
}

pub struct GuardedStock {
    pub text: String,
    /// Whether it differs from what llc made.
    pub is_repaired: bool,
    /// Warnings about what could not be checked.
    pub doubts: Vec<String>,
}

impl<'a> Stock<'a> {
    pub fn start(llc: &'a Llc, module: &'a [u8]) -> Result<Self, CompileError> {
        Ok(Self {
            llc,
            module,
            run: llc.start(module, &[])?,
            flags: Vec::new(),
            fenced: Vec::new(),
            failure: None,
        })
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

    /// The assembly, with the fenced functions compiled without machine-sink, and llc's messages. An object is made in
    /// one run, so there the other functions go without that pass too.
    pub fn finish(&mut self, emit: Emit) -> Result<(String, String), CompileError> {
        let printed = self.run.finish().or_else(|error| self.without_schedulers(error))?;
        if self.fenced.is_empty() {
            return Ok((printed.text(), printed.messages));
        }
        let unsunk = self.llc.run(self.module, &[&self.flags[..], &[fence::NO_SINKING]].concat())?.text();
        let names: Vec<&str> = self.fenced.iter().map(String::as_str).collect();
        let joined = Assembly::parse(&printed.text()).with_functions_of(&Assembly::parse(&unsunk), &names);
        let joined = joined.filter(|_| emit == Emit::Asm);
        self.flags.extend(joined.is_none().then_some(fence::NO_SINKING));
        Ok((joined.unwrap_or(unsunk), printed.messages))
    }

    /// LLVM's schedulers crash on some hints. The first error stands if they are not to blame.
    fn without_schedulers(&mut self, error: CompileError) -> Result<Printed, CompileError> {
        let cause = route::setback("compile the module with its own schedulers", &error);
        let printed = self.llc.run(self.module, &UNSCHEDULED).map_err(|_| error)?;
        self.flags = UNSCHEDULED.into();
        self.failure =
            Some(format!("{cause}, so spills and occupancy are not compared with a stock compile's"));
        Ok(printed)
    }

    /// The object of what [`finish`](Self::finish) gave.
    pub fn object(&self) -> Result<Vec<u8>, CompileError> {
        Ok(self.llc.run(self.module, &[&self.flags[..], &[OBJECT]].concat())?.output)
    }

    /// What [`finish`](Self::finish) gave, with the waits and the padding that it lacks. There is nothing left to fall
    /// back to, so what cannot be checked stays as it is, and gets a warning.
    pub fn guarded(&mut self, assembly: &str, job: Job) -> Result<GuardedStock, CompileError> {
        let mut doubts = Vec::new();
        let demands = match job.reference {
            Reference::SameLlvm => self.demands(job.cpu).unwrap_or_else(|cause| {
                doubts.push(format!("the fences of the stock compile cannot be checked: {cause}"));
                ByFunction::default()
            }),
            Reference::OtherLlvm => ByFunction::default(),
        };
        let text =
            match guard::assembly(assembly, job.cpu, &demands, &ByFunction::default()) {
                // A run that stops before the waits has not learnt which registers a callee uses, and so spills otherwise.
                Ok(guarded) if !guarded.misaligned.is_empty() && !self.flags.contains(&route::NO_IPRA) => {
                    self.flags.push(route::NO_IPRA);
                    self.run = self.llc.start(self.module, &self.flags)?;
                    let (again, _) = self.finish(job.emit)?;
                    return self.guarded(&again, job);
                }
                Ok(guarded) => {
                    doubts.extend(guarded.misaligned.iter().map(|name| {
                        format!("the fences in the stock code of `{}` cannot be checked", readable_name(name))
                    }));
                    let errors = guarded.errors.iter();
                    doubts.extend(errors.map(|(name, error)| {
                        format!("in the stock code of `{}`, {error}", readable_name(name))
                    }));
                    guarded.text
                }
                Err(error) => {
                    doubts = vec![format!("the stock compile's code cannot be checked: {error}")];
                    assembly.into()
                }
            };
        Ok(GuardedStock { is_repaired: text != assembly, text, doubts })
    }

    fn demands(&self, cpu: Cpu) -> Result<ByFunction<Demands>, String> {
        let flags = [&self.flags[..], &[demands::BEFORE_WAITS]].concat();
        let fenced = if flags.contains(&fence::NO_SINKING) { &[] } else { &self.fenced[..] };
        let stopped = self
            .llc
            .run(self.module, &flags)
            .and_then(|printed| fence::unsink(self.llc, self.module, &flags, printed.text(), fenced));
        let mir = stopped.map_err(|error| route::setback("stop before its waits", &error))?;
        demands::read(&mir, cpu).map_err(|error| error.to_string())
    }
}

//! The C interface that the LLVM plugin calls: see integrations/llvm/wavesched.h.
//!
//! The compiler's function is touched once, by `apply`, after all else has succeeded. So a fault or a panic
//! leaves it whole, and becomes a warning.

mod aliases;
mod changes;
mod guard;
mod messages;
mod pool;
mod read;
mod refusal;
#[cfg(test)]
mod tests;
mod types;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::isa::Cpu;
use crate::options::{Objective, Options, Strategy};
use crate::pipeline::{Effort, Solver};
use crate::report::Report;
use crate::schedule::{self};
use crate::wait::Demands;
use changes::Changes;
use refusal::Refusal;
use types::{Compiler, RawFunction, RawOptions, RawTarget, Text, solver, strategy};

/// Options, and the report so far.
pub struct Session {
    options: Options,
    report: Mutex<Report>,
}

fn modelled_cpu(target: &RawTarget) -> Result<Cpu, Refusal> {
    let name = target.cpu.text();
    let cpu: Cpu = name.parse().map_err(|_| Refusal::Cpu(name.into_owned()))?;
    Ok(cpu.with_features(&target.features.text()))
}

impl Session {
    fn cpu_of(&self, target: &RawTarget) -> Result<Cpu, Refusal> {
        let (cpu, asked) = (modelled_cpu(target)?, target.strategy.text());
        if self.options.strategy.is_none() && !matches!(&*asked, "" | "max-occupancy" | "coexec") {
            return Err(Refusal::Strategy(asked.into_owned()));
        }
        Ok(cpu)
    }

    fn schedule(&self, raw: &RawFunction, compiler: &Compiler) -> Result<Changes, Refusal> {
        let cpu = self.cpu_of(&raw.target)?;
        let (mut function, unknown_opcodes) = read::function(raw, compiler)?;
        let input = function.clone();
        let may_alias = |earlier, later| (compiler.may_alias)(compiler.context, earlier, later);
        function.memory_orders = Some(aliases::memory_orders(&function, may_alias));
        if raw.is_allocated {
            let mut warnings =
                pool::run(|| schedule::reschedule(&mut function, cpu, &self.options))?.warnings;
            let told = |message: &str| self.report().warnings.iter().any(|told| told.message == message);
            warnings.retain(|warning| !told(&warning.message));
            messages::tell_warnings(compiler, &warnings);
            return Changes::between(&input, &function, compiler);
        }
        let moved_m0 =
            schedule::prepare(&mut function, cpu).map_err(|(origin, why)| Refusal::Assembly(origin, why))?;
        let mut report = pool::run(|| schedule::schedule_prepared(&mut function, cpu, &self.options))?;
        if report.functions.is_empty() {
            return Err(Refusal::Limit(report.warnings.swap_remove(0)));
        }
        let changes = Changes::between(&input, &function, compiler)?;
        report.warnings.extend(unknown_opcodes.into_iter().chain(moved_m0));
        messages::tell_report(compiler, &report, &function);
        self.report().append(report);
        Ok(changes)
    }

    fn report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn without_panic<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Refusal::Internal(text.unwrap_or("a panic").to_owned()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_open(raw: &RawOptions) -> Box<Session> {
    let options = Options {
        solver: match raw.solver {
            solver::GREEDY => Solver::Greedy,
            solver::ILP => Solver::Ilp,
            _ => Solver::Exact,
        },
        effort: if raw.max_effort { Effort::Max } else { Effort::Default },
        objective: if raw.cycles_only { Objective::Cycles } else { Objective::Hints },
        strategy: match raw.strategy {
            strategy::MAX_OCCUPANCY => Some(Strategy::MaxOccupancy),
            strategy::COEXEC => Some(Strategy::Coexec),
            _ => None,
        },
        ignore_pressure: raw.ignore_pressure,
        no_remat: raw.no_remat,
        ..Options::default()
    };
    Box::new(Session { options, report: Mutex::default() })
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_close(session: Option<Box<Session>>) {
    drop(session);
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_accepts(session: &Session, target: &RawTarget) -> bool {
    without_panic(|| session.cpu_of(target)).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_schedule(session: &Session, function: &RawFunction, compiler: &Compiler) -> bool {
    match without_panic(|| session.schedule(function, compiler)) {
        Ok(changes) => _ = changes.apply(compiler),
        Err(refusal) => {
            refusal.tell(compiler, function, "is left to LLVM's scheduler");
            return false;
        }
    }
    true
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_has_model(target: &RawTarget) -> bool {
    without_panic(|| modelled_cpu(target)).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_demands(function: &RawFunction, compiler: &Compiler) -> Option<Box<Demands>> {
    let demands = without_panic(|| guard::demands(function, modelled_cpu(&function.target)?, compiler));
    demands
        .inspect_err(|refusal| refusal.tell(compiler, function, "has fences that cannot be checked"))
        .ok()
        .map(Box::new)
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_drop_demands(demands: Option<Box<Demands>>) {
    drop(demands);
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_guard(
    function: &RawFunction,
    demands: Option<&Demands>,
    compiler: &Compiler,
) -> bool {
    let none = Demands::default();
    without_panic(|| {
        guard::changes(function, modelled_cpu(&function.target)?, demands.unwrap_or(&none), compiler)
    })
    .inspect_err(|refusal| refusal.tell(compiler, function, "has waits and padding that cannot be checked"))
    .is_ok_and(|changes| changes.apply(compiler))
}

#[unsafe(no_mangle)]
extern "C" fn wavesched_report(
    session: &Session,
    context: *mut c_void,
    take: extern "C" fn(*mut c_void, Text),
) {
    // Held until `take` returns, so that two threads do not write one file at once.
    let report = session.report();
    if let (false, Ok(json)) = (report.functions.is_empty(), without_panic(|| Ok(report.to_json()))) {
        take(context, Text::new(json.as_bytes()));
    }
}

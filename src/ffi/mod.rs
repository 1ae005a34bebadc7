//! The C interface that the LLVM plugin calls: see integrations/llvm/wavesched.h.
//!
//! The compiler's function is touched once, by `apply`, after all else has succeeded. So a fault or a panic
//! leaves it whole, and becomes a warning.

mod aliases;
mod changes;
mod messages;
mod pool;
mod read;
#[cfg(test)]
mod tests;
mod types;

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::isa::Cpu;
use crate::options::{Objective, Options, Strategy};
use crate::pipeline::{Effort, Solver};
use crate::report::{Report, readable_name};
use crate::function;
use changes::Changes;
use types::{Compiler, MessageKind, RawFunction, RawOptions, RawTarget, Text, strategy};

/// Options, and the report so far.
pub struct Session {
    options: Options,
    report: Mutex<Report>,
}

/// Why a function is left to the compiler's own scheduler.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("there is no model of the CPU `{0}`")]
    Cpu(String),
    #[error("it asks for LLVM's `{0}` strategy; -wavesched-strategy overrides that")]
    Strategy(String),
    #[error("unknown {0} `{1}`")]
    Unknown(&'static str, String),
    #[error("internal error: {0}")]
    Internal(String),
}

impl Session {
    fn cpu_of(&self, target: &RawTarget) -> Result<Cpu, Refusal> {
        let (name, asked) = (target.cpu.text(), target.strategy.text());
        let cpu: Cpu = name.parse().map_err(|_| Refusal::Cpu(name.into_owned()))?;
        if self.options.strategy.is_none() && !matches!(&*asked, "" | "max-occupancy" | "coexec") {
            return Err(Refusal::Strategy(asked.into_owned()));
        }
        Ok(cpu.with_features(&target.features.text()))
    }

    fn schedule(&self, raw: &RawFunction, compiler: &Compiler) -> Result<Changes, Refusal> {
        let cpu = self.cpu_of(&raw.target)?;
        let (mut function, unknown_opcodes) = read::function(raw, compiler)?;
        let input = function.clone();
        let may_alias = |earlier, later| (compiler.may_alias)(compiler.context, earlier, later);
        function.memory_orders = Some(aliases::memory_orders(&function, may_alias));
        if raw.is_allocated {
            let mut warnings = pool::run(|| function::reschedule(&mut function, cpu, &self.options))?.warnings;
            let told = |message: &str| self.report().warnings.iter().any(|told| told.message == message);
            warnings.retain(|warning| !told(&warning.message));
            messages::tell_warnings(compiler, &warnings);
            return Changes::between(&input, &function, compiler);
        }
        let mut report = pool::run(|| function::schedule(&mut function, cpu, &self.options))?;
        let changes = Changes::between(&input, &function, compiler)?;
        report.warnings.extend(unknown_opcodes);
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
        solver: if raw.greedy { Solver::Greedy } else { Solver::Exact },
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
        Ok(changes) => {
            if changes.changes_anything {
                (compiler.apply)(compiler.context, &changes.lend());
            }
            true
        }
        Err(refusal) => {
            let kind = match refusal {
                Refusal::Cpu(_) | Refusal::Strategy(_) => MessageKind::Unfilled,
                Refusal::Unknown(..) | Refusal::Internal(_) => MessageKind::Warning,
            };
            let message =
                format!("`{}` is left to LLVM's scheduler: {refusal}", readable_name(&function.name.text()));
            messages::tell(compiler, kind, None, &message);
            false
        }
    }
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

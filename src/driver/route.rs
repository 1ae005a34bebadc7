//! The two ways from IR to code: llc in one go, and llc in steps with wavesched between them.

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::llc::{self, Llc};
use super::{CompileError, Emit, fence, repair};
use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning};
use crate::{Scheduled, function, text};

const BEFORE_SCHEDULING: &str = "-stop-before=machine-scheduler";
/// Starting after the scheduler would lose the passes that hang on it, the set-up of whole-wave code among them.
const FROM_SCHEDULING: &str = "-start-before=machine-scheduler";
const AFTER_ALLOCATION: &str = "-stop-before=si-post-ra-bundler";
const FROM_ALLOCATION: &str = "-start-before=si-post-ra-bundler";
const OBJECT: &str = "-filetype=obj";

/// A caller is compiled before its callee's registers are known, so the callee must keep to the calling convention.
const IN_STEPS: &str = "-enable-ipra=false";
const RESUME: [&str; 4] = ["-x=mir", IN_STEPS, "-enable-misched=false", "-enable-post-misched=false"];

/// A resumed llc has no alias analysis, and then waits for every direct-to-LDS load before any read of LDS. Only
/// `-run-pass` can bring the analyses back.
const BEFORE_WAITS: &str = "-stop-before=si-insert-waitcnts";
const WAITS: &str = "-run-pass=tbaa,scoped-noalias-aa,amdgpu-aa,amdgpu-aa-wrapper,aa,si-insert-waitcnts";
const FROM_WAITS: &str = "-start-after=si-insert-waitcnts";

/// What llc makes by itself, but for loads sunk across fences.
pub struct Stock {
    pub assembly: String,
    pub messages: String,
    /// The functions that were compiled without machine-sink.
    pub fenced: Vec<String>,
}

impl Stock {
    pub fn compile(llc: &Llc, module: &[u8]) -> Result<Self, CompileError> {
        let join = |sunk: &str, unsunk: &str, names: &[&str]| {
            Assembly::parse(sunk).with_functions_of(&Assembly::parse(unsunk), names)
        };
        let fence::Guarded { text, messages, fenced } = fence::run(llc, module, &[], join)?;
        Ok(Self { assembly: text, messages, fenced })
    }

    pub fn output(&self, llc: &Llc, module: &[u8], emit: Emit) -> Result<Vec<u8>, CompileError> {
        match emit {
            Emit::Asm => Ok(self.assembly.clone().into_bytes()),
            Emit::Obj if self.fenced.is_empty() => Ok(llc.run(module, &[OBJECT])?.output),
            Emit::Obj => Ok(llc.run(module, &[OBJECT, fence::NO_SINKING])?.output),
        }
    }
}

/// Why a step did not work, as a clause for a warning.
type Setback = String;

/// A module on its way through wavesched and register allocation.
pub struct Route {
    pub report: Report,
    pub stages: Vec<(&'static str, String)>,
    /// Whether fences lost their address spaces on the way.
    pub widened_fences: bool,
    /// What llc said until the end of allocation.
    messages: String,
    scheduled: String,
    rescheduled: Result<Scheduled, Setback>,
}

/// Where a route ends.
pub struct Code {
    pub assembly: String,
    /// The same code, if an object was asked for.
    pub object: Option<Vec<u8>>,
    /// Of the step after allocation.
    pub report: Report,
    pub messages: String,
}

impl Route {
    /// The steps that need nothing from the stock compile.
    pub fn start(llc: &Llc, module: &[u8], cpu: Cpu, options: &Options) -> Result<Self, Setback> {
        let options = &options.for_part(0.5);
        let input = fence::run(llc, module, &[IN_STEPS, BEFORE_SCHEDULING], repair::with_functions_of);
        let input = input.map_err(|error| setback("stop before its scheduler", &error))?;
        let Scheduled { text: mut scheduled, mut report } =
            crate::schedule(&input.text, Some(cpu), options).map_err(unreadable)?;

        let allocate = |mir: &str| resume(llc, mir, &[FROM_SCHEDULING, AFTER_ALLOCATION]);
        let first_try = allocate(&scheduled);
        let widened_fences = first_try.is_err();
        let printed = first_try.or_else(|refusal| {
            scheduled = repair::without_mmra(&scheduled).ok_or(refusal)?;
            let message = "this llc cannot read back a fence's address space, so fences order all memory";
            report.warnings.push(Warning::about(None, message));
            allocate(&scheduled)
        })?;
        let allocated = llc::text(printed.output);
        let rescheduled =
            text::transform(&allocated, Some(cpu), options, function::reschedule).map_err(unreadable);

        let mut stages = vec![
            ("input.mir", input.text),
            ("scheduled.mir", scheduled.clone()),
            ("allocated.mir", allocated),
        ];
        stages.extend(rescheduled.iter().map(|again| ("rescheduled.mir", again.text.clone())));
        Ok(Self {
            report,
            stages,
            widened_fences,
            messages: merged(&input.messages, &printed.messages),
            scheduled,
            rescheduled,
        })
    }

    /// The rest of llc's work, from the order found after allocation if llc takes it back.
    pub fn finish(&mut self, llc: &Llc, stock: &Assembly, emit: Emit) -> Result<Code, Setback> {
        let dynamic: Vec<_> =
            stock.functions.iter().filter(|one| one.has_dynamic_lds()).map(|one| one.name).collect();
        let last = LastStep { llc, emit, dynamic_lds: &dynamic };
        let mut code = self.finish_rescheduled(&last).or_else(|reason| {
            let message = format!("nothing is scheduled after register allocation: {reason}");
            self.report.warnings.push(Warning::about(None, message));
            last.run(&self.scheduled, FROM_SCHEDULING)
        })?;
        code.messages = merged(&self.messages, &code.messages);
        Ok(code)
    }

    fn finish_rescheduled(&self, last: &LastStep) -> Result<Code, Setback> {
        let Scheduled { text: mir, report } = self.rescheduled.as_ref().map_err(Setback::clone)?;
        let mut code = if loads_into_lds(mir) {
            let unwaited = llc::text(resume(last.llc, mir, &[FROM_ALLOCATION, BEFORE_WAITS])?.output);
            last.run(&llc::text(resume(last.llc, &unwaited, &[WAITS])?.output), FROM_WAITS)?
        } else {
            last.run(mir, FROM_ALLOCATION)?
        };
        if has_frame(mir) {
            let unbroken = llc::text(resume(last.llc, &self.scheduled, &[FROM_SCHEDULING])?.output);
            code.restore_frames(&Assembly::parse(&unbroken))?;
        }
        Ok(Code { report: report.clone(), ..code })
    }
}

struct LastStep<'a> {
    llc: &'a Llc,
    emit: Emit,
    /// The kernels that are told the size of their dynamic LDS.
    dynamic_lds: &'a [&'a str],
}

impl LastStep<'_> {
    /// The assembly is made in any case, as the verdict is read from it.
    fn run(&self, mir: &str, start: &str) -> Result<Code, Setback> {
        let mir = repair::with_dynamic_lds(mir, self.dynamic_lds);
        let llc::Printed { output, messages } = resume(self.llc, &mir, &[start])?;
        let object = match self.emit {
            Emit::Asm => None,
            Emit::Obj => Some(resume(self.llc, &mir, &[start, OBJECT])?.output),
        };
        Ok(Code { assembly: llc::text(output), object, report: Report::default(), messages })
    }
}

impl Code {
    /// MIR text carries neither spill counts nor the room for realigning a stack. `unbroken` has the same
    /// allocation, and has not been through text since.
    fn restore_frames(&mut self, unbroken: &Assembly) -> Result<(), Setback> {
        let ours = Assembly::parse(&self.assembly);
        if !ours.stack_sizes().eq(unbroken.stack_sizes()) {
            return Err("MIR text does not keep the size of the stack".into());
        }
        self.assembly = ours.with_spill_counts_of(unbroken);
        match self.object.as_mut().map(|object| unbroken.write_spill_counts(object)) {
            Some(None) => Err("an object would lose its spill counts".into()),
            _ => Ok(()),
        }
    }
}

fn resume(llc: &Llc, mir: &str, steps: &[&str]) -> Result<llc::Printed, Setback> {
    let printed = llc.run(repair::readable(mir).as_bytes(), &[&RESUME, steps].concat());
    printed.map_err(|error| setback("resume from MIR", &error))
}

/// Every run repeats what llc has to say about the flags and the module.
fn merged(earlier: &str, later: &str) -> String {
    let said: FxHashSet<&str> = earlier.split_inclusive('\n').collect();
    later
        .split_inclusive('\n')
        .filter(|line| !said.contains(line))
        .fold(earlier.into(), |all: String, line| all + line)
}

/// Whether any function has spills or a stack.
fn has_frame(mir: &str) -> bool {
    mir.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(':')).any(|(key, value)| match key {
        "hasSpilledSGPRs" | "hasSpilledVGPRs" => value.trim() == "true",
        "stackSize" => value.trim() != "0",
        _ => false,
    })
}

fn loads_into_lds(mir: &str) -> bool {
    let mut opcodes = mir.lines().filter_map(|line| line.split_whitespace().next());
    opcodes.any(|opcode| opcode.contains("LOAD_") && opcode.contains("_LDS"))
}

fn setback(step: &str, error: &CompileError) -> Setback {
    let whole = error.to_string();
    let telling =
        |line: &&str| line.contains("error") || line.contains("ERROR") || line.contains("Bad machine code");
    let cause = whole.lines().find(telling).or(whole.lines().next()).unwrap_or_default();
    format!("llc cannot {step} ({})", cause.trim())
}

fn unreadable(error: crate::Error) -> Setback {
    format!("wavesched cannot read llc's MIR ({error})")
}

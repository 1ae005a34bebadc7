//! The way from IR to code with llc in steps, and wavesched between them.

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::llc::{Llc, Printed, Run};
use super::lost::Losses;
use super::{CompileError, Compiled, Emit, OBJECT, UNSCHEDULED, fence, mir_text, repair};
use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning};
use crate::{Scheduled, text};

/// A caller is compiled before its callee's registers are known, so the callee must keep to the calling convention.
const IN_STEPS: &str = "-enable-ipra=false";
const SELECTION: [&str; 2] = [IN_STEPS, "-stop-before=machine-scheduler"];

/// Starting after the scheduler would lose the passes that hang on it, the set-up of whole-wave code among them.
const FROM_SCHEDULING: &str = "-start-before=machine-scheduler";
const ALLOCATION: [&str; 2] = [FROM_SCHEDULING, "-stop-before=si-post-ra-bundler"];
const FROM_ALLOCATION: &str = "-start-before=si-post-ra-bundler";

/// A resumed llc has no alias analysis, and then waits for every direct-to-LDS load before any read of LDS. Only
/// `-run-pass` can bring the analyses back.
const THROUGH_WAITS: [&[&str]; 2] = [
    &[FROM_ALLOCATION, "-stop-before=si-insert-waitcnts"],
    &["-run-pass=tbaa,scoped-noalias-aa,amdgpu-aa,amdgpu-aa-wrapper,aa,si-insert-waitcnts"],
];
const FROM_WAITS: &str = "-start-after=si-insert-waitcnts";

/// Why a step did not work, as a clause for a warning.
pub type Setback = String;

/// The MIR that LLVM's scheduler would be given, with no load sunk across a fence.
pub struct Selected {
    mir: String,
    messages: String,
    losses: Losses,
    /// The functions that were compiled without machine-sink.
    pub fenced: Vec<String>,
}

impl Selected {
    pub fn new(llc: &Llc, module: &[u8]) -> Result<Self, Setback> {
        let refused = |error| setback("stop before its scheduler", &error);
        llc.warm_up(&resuming(&ALLOCATION));
        let (printed, fenced) = fence::watch(llc, module, &SELECTION).map_err(refused)?;
        let mir =
            fence::unsink(llc, module, &SELECTION, printed.text(), &fenced, mir_text::with_functions_of);
        let (mir, losses) = Losses::before_scheduling(module, &mir.map_err(refused)?);
        Ok(Self { mir, messages: printed.messages, losses, fenced })
    }
}

/// A module on its way through wavesched and register allocation.
pub struct Route<'a> {
    llc: &'a Llc,
    emit: Emit,
    input: String,
    scheduled: Scheduled,
    allocated: String,
    rescheduled: Result<Scheduled, Setback>,
    losses: Losses,
    /// What llc said until the end of allocation.
    messages: String,
}

/// Where a route ends.
pub struct Routed {
    /// As if nothing fell back.
    pub compiled: Compiled,
    /// The output as assembly, even if it is an object.
    pub assembly: String,
    /// The MIR before scheduling.
    pub input: String,
    pub losses: Losses,
}

/// What the last run of llc makes.
struct Code {
    assembly: String,
    /// The same code, if an object was asked for.
    object: Option<Vec<u8>>,
    messages: String,
}

impl<'a> Route<'a> {
    /// The steps that need nothing from a compile in one go.
    pub fn start(
        llc: &'a Llc,
        selected: Selected,
        cpu: Cpu,
        options: &Options,
        emit: Emit,
    ) -> Result<Self, Setback> {
        let (middle, last) = steps_after_allocation(&selected.mir);
        for step in middle.iter().map(|step| step.to_vec()).chain(last_steps(last, emit)) {
            llc.warm_up(&resuming(&step));
        }
        let options = &options.for_part(0.5);
        let mut scheduled = crate::schedule(&selected.mir, Some(cpu), options).map_err(unreadable)?;
        let first_try = resume(llc, &scheduled.text, &ALLOCATION);
        let losses = Losses { widened_fences: first_try.is_err(), ..selected.losses };
        scheduled.report.warnings.extend(losses.warnings());
        let printed = first_try.or_else(|refusal| {
            scheduled.text = repair::without_mmra(&scheduled.text).ok_or(refusal)?;
            let message = "this llc cannot read back a fence's address space, so fences order all memory";
            scheduled.report.warnings.push(Warning::about(None, message));
            resume(llc, &scheduled.text, &ALLOCATION)
        })?;
        let allocated = printed.text();
        let rescheduled =
            text::transform(&allocated, Some(cpu), options, crate::function::reschedule).map_err(unreadable);
        let messages = merged(&selected.messages, &printed.messages);
        Ok(Self { llc, emit, input: selected.mir, scheduled, allocated, rescheduled, losses, messages })
    }

    /// The rest of llc's work, from the order found after allocation if llc takes it back. `unbroken` is the module
    /// compiled in one go.
    pub fn finish(mut self, unbroken: &Assembly) -> Result<Routed, Setback> {
        let dynamic_lds: Vec<_> =
            unbroken.functions.iter().filter(|one| one.has_dynamic_lds()).map(|one| one.name).collect();
        let (code, allocated) = match self.finish_rescheduled(&dynamic_lds) {
            Ok(finished) => finished,
            // Inline assembly is safe in a new order only with that step's padding.
            Err(reason) if self.allocated.contains("INLINEASM") => return Err(reason),
            Err(reason) => {
                let message = format!("nothing is scheduled after register allocation: {reason}");
                self.scheduled.report.warnings.push(Warning::about(None, message));
                (self.emit_code(&self.scheduled.text, FROM_SCHEDULING, &dynamic_lds)?, Report::default())
            }
        };
        self.losses.after_allocation(&self.allocated, &Assembly::parse(&code.assembly));
        let mut stages = vec![
            ("input.mir", self.input.clone()),
            ("scheduled.mir", self.scheduled.text),
            ("allocated.mir", self.allocated),
        ];
        stages.extend(self.rescheduled.map(|again| ("rescheduled.mir", again.text)));
        stages.push(("scheduled.s", code.assembly.clone()));
        let compiled = Compiled {
            output: code.object.unwrap_or_else(|| code.assembly.clone().into()),
            report: self.scheduled.report,
            allocated,
            fallbacks: Vec::new(),
            llc_messages: merged(&self.messages, &code.messages),
            stages,
        };
        Ok(Routed { compiled, assembly: code.assembly, input: self.input, losses: self.losses })
    }

    fn finish_rescheduled(&self, dynamic_lds: &[&str]) -> Result<(Code, Report), Setback> {
        let Scheduled { text: mir, report } = self.rescheduled.as_ref().map_err(Setback::clone)?;
        let same_allocation =
            mir_text::has_frame(mir).then(|| start(self.llc, &self.scheduled.text, &[FROM_SCHEDULING]));
        let (middle, last) = steps_after_allocation(mir);
        let mut mir = mir.clone();
        for step in middle {
            mir = resume(self.llc, &mir, step)?.text();
        }
        let mut code = self.emit_code(&mir, last, dynamic_lds)?;
        if let Some(run) = same_allocation {
            code.restore_frames(&Assembly::parse(&finish(run?)?.text()))?;
        }
        Ok((code, report.clone()))
    }

    /// `dynamic_lds` names the kernels that are told the size of their dynamic LDS.
    fn emit_code(&self, mir: &str, from: &'static str, dynamic_lds: &[&str]) -> Result<Code, Setback> {
        let mir = repair::with_dynamic_lds(mir, dynamic_lds);
        let runs: Vec<_> = last_steps(from, self.emit).map(|step| start(self.llc, &mir, &step)).collect();
        let mut printed = runs.into_iter().map(|run| finish(run?));
        let assembly = printed.next().expect("the assembly is always made")?;
        let object = printed.next().transpose()?.map(|object| object.output);
        Ok(Code { assembly: assembly.text(), object, messages: assembly.messages })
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

/// The runs from MIR to MIR that follow allocation, and where the last run starts.
fn steps_after_allocation(mir: &str) -> (&'static [&'static [&'static str]], &'static str) {
    if mir_text::loads_into_lds(mir) { (&THROUGH_WAITS, FROM_WAITS) } else { (&[], FROM_ALLOCATION) }
}

/// The assembly is made first and in any case, as the verdict is read from it.
fn last_steps(from: &'static str, emit: Emit) -> impl Iterator<Item = Vec<&'static str>> {
    [vec![from]].into_iter().chain((emit == Emit::Obj).then(|| vec![from, OBJECT]))
}

fn resuming<'a>(step: &[&'a str]) -> Vec<&'a str> {
    [&["-x=mir", IN_STEPS], UNSCHEDULED.as_slice(), step].concat()
}

fn resume(llc: &Llc, mir: &str, step: &[&str]) -> Result<Printed, Setback> {
    finish(start(llc, mir, step)?)
}

fn start<'a>(llc: &'a Llc, mir: &str, step: &[&str]) -> Result<Run<'a>, Setback> {
    llc.start(repair::readable(mir).as_bytes(), &resuming(step)).map_err(|error| error.to_string())
}

fn finish(mut run: Run) -> Result<Printed, Setback> {
    run.finish().map_err(|error| setback("resume from MIR", &error))
}

/// Every run repeats what llc has to say about the flags and the module.
fn merged(earlier: &str, later: &str) -> String {
    let said: FxHashSet<&str> = earlier.split_inclusive('\n').collect();
    later
        .split_inclusive('\n')
        .filter(|line| !said.contains(line))
        .fold(earlier.into(), |all: String, line| all + line)
}

pub fn setback(step: &str, error: &CompileError) -> Setback {
    let whole = error.to_string();
    let telling =
        |line: &&str| line.contains("error") || line.contains("ERROR") || line.contains("Bad machine code");
    let cause = whole.lines().find(telling).or(whole.lines().next()).unwrap_or_default();
    format!("llc cannot {step} ({})", cause.trim())
}

fn unreadable(error: crate::Error) -> Setback {
    format!("wavesched cannot read llc's MIR ({error})")
}

//! The way from IR to code with llc in steps, and wavesched between them.

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::demands::{self, BEFORE_WAITS};
use super::llc::{Llc, OBJECT, Printed, Run, UNSCHEDULED};
use super::lost::Losses;
use super::{CompileError, Compiled, Emit, Fallback, fence, mir_text, repair};
use crate::guard::{self, ByFunction, Guarded};
use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning};
use crate::{Scheduled, text};

/// A caller is compiled before its callee's registers are known, so the callee must keep to the calling convention.
pub const NO_IPRA: &str = "-enable-ipra=false";
const SELECTION: [&str; 2] = [NO_IPRA, "-stop-before=machine-scheduler"];

/// Starting after the scheduler would lose the passes that hang on it, the set-up of whole-wave code among them.
const FROM_SCHEDULING: &str = "-start-before=machine-scheduler";
const ALLOCATION: [&str; 2] = [FROM_SCHEDULING, "-stop-before=si-post-ra-bundler"];
const FROM_ALLOCATION: &str = "-start-before=si-post-ra-bundler";

/// A resumed llc has no alias analysis, and then waits for every direct-to-LDS load before any read of LDS. Only
/// `-run-pass` can bring the analyses back.
const THROUGH_WAITS: [&[&str]; 2] = [
    &[FROM_ALLOCATION, BEFORE_WAITS],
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
        let mir = fence::unsink(llc, module, &SELECTION, printed.text(), &fenced);
        let (mir, losses) = Losses::before_scheduling(module, &mir.map_err(refused)?);
        Ok(Self { mir, messages: printed.messages, losses, fenced })
    }
}

/// A module on its way through wavesched and register allocation.
pub struct Route<'a> {
    llc: &'a Llc,
    cpu: Cpu,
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
    /// As if nothing fell back, but for the output.
    pub compiled: Compiled,
    pub guarded: Guarded,
    /// The same code, if an object was asked for and the guard added nothing.
    pub object: Option<Vec<u8>>,
    /// The MIR before scheduling.
    pub input: String,
    pub losses: Losses,
}

/// What the last run of llc makes.
struct Emitted {
    assembly: String,
    /// The same code, if an object was asked for.
    object: Option<Vec<u8>>,
    /// The same code before llc added its waits, if it has any demands on them.
    before_waits: Option<String>,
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
        for step in middle.iter().map(|step| step.to_vec()).chain(last_steps(last, emit, &selected.mir)) {
            llc.warm_up(&resuming(&step));
        }
        let options = &options.for_part(0.5);
        let mut scheduled = crate::schedule(&selected.mir, Some(cpu), options).map_err(unreadable)?;
        let first_try = resume(llc, &scheduled.text, &ALLOCATION);
        let mut losses = Losses { widened_fences: first_try.is_err(), ..selected.losses };
        let left = scheduled.report.warnings.extract_if(.., |warning| warning.leaves.is_some());
        losses.fallbacks.extend(
            left.filter_map(|warning| warning.leaves).map(|(function, reason)| Fallback { function, reason }),
        );
        scheduled.report.warnings.extend(losses.warnings());
        let printed = first_try.or_else(|refusal| {
            scheduled.text = repair::without_mmra(&scheduled.text).ok_or(refusal)?;
            let message = "this llc cannot read back a fence's address space, so fences order all memory";
            scheduled.report.warnings.push(Warning::about(None, message));
            resume(llc, &scheduled.text, &ALLOCATION)
        })?;
        let allocated = printed.text();
        let rescheduled =
            text::transform(&allocated, Some(cpu), options, crate::schedule::reschedule).map_err(unreadable);
        let messages = merged(&selected.messages, &printed.messages);
        Ok(Self { llc, cpu, emit, input: selected.mir, scheduled, allocated, rescheduled, losses, messages })
    }

    /// The rest of llc's work, from the order found after allocation if llc takes it back. `unbroken` is the module
    /// compiled in one go.
    pub fn finish(mut self, unbroken: &Assembly) -> Result<Routed, Setback> {
        let dynamic_lds: Vec<_> =
            unbroken.functions.iter().filter(|one| one.has_dynamic_lds()).map(|one| one.name).collect();
        let (code, allocated) = match self.finish_rescheduled(&dynamic_lds) {
            Ok(finished) => finished,
            Err(reason) => {
                let message = format!("nothing is scheduled after register allocation: {reason}");
                self.scheduled.report.warnings.push(Warning::about(None, message));
                (self.emit_code(&self.scheduled.text, FROM_SCHEDULING, &dynamic_lds)?, Report::default())
            }
        };
        self.losses.after_allocation(&self.allocated, &Assembly::parse(&code.assembly));
        let guarded = self.guard(&code)?;
        let mut stages = vec![
            ("input.mir", self.input.clone()),
            ("scheduled.mir", self.scheduled.text),
            ("allocated.mir", self.allocated),
        ];
        stages.extend(self.rescheduled.map(|again| ("rescheduled.mir", again.text)));
        stages.push(("scheduled.s", guarded.text.clone()));
        let compiled = Compiled {
            output: Vec::new(),
            report: self.scheduled.report,
            allocated,
            fallbacks: Vec::new(),
            llc_messages: merged(&self.messages, &code.messages),
            stages,
        };
        let object = code.object.filter(|_| guarded.text == code.assembly);
        Ok(Routed { compiled, guarded, object, input: self.input, losses: self.losses })
    }

    /// Code that the guard cannot see is not used.
    fn guard(&mut self, code: &Emitted) -> Result<Guarded, Setback> {
        let demands = code.before_waits.as_ref().map(|mir| demands::read(mir, self.cpu)).transpose();
        let demands = demands.map_err(|error| unreadable(error.into()))?.unwrap_or_default();
        let guarded = guard::assembly(&code.assembly, self.cpu, &demands, &ByFunction::default());
        let guarded = guarded.map_err(|error| format!("wavesched cannot read llc's assembly ({error})"))?;
        let unchecked =
            guarded.misaligned.iter().map(|name| Fallback::new(name, "its fences cannot be checked"));
        self.losses
            .fallbacks
            .extend(unchecked.chain(guarded.errors.iter().map(|(name, error)| Fallback::new(name, error))));
        Ok(guarded)
    }

    fn finish_rescheduled(&self, dynamic_lds: &[&str]) -> Result<(Emitted, Report), Setback> {
        let Scheduled { text: mir, report } = self.rescheduled.as_ref().map_err(Setback::clone)?;
        let same_allocation =
            mir_text::has_frame(mir).then(|| start(self.llc, &self.scheduled.text, &[FROM_SCHEDULING]));
        let (middle, last) = steps_after_allocation(mir);
        let (mut mir, mut before_waits) = (mir.clone(), None);
        for step in middle {
            mir = resume(self.llc, &mir, step)?.text();
            before_waits = before_waits.or_else(|| Some(mir.clone()));
        }
        let mut code = self.emit_code(&mir, last, dynamic_lds)?;
        code.before_waits = code.before_waits.or(before_waits);
        if let Some(run) = same_allocation {
            code.restore_frames(&Assembly::parse(&finish(run?)?.text()))?;
        }
        Ok((code, report.clone()))
    }

    /// `dynamic_lds` names the kernels that are told the size of their dynamic LDS.
    fn emit_code(&self, mir: &str, from: &'static str, dynamic_lds: &[&str]) -> Result<Emitted, Setback> {
        let mir = repair::with_dynamic_lds(mir, dynamic_lds);
        let runs: Vec<_> =
            last_steps(from, self.emit, &mir).map(|step| start(self.llc, &mir, &step)).collect();
        let mut printed = runs.into_iter().map(|run| finish(run?));
        let assembly = printed.next().expect("the assembly is always made")?;
        let object = (self.emit == Emit::Obj)
            .then(|| printed.next())
            .flatten()
            .transpose()?
            .map(|object| object.output);
        let before_waits = printed.next().transpose()?.map(|mir| mir.text());
        Ok(Emitted { assembly: assembly.text(), object, before_waits, messages: assembly.messages })
    }
}

impl Emitted {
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

/// The runs that go on side by side. The assembly is made first and in any case, as the verdict is read from it.
fn last_steps(from: &'static str, emit: Emit, mir: &str) -> impl Iterator<Item = Vec<&'static str>> + use<> {
    let object = (emit == Emit::Obj).then(|| vec![from, OBJECT]);
    let before_waits = (from != FROM_WAITS && demands::may_have_any(mir)).then(|| vec![from, BEFORE_WAITS]);
    [vec![from]].into_iter().chain(object).chain(before_waits)
}

fn resuming<'a>(step: &[&'a str]) -> Vec<&'a str> {
    [&["-x=mir", NO_IPRA], UNSCHEDULED.as_slice(), step].concat()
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

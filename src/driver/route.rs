//! The two ways from IR to code: llc in one go, and llc in steps with wavesched between them.

use super::assembly::Assembly;
use super::llc::{self, Llc};
use super::{CompileError, Emit, fence, repair};
use crate::isa::Cpu;
use crate::options::Options;
use crate::report::{Report, Warning};
use crate::{function, text};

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

/// What wavesched makes.
#[derive(Default)]
pub struct Route {
    pub assembly: String,
    /// The same code, if an object was asked for.
    pub object: Option<Vec<u8>>,
    pub report: Report,
    pub allocated: Report,
    pub messages: String,
    pub stages: Vec<(&'static str, String)>,
    /// Whether fences lost their address spaces on the way.
    pub widened_fences: bool,
}

/// Why a step did not work, as a clause for a warning.
type Setback = String;

impl Route {
    pub fn take(llc: &Llc, module: &[u8], cpu: Cpu, options: &Options, emit: Emit) -> Result<Self, Setback> {
        let options = &options.for_part(0.5);
        let input = fence::run(llc, module, &[IN_STEPS, BEFORE_SCHEDULING], repair::with_functions_of);
        let input = input.map_err(|error| setback("stop before its scheduler", &error))?;
        let scheduled = crate::schedule(&input.text, Some(cpu), options).map_err(unreadable)?;
        let mut route = Self { report: scheduled.report, messages: input.messages, ..Self::default() };
        let (scheduled, allocated) = route.allocate(llc, scheduled.text)?;
        if let Err(reason) = route.reschedule(llc, &scheduled, &allocated, cpu, options, emit) {
            route.warn(format!("nothing is scheduled after register allocation: {reason}"));
            let messages = route.messages.len();
            route.emit(llc, &scheduled, FROM_SCHEDULING, emit)?;
            // Allocation has had its say already.
            route.messages.truncate(messages);
        }
        route.stages.splice(
            ..0,
            [("input.mir", input.text), ("scheduled.mir", scheduled), ("allocated.mir", allocated)],
        );
        Ok(route)
    }

    /// Gives the scheduled MIR as llc accepted it, and the MIR after allocation.
    fn allocate(&mut self, llc: &Llc, scheduled: String) -> Result<(String, String), Setback> {
        let steps = [FROM_SCHEDULING, AFTER_ALLOCATION];
        let refusal = match self.resume(llc, &scheduled, &steps) {
            Ok(allocated) => return Ok((scheduled, allocated)),
            Err(refusal) => refusal,
        };
        let widened = repair::without_mmra(&scheduled).ok_or(refusal)?;
        let allocated = self.resume(llc, &widened, &steps)?;
        self.widened_fences = true;
        self.warn("this llc cannot read back a fence's address space, so fences order all memory".into());
        Ok((widened, allocated))
    }

    fn reschedule(
        &mut self,
        llc: &Llc,
        scheduled: &str,
        allocated: &str,
        cpu: Cpu,
        options: &Options,
        emit: Emit,
    ) -> Result<(), Setback> {
        // MIR does not carry the spill counts that the kernel's metadata gives.
        let spills =
            ["hasSpilledSGPRs: true", "hasSpilledVGPRs: true"].iter().any(|key| allocated.contains(key));
        if spills && emit == Emit::Obj {
            return Err("an object would lose its spill counts".into());
        }
        let again =
            text::transform(allocated, Some(cpu), options, function::reschedule).map_err(unreadable)?;
        if loads_into_lds(&again.text) {
            let unwaited = self.resume(llc, &again.text, &[FROM_ALLOCATION, BEFORE_WAITS])?;
            let waited = self.resume(llc, &unwaited, &[WAITS])?;
            self.emit(llc, &waited, FROM_WAITS, emit)?;
        } else {
            self.emit(llc, &again.text, FROM_ALLOCATION, emit)?;
        }
        if spills {
            let counted = llc::text(resume(llc, scheduled, &[FROM_SCHEDULING])?.output);
            self.assembly = Assembly::parse(&self.assembly).with_spill_counts_of(&Assembly::parse(&counted));
        }
        self.allocated = again.report;
        self.stages.push(("rescheduled.mir", again.text));
        Ok(())
    }

    /// The assembly is made in any case, as the verdict is read from it.
    fn emit(&mut self, llc: &Llc, mir: &str, start: &str, emit: Emit) -> Result<(), Setback> {
        self.assembly = self.resume(llc, mir, &[start])?;
        if emit == Emit::Obj {
            self.object = Some(resume(llc, mir, &[start, OBJECT])?.output);
        }
        Ok(())
    }

    fn resume(&mut self, llc: &Llc, mir: &str, steps: &[&str]) -> Result<String, Setback> {
        let printed = resume(llc, mir, steps)?;
        self.messages += &printed.messages;
        Ok(llc::text(printed.output))
    }

    fn warn(&mut self, message: String) {
        self.report.warnings.push(Warning::about(None, message));
    }
}

fn resume(llc: &Llc, mir: &str, steps: &[&str]) -> Result<llc::Printed, Setback> {
    let printed = llc.run(repair::readable(mir).as_bytes(), &[&RESUME, steps].concat());
    printed.map_err(|error| setback("resume from MIR", &error))
}

fn loads_into_lds(mir: &str) -> bool {
    let opcodes = mir.lines().filter_map(|line| line.split_whitespace().next());
    opcodes.into_iter().any(|opcode| opcode.contains("LOAD_") && opcode.contains("_LDS"))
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

//! The state that does not pass through MIR text: repaired where a sure cure is known, and otherwise a reason for
//! the function to fall back.
//!
//! A field of a function's record is trusted only if it is listed here or holds nothing. So a field that a newer LLVM
//! adds costs the schedule, and never the result. State that has no field shows in the kernel's descriptor, which
//! `verdict` compares, or has its own rule below.

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::mir_text::{self, field, name_of, record};
use super::{Fallback, definitions, frame, scopes};
use crate::report::{Warning, readable_name};

/// The fields that llc reads back as it wrote them, or works out again from the IR. Each line is one record.
const SURVIVING: [&str; 7] = [
    "name alignment legalized regBankSelected selected tracksRegLiveness noPhis isSSA noVRegs hasFakeUses \
     debugInstrRef tracksDebugUserValues registers liveins calleeSavedRegisters frameInfo fixedStack stack \
     machineFunctionInfo machineMetadataNodes",
    "id class preferred-register flags reg virtual-reg",
    "isFrameAddressTaken isReturnAddressTaken stackSize maxAlignment adjustsStack hasCalls maxCallFrameSize \
     hasOpaqueSPAdjustment hasTailCall isCalleeSavedInfoValid localFrameSize framePointerPolicy",
    "type offset size stack-id isImmutable isAliased callee-saved-register callee-saved-restored local-offset \
     debug-info-variable debug-info-expression debug-info-location",
    "explicitKernArgSize maxKernArgAlign ldsSize gdsSize dynLDSAlign isEntryFunction noSignedZerosFPMath \
     memoryBound waveLimiter hasSpilledSGPRs hasSpilledVGPRs numWaveDispatchSGPRs numWaveDispatchVGPRs \
     scratchRSrcReg frameOffsetReg stackPtrOffsetReg bytesInStackArgArea returnsVoid argumentInfo psInputAddr \
     psInputEnable maxMemoryClusterDWords mode highBitsOf32BitAddress occupancy spillPhysVGPRs wwmReservedRegs \
     scavengeFI vgprForAGPRCopy sgprForEXECCopy longBranchReservedReg hasInitWholeWave dynamicVGPRBlockSize \
     numKernargPreloadSGPRs isWholeWaveFunction minNumAGPRs",
    "privateSegmentBuffer dispatchPtr queuePtr kernargSegmentPtr dispatchID flatScratchInit \
     firstKernArgPreloadReg workGroupIDX workGroupIDY workGroupIDZ workGroupInfo LDSKernelId \
     privateSegmentWaveByteOffset implicitArgPtr implicitBufferPtr workItemIDX workItemIDY workItemIDZ mask",
    "ieee dx10-clamp fp32-input-denormals fp32-output-denormals fp64-fp16-input-denormals \
     fp64-fp16-output-denormals",
];

/// What a module has lost on its way through MIR text.
#[derive(Default)]
pub struct Losses {
    /// The functions whose code may be wrong.
    pub fallbacks: Vec<Fallback>,
    /// The functions in which some variable has no location for the debugger.
    pub unlocated_variables: Vec<String>,
    /// Whether fences lost their address spaces.
    pub widened_fences: bool,
}

impl Losses {
    /// Repairs the MIR that llc printed for `module` before its scheduler. Fences then number their scopes in the
    /// order in which the MIR's own IR names them.
    pub fn before_scheduling(module: &[u8], mir: &str) -> (String, Self) {
        let (mir, mut losses) = (definitions::as_compiled(mir), Self::default());
        let ir = mir_text::ir(&mir);
        let [from, to] = [module, ir.as_bytes()].map(scopes::numbering);
        let definitions = definitions::by_name(ir);
        let repaired = mir_text::map_functions(&mir, |function| {
            let name = name_of(function);
            losses.add(name, unknown_field(function));
            let mut function = frame::with_aligned_block(function);
            if let Some(single) = frame::with_one_variable_per_slot(&function) {
                losses.unlocated_variables.push(name.into());
                function = single;
            }
            scopes::renumbered(&function, definitions.get(name).unwrap_or(&ir), &from, &to).unwrap_or_else(
                || {
                    losses.add(name, Some("the scope of its fences".into()));
                    function
                },
            )
        });
        (repaired, losses)
    }

    /// Looks over the MIR that llc printed after frame lowering, and the code that came of it.
    pub fn after_allocation(&mut self, mir: &str, assembly: &Assembly) {
        for function in mir_text::functions(mir) {
            let name = name_of(function);
            let code = assembly.function(name).map_or("", |function| function.code);
            self.add(name, unknown_field(function).or_else(|| lost_frame(function, code).map(String::from)));
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.unlocated_variables.iter().map(|function| {
            let name = readable_name(function);
            let message =
                format!("of the variables that share a stack slot in `{name}`, a debugger finds only one");
            Warning::about(None, message)
        })
    }

    fn add(&mut self, function: &str, lost: Option<String>) {
        self.fallbacks
            .extend(lost.map(|lost| Fallback::new(function, &format!("MIR text may not keep {lost}"))));
    }
}

fn unknown_field(function: &str) -> Option<String> {
    let surviving: FxHashSet<&str> = SURVIVING.iter().flat_map(|keys| keys.split(' ')).collect();
    let holds_nothing = |value: &str| {
        ["false", "0", "''", "none"].contains(&value) || value.split_whitespace().collect::<String>() == "[]"
    };
    let mut fields = mir_text::fields(record(function));
    fields
        .find(|(key, value)| !surviving.contains(key) && !holds_nothing(value))
        .map(|(key, _)| format!("its `{key}`"))
}

fn lost_frame(function: &str, code: &str) -> Option<&'static str> {
    let is = |key, value| field(record(function), key) == Some(value);
    if !frame::keeps_block(function) {
        Some("the layout of its local variables")
    } else if frame::with_scavenger_position(function).is_none() {
        Some("its emergency stack slot")
    } else if function.contains("SCRATCH_STORE_BLOCK") {
        Some("which registers it saves in blocks")
    } else if code.contains(".Lpost_getpc")
        && is("hasSpilledVGPRs", "true")
        && is("longBranchReservedReg", "''")
    {
        // VGPRs that hold spilled AGPRs are no longer reserved, and a far branch with no SGPRs to spare borrows a VGPR.
        Some("which registers a far branch may borrow")
    } else {
        None
    }
}

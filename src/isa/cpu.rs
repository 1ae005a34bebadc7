//! The CPUs that have a model, and the target features that change it.

use std::fmt;
use std::str::FromStr;

/// CPUs that share their timings and hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// CDNA 1: MI100.
    Gfx908,
    /// CDNA 2: MI200.
    Gfx90a,
    /// CDNA 3: MI300.
    Gfx942,
    /// CDNA 4: MI350.
    Gfx950,
    /// RDNA 4: gfx1200 and gfx1201.
    Gfx1200,
    /// gfx1250.
    Gfx1250,
}

bitflags::bitflags! {
    /// What a CPU has. The last column of models/cpus.tsv names them in lower case.
    #[derive(Clone, Copy)]
    pub struct Features: u16 {
        /// gfx9's instructions and hardware registers, and none of a later family.
        const GFX9_ENCODING = 1;
        /// Its matrix instructions are MFMAs, not WMMAs.
        const MFMA = 1 << 1;
        /// An MFMA with F32 inputs runs on the VALU's multipliers, and has hazards of its own.
        const SGEMM = 1 << 2;
        /// SGPRs come out of a file that limits the waves.
        const SGPR_OCCUPANCY = 1 << 3;
        /// An access can be replayed after a page fault.
        const XNACK = 1 << 4;
        /// A tuple of vector registers starts at an even one.
        const ALIGNED_TUPLES = 1 << 5;
        /// VGPRs and AGPRs come out of one file.
        const SHARED_VECTOR_FILE = 1 << 6;
        /// Two compute units form a work-group processor, and waves may have 32 or 64 lanes.
        const WORK_GROUP_PROCESSOR = 1 << 7;
        /// VALU instructions issue while a WMMA runs, and must keep off its operands.
        const WMMA_COEXECUTION = 1 << 8;
        /// Lane permutes and VALU writes of EXEC have hazards that only LLVM cures.
        const PERMLANE_HAZARDS = 1 << 9;
        /// So has arithmetic on SGPRs.
        const SGPR_HAZARDS = 1 << 10;
        /// So have the sources of accesses that may be replayed, and hardware registers.
        const REPLAY_HAZARDS = 1 << 11;
        /// A function may ask that the hardware leave more hazards to the compiler.
        const EXPERT_MODE = 1 << 12;
    }
}

/// A row of models/cpus.tsv.
pub(super) struct CpuModel {
    name: &'static str,
    generation: Generation,
    features: Features,
    /// The number of its scheme in models/counters.toml.
    pub counters: u8,
    /// The default wave size, which `vector_file` and `granule` are counted for.
    pub wave_size: u32,
    pub max_waves: u32,
    pub vector_file: u32,
    pub granule: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
    /// VCC and flat scratch, where they come out of the wave's SGPRs.
    pub reserved_sgprs: u32,
    /// Those that XNACK takes beside them.
    pub xnack_sgprs: u32,
    pub lds_bytes: u32,
}

static MODELS: &[CpuModel] = &include!(concat!(env!("OUT_DIR"), "/cpus.rs"));

/// Early steppings, which LLVM no longer tells apart from the CPU that they became.
const OLD_NAMES: [(&str, &str); 2] = [("gfx940", "gfx942"), ("gfx941", "gfx942")];
/// The generic targets that have a modelled member. The member with the strictest hazard rules comes first.
const GENERIC_TARGETS: [(&str, [&str; 2]); 2] =
    [("gfx9-4-generic", ["gfx950", "gfx942"]), ("gfx12-generic", ["gfx1200", "gfx1201"])];

/// An AMD GPU, by LLVM's name for it, with its target features.
///
/// ```
/// let cpu: wavesched::Cpu = "gfx942:sramecc+:xnack-".parse()?;
/// assert_eq!((cpu.name(), cpu.wave_size(), cpu.xnack()), ("gfx942", 64, false));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cpu {
    model: u8,
    /// `None` is LLVM's "any": the code must run either way.
    xnack: Option<bool>,
    wave64: bool,
    cu_mode: bool,
}

/// A name that is not a modelled CPU, or has a suffix that is not a feature.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "unknown CPU `{0}`: expected one of {known}, with `:xnack+`, `:xnack-`, `:sramecc+` or `:sramecc-` if needed",
    known = Cpu::all().map(Cpu::name).collect::<Vec<_>>().join(", ")
)]
pub struct UnknownCpu(String);

impl Cpu {
    /// Every modelled CPU, with its default features.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..).zip(MODELS).map(|(model, row)| Self {
            model,
            xnack: None,
            wave64: row.wave_size == 64,
            cu_mode: false,
        })
    }

    /// Its name without features, such as `gfx942`.
    pub fn name(self) -> &'static str {
        self.model().name
    }

    /// The family whose timings and hazards it has.
    pub fn generation(self) -> Generation {
        self.model().generation
    }

    /// Whether a memory access may be replayed after a page fault: XNACK is on, or left open.
    pub fn xnack(self) -> bool {
        self.has(Features::XNACK) && self.xnack != Some(false)
    }

    /// Whether XNACK is known to be on, and not only left open.
    pub(crate) fn has_xnack_on(self) -> bool {
        self.xnack == Some(true)
    }

    /// The lanes in a wave.
    pub fn wave_size(self) -> u32 {
        if self.wave64 { 64 } else { 32 }
    }

    /// This CPU under a function's `target-features`, such as `+wavefrontsize64,-xnack`. Features that do not
    /// change the model, or that the CPU lacks, are passed over.
    #[must_use]
    pub fn with_features(mut self, features: &str) -> Self {
        let has_modes = self.has(Features::WORK_GROUP_PROCESSOR);
        for feature in features.split(',').map(str::trim) {
            let on = !feature.starts_with('-');
            match feature.trim_start_matches(['+', '-']) {
                "xnack" => self.xnack = Some(on),
                "wavefrontsize64" if has_modes => self.wave64 = on,
                "cumode" if has_modes => self.cu_mode = on,
                _ => {}
            }
        }
        self
    }

    /// The CPU that code for this target is checked for: of a generic one, the strictest member.
    pub(crate) fn for_target(target: &str) -> Result<Self, UnknownCpu> {
        let generic =
            GENERIC_TARGETS.iter().find_map(|(name, members)| Some((members[0], target.strip_prefix(name)?)));
        generic.map_or_else(|| target.parse(), |(member, features)| format!("{member}{features}").parse())
    }

    /// Whether code for this target, such as `gfx942:xnack-` or `gfx9-4-generic`, is code for this CPU.
    pub(crate) fn runs(self, target: &str) -> bool {
        // Code object version 3 wrote `gfx908+xnack`.
        let name = target.split([':', '+']).next().unwrap_or_default();
        name.parse().is_ok_and(|stated: Self| stated.model == self.model)
            || GENERIC_TARGETS
                .iter()
                .any(|(generic, members)| *generic == name && members.contains(&self.name()))
    }

    /// This CPU with the other's XNACK mode, unless that is left open.
    pub(crate) fn with_xnack_of(self, other: Self) -> Self {
        Self { xnack: other.xnack.or(self.xnack), ..self }
    }

    pub(crate) fn lds_bytes(self) -> u32 {
        self.model().lds_bytes
    }

    pub(crate) fn has(self, feature: Features) -> bool {
        self.model().features.contains(feature)
    }

    /// Whether a work-group is kept to one half of a work-group processor.
    pub(super) fn cu_mode(self) -> bool {
        self.cu_mode
    }

    pub(super) fn model(self) -> &'static CpuModel {
        &MODELS[usize::from(self.model)]
    }
}

impl FromStr for Cpu {
    type Err = UnknownCpu;

    fn from_str(text: &str) -> Result<Self, UnknownCpu> {
        let unknown = || UnknownCpu(text.into());
        let mut parts = text.trim().split(':');
        let name = parts.next().unwrap_or_default();
        let name = OLD_NAMES.iter().find(|old| old.0.eq_ignore_ascii_case(name)).map_or(name, |old| old.1);
        let mut cpu = Self::all().find(|cpu| cpu.name().eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
        for feature in parts {
            match feature {
                "xnack+" | "xnack-" => cpu.xnack = Some(feature.ends_with('+')),
                "sramecc+" | "sramecc-" => {}
                _ => return Err(unknown()),
            }
        }
        Ok(cpu)
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(self.name());
        fields
            .field("xnack", &self.xnack)
            .field("wave64", &self.wave64)
            .field("cu_mode", &self.cu_mode)
            .finish()
    }
}

//! Holds each function against its stock compile, and names those that must not be used.

use rustc_hash::FxHashMap;

use super::Fallback;
use super::assembly::{Assembly, AssemblyFunction};
use super::lost::Losses;

/// The entries of a kernel's descriptor and metadata that follow from the order of its instructions. Any other
/// difference is state that MIR text lost, and the runtime would then set the kernel up wrongly.
const DEPENDS_ON_ORDER: [&str; 12] = [
    ".amdhsa_next_free_",
    ".amdhsa_accum_offset",
    ".amdhsa_reserve_",
    ".amdhsa_inst_pref_size",
    ".amdhsa_private_segment_fixed_size",
    ".amdhsa_enable_private_segment",
    ".amdhsa_system_sgpr_private_segment_wavefront_offset",
    ".private_segment_fixed_size",
    ".agpr_count",
    ".vgpr_",
    ".sgpr_",
    ".amdhsa_user_sgpr_private_segment_size",
];

/// The same for the symbols in which LLVM 22 adds up what a function and its callees use. Where it cannot finish the
/// sum, the descriptor only names them.
const SYMBOLS_OF_ORDER: [&str; 6] =
    ["num_vgpr", "num_agpr", "numbered_sgpr", "private_seg_size", "uses_vcc", "uses_flat_scratch"];

/// The comments that tell how an entry point is set up, where there is no HSA descriptor.
const SET_UP: [&str; 6] = [
    "; FloatMode:",
    "; IeeeMode:",
    "; LDSByteSize:",
    "; COMPUTE_PGM_RSRC2:USER_SGPR:",
    "; COMPUTE_PGM_RSRC2:TGID_",
    "; COMPUTE_PGM_RSRC2:TIDIG_",
];

/// What a fence on global memory adds to one on LDS alone.
const CACHE_OPERATIONS: [&str; 6] =
    ["global_inv", "global_wb", "buffer_inv", "buffer_wb", "buffer_gl0_inv", "buffer_gl1_inv"];

pub fn fallbacks(ours: &Assembly, stock: &Assembly, ignore_pressure: bool, losses: &Losses) -> Vec<Fallback> {
    // A name that MIR spells otherwise could be any function's.
    let lost_by = |name: &str| {
        let is_meant = |lost: &&Fallback| lost.function == name || stock.function(&lost.function).is_none();
        losses.fallbacks.iter().find(is_meant).map(|lost| lost.reason.clone())
    };
    let verdicts = stock.functions.iter().filter_map(|stock| {
        let reason = match ours.function(stock.name) {
            None => Some("it is lost in MIR text".into()),
            Some(ours) => lost_by(stock.name)
                .or_else(|| changed_interface(ours, stock))
                .or_else(|| if ignore_pressure { None } else { more_registers(ours, stock) })
                .or_else(|| if losses.widened_fences { costlier_fences(ours, stock) } else { None }),
        };
        Some(Fallback::new(stock.name, &reason?))
    });
    verdicts.collect()
}

/// Whether no order at all could give a function more waves or fewer spills. `most_waves` goes by name.
pub fn has_best_registers(ours: &Assembly, most_waves: &FxHashMap<&str, u64>) -> bool {
    ours.functions.iter().all(|function| {
        let has_most_waves = |waves: u64| most_waves.get(function.name) == Some(&waves);
        let spills_nothing =
            function.spills().map_or(function.scratch_bytes() == Some(0), |all| all == [0, 0]);
        spills_nothing && function.occupancy().is_none_or(has_most_waves)
    })
}

fn changed_interface(ours: &AssemblyFunction, stock: &AssemblyFunction) -> Option<String> {
    let (ours, stock) = (interface(ours), interface(stock));
    let same = ours.iter().zip(&stock).take_while(|(ours, stock)| ours == stock).count();
    let entry = stock.get(same).or(ours.get(same))?;
    Some(format!("MIR text does not keep its `{}`", entry.split_whitespace().collect::<Vec<_>>().join(" ")))
}

fn interface<'a>(function: &AssemblyFunction<'a>) -> Vec<&'a str> {
    let is_set_up =
        |line: &str| function.metadata.is_empty() && SET_UP.iter().any(|key| line.starts_with(key));
    let lines = function.code.lines().map(str::trim);
    let descriptor = lines.filter(|line| {
        line.starts_with(".amdhsa_") || is_fixed_symbol(line, function.name) || is_set_up(line)
    });
    let entries = descriptor.chain(function.metadata.lines().map(str::trim));
    // As an expression this count has the size of the code in it. Its symbol is compared instead.
    let is_sum = |entry: &str| {
        entry.starts_with(".amdhsa_named_barrier_count") && entry.contains(".num_named_barrier")
    };
    entries
        .filter(|entry| !is_sum(entry) && !DEPENDS_ON_ORDER.iter().any(|key| entry.starts_with(key)))
        .collect()
}

/// Whether the line sets a symbol of this function that no order can change, such as its count of named barriers.
fn is_fixed_symbol(line: &str, function: &str) -> bool {
    let symbol = line
        .strip_prefix(".set ")
        .and_then(|rest| rest.split_once(", ")?.0.trim_matches('"').rsplit_once('.'));
    symbol.is_some_and(|(owner, key)| owner.ends_with(function) && !SYMBOLS_OF_ORDER.contains(&key))
}

fn more_registers(ours: &AssemblyFunction, stock: &AssemblyFunction) -> Option<String> {
    if let Some((ours, stock)) = ours.occupancy().zip(stock.occupancy()).filter(|(ours, stock)| ours < stock)
    {
        return Some(format!("its occupancy would be {ours}, not {stock}"));
    }
    match ours.spills().zip(stock.spills()) {
        Some(([ours, _], [stock, _])) if ours > stock => {
            Some(format!("it would spill {ours} VGPRs, not {stock}"))
        }
        // A scalar spill goes to a lane of a register, so a vector spill saved outweighs it.
        Some(([our_vectors, ours], [vectors, stock])) => (our_vectors == vectors && ours > stock)
            .then(|| format!("it would spill {ours} SGPRs, not {stock}")),
        // Padding between local variables is no spill.
        None if ours.spill_stores() <= stock.spill_stores() => None,
        None => {
            let (ours, stock) = ours.scratch_bytes().zip(stock.scratch_bytes())?;
            (ours > stock).then(|| format!("it would need {ours} bytes of scratch memory, not {stock}"))
        }
    }
}

fn costlier_fences(ours: &AssemblyFunction, stock: &AssemblyFunction) -> Option<String> {
    let count = |function: &AssemblyFunction| {
        let lines = function.code.lines().map(str::trim_start);
        lines.filter(|line| CACHE_OPERATIONS.iter().any(|operation| line.starts_with(operation))).count()
    };
    (count(ours) > count(stock)).then(|| "its fences on LDS would wait for global memory too".into())
}

//! Keeps LLVM's machine-sink from moving a load below a fence or a barrier.
//!
//! In LLVM 19 and 22 only a store stops that pass, so a load can land after the point where other waves may
//! overwrite what it reads. The pass has no finer switch than on and off. So llc is asked to print each function on
//! both sides of it, and the pass is turned off only where it is caught.

use rustc_hash::FxHashMap;

use super::llc::{Llc, Printed};
use super::{CompileError, mir_text};
use crate::ir::{BlockId, Cfg};

pub const NO_SINKING: &str = "-disable-machine-sink";

/// `-print-before` and `-print-after` make a system call for every word, which doubles llc's time. This prints a
/// function in one, but only after a pass that changed it.
const EVERY_CHANGE: &str = "-print-changed=quiet";
/// The pass that runs just before machine-sink finds something to do in nearly every function.
const NEAR_SINKING: &str = "-filter-passes=machine-cse,machine-sink";

/// Runs llc on IR, and names the functions in which a load crossed a fence.
pub fn watch(llc: &Llc, module: &[u8], flags: &[&str]) -> Result<(Printed, Vec<String>), CompileError> {
    let run = |watch: &[&str]| {
        llc.run(module, &[flags, watch].concat()).map_err(|mut error| {
            if let CompileError::Llc { messages, .. } = &mut error {
                *messages = separate(messages).1;
            }
            error
        })
    };
    let printed = run(&[EVERY_CHANGE, NEAR_SINKING])?;
    let (dumps, messages) = separate(&printed.messages);
    let fenced = match caught(&dumps) {
        Some(fenced) => fenced,
        None => caught(&separate(&run(&[EVERY_CHANGE])?.messages).0).ok_or_else(|| {
            CompileError::Setup("this llc does not print a function before machine-sink".into())
        })?,
    };
    Ok((Printed { messages, ..printed }, fenced))
}

/// Makes good the MIR `sunk`, which llc printed with these flags.
pub fn unsink(
    llc: &Llc,
    module: &[u8],
    flags: &[&str],
    sunk: String,
    fenced: &[String],
) -> Result<String, CompileError> {
    if fenced.is_empty() {
        return Ok(sunk);
    }
    let unsunk = llc.run(module, &[flags, &[NO_SINKING]].concat())?.text();
    let names: Vec<&str> = fenced.iter().map(String::as_str).collect();
    Ok(mir_text::with_functions_of(&sunk, &unsunk, &names).unwrap_or(unsunk))
}

/// One function as a pass left it.
pub struct Dump<'a> {
    function: &'a str,
    is_sunk: bool,
    body: &'a str,
}

/// Splits llc's standard error into the dumps and all the rest.
pub fn separate(mut printed: &str) -> (Vec<Dump<'_>>, String) {
    let (mut dumps, mut messages) = (Vec::new(), String::new());
    while let Some((before, banner)) = printed.split_once(" ***\n# Machine code for function ")
        && let Some((earlier, title)) = before.rsplit_once("*** IR Dump After ")
        && let Some((body, end)) = banner.split_once("\n# End machine code for function ")
        && let Some((function, rest)) = end.split_once(".\n\n")
    {
        messages += earlier;
        dumps.push(Dump { function, is_sunk: title.contains(" (machine-sink) on "), body });
        printed = rest;
    }
    (dumps, messages + printed)
}

/// The functions in which a load crossed a fence, or `None` if one was printed only after machine-sink.
pub fn caught(dumps: &[Dump]) -> Option<Vec<String>> {
    let mut caught = Vec::new();
    for (index, after) in dumps.iter().enumerate().filter(|(_, dump)| dump.is_sunk) {
        let before = dumps[..index].last().filter(|before| before.function == after.function)?;
        if LoadsAndFences::read(before.body).crosses_fence(&LoadsAndFences::read(after.body)) {
            caught.push(after.function.into());
        }
    }
    Some(caught)
}

/// A function's blocks, fences and loads. Blocks and loads go by their numbers, which the pass keeps.
#[derive(Default)]
struct LoadsAndFences<'a> {
    /// Each block's number, in layout order, with those of its successors.
    blocks: Vec<(&'a str, Vec<&'a str>)>,
    /// The line of the last fence in each block that has one.
    last_fence: FxHashMap<&'a str, usize>,
    /// The block and line of each load whose memory can change, by the register that it defines.
    loads: FxHashMap<&'a str, (&'a str, usize)>,
}

impl<'a> LoadsAndFences<'a> {
    fn read(body: &'a str) -> Self {
        let (mut flow, mut block) = (Self::default(), "");
        for (index, line) in body.lines().map(str::trim_start).enumerate() {
            if let Some(label) = line.strip_prefix("bb.") {
                block = number(label);
                flow.blocks.push((block, Vec::new()));
            } else if let Some((list, (_, successors))) =
                line.strip_prefix("successors:").zip(flow.blocks.last_mut())
            {
                successors.extend(list.split(';').next().unwrap_or(list).split("%bb.").skip(1).map(number));
            } else if line.starts_with("ATOMIC_FENCE") || line.starts_with("S_BARRIER") {
                flow.last_fence.insert(block, index);
            } else if let Some((code, accesses)) = line.split_once(" :: (")
                && accesses
                    .split("), (")
                    .any(|access| access.contains("load ") && !access.contains("invariant load "))
                && let Some((defined, _)) = code.split_once(" = ")
                && let Some((_, register)) = defined.split_once('%')
            {
                flow.loads.insert(number(register), (block, index));
            }
        }
        flow
    }

    fn crosses_fence(&self, after: &Self) -> bool {
        let ids: FxHashMap<&str, BlockId> =
            after.blocks.iter().enumerate().map(|(id, block)| (block.0, id.into())).collect();
        let successors = after
            .blocks
            .iter()
            .map(|block| block.1.iter().filter_map(|next| ids.get(next).copied()).collect());
        let successors: Vec<Vec<BlockId>> = successors.collect();
        let cfg = Cfg::new(&successors.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let has_fence = |block: usize| self.last_fence.contains_key(after.blocks[block].0);
        self.loads.iter().any(|(register, &(from, line))| match after.loads.get(register) {
            Some(&(to, _)) if to != from => {
                let between = ids.get(from).zip(ids.get(to)).and_then(|(&from, &to)| cfg.between(from, to));
                self.last_fence.get(from).is_some_and(|&fence| fence > line)
                    || between.is_none_or(|between| between.ones().any(has_fence))
            }
            _ => false,
        })
    }
}

fn number(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_digit()).next().unwrap_or(text)
}

//! Keeps LLVM's machine-sink from moving a load below a fence or a barrier.
//!
//! In LLVM 19 and 22 only a store stops that pass, so a load can land after the point where other waves may
//! overwrite what it reads. The pass has no finer switch than on and off. So llc is asked to print each function on
//! both sides of it, and the pass is turned off only where it is caught.

use rustc_hash::{FxHashMap, FxHashSet};

use super::CompileError;
use super::llc::{self, Llc};

pub const NO_SINKING: &str = "-disable-machine-sink";
const WATCH: [&str; 2] = ["-print-before=machine-sink", "-print-after=machine-sink"];

/// The text that llc printed, with no load sunk across a fence.
pub struct Guarded {
    pub text: String,
    pub messages: String,
    /// The functions in which the pass was caught.
    pub fenced: Vec<String>,
}

/// Runs llc on IR. `join(sunk, unsunk, names)` gives the first output with the named functions of the second, if
/// it can.
pub fn run(
    llc: &Llc,
    module: &[u8],
    flags: &[&str],
    join: fn(&str, &str, &[&str]) -> Option<String>,
) -> Result<Guarded, CompileError> {
    let mut watched = llc.run(module, &[flags, &WATCH].concat());
    if let Err(CompileError::Llc { messages, .. }) = &mut watched {
        *messages = separate(messages).1;
    }
    let watched = watched?;
    let (dumps, messages) = separate(&watched.messages);
    let fenced = caught(&dumps);
    let mut text = llc::text(watched.output);
    if !fenced.is_empty() {
        let unsunk = llc::text(llc.run(module, &[flags, &[NO_SINKING]].concat())?.output);
        text = join(&text, &unsunk, &fenced).unwrap_or(unsunk);
    }
    Ok(Guarded { text, messages, fenced: fenced.into_iter().map(String::from).collect() })
}

/// One function as printed before or after the pass.
pub struct Dump<'a> {
    function: &'a str,
    is_after: bool,
    body: &'a str,
}

/// Splits llc's standard error into the pass's dumps and all the rest.
pub fn separate(mut printed: &str) -> (Vec<Dump<'_>>, String) {
    let (mut dumps, mut messages) = (Vec::new(), String::new());
    while let Some((before, banner)) = printed.split_once("(machine-sink) ***:\n# Machine code for function ")
        && let Some((body, end)) = banner.split_once("\n# End machine code for function ")
        && let Some((function, rest)) = end.split_once(".\n\n")
    {
        let (earlier, title) = before.rsplit_once("# *** IR Dump ").unwrap_or((before, ""));
        messages += earlier;
        dumps.push(Dump { function, is_after: title.starts_with("After"), body });
        printed = rest;
    }
    (dumps, messages + printed)
}

/// The functions in which a load crossed a fence.
pub fn caught<'a>(dumps: &[Dump<'a>]) -> Vec<&'a str> {
    let pairs =
        dumps.iter().zip(dumps.iter().skip(1)).filter(|(before, after)| !before.is_after && after.is_after);
    let crossed =
        |before: &Dump, after: &Dump| Flow::read(before.body).crosses_fence(&Flow::read(after.body));
    pairs.filter(|(before, after)| crossed(before, after)).map(|(before, _)| before.function).collect()
}

/// A function's blocks, fences and loads. Blocks and loads go by their numbers, which the pass keeps.
#[derive(Default)]
struct Flow<'a> {
    successors: FxHashMap<&'a str, Vec<&'a str>>,
    predecessors: FxHashMap<&'a str, Vec<&'a str>>,
    /// The line of the last fence in each block that has one.
    last_fence: FxHashMap<&'a str, usize>,
    /// The block and line of each load whose memory can change, by the register that it defines.
    loads: FxHashMap<&'a str, (&'a str, usize)>,
}

impl<'a> Flow<'a> {
    fn read(body: &'a str) -> Self {
        let (mut flow, mut block) = (Self::default(), "");
        for (index, line) in body.lines().map(str::trim_start).enumerate() {
            if let Some(label) = line.strip_prefix("bb.") {
                block = number(label);
            } else if let Some(list) = line.strip_prefix("successors:") {
                for next in list.split(';').next().unwrap_or(list).split("%bb.").skip(1).map(number) {
                    flow.successors.entry(block).or_default().push(next);
                    flow.predecessors.entry(next).or_default().push(block);
                }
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
        self.loads.iter().any(|(register, &(from, line))| match after.loads.get(register) {
            Some(&(to, _)) if to != from => {
                let onward = reach(&after.successors, from, to);
                let mut between =
                    reach(&after.predecessors, to, from).into_iter().filter(|one| onward.contains(one));
                self.last_fence.get(from).is_some_and(|&fence| fence > line)
                    || between.any(|block| self.last_fence.contains_key(block))
            }
            _ => false,
        })
    }
}

/// The blocks that paths from `start` meet before they come to `end` or come back.
fn reach<'a>(edges: &FxHashMap<&'a str, Vec<&'a str>>, start: &'a str, end: &str) -> FxHashSet<&'a str> {
    let (mut seen, mut open) = (FxHashSet::default(), vec![start]);
    while let Some(block) = open.pop() {
        let onward = edges.get(block).into_iter().flatten();
        open.extend(onward.filter(|&&next| next != start && next != end && seen.insert(next)));
    }
    seen
}

fn number(text: &str) -> &str {
    text.split(|character: char| !character.is_ascii_digit()).next().unwrap_or(text)
}

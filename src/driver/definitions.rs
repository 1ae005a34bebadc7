//! The functions that are defined in the IR at the head of a MIR file.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::mir_text;

const ATTRIBUTES: &str = "\n  ; Function Attrs:";

/// The text of each definition, by name.
pub fn by_name(ir: &str) -> FxHashMap<&str, &str> {
    spans(ir).map(|span| (name_of(&ir[span.clone()]), &ir[span])).collect()
}

/// In one go llc compiles callees first, so that a kernel's registers and stack are numbers when it is printed. A
/// resumed llc follows the IR. This puts the IR in the order of the MIR documents, which is that of a run in one go.
pub fn callees_first(mir: &str) -> String {
    let ir = mir_text::ir(mir);
    let ranks: FxHashMap<&str, usize> = mir_text::functions(mir).map(mir_text::name_of).zip(0..).collect();
    let mut sorted: Vec<&str> = spans(ir).map(|span| &ir[span]).collect();
    // A name that the two spell differently goes last.
    sorted.sort_by_cached_key(|definition| ranks.get(name_of(definition)).copied().unwrap_or(usize::MAX));
    let (mut text, mut done) = (String::with_capacity(mir.len()), 0);
    for (span, definition) in spans(ir).zip(sorted) {
        text.extend([&ir[done..span.start], definition]);
        done = span.end;
    }
    text + &mir[done..]
}

/// Each definition, with the comment above it.
fn spans(ir: &str) -> impl Iterator<Item = Range<usize>> {
    const END: &str = "\n  }\n";
    ir.match_indices("\n  define ").filter_map(|(start, _)| {
        let comment = ir[..start].rfind('\n').filter(|&line| ir[line..].starts_with(ATTRIBUTES));
        Some(comment.unwrap_or(start)..start + ir[start..].find(END)? + END.len() - 1)
    })
}

fn name_of(definition: &str) -> &str {
    let rest = definition.split_once('@').map_or("", |(_, rest)| rest);
    let (name, end) = rest.strip_prefix('"').map_or((rest, '('), |quoted| (quoted, '"'));
    name.split(end).next().unwrap_or(name)
}

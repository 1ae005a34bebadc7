//! The functions that are defined in the IR at the head of a MIR file.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::mir_text;

const ATTRIBUTES: &str = "\n  ; Function Attrs:";

/// The text of each definition, by name.
pub fn by_name(ir: &str) -> FxHashMap<&str, &str> {
    spans(ir).map(|span| (name_of(&ir[span.clone()]), &ir[span])).collect()
}

/// `mir` with the functions of its IR as a run in one go compiles them, which the MIR documents show. That run takes
/// callees first, so that a kernel's registers and stack are numbers when it is printed, and passes over internal
/// functions that nothing calls. A resumed llc follows the IR, and crashes on a function with no document.
pub fn as_compiled(mir: &str) -> String {
    let ir = mir_text::ir(mir);
    let definitions = by_name(ir);
    let compiled =
        mir_text::functions(mir).map(|function| definitions.get(mir_text::name_of(function)).copied());
    // IR and MIR escape some characters of a name differently.
    let Some(compiled) = compiled.collect::<Option<Vec<_>>>() else { return mir.into() };
    let inlinable =
        spans(ir).map(|span| &ir[span]).filter(|text| text.contains("\n  define available_externally "));
    let mut wanted = compiled.into_iter().chain(inlinable);
    let (mut text, mut done) = (String::with_capacity(mir.len()), 0);
    for span in spans(ir) {
        text.extend([&ir[done..span.start], wanted.next().unwrap_or_default()]);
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

//! llc's assembly as a list of functions: their figures, and exchanging them between two compiles of one module.

use std::ops::Range;

use memchr::memmem;

const BEGIN: &str = "; -- Begin function ";
const FIGURES: [&str; 2] = ["\n; Kernel info:\n", "\n; AssemblyFunction info:\n"];
const SPILL_COUNTS: [&str; 2] = [".vgpr_spill_count:", ".sgpr_spill_count:"];

pub struct Assembly<'a> {
    text: &'a str,
    pub functions: Vec<AssemblyFunction<'a>>,
}

pub struct AssemblyFunction<'a> {
    pub name: &'a str,
    /// From its first directive to the last of the comments that give its figures.
    pub code: &'a str,
    /// Its item in the HSA metadata, or nothing.
    pub metadata: &'a str,
}

impl<'a> Assembly<'a> {
    pub fn parse(text: &'a str) -> Self {
        let line_start = |offset: usize| text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let marks: Vec<usize> = text.match_indices(BEGIN).map(|(offset, _)| offset).collect();
        let limits = marks.iter().skip(1).map(|&mark| line_start(mark)).chain([text.len()]);
        let mut items = metadata_items(text);
        let functions = marks.iter().zip(limits).map(|(&mark, limit)| {
            let name = text[mark + BEGIN.len()..].lines().next().unwrap_or_default();
            let code = through_figures(&text[line_start(mark)..limit]);
            let item = if code.contains("\t.amdhsa_kernel ") { items.next() } else { None };
            AssemblyFunction { name, code, metadata: item.unwrap_or(&code[code.len()..]) }
        });
        Self { text, functions: functions.collect() }
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.iter().map(|function| function.name)
    }

    pub fn function(&self, name: &str) -> Option<&AssemblyFunction<'a>> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// This text with the named functions of `other`, or `None` if the mixture might not be right.
    pub fn with_functions_of(&self, other: &Assembly, names: &[&str]) -> Option<String> {
        if names.is_empty() {
            return Some(self.text.into());
        }
        // Callers and callees agree on registers and stack only within one compile.
        let stands_alone = |function: &AssemblyFunction| !function.metadata.is_empty();
        if !self.names().eq(other.names()) || !self.functions.iter().chain(&other.functions).all(stands_alone)
        {
            return None;
        }
        let mut edits = Vec::new();
        for name in names {
            let (ours, theirs) = (self.function(name)?, other.function(name)?);
            // Debug information describes the code from outside, and numbers its labels through the module.
            if ours.code.contains("\t.loc\t") || !ours.shared_labels().eq(theirs.shared_labels()) {
                return None;
            }
            edits.extend([(ours.code, theirs.code), (ours.metadata, theirs.metadata)]);
        }
        Some(self.edited(&edits))
    }

    /// This text with the spill counts of `other`, which comes from the same register allocation.
    pub fn with_spill_counts_of(&self, other: &Assembly) -> String {
        let pairs = self.functions.iter().zip(&other.functions);
        let counts = pairs.flat_map(|(ours, theirs)| {
            SPILL_COUNTS.map(|key| value(ours.metadata, key).zip(value(theirs.metadata, key)))
        });
        self.edited(&counts.flatten().collect::<Vec<_>>())
    }

    /// Writes the spill counts over the zeros in an object's metadata, if each fits in that one byte.
    pub fn write_spill_counts(&self, object: &mut [u8]) -> Option<()> {
        for (index, key) in SPILL_COUNTS.into_iter().enumerate() {
            // In MessagePack a key is followed by its value, and a number up to 127 is its own encoding.
            let entry = key.replace(':', "\0");
            let places: Vec<_> =
                memmem::find_iter(object, &entry).map(|start| start + entry.len() - 1).collect();
            let counts: Vec<_> = self.functions.iter().filter_map(AssemblyFunction::spills).collect();
            if places.len() != counts.len() {
                return None;
            }
            for (place, counts) in places.into_iter().zip(counts) {
                object[place] = i8::try_from(counts[index]).ok()?.cast_unsigned();
            }
        }
        Some(())
    }

    /// The lines that give each function's need for stack, as a number or as an expression.
    pub fn stack_sizes(&self) -> impl Iterator<Item = &'a str> {
        self.text
            .lines()
            .filter(|line| line.starts_with("; ScratchSize:") || line.contains(".private_seg_size,"))
    }

    /// Each edit is a part of this text, and what takes its place.
    fn edited(&self, edits: &[(&str, &str)]) -> String {
        let span = |part: &str| -> Range<usize> {
            let start = part.as_ptr().addr() - self.text.as_ptr().addr();
            start..start + part.len()
        };
        let mut edits: Vec<_> = edits.iter().map(|&(old, new)| (span(old), new)).collect();
        edits.sort_by_key(|(old, _)| old.start);
        let (mut text, mut done) = (String::with_capacity(self.text.len()), 0);
        for (old, new) in edits {
            text.extend([&self.text[done..old.start], new]);
            done = old.end;
        }
        text + &self.text[done..]
    }
}

impl AssemblyFunction<'_> {
    /// `None` if it is not a kernel, or if it is left as an expression, as when it depends on unknown callees.
    pub fn occupancy(&self) -> Option<u64> {
        value(self.code, "; Occupancy:")?.parse().ok()
    }

    /// Vector and scalar registers spilled. Only an HSA kernel tells.
    pub fn spills(&self) -> Option<[u64; 2]> {
        let [vector, scalar] = SPILL_COUNTS.map(|key| value(self.metadata, key)?.parse().ok());
        Some([vector?, scalar?])
    }

    pub fn scratch_bytes(&self) -> Option<u64> {
        value(self.code, "; ScratchSize:")?.parse().ok()
    }

    /// The stores that llc's comments mark as spills.
    pub fn spill_stores(&self) -> usize {
        self.code.lines().filter(|line| line.ends_with(" Spill")).count()
    }

    pub fn has_dynamic_lds(&self) -> bool {
        self.metadata.contains(" hidden_dynamic_lds_size")
    }

    /// The labels that are not numbered within the function.
    fn shared_labels(&self) -> impl Iterator<Item = &str> {
        let words = self.code.lines().filter_map(|line| line.split_whitespace().next());
        words.filter(|word| word.ends_with(':') && !word.starts_with(".LBB"))
    }
}

fn through_figures(code: &str) -> &str {
    let Some(start) = FIGURES.iter().find_map(|title| code.rfind(title)) else { return code };
    let comments = code[start + 1..].split_inclusive('\n').take_while(|line| line.starts_with(';'));
    &code[..start + 1 + comments.map(str::len).sum::<usize>()]
}

/// The items of `amdhsa.kernels`, which are in the order of the code.
fn metadata_items(text: &str) -> impl Iterator<Item = &str> {
    let list = text.rsplit_once("\namdhsa.kernels:").map_or("", |(_, rest)| rest);
    list.split("\namdhsa.").next().unwrap_or(list).split("\n  - ").skip(1)
}

/// The rest of the last line that starts with `key`.
fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().rev().find_map(|line| line.trim_start().strip_prefix(key)).map(str::trim)
}

//! Reads how kernels are started from `.amdhsa_kernel` and `.amdgpu_metadata`. What is not plainly stated, such as
//! a symbol's value or a line under `.if`, counts as not stated.

use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Parser};

use super::statement::{Statements, first_word};
use super::symbol::Kernel;
use super::word::integer;

/// A kernel is a map in the list `amdhsa.kernels` of the outermost map.
const KERNEL_DEPTH: usize = 3;

/// By name, the kernels that have a descriptor.
pub(super) fn read(statements: &Statements) -> FxHashMap<&str, Kernel> {
    let blocks = |wanted: &'static str| {
        statements.blocks.iter().filter_map(move |(at, body)| {
            let (directive, name) = first_word(statements.text_of(&statements.list[*at]));
            directive.eq_ignore_ascii_case(wanted).then(|| (name, &statements.code[body.clone()]))
        })
    };
    let sizes: FxHashMap<_, _> =
        blocks(".amdgpu_metadata").flat_map(|(_, body)| work_group_sizes(body)).collect();
    let kernel = |name: &str, body| Kernel {
        work_item_ids: work_item_ids(body),
        work_group_size: sizes.get(&format!("{}.kd", name.trim_matches('"'))).copied(),
    };
    blocks(".amdhsa_kernel").map(|(name, body)| (name, kernel(name, body))).collect()
}

fn work_item_ids(descriptor: &str) -> Option<u8> {
    let mut field = 0;
    for line in descriptor.to_ascii_lowercase().lines() {
        let line = line.split([';', '#']).next()?.split("//").next()?.trim_ascii();
        match first_word(line) {
            (".amdhsa_system_vgpr_workitem_id", value) => {
                field = integer(value.split("/*").next()?.trim_ascii())?
            }
            // A comment that goes on may hide the lines after it.
            _ if line.matches("/*").count() != line.matches("*/").count() => return None,
            (name, _) if name.starts_with(".amdhsa_") || line.is_empty() => {}
            _ if line.starts_with("/*") && line.ends_with("*/") => {}
            _ => return None,
        }
    }
    Kernel::dimensions(field)
}

/// By the name of the kernel's descriptor.
fn work_group_sizes(yaml: &str) -> Vec<(String, u32)> {
    let (mut sizes, mut depth) = (Vec::new(), 0_usize);
    let (mut key, mut symbol, mut size) = (None, None, None);
    for event in Parser::new_from_str(yaml) {
        let Ok((event, _)) = event else { return Vec::new() };
        match event {
            Event::MappingStart(..) | Event::SequenceStart(..) => (depth, key) = (depth + 1, None),
            Event::MappingEnd | Event::SequenceEnd => {
                if depth == KERNEL_DEPTH {
                    sizes.extend(symbol.take().zip(size.take()));
                }
                depth = depth.saturating_sub(1);
            }
            Event::Scalar(value, ..) if depth == KERNEL_DEPTH => match key.take().as_deref() {
                None => key = Some(value),
                Some(".symbol") => symbol = Some(value.into_owned()),
                Some(".max_flat_workgroup_size") => {
                    size = integer(&value).and_then(|size| size.try_into().ok())
                }
                Some(_) => {}
            },
            _ => key = None,
        }
    }
    sizes
}

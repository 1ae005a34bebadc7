//! Any bytes are refused or unpacked, never with a panic, and the code objects in them have distinct names.

#![no_main]

use std::collections::BTreeSet;

use wavesched::padding::{Disassembler, Options, check_object, code_objects};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Symbols, descriptors, metadata and relocations are all read before llvm-objdump is missed.
    let options = Options { disassembler: Disassembler { programs: Vec::new() }, ..Options::default() };
    let (objects, mut names) = (code_objects(bytes).unwrap_or_default(), BTreeSet::new());
    for object in &objects {
        assert!(names.insert(&object.name), "{objects:?}");
        assert!(check_object(object, &options).map_or(true, |report| report.instructions == 0));
    }
});

//! What goes through LLVM's tools is refused or checked, never with a panic: a binary file as it is, and any other
//! bytes as instructions that are written as data. Each input starts a process, so this is slow.

#![no_main]

use wavesched::padding::{Options, check, check_object, code_objects, is_binary};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if is_binary(bytes) {
        for object in code_objects(bytes).unwrap_or_default() {
            _ = check_object(&object, &Options::default());
        }
    } else {
        let text: String =
            bytes.chunks(6).map(|row| format!(".byte {row:?}\n").replace(['[', ']'], "")).collect();
        _ = check(&text, &Options { cpu: "gfx950".parse().ok(), ..Options::default() });
    }
});

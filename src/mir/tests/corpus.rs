//! Files that LLVM 22 and Triton wrote.

use std::path::Path;

use crate::mir::Module;

fn assert_files_come_back_unchanged(folder: &Path) {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let paths = entries.map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "mir")).collect();
    assert!(!paths.is_empty(), "no MIR in {}", folder.display());
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        let module = Module::parse(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        assert!(module.write() == text, "{}", path.display());
        assert_eq!(module.unknown_opcodes().collect::<Vec<_>>(), [], "{}", path.display());
    }
}

#[test]
#[ignore = "needs what corpus/build.py generates"]
fn corpus_files_come_back_unchanged() {
    for folder in ["clang/mir", "triton/mir", "triton/mir-lines"] {
        assert_files_come_back_unchanged(&Path::new("target/corpus").join(folder));
    }
}

/// `.ci/run` knows such a test by the `external_` that starts its name.
#[test]
#[ignore = "needs WAVESCHED_EXTERNAL"]
fn external_tests_of_llvm_come_back_unchanged() {
    let external = std::env::var("WAVESCHED_EXTERNAL").expect("WAVESCHED_EXTERNAL holds llvm-tests/");
    assert_files_come_back_unchanged(&Path::new(&external).join("llvm-tests"));
}

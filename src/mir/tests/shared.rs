//! Files that LLVM 22 and Triton wrote.

use crate::mir::Module;

#[test]
#[ignore = "needs LLVM"]
fn shared_files_come_back_unchanged() {
    let shared = std::path::PathBuf::from(std::env::var("WAVESCHED_SHARED").unwrap());
    for folder in ["corpus/clang/mir", "corpus/triton/mir", "corpus/triton/mir-lines", "llvm-tests"] {
        let paths = std::fs::read_dir(shared.join(folder)).unwrap().map(|entry| entry.unwrap().path());
        let paths: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|extension| extension == "mir")).collect();
        assert!(!paths.is_empty(), "no MIR in {folder}");
        for path in paths {
            let text = std::fs::read_to_string(&path).unwrap();
            let module = Module::parse(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            assert!(module.write() == text, "{}", path.display());
            assert_eq!(module.unknown_opcodes().collect::<Vec<_>>(), [], "{}", path.display());
        }
    }
}

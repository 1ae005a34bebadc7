//! Bad MIR gets its place and its cause.

use super::{SAMPLE, function_of};
use crate::mir::error::Cause;
use crate::mir::{Module, ParseError};

fn error(text: &str) -> ParseError {
    Module::parse(text).err().unwrap_or_else(|| panic!("accepted:\n{text}"))
}

#[test]
fn other_kinds_of_file() {
    for (text, cause) in [
        ("", Cause::Empty),
        ("\u{feff}\n# nothing\n", Cause::Empty),
        ("; ModuleID = 'k'\ndefine void @k() {\n}\n", Cause::LlvmIr),
        ("kernel:\n\ts_endpgm\n", Cause::Assembly),
        ("---\rname: f\r...\r", Cause::CarriageReturns),
        ("int main() {}\n", Cause::NotMir),
        ("--- |\n  define void @k() {\n", Cause::NoFunction),
        ("--- |\n  target triple = \"x86_64--\"\n...\n", Cause::OtherTarget("x86_64--".to_owned())),
        ("name: f\n---\nname: f\n...\n", Cause::RepeatedFunction("f".to_owned())),
        ("---\nbody: |\n...\n", Cause::Nameless),
    ] {
        assert_eq!(error(text).cause, cause, "{text}");
    }
}

#[test]
fn bad_lines_are_named_with_their_place() {
    for (body, at_fault, message) in [
        ("SCHED_GROUP_BARRIER 8, 1", "SCHED_GROUP_BARRIER 8, 1", "takes three integers"),
        ("SCHED_BARRIER $sgpr0", "SCHED_BARRIER $sgpr0", "takes one integer"),
        ("S_BRANCH %bb.9", "%bb.9", "no block bb.9"),
        ("bb.0:", "bb.0:", "already has a block"),
        ("%0:_(s32) = COPY $vgpr0", "%0:_", "GlobalISel"),
        ("G_BR %bb.0", "G_BR", "GlobalISel"),
        ("%0 = COPY $vgpr0", "%0", "has no class"),
        ("%0:gr32 = COPY $vgpr0", "%0:gr32", "unknown register class"),
        ("%0:vgpr_32 = COPY %0:sreg_32", "%0:sreg_32", "of class `vgpr_32` elsewhere"),
        ("$rax = COPY $vgpr0", "$rax", "unknown register"),
        ("%0.top:vreg_64 = IMPLICIT_DEF", "top", "unknown subregister"),
        ("%40000000000:vgpr_32 = IMPLICIT_DEF", "40000000000", "too large"),
        ("v_mov_b32 v0, v1", "v_mov_b32", "expected an instruction"),
        ("S_NOP 0 1", "1", "expected `,`"),
        ("S_NOP 0 :: (load (s32)", "(load (s32)", "never closed"),
        ("BUNDLE {", "{", "never closed"),
        ("}", "}", "no bundle is open"),
    ] {
        let text = function_of(&format!("bb.0:\n{body}"));
        let error = error(&text);
        assert_eq!((error.line, &text[error.span.clone()]), (5, at_fault), "{error}");
        assert_eq!(error.column as usize, 3 + body.find(at_fault).unwrap(), "{error}");
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn a_printed_function_that_is_cut_off_is_refused() {
    let text = SAMPLE.replace("tracksRegLiveness", "exposesReturnsTwice: false\ntracksRegLiveness");
    let (start, end) = (text.find("exposes").unwrap(), text.find("S_ENDPGM").unwrap() + "S_ENDPGM".len());
    for cut in (0..end).filter(|&cut| text.is_char_boundary(cut)) {
        let cause = error(&text[..cut]).cause;
        assert!(cut < start || cause == Cause::CutOff, "{cause} after:\n{}", &text[..cut]);
    }
}

#[test]
fn limits() {
    let long_line = function_of(&format!("S_NOP 0{}", ", 0".repeat(400_000)));
    assert_eq!(error(&long_line).cause.to_string(), "the limit is 1048576 bytes in a line of machine code");
    let many: String = (0..100_002).map(|number| format!("---\nname: f{number}\n")).collect();
    assert_eq!(error(&many).cause.to_string(), "the limit is 100000 functions in a file");
    let long_ir = format!("--- |{}", "\n".repeat(2_000_002));
    assert_eq!(error(&long_ir).cause.to_string(), "the limit is 2000000 lines of LLVM IR");
}

#[test]
fn damaged_files_never_panic_and_come_back_unchanged() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..5000 {
        let mut text = SAMPLE.to_owned();
        for _ in 0..rng.usize(1..4) {
            let mut piece = |text: &str| {
                let start = text.floor_char_boundary(rng.usize(..text.len()));
                start..text.floor_char_boundary(start + rng.usize(..12))
            };
            let (old, new) = (piece(&text), piece(SAMPLE));
            text.replace_range(old, &SAMPLE[new]);
        }
        match Module::parse(&text) {
            Ok(module) => {
                assert_eq!(module.write(), text);
                accepted += 1;
            }
            Err(error) => assert!(text.get(error.span).is_some()),
        }
    }
    assert!(accepted > 1000);
}

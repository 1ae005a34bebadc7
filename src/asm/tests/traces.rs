//! A profiler's listings.

use super::{read, shape};
use crate::asm::Cause;

const STATS: &str = r#""CodeObj","Vaddr","Instruction","Hitcount","Source"
2,6400,"; gemm",0,"gemm(float*, int)"
2,6400,"s_mov_b32 s0, 0",4,"k.hip:1"
2,6408,"v_mov_b32_e32 v0, 0",4,""
2,6412,"s_cbranch_scc1 65532",4,""
2,6416,"s_endpgm",4,""
"#;
const SHAPE: &str = "gemm: 3[0, 1] 1[]";

/// Each instruction's line and address.
fn places(text: &str) -> Vec<(u32, u64)> {
    let listing = read("gfx942", text).expect(text);
    assert!(listing.disassembled);
    listing.origins().map(|origin| (listing.line_of(origin), listing.address_of(origin).unwrap())).collect()
}

#[test]
fn a_table_is_followed_by_address() {
    let spreadsheet = STATS.replace(", ", "~").replace(',', "\t").replace('~', ", ").replace('"', "");
    for text in [STATS, &format!("\u{feff}{}", STATS.replace('\n', "\r\n")), &spreadsheet] {
        assert_eq!(shape(text), SHAPE);
        assert_eq!(places(text), [(3, 6400), (4, 6408), (5, 6412), (6, 6416)]);
    }
    let mut lines: Vec<_> = STATS.lines().collect();
    lines[1..].reverse();
    let sorted = format!("Run 3\n\n{}", lines.join("\n\n"));
    assert_eq!(places(&sorted), [(11, 6400), (9, 6408), (7, 6412), (5, 6416)]);
}

#[test]
fn a_table_without_addresses_is_measured() {
    assert_eq!(shape("Instruction,Latency\n\"s_mov_b32 s0, 0x99\",4\ns_branch 65533,4"), "code: 2[0]");
}

#[test]
fn code_json_is_sorted_by_address() {
    let text = r#"{"code":[["; gemm",0,0,"",2,6400],["s_mov_b32 s0, 0",0,1,"",2,6400],["s_endpgm",0,2,"",2,6416],
        ["v_mov_b32_e32 v0, 0",0,3,"",2,6408],["s_cbranch_scc1 65532",0,4,"",2,6412]],
        "header":"ISA, _, LineNumber, Source, Codeobj, Vaddr"}"#;
    assert_eq!(shape(text), SHAPE);
    assert_eq!(places(text), [(2, 6400), (4, 6408), (5, 6412), (3, 6416)]);
}

#[test]
fn pasted_text_has_addresses_in_either_radix() {
    for (text, first) in [
        ("0x1900: s_mov_b32 s0, 0\n0x1908: s_branch 65533", 0x1900),
        ("00001908 s_mov_b32 s0, 0\n00001910 s_branch 65533", 0x1908),
        ("6404\ts_mov_b32 s0, 0\t4\t16\n6412\ts_branch 65533\t4\t16", 6404),
    ] {
        assert_eq!((shape(text), places(text)), ("code: 2[0]".into(), vec![(1, first), (2, first + 8)]));
    }
    assert!(!read("gfx942", "; address, instruction\n1: s_nop 0\n2: s_endpgm").unwrap().disassembled);
}

#[test]
fn a_faulty_listing_is_refused_at_its_row() {
    for (text, line, message) in [
        (STATS.replace("6408", "64o8"), Some(4), "`64o8` is not an address"),
        (STATS.replace("v_mov_b32_e32", "v_frob"), Some(4), "no instruction `v_frob`"),
        (STATS.replace("6416", "6460"), Some(5), "leaves out the code that follows"),
        (STATS.replace("65532", "9"), Some(5), "cannot follow this jump"),
        (STATS.to_owned() + "2,6420", Some(7), "too few cells"),
        ("Sample_Timestamp,Instruction\n1,s_nop 0".into(), None, "samples of the program counter"),
        (r#"{"wave": []}"#.into(), None, "it has no list `code`"),
    ] {
        let error = read("gfx942", &text).expect_err(message);
        assert!(error.line == line && error.to_string().contains(message), "{error}");
    }
    assert_eq!(read("", STATS).unwrap_err().cause, Cause::NoCpu);
}

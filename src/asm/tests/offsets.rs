//! Jumps that are written as numbers, and lines that are added among them.

use super::{read, shape};
use crate::asm::Cause;
use crate::ir::{Insertion, Origin, Site};
use crate::isa::Opcode;

fn added(text: &str, insertions: &[(Site, Opcode, Option<i64>)]) -> Result<String, Cause> {
    let insertions: Vec<_> =
        insertions.iter().map(|&(site, opcode, immediate)| Insertion { site, opcode, immediate }).collect();
    read("gfx942", text).expect(text).with_added(&insertions).map_err(|error| error.cause)
}

fn nop(origin: usize) -> (Site, Opcode, Option<i64>) {
    (Site::Before(Origin::new(origin)), Opcode::S_NOP, Some(1))
}

#[test]
fn offsets_count_literals_and_alignment() {
    for (words, between) in [
        (1, "v_mov_b32 v0, 64"),
        (2, "v_mov_b32 v0, 65"),
        (1, "v_mov_b32 v0, 0x3f800000"),
        (2, "v_mov_b32 v0, 1.5"),
        (1, "v_add_f32 v0, -1.0, v1"),
        (1, "s_movk_i32 s0, 0x1234"),
        (2, "v_add_f32 v0, v1, s0"),
        (2, "v_readlane_b32 s0, v0, 1"),
        (3, "s_nop 1\n.p2align 4"),
    ] {
        assert_eq!(shape(&format!("s_cbranch_scc1 {words}\n{between}\ns_endpgm")), "code: 1[2, 1] 1[2] 1[]");
    }
    assert_eq!(shape("s_mov_b32 s0, 99\ns_cbranch_scc1 65533\ns_branch -1"), "code: 2[0, 1] 1[1]");
}

#[test]
fn an_offset_is_refused_unless_it_surely_meets_an_instruction() {
    for between in ["v_mov_b32 v0, 65", "v_mov_b32 v0, symbol", "v_add_f16 v0, 0x3c00, v1", ".long 0"] {
        let error = read("gfx942", &format!("s_branch 1\n{between}\ns_endpgm")).expect_err(between);
        assert_eq!((error.line, error.cause), (Some(1), Cause::NoSuchOffset));
    }
}

#[test]
fn a_register_leads_to_every_address_that_it_is_given() {
    let give = |label| format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {label}\ns_addc_u32 s5, s5, 0\n");
    let text =
        [&give("a"), "s_cbranch_scc1 go\n", &give("b"), "s_branch go\ngo: s_setpc_b64 s[4:5]\n"].concat();
    let text = text + "a: s_endpgm\nb: s_endpgm";
    assert_eq!(shape(&text), "code: 4[2, 1] 4[2] 1[4, 3] 1[] 1[]");
    let changed = text.replace("s_branch go", "s_mov_b32 s4, s9");
    assert_eq!(read("gfx942", &changed).unwrap_err().cause, Cause::ComputedJump);
    assert_eq!(shape("s_nop 0\ns_getpc_b64 s[0:1]\ns_sub_u32 s0, s0, 8\ns_setpc_b64 s[0:1]"), "code: 4[0]");
}

#[test]
fn added_lines_keep_offsets_on_their_targets() {
    let text =
        "s_nop 0\ns_cbranch_vccz 1 ; on\ns_nop 0\ns_cbranch_scc1 -4\ns_branch 65533\ns_call_b64 s[0:1], -1\n";
    let operands = |at: usize| {
        let new = added(text, &[nop(at)]).unwrap();
        assert_eq!(new.lines().nth(at), Some("s_nop 1"));
        let jumps = new.lines().filter(|line| !line.starts_with("s_nop"));
        jumps
            .map(|line| line.trim_end_matches(" ; on").rsplit(' ').next().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(operands(0), "1 -5 65533 -1");
    assert_eq!(operands(2), "2 -5 65532 -1");
    assert_eq!(operands(3), "1 -5 65532 -1");
    assert_eq!(operands(5), "1 -4 65533 -2");
    let write_back = (Site::After(Origin::new(1)), Opcode::from_name("S_DCACHE_WB").unwrap(), None);
    let new = added("s_branch 1\n s_nop 0\n s_endpgm", &[write_back]).unwrap();
    assert_eq!(new, "s_branch 3\n s_nop 0\ns_dcache_wb\n s_endpgm");
}

#[test]
fn an_offset_that_cannot_follow_is_an_error() {
    for text in [
        "s_branch 3\ns_nop 0\n.p2align 4\ns_endpgm".into(),
        "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 8\ns_setpc_b64 s[0:1]\ns_endpgm".into(),
        format!("s_branch 32767\n{}s_endpgm", "s_nop 0\n".repeat(32767)),
    ] {
        assert_eq!(added(&text, &[nop(1)]), Err(Cause::FixedJump));
    }
}

#[test]
fn the_waits_of_one_place_become_one() {
    let wait = |counts| (Site::Before(Origin::new(0)), Opcode::from_name("S_WAITCNT").unwrap(), Some(counts));
    let new = added("  s_endpgm", &[nop(0), wait(0x0f73), wait(0xc27f), wait(0x0f75), nop(0)]);
    assert_eq!(new.unwrap(), "  s_waitcnt vmcnt(3) lgkmcnt(2)\n  s_nop 3\n  s_endpgm");
}

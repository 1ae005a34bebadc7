//! Each rule that tells two accesses apart, beside a near miss.

use super::{function_of, graph_of, lds_write};
use crate::ir::{AddressSpace, Function, Instruction, MemoryAccess};
use crate::isa::Opcode;

const IR: &str = r#"--- |
  %pair = type { i8, [3 x <2 x float>] }
  @first = addrspace(3) global %pair poison
  @second = addrspace(3) global %pair poison
  @other_name = alias %pair, ptr addrspace(3) @first
  define amdgpu_kernel void @f(ptr addrspace(1) noalias %own, ptr addrspace(1) %a, ptr addrspace(1) %b, ptr %flat, i32 %x, i32 %y, i1 %c) {
    %a4 = getelementptr i8, ptr addrspace(1) %a, i64 4
    %loaded = load ptr addrspace(1), ptr %flat
    %either = select i1 %c, ptr addrspace(3) @first, ptr addrspace(3) @second
    %row = getelementptr [4 x i32], ptr addrspace(3) @first, i32 %x
    %column = getelementptr [4 x i32], ptr addrspace(3) @first, i32 %y, i32 1
    %lane = and i32 %x, 63
    %low = getelementptr i8, ptr addrspace(3) @first, i32 %lane
    %high = getelementptr i8, ptr addrspace(3) @first, i32 67
    %next = add i32 %x, 1
    %wide = zext i32 %x to i64
    %wide_next = zext i32 %next to i64
    %at = getelementptr i32, ptr addrspace(1) %a, i64 %wide
    %at_next = getelementptr i32, ptr addrspace(1) %a, i64 %wide_next
    %upward = getelementptr nuw i8, ptr addrspace(3) %high, i32 %y
    %beyond = getelementptr nuw i8, ptr addrspace(3) @first, i32 %y
    %above = getelementptr nuw i8, ptr addrspace(3) %beyond, i32 4
    ret void
  }
  !0 = !{!"root"}
  !1 = !{!"char", !0, i64 0}
  !2 = !{!"int", !1, i64 0}
  !3 = !{!"float", !1, i64 0}
  !4 = !{!"int", !1, i64 0}
  !5 = !{!"loop", !5, i64 0}
  !11 = !{!1, !1, i64 0}
  !12 = !{!2, !2, i64 0}
  !13 = !{!3, !3, i64 0}
  !14 = !{!4, !4, i64 0}
  !15 = !{!5, !5, i64 0}
  !20 = distinct !{!20}
  !21 = distinct !{!21, !20}
  !22 = distinct !{!22, !20}
  !31 = !{!21}
  !32 = !{!21, !22}
...
"#;

fn conflict(lines: [String; 2]) -> bool {
    graph_of(&(IR.to_owned() + &function_of(&lines))).1.edges().count() == 1
}

#[test]
fn memory_operands() {
    let field = |index| {
        format!(
            "(s32) into `ptr addrspace(3) getelementptr (%pair, ptr addrspace(3) @first, i32 0, i32 1, i32 {index})`"
        )
    };
    for (first, second, expected) in [
        ("(s32) into %ir.a", "(s32) into %ir.a + 4", false),
        ("(s64) into %ir.a", "(s32) into %ir.a + 4", true),
        ("unknown-size into %ir.a", "(s32) into %ir.a + 4", true),
        ("(s32) into %ir.a", "(s32) into %ir.a4", false),
        ("(<3 x s16>) into %ir.a", "(s32) into %ir.a4", true),
        ("(s32) into %ir.a", "(s32) into %ir.b", true),
        ("(s32) into %ir.own", "(s32) into %ir.b", false),
        ("(s32) into %ir.own", "(s32) into %ir.loaded", true),
        ("(s32) into %ir.own", "(s32) into %ir.missing", true),
        ("(s32) into %ir.a", "(s32) into @first", false),
        ("(s32) into %ir.flat", "(s32) into @first", true),
        ("(s32), addrspace 1", "(s32), addrspace 3", true),
        ("(s32) into @first", "(s32) into @second", false),
        ("(s32) into @first", "(s32) into @other_name", true),
        ("(s32) into %ir.either", "(s32) into @second", true),
        ("(s128) into @first", &field(1), false),
        ("(s128) into @first", &field(0), true),
        ("(s32) into %ir.row", "(s32) into %ir.column", false),
        ("(s64) into %ir.row", "(s32) into %ir.column", true),
        ("(s32) into %ir.low", "(s32) into %ir.high", false),
        ("(s64) into %ir.low", "(s32) into %ir.high", true),
        ("(s32) into %ir.at", "(s32) into %ir.at_next", false),
        ("(s64) into %ir.at", "(s32) into %ir.at_next", true),
        ("(s32) into @first", "(s32) into %ir.above", false),
        ("(s32) into @first", "(s32) into %ir.upward", true),
        ("(s32) into %ir.a, !tbaa !12", "(s32) into %ir.b, !tbaa !13", false),
        ("(s32) into %ir.a, !tbaa !12", "(s32) into %ir.b, !tbaa !11", true),
        ("(s32) into %ir.a, !tbaa !12", "(s32) into %ir.b, !tbaa !14", true),
        ("(s32) into %ir.a, !tbaa !12", "(s32) into %ir.b, !tbaa !15", true),
        ("(s64) into %ir.a, !tbaa !12", "(s32) into %ir.a4, !tbaa !13", true),
        ("(s32) into %ir.a, !alias.scope !31", "(s32) into %ir.b, !noalias !32", false),
        ("(s32) into %ir.a, !alias.scope !32", "(s32) into %ir.b, !noalias !31", true),
    ] {
        let store = |address, operand| {
            format!(
                "FLAT_STORE_DWORD {address}, $vgpr0, 0, 0, implicit $exec, implicit $flat_scr :: (store {operand})"
            )
        };
        for (a, b) in [(first, second), (second, first)] {
            assert_eq!(
                conflict([store("$vgpr2_vgpr3", a), store("$vgpr4_vgpr5", b)]),
                expected,
                "{a} and {b}"
            );
        }
    }
}

#[test]
fn machine_addresses() {
    let global = |offset| {
        format!("GLOBAL_STORE_DWORD $vgpr2_vgpr3, $vgpr0, {offset}, 0, implicit $exec :: (store (s32))")
    };
    let buffer = |scalar, offset| {
        format!(
            "BUFFER_STORE_DWORD_OFFSET $vgpr0, $sgpr0_sgpr1_sgpr2_sgpr3, {scalar}, {offset}, 0, 0, implicit $exec :: (store (s32))"
        )
    };
    let pair =
        "DS_WRITE2_B32_gfx9 $vgpr8, $vgpr0, $vgpr1, 2, 3, 0, implicit $exec :: (store (s64))".to_owned();
    for (lines, expected) in [
        ([lds_write(0), lds_write(4)], false),
        ([lds_write(0), lds_write(3)], true),
        ([lds_write(0), lds_write(4).replace("$vgpr8", "$vgpr6")], true),
        ([pair.clone(), lds_write(4)], false),
        ([pair, lds_write(12)], true),
        ([global(0), global(-4)], false),
        ([lds_write(0), global(0)], false),
        ([lds_write(0), global(0).replace("GLOBAL", "FLAT")], true),
        ([buffer("$sgpr4", 0), buffer("$sgpr4", 4)], false),
        ([buffer("$sgpr4", 0), buffer("$sgpr5", 4)], true),
        ([buffer("4", 0), buffer("0", 4)], true),
        ([buffer("0", 0), global(8)], true),
    ] {
        assert_eq!(conflict(lines.clone()), expected, "{lines:?}");
    }
}

#[test]
fn accesses_described_in_code() {
    let store = |access| Instruction {
        opcode: Opcode::from_name("DS_WRITE_B32"),
        memory: vec![access],
        ..Instruction::default()
    };
    let word = MemoryAccess::store(AddressSpace::LDS, 4);
    let conflict = |a, b| Function::default().may_conflict(&store(a), &store(b));
    assert!(conflict(word, word.at(1, 0)));
    assert!(conflict(word.at(1, 2), word.at(1, 0)));
    assert!(!conflict(word.at(1, 4), word.at(1, 0)));
    assert!(!conflict(word.at(2, 0), word.at(1, 0)));
    assert!(
        store(word.volatile()).is_ordered() && store(word.atomic()).is_ordered() && !store(word).is_ordered()
    );
}

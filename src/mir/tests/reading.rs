//! What the reader makes of good MIR.

use super::{SAMPLE, function_of};
use crate::ir::{Attributes, Function, Instruction, Operand, OperandFlags, Origin, Register, SourceLocation};
use crate::isa::{Bank, Opcode};
use crate::mir::Module;

fn only_function(text: &str) -> Function {
    Module::parse(text).unwrap().functions.remove(0)
}

fn instruction(function: &Function, block: usize, index: usize) -> &Instruction {
    &function.blocks.raw[block].instructions[index]
}

fn successors(function: &Function) -> Vec<Vec<usize>> {
    function.blocks.iter().map(|block| block.successors.iter().map(|id| id.index()).collect()).collect()
}

#[test]
fn name_and_attributes() {
    let function = only_function(SAMPLE);
    assert_eq!(function.name, "größe");
    let expected = Attributes {
        cpu: Some("gfx90a".to_owned()),
        waves_per_eu: Some((2, None)),
        work_group_size: Some((64, 256)),
        agprs: Some(0),
        lds_bytes: 512,
        occupancy: Some(8),
        ..Attributes::default()
    };
    assert_eq!(function.attributes, expected);
}

#[test]
fn classes_come_from_the_list_or_from_any_mention() {
    let function = only_function(SAMPLE);
    let classes: Vec<_> = function.registers.iter().map(|register| (register.bank, register.lanes)).collect();
    let (vgpr, sgpr) = (Bank::Vgpr, Bank::Sgpr);
    assert_eq!(
        classes,
        [(vgpr, 15), (vgpr, 3), (vgpr, 15), (vgpr, 3), (Bank::Agpr, 3), (sgpr, 3), (sgpr, 15)]
    );
    let early = instruction(&function, 1, 0).registers().nth(1).unwrap();
    assert_eq!(early.register, Register::Virtual { id: 4.into(), bank: Bank::Agpr, lanes: 3 });
}

#[test]
fn operands_and_flags() {
    let function = only_function(SAMPLE);
    let add = instruction(&function, 0, 3);
    let (def, implicit) =
        (OperandFlags::DEF | OperandFlags::UNDEF | OperandFlags::SUBREGISTER, OperandFlags::IMPLICIT);
    assert_eq!(
        add.registers().map(|operand| operand.flags).collect::<Vec<_>>(),
        [def, OperandFlags::KILLED, implicit, implicit]
    );
    assert_eq!(
        add.registers().next().unwrap().register,
        Register::Virtual { id: 2.into(), bank: Bank::Vgpr, lanes: 12 }
    );
    assert_eq!((add.immediate(1), add.no_fp_exception), (Some(-1), true));
    assert_eq!(instruction(&function, 1, 1).operands, [Operand::Immediate(5), Operand::Immediate(2)]);
    assert_eq!(instruction(&function, 1, 2).bundled[0].operands[1], Operand::Other);
    assert_eq!(instruction(&function, 1, 2).bundled.len(), 2);

    let early = only_function(&function_of("$vgpr0 = V_MOV_B32_e32 implicit $exec, 7"));
    assert_eq!(instruction(&early, 0, 0).immediate(1), Some(7));
}

#[test]
fn inline_assembly_with_numbers_or_words() {
    let words = SAMPLE
        .replace(
            "9 /* sideeffect mayload */, 10 /* regdef */",
            "sideeffect mayload attdialect, regdef:VGPR_32",
        )
        .replace("9, undef %late, 13", "reguse:AGPR_32, undef %late, imm");
    for function in [SAMPLE, &words].map(only_function) {
        let asm = instruction(&function, 1, 0).inline_asm.as_ref().unwrap();
        assert_eq!((&*asm.text, &*asm.arguments), ("v_mov_b32 $0, $1\n\ts_nop $2", &[3, 5, 7][..]));
        assert_eq!((asm.side_effects, asm.may_load, asm.may_store), (true, true, false));
    }
}

#[test]
fn successors_are_listed_or_inferred() {
    assert_eq!(successors(&only_function(SAMPLE)), [vec![2, 1], vec![1], vec![]]);
    let listed = "S_NOP 0\nbb.1:\nsuccessors: %bb.2(0x1), %bb.1.x(1)\nbb.2:\nsuccessors:\nbb.3:";
    assert_eq!(successors(&only_function(&function_of(listed))), [vec![1], vec![2, 1], vec![], vec![]]);
}

#[test]
fn a_phi_stays_first_and_its_blocks_are_no_successors() {
    let function = only_function(&function_of("bb.0:\nbb.1:\n%1:sreg_32 = PHI undef %1, %bb.0\nS_ENDPGM 0"));
    assert!(instruction(&function, 1, 0).is_boundary());
    assert_eq!(successors(&function), [vec![1], vec![]]);
}

#[test]
fn places_in_the_text_and_in_the_source() {
    let module = Module::parse(SAMPLE).unwrap();
    let at = |file: &str, line, column| SourceLocation { file: file.into(), line, column };
    let origin = Origin::from_usize;
    assert_eq!((module.line_of_function(0), module.line_of(0, origin(0))), (17, 32));
    assert!(
        module.text_of(0, origin(3)).starts_with("undef %2")
            && module.text_of(0, origin(3)).ends_with("$exec")
    );
    assert_eq!(module.source_location(0, origin(0)), None);
    assert_eq!(
        module.source_frames(0, origin(1)),
        [at("/include/gpu.h", 71, 2), at("/src/kernel.hip", 8, 13)]
    );
    assert_eq!(module.source_location(0, origin(1)), Some(at("/src/kernel.hip", 8, 13)));
    assert_eq!(module.source_location(0, origin(2)), Some(at("/src/kernel.hip", 9, 0)));
}

#[test]
fn unknown_opcodes_are_named_once() {
    let text = function_of("V_NEW 1\nS_NOP 0\nS_NEWER\nV_NEW 2");
    let module = Module::parse(&text).unwrap();
    assert_eq!(module.unknown_opcodes().collect::<Vec<_>>(), [("V_NEW", 4), ("S_NEWER", 6)]);
    assert_eq!(instruction(&module.functions[0], 0, 1).opcode, Some(Opcode::S_NOP));
}

#[test]
fn files_as_people_save_them_read_alike_and_come_back() {
    let variants = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace("  ", "\t"),
        SAMPLE.replace(" = ", "\t=\t").replace("implicit ", "implicit\t").replace(" %", "\t%"),
        SAMPLE.replace(":vgpr_32", " : vgpr_32"),
        SAMPLE.replace('\n', "  \n"),
        SAMPLE.replace('\n', "\n\n"),
        SAMPLE.replace("\nbody", "\n# why\nbody").replace("\n  bb.3", "\n# why\n  bb.3"),
        SAMPLE.replace("\\C3\\A4\",", "ä\","),
        SAMPLE.trim_end().to_owned(),
        SAMPLE.replace("...\n", ""),
        format!("{SAMPLE}---\n========== SCHEDULING DAG ==========\nregion 0 0\n"),
    ];
    let clean = format!("{:?}", only_function(SAMPLE));
    for text in variants {
        assert_eq!(format!("{:?}", only_function(&text)), clean, "{text}");
        assert_eq!(Module::parse(&text).unwrap().write(), text);
    }
}

#[test]
fn cycles_and_deep_nesting_cost_nothing() {
    let nested = "[1 x ".repeat(50_000) + "i8" + &"]".repeat(50_000);
    let text = SAMPLE
        .replace("scope: !3)\n...", "scope: !6, inlinedAt: !5)\n...")
        .replace("float, ptr addrspace(1) %in", &format!("{nested}, ptr addrspace(1) %next"))
        .replace("(DW_OP_constu, 1)", &nested);
    let module = Module::parse(&text).unwrap();
    assert_eq!(module.source_location(0, 1.into()).unwrap().line, 71);
    let function = &module.functions[0];
    assert!(function.may_conflict(instruction(function, 0, 1), instruction(function, 2, 1)));
    let clean = only_function(SAMPLE);
    assert!(!clean.may_conflict(instruction(&clean, 0, 1), instruction(&clean, 2, 1)));
}

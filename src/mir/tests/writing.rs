//! Only what a pass changed is written anew.

use super::{SAMPLE, function_of};
use crate::ir::{Function, Instruction, Operand, OperandFlags, Register, RegisterOperand, VirtualRegister};
use crate::isa::{Opcode, PhysicalRegister};
use crate::mir::Module;

fn edited(text: &str, edit: impl FnOnce(&mut Function)) -> String {
    let mut module = Module::parse(text).unwrap();
    edit(&mut module.functions[0]);
    module.write()
}

fn code(function: &mut Function, block: usize) -> &mut Vec<Instruction> {
    &mut function.blocks.raw[block].instructions
}

fn register(instruction: &mut Instruction, index: usize) -> &mut RegisterOperand {
    let Operand::Register(register) = &mut instruction.operands[index] else { panic!("not a register") };
    register
}

fn nop(count: i64) -> Instruction {
    Instruction {
        opcode: Some(Opcode::S_NOP),
        operands: vec![Operand::Immediate(count)],
        ..Instruction::default()
    }
}

#[test]
fn a_last_line_that_moves_leaves_the_file_with_a_newline() {
    // Without it, the move that lacks its `implicit $exec` would seem cut off.
    let [head, short, last] = ["name: f\nbody: |\n  bb.0:\n", "    $vgpr0 = V_MOV_B32_e32 0", "    S_NOP 0"];
    let text = format!("{head}{short}\n{last}");
    assert_eq!(edited(&text, |_| {}), text);
    let reversed = edited(&text, |function| code(function, 0).reverse());
    assert_eq!(reversed, format!("{head}{last}\n{short}\n"));
    Module::parse(&reversed).unwrap();
}

#[test]
fn comments_go_with_their_instruction() {
    let text = function_of("bb.0:\n; top\nS_NOP 0 ; zero\n; one\nS_NOP 1\nS_NOP 2\n; end");
    let reversed = function_of("bb.0:\n; top\nS_NOP 2\n; one\nS_NOP 1\nS_NOP 0 ; zero\n; end");
    assert_eq!(edited(&text, |function| code(function, 0).reverse()), reversed);
    let removed = function_of("bb.0:\n; top\n; zero\n; one\nS_NOP 2\n; end");
    assert_eq!(edited(&text, |function| _ = code(function, 0).drain(..2)), removed);
    let repeated = function_of("bb.0:\n; top\nS_NOP 0 ; zero\n; one\nS_NOP 1\nS_NOP 2\nS_NOP 1\n; end");
    assert_eq!(edited(&text, |function| code(function, 0).extend_from_within(1..2)), repeated);
}

#[test]
fn no_blank_line_parts_padding_from_its_instruction() {
    let text = function_of("bb.0:\nS_NOP 0\n\nS_NOP 1\n\nS_NOP 2");
    let padded = function_of("bb.0:\nS_NOP 0\nS_NOP 7\nS_NOP 1\n\nS_NOP 2");
    assert_eq!(edited(&text, |function| code(function, 0).insert(1, nop(7))), padded);
}

#[test]
fn line_endings_are_kept() {
    let file =
        |lines: &str| format!("name: f\r\nbody: |\r\n  bb.0:\r\n    {}", lines.replace('\n', "\r\n    "));
    let text = file("S_NOP 0\nS_NOP 1");
    assert_eq!(edited(&text, |function| code(function, 0).reverse()), file("S_NOP 1\nS_NOP 0") + "\r\n");
    assert_eq!(
        edited(&text, |function| code(function, 0).push(nop(2))),
        file("S_NOP 0\nS_NOP 1\nS_NOP 2") + "\r\n"
    );
}

#[test]
fn flags_registers_and_occupancy_are_patched_in_place() {
    let written = edited(SAMPLE, |function| {
        function.attributes.occupancy = Some(10);
        let code = code(function, 0);
        register(&mut code[0], 1).flags |= OperandFlags::KILLED;
        code[2].operands[0] = Operand::Other;
        register(&mut code[3], 0).flags ^= OperandFlags::UNDEF | OperandFlags::DEAD;
        register(&mut code[3], 2).flags -= OperandFlags::KILLED;
        register(&mut code[4], 1).flags ^= OperandFlags::UNDEF | OperandFlags::KILLED;
    });
    let expected = SAMPLE
        .replace("occupancy:       8", "occupancy:       10")
        .replace("COPY $vgpr0", "COPY killed $vgpr0")
        .replace("DBG_VALUE %value", "DBG_VALUE $noreg")
        .replace("undef %2.sub1", "dead %2.sub1")
        .replace("killed %value", "%value")
        .replace("implicit undef $scc", "implicit killed $scc");
    assert_eq!(written, expected);
}

#[test]
fn a_copy_gets_a_fresh_number_and_no_class_is_lost() {
    let text = function_of(
        "bb.0:\n%4000000000:sreg_64 = IMPLICIT_DEF\nbb.1:\n%1:sreg_32 = COPY %4000000000.sub0\nKILL %4000000000",
    );
    let written = edited(&text, |function| {
        let id =
            function.registers.push(VirtualRegister { copy_of: Some(0.into()), ..function.registers.raw[0] });
        let moved = code(function, 0).remove(0);
        let code = code(function, 1);
        code.insert(0, moved);
        for (index, instruction) in code.iter_mut().enumerate().take(2) {
            if let Register::Virtual { id: old, .. } = &mut register(instruction, index).register {
                *old = id;
            }
        }
    });
    let expected =
        "bb.0:\nbb.1:\n%2:sreg_64 = IMPLICIT_DEF\n%1:sreg_32 = COPY %2.sub0\nKILL %4000000000:sreg_64";
    assert_eq!(written, function_of(expected));
}

#[test]
fn new_instructions_are_printed_inside_bundles_and_empty_blocks() {
    let text = function_of("bb.0:\nbb.1:\n  BUNDLE { S_NOP 0\n    S_NOP 1\n  }");
    let written = edited(&text, |function| {
        let operand = |name, flags| {
            let register = Register::Physical(PhysicalRegister::from_name(name).unwrap());
            Operand::Register(RegisterOperand { register, flags })
        };
        let operands = vec![
            operand("vgpr1", OperandFlags::DEF),
            operand("vgpr1", OperandFlags::UNDEF),
            operand("exec", OperandFlags::IMPLICIT),
        ];
        code(function, 0).push(Instruction { opcode: Some(Opcode::V_MOV_B32_E32), operands, ..nop(0) });
        code(function, 1)[0].bundled.insert(1, nop(7));
    });
    let expected = "bb.0:\n  $vgpr1 = V_MOV_B32_e32 undef $vgpr1, implicit $exec\nbb.1:\n  BUNDLE { S_NOP 0\n    S_NOP 7\n    S_NOP 1\n  }";
    assert_eq!(written, function_of(expected));
}

#[test]
fn any_shuffle_reads_back_as_it_was_made_with_every_comment() {
    let mut rng = fastrand::Rng::with_seed(1);
    let opcodes = |function: &Function| -> Vec<Vec<_>> {
        let members = |block: &crate::ir::Block| {
            block.instructions.iter().flat_map(Instruction::members).map(|member| member.opcode).collect()
        };
        function.blocks.iter().map(members).collect()
    };
    for _ in 0..500 {
        let mut module = Module::parse(SAMPLE).unwrap();
        let function = &mut module.functions[0];
        let mut all: Vec<_> =
            function.blocks.iter_mut().flat_map(|block| block.instructions.drain(..)).collect();
        rng.shuffle(&mut all);
        all.truncate(rng.usize(..=all.len()));
        all.into_iter().for_each(|instruction| code(function, rng.usize(..3)).push(instruction));
        let written = module.write();
        assert_eq!(opcodes(&Module::parse(&written).unwrap().functions[0]), opcodes(&module.functions[0]));
        assert_eq!(written.matches("; ").count(), SAMPLE.matches("; ").count(), "{written}");
    }
}

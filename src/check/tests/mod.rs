//! Each rule of the checker: a schedule that breaks it, and the nearest one that does not.

mod random;

use super::Fault::{self, *};
use crate::ir::{
    AddressSpace, BlockId, Function, Instruction, MemoryAccess, Operand, OperandFlags, Register,
    RegisterOperand, VirtualRegister,
};
use crate::isa::{Opcode, OperandName};
use crate::mir::Module;

const MOV: &str = "%0:vgpr_32 = V_MOV_B32_e32 1, implicit $exec";
const USE: &str = "%1:vgpr_32 = V_MOV_B32_e32 %0, implicit $exec";
const LOAD: &str = "%0:vgpr_32 = DS_READ_B32_gfx9 %9:vgpr_32, 0, 0, implicit $exec";
const STORE: &str = "DS_WRITE_B32_gfx9 %9:vgpr_32, %9, 0, 0, implicit $exec";
const OTHER_STORE: &str = "DS_WRITE_B32_gfx9 %9:vgpr_32, %9, 1, 0, implicit $exec";
const SCALAR: &str = "%2:sreg_32 = S_MOV_B32 0";

/// A function whose blocks have these successors and lines. An LDS access touches the object that its offset numbers.
fn function(blocks: &[(&[usize], &[&str])]) -> Function {
    let mut text = String::from("---\nname: test\nbody: |\n");
    for (number, (_, lines)) in blocks.iter().enumerate() {
        text += &format!("  bb.{number}:\n    {}\n", lines.join("\n    "));
    }
    let mut function =
        Module::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}")).functions.remove(0);
    for (block, (successors, _)) in function.blocks.iter_mut().zip(blocks) {
        block.successors = successors.iter().copied().map(BlockId::new).collect();
        for instruction in &mut block.instructions {
            if let Some(object) = object(instruction) {
                let access = if instruction.may_store() { MemoryAccess::store } else { MemoryAccess::load };
                instruction.memory = vec![access(AddressSpace::LDS, 4).at(object as u32, 0)];
            }
        }
    }
    function
}

fn object(instruction: &Instruction) -> Option<usize> {
    Some(instruction.immediate(instruction.operand_index(OperandName::Offset)?)? as usize)
}

fn cpu() -> crate::Cpu {
    "gfx942".parse().unwrap()
}

fn faults(before: &Function, after: &Function) -> Vec<Fault> {
    let mut faults: Vec<_> =
        super::function(before, after, cpu()).err().iter().flatten().map(|each| each.fault).collect();
    faults.dedup();
    faults
}

/// The faults of one block in another order, after `edit` has seen it in that order.
fn edited(lines: &[&str], order: &[usize], edit: impl FnOnce(&mut [Instruction])) -> Vec<Fault> {
    let before = function(&[(&[], lines)]);
    let mut after = before.clone();
    after.blocks[0].instructions =
        order.iter().map(|&index| before.blocks[0].instructions[index].clone()).collect();
    edit(&mut after.blocks[0].instructions);
    faults(&before, &after)
}

fn swapped(first: &str, second: &str) -> Vec<Fault> {
    edited(&[first, second], &[1, 0], |_| {})
}

fn registers(instruction: &mut Instruction) -> impl Iterator<Item = &mut RegisterOperand> {
    instruction.operands.iter_mut().filter_map(|operand| match operand {
        Operand::Register(register) => Some(register),
        _ => None,
    })
}

fn toggle(instruction: &mut Instruction, register: usize, flag: OperandFlags) {
    registers(instruction).nth(register).unwrap().flags.toggle(flag);
}

/// Sinks an instruction. Places are a block and an index.
fn sink(before: &Function, from: (usize, usize), to: (usize, usize)) -> Function {
    let mut after = before.clone();
    let instruction = after.blocks[from.0].instructions.remove(from.1);
    after.blocks[to.0].instructions.insert(to.1, instruction);
    after
}

/// Copies an instruction, and makes the whole of the block that it goes to read the copy.
fn copy(before: &Function, from: (usize, usize), to: (usize, usize)) -> Function {
    let mut after = before.clone();
    let mut instruction = after.blocks[from.0].instructions[from.1].clone();
    let Some(Register::Virtual { id: old, .. }) = instruction.registers().next().map(|first| first.register)
    else {
        return after;
    };
    let fresh = after.registers.push(VirtualRegister { copy_of: Some(old), ..after.registers[old] });
    let block = &mut after.blocks[to.0].instructions;
    let reads = block.iter_mut().flat_map(registers).filter(|operand| !operand.is_def());
    for operand in reads.chain(registers(&mut instruction).take(1)) {
        match &mut operand.register {
            Register::Virtual { id, .. } if *id == old => *id = fresh,
            _ => {}
        }
    }
    block.insert(to.1, instruction);
    after
}

/// The faults of sinking the first of `top` over a diamond with `side` on one arm, to just above [`USE`].
fn sunk_over(top: &[&str], side: &[&str]) -> Vec<Fault> {
    let before = function(&[(&[1, 2], top), (&[2], side), (&[], &[USE])]);
    faults(&before, &sink(&before, (0, 0), (2, 0)))
}

#[test]
fn nothing_is_lost_added_or_changed() {
    assert_eq!(edited(&[MOV, SCALAR], &[1, 0], |_| {}), []);
    assert_eq!(edited(&[MOV, SCALAR], &[0], |_| {}), [Lost]);
    assert_eq!(edited(&[MOV, SCALAR], &[0, 1, 1], |_| {}), [Added]);
    assert_eq!(edited(&[MOV], &[0], |code| code[0].origin = None), [Added, Lost]);
    assert_eq!(edited(&[MOV], &[0], |code| code[0].operands[1] = Operand::Immediate(2)), [Changed]);
    assert_eq!(edited(&[MOV], &[0], |code| code[0].opcode = Some(Opcode::COPY)), [Changed]);
    assert_eq!(edited(&[LOAD], &[0], |code| code[0].memory.clear()), [Changed]);
    assert_eq!(edited(&[MOV, USE], &[0, 1], |code| toggle(&mut code[1], 1, OperandFlags::UNDEF)), [Changed]);
    assert_eq!(faults(&function(&[(&[0], &[MOV])]), &function(&[(&[], &[MOV])])), [Shape]);
}

#[test]
fn boundaries_and_masks_hold() {
    for wall in ["S_SETPRIO 1", "SCHED_BARRIER 0", "$exec_lo = S_MOV_B32 0", "NOT_AN_OPCODE", "S_ENDPGM 0"] {
        assert!(swapped(SCALAR, wall).iter().any(|fault| matches!(fault, Boundary | SchedBarrier)), "{wall}");
        assert_eq!(swapped(wall, "SCHED_GROUP_BARRIER 8, 1, 0"), [Boundary], "{wall}");
    }
    assert_eq!(swapped(MOV, "SCHED_BARRIER 4"), [SchedBarrier]);
    assert_eq!(swapped("SCHED_BARRIER 512", LOAD), [SchedBarrier]);
    for (line, mask) in [(MOV, 1), (MOV, 2), (SCALAR, 4), (LOAD, 128), (LOAD, 256)] {
        assert_eq!(swapped(line, &format!("SCHED_BARRIER {mask}")), [], "{line} and {mask}");
    }
    assert_eq!(swapped(STORE, "SCHED_GROUP_BARRIER 512, 1, 0"), []);
}

#[test]
fn memory_keeps_its_order() {
    let add = "%3:vgpr_32 = V_ADD_F32_e32 0, %9:vgpr_32, implicit $mode, implicit $exec";
    assert_eq!(swapped(LOAD, STORE), [Memory]);
    assert_eq!(swapped(STORE, LOAD), [Memory]);
    assert_eq!(swapped(STORE, STORE), [Memory]);
    assert_eq!(swapped(LOAD, OTHER_STORE), []);
    for other in [LOAD, STORE, add, "S_BARRIER"] {
        assert_eq!(swapped(other, "ATOMIC_FENCE 5, 2"), [OrderedMemory], "{other}");
    }
    assert_eq!(swapped(&add.replace("= ", "= nofpexcept "), "S_BARRIER"), []);
}

#[test]
fn reads_see_the_same_writers() {
    assert_eq!(swapped(MOV, USE), [Value]);
    assert_eq!(swapped(USE, MOV), [Value]);
    assert_eq!(swapped(MOV, MOV), [FinalValue]);
    assert_eq!(swapped("$vcc_hi = S_MOV_B32 0", "%0:sreg_64 = COPY $vcc"), [Value]);
    assert_eq!(swapped("$vcc_hi = S_MOV_B32 0", "%0:sreg_32 = COPY $vcc_lo"), []);
    assert_eq!(swapped("$sgpr_null = S_MOV_B32 0", "%0:sreg_32 = COPY $sgpr_null"), []);
    assert_eq!(swapped("%0.sub0:sreg_64 = S_MOV_B32 0", "%1:sreg_32 = COPY %0.sub1"), []);
}

#[test]
fn dead_writes_clobber() {
    let not = |to| format!("%{to}:sreg_32 = S_NOT_B32 0, implicit-def dead $scc");
    let lines = ["S_CMP_EQ_U32 0, 0, implicit-def $scc", "%0:sreg_32 = COPY $scc", &not(1), &not(2)];
    assert_eq!(edited(&lines, &[0, 1, 3, 2], |_| {}), []);
    assert_eq!(edited(&lines, &[0, 2, 1, 3], |_| {}), [Value]);
}

#[test]
fn undef_moves_to_the_first_write() {
    let lines =
        ["undef %0.sub0:sreg_64 = S_MOV_B32 0", "%0.sub1:sreg_64 = S_MOV_B32 1", "%1:sreg_64 = COPY %0"];
    let toggled = |which: &[usize]| {
        edited(&lines, &[1, 0, 2], |code| {
            which.iter().for_each(|&at| toggle(&mut code[at], 0, OperandFlags::UNDEF))
        })
    };
    assert_eq!(toggled(&[0, 1]), []);
    assert_eq!(toggled(&[0]), [Value, FinalValue]);
    assert_eq!(toggled(&[1]), [MissingUndef]);
}

#[test]
fn a_register_that_its_undef_write_reads_comes_into_the_block() {
    let toggled = |source: &str, which: &[usize]| {
        let lines = [&format!("undef %0.sub0:sreg_64 = COPY {source}"), "%0.sub1:sreg_64 = S_MOV_B32 1"];
        edited(&lines, &[1, 0], |code| {
            which.iter().for_each(|&at| toggle(&mut code[at], 0, OperandFlags::UNDEF))
        })
    };
    assert_eq!(toggled("%0.sub0", &[1]), []);
    assert_eq!(toggled("%0.sub0", &[0, 1]), [Value]);
    assert_eq!(toggled("undef %0.sub0", &[1]), [MissingUndef]);
}

#[test]
fn one_undef_speaks_for_all_writes_of_an_instruction() {
    for [first, second] in [["undef", ""], ["", "undef"]] {
        let both = format!("INLINEASM &\"\", 0, 10, def {first} %0.sub0:sreg_64, 10, def {second} %0.sub1");
        let lines = [&both, SCALAR, "%1:sreg_64 = COPY %0"];
        assert_eq!(edited(&lines, &[1, 0, 2], |_| {}), [], "{both}");
        let without = |code: &mut [Instruction]| {
            registers(&mut code[1]).for_each(|write| write.flags.remove(OperandFlags::UNDEF));
        };
        assert_eq!(edited(&lines, &[1, 0, 2], without), [MissingUndef], "{both}");
    }
}

#[test]
fn a_bundled_sched_barrier_holds_and_hides_nothing() {
    assert_eq!(
        swapped(MOV, &format!("BUNDLE {{\n    SCHED_BARRIER 4\n    {SCALAR}\n    }}")),
        [SchedBarrier]
    );
    assert_eq!(swapped(LOAD, "SCHED_BARRIER 128 {\n    ATOMIC_FENCE 5, 2\n    }"), [OrderedMemory]);
}

#[test]
fn killed_and_dead_are_true() {
    let lines = [MOV, USE, "%2:vgpr_32 = COPY killed %0"];
    assert_eq!(edited(&lines, &[0, 2, 1], |_| {}), [EndedEarly]);
    assert_eq!(edited(&lines, &[0, 2, 1], |code| toggle(&mut code[1], 1, OperandFlags::KILLED)), []);
    assert_eq!(edited(&lines, &[0, 1, 2], |code| toggle(&mut code[0], 0, OperandFlags::DEAD)), [EndedEarly]);
    for (later, expected) in [(USE, &[EndedEarly][..]), (SCALAR, &[])] {
        let before = function(&[(&[1], &[MOV]), (&[], &[later])]);
        let mut after = before.clone();
        toggle(&mut after.blocks[0].instructions[0], 0, OperandFlags::DEAD);
        assert_eq!(faults(&before, &after), expected);
    }
}

#[test]
fn debug_values_name_their_value_or_nothing() {
    let lines = [MOV, "DBG_VALUE %0, $noreg", SCALAR];
    assert_eq!(edited(&lines, &[0, 2, 1], |_| {}), []);
    assert_eq!(edited(&lines, &[1, 0, 2], |_| {}), [Value]);
    assert_eq!(edited(&lines, &[1, 0, 2], |code| code[0].operands[0] = Operand::Other), []);
}

#[test]
fn a_sunk_load_passes_no_barrier_or_store() {
    assert_eq!(sunk_over(&[LOAD], &[OTHER_STORE]), []);
    assert_eq!(sunk_over(&[LOAD], &[STORE]), [Memory]);
    assert_eq!(sunk_over(&[LOAD, STORE], &[]), [Memory]);
    // Neither of these loads or stores.
    assert_eq!(sunk_over(&[LOAD], &["S_BARRIER"]), [OrderedMemory]);
    assert_eq!(sunk_over(&[LOAD], &["ATOMIC_FENCE 5, 2"]), [OrderedMemory]);
    assert_eq!(sunk_over(&[MOV], &["S_BARRIER"]), []);
    let looping = function(&[(&[1], &[LOAD]), (&[1, 2], &[USE, STORE]), (&[], &[])]);
    assert_eq!(faults(&looping, &sink(&looping, (0, 0), (1, 0))), [Memory]);
}

#[test]
fn a_sunk_instruction_keeps_its_inputs() {
    let convert = "%0:vgpr_32 = nofpexcept V_CVT_F32_I32_e32 %2:sreg_32, implicit $mode, implicit $exec";
    assert_eq!(sunk_over(&[convert], &[]), []);
    for write in [SCALAR, "$exec = S_MOV_B64 -1", "S_DENORM_MODE 0, implicit-def $mode, implicit $mode"] {
        assert_eq!(sunk_over(&[convert], &[write]), [InputChanged], "{write}");
    }
    assert_eq!(sunk_over(&["%0:vgpr_32 = COPY %2:sreg_32"], &["$exec = S_MOV_B64 -1"]), [InputChanged]);
    assert_eq!(sunk_over(&["%0:sreg_32 = S_MOV_B32 0"], &["$exec = S_MOV_B64 -1"]), []);
    assert_eq!(sunk_over(&[convert], &["%3:sreg_32 = COPY killed %2"]), [EndedEarly]);
}

#[test]
fn only_pure_sole_writers_move() {
    assert_eq!(sunk_over(&["%0:sreg_32 = V_READFIRSTLANE_B32 %9:vgpr_32, implicit $exec"], &[]), [Immovable]);
    assert_eq!(sunk_over(&[STORE, MOV], &[]), [Immovable]);
    assert!(sunk_over(&[MOV], &[MOV]).contains(&Immovable));
    assert!(sunk_over(&["%0:sreg_32 = S_NOT_B32 0, implicit-def $scc"], &[]).contains(&Immovable));
}

#[test]
fn a_move_clobbers_no_live_register() {
    let top = ["%0:sreg_32 = S_NOT_B32 0, implicit-def dead $scc", "S_CMP_EQ_U32 0, 0, implicit-def $scc"];
    for (last, expected) in [("%3:sreg_32 = COPY $scc", &[FinalValue][..]), (SCALAR, &[])] {
        let before = function(&[(&[1], &top), (&[2], &[USE]), (&[], &[last])]);
        assert_eq!(faults(&before, &sink(&before, (0, 0), (1, 0))), expected);
    }
}

#[test]
fn a_moved_result_reaches_every_reader() {
    let before =
        function(&[(&[1, 2], &[MOV]), (&[2], &[USE]), (&[], &["%3:vgpr_32 = COPY %0", "S_ENDPGM 0"])]);
    assert_eq!(faults(&before, &sink(&before, (0, 0), (1, 0))), [Value]);
    assert_eq!(faults(&before, &copy(&before, (0, 0), (1, 0))), []);
    assert_eq!(faults(&before, &copy(&before, (0, 0), (1, 1))), [Value]);
    let mut copied = copy(&copy(&before, (0, 0), (1, 0)), (0, 0), (2, 0));
    copied.blocks[0].instructions.clear();
    assert_eq!(faults(&before, &copied), []);
    assert_eq!(faults(&before, &sink(&before, (1, 0), (2, 0))), [Misplaced]);
    assert_eq!(faults(&before, &sink(&before, (2, 0), (0, 1))), [Misplaced]);
}

#[test]
fn a_violation_names_its_instructions() {
    let before = function(&[(&[], &[LOAD, STORE])]);
    let violation = &super::function(&before, &sink(&before, (0, 0), (0, 1)), cpu()).unwrap_err()[0];
    let origins = [1, 0].map(|index| before.blocks[0].instructions[index].origin.unwrap());
    assert_eq!((violation.block, &violation.origins[..]), (BlockId::new(0), &origins[..]));
    assert_eq!(
        violation.to_string(),
        "DS_WRITE_B32_gfx9 passed DS_READ_B32_gfx9, which may touch the same memory"
    );
}

//! The interface, driven by a compiler that is a few tables.

use std::ffi::c_void;

use super::changes::Changes;
use super::types::*;
use super::{aliases, read, wavesched_accepts, wavesched_open, wavesched_schedule};
use crate::ir::{
    AddressSpace, Block, Function, Instruction, MemoryAccess, Operand, OperandFlags, Origin, Register,
    VirtualId, VirtualRegister,
};
use crate::isa::Opcode;
use crate::mir::Module;

const OPCODES: [&str; 4] = ["IMPLICIT_DEF", "COPY", "V_FROM_THE_FUTURE", "S_WAITCNT_soft"];
const CLASSES: [&str; 2] = ["VGPR_32", "Quantum_32"];

#[derive(Default)]
struct Heard {
    messages: Vec<(MessageKind, String)>,
    applied: bool,
}

fn text(text: &str) -> Text<'_> {
    Text::new(text.as_bytes())
}

fn compiler(heard: &mut Heard) -> Compiler<'static> {
    extern "C" fn name(_: *mut c_void, kind: NameKind, number: u32) -> Text<'static> {
        text(if kind == NameKind::Opcode { OPCODES[number as usize] } else { CLASSES[number as usize] })
    }
    extern "C" fn opcode(_: *mut c_void, name: Text) -> u32 {
        OPCODES.iter().position(|known| *known == name.text()).map_or(NONE, |number| number as u32)
    }
    extern "C" fn may_alias(_: *mut c_void, _: u32, _: u32) -> bool {
        true
    }
    extern "C" fn tell(context: *mut c_void, kind: MessageKind, _: u32, message: Text) {
        // SAFETY: the context is the `Heard` below, which outlives the call.
        unsafe { &mut *context.cast::<Heard>() }.messages.push((kind, message.text().into_owned()));
    }
    extern "C" fn apply(context: *mut c_void, _: &RawChanges) {
        // SAFETY: as above.
        unsafe { &mut *context.cast::<Heard>() }.applied = true;
    }
    Compiler { context: std::ptr::from_mut(heard).cast(), name, opcode, may_alias, tell, apply }
}

fn target<'a>(cpu: &'a str, strategy: &'a str) -> RawTarget<'a> {
    RawTarget { cpu: text(cpu), features: text(""), strategy: text(strategy) }
}

/// `%0 = IMPLICIT_DEF` in one block, and `%1 = OPCODE %0` in the next.
fn with_function<T>(opcode: u32, class: u32, operands: usize, work: impl FnOnce(&RawFunction) -> T) -> T {
    let register = |value, flags| RawOperand { value, subregister: 0, kind: operand_kind::VIRTUAL, flags };
    let instruction = |opcode, operands| RawInstruction {
        assembly: Text::NULL,
        fence: Text::NULL,
        opcode,
        operands,
        accesses: 0,
        is_bundled: false,
        is_boundary: false,
        no_fp_exception: false,
    };
    work(&RawFunction {
        name: text("kernel"),
        target: target("gfx942", ""),
        attributes: text(r#"nounwind "amdgpu-waves-per-eu"="2,4""#),
        blocks: List::new(&[
            RawBlock { number: 7, instructions: 1, successors: 1 },
            RawBlock { number: 3, instructions: 1, successors: 0 },
        ]),
        successors: List::new(&[3]),
        instructions: List::new(&[instruction(0, 1), instruction(opcode, 2)]),
        operands: List::new(&[register(0, 1), register(1, 1), register(0, 0)][..operands]),
        accesses: List::new(&[]),
        classes: List::new(&[class; 2]),
        lds_bytes: 0,
        occupancy: 0,
        is_allocated: false,
    })
}

fn schedule(opcode: u32, class: u32, operands: usize) -> (bool, Vec<String>) {
    let (session, mut heard) = (wavesched_open(&RawOptions::default()), Heard::default());
    let done = with_function(opcode, class, operands, |raw| {
        wavesched_schedule(&session, raw, &compiler(&mut heard))
    });
    assert!(!heard.applied, "there is nothing to reorder");
    let warnings = heard.messages.into_iter().filter(|message| message.0 == MessageKind::Warning);
    (done, warnings.map(|message| message.1).collect())
}

#[test]
fn an_unknown_opcode_is_a_warning() {
    assert_eq!(schedule(1, 0, 3), (true, vec![]));
    assert_eq!(
        schedule(2, 0, 3),
        (true, vec!["unknown opcode V_FROM_THE_FUTURE: nothing is moved past it".into()])
    );
}

#[test]
fn an_unknown_class_leaves_the_function_to_the_compiler() {
    let warning = "`kernel` is left to LLVM's scheduler: unknown register class `quantum_32`";
    assert_eq!(schedule(1, 1, 3), (false, vec![warning.into()]));
}

#[test]
fn a_panic_stays_inside() {
    let (done, warnings) = schedule(1, 0, 2);
    assert!(
        !done && warnings[0].ends_with("internal error: the counts agree with the lists"),
        "{warnings:?}"
    );
}

#[test]
fn only_modelled_cpus_and_our_strategies_are_accepted() {
    let session = wavesched_open(&RawOptions::default());
    let overriding = wavesched_open(&RawOptions { strategy: strategy::COEXEC, ..RawOptions::default() });
    assert!(wavesched_accepts(&session, &target("gfx942", "coexec")));
    assert!(!wavesched_accepts(&session, &target("gfx1030", "")));
    assert!(!wavesched_accepts(&session, &target("gfx942", "max-ilp")));
    assert!(wavesched_accepts(&overriding, &target("gfx942", "max-ilp")));
}

#[test]
fn a_copy_is_a_second_placement_with_its_registers_edited() {
    with_function(1, 0, 3, |raw| {
        let mut heard = Heard::default();
        let compiler = compiler(&mut heard);
        let input = read::function(raw, &compiler).unwrap().0;
        let mut function = input.clone();
        assert_eq!(function.attributes.waves_per_eu, Some((2, Some(4))));
        assert_eq!(function.blocks.raw[0].successors, [1]);
        assert!(!Changes::between(&input, &function, &compiler).unwrap().changes_anything);

        let old = VirtualId::new(0);
        let new = function.registers.push(VirtualRegister { copy_of: Some(old), ..function.registers[old] });
        let copy = function.blocks.raw[0].instructions[0].clone();
        let block = &mut function.blocks.raw[1].instructions;
        block.insert(0, copy);
        for operand in block.iter_mut().flat_map(|instruction| &mut instruction.operands) {
            if let Operand::Register(operand) = operand
                && let Register::Virtual { id, .. } = &mut operand.register
                && *id == old
            {
                *id = new;
            }
        }
        let changes = Changes::between(&input, &function, &compiler).unwrap();
        let lent = changes.lend();
        assert_eq!((lent.placements.items(), lent.block_sizes.items()), (&[0, 0, 1][..], &[1, 2][..]));
        assert_eq!(lent.new_registers.items(), [0]);
        let renamed = |placement, operand, flags| Edit {
            placement,
            operand,
            virtual_register: 2,
            flags,
            is_cleared: false,
        };
        assert_eq!(lent.edits.items(), [renamed(1, 0, OperandFlags::DEF.bits()), renamed(2, 1, 0)]);

        function.blocks.raw[1].instructions[0].origin = None;
        assert!(Changes::between(&input, &function, &compiler).is_err());
    });
}

#[test]
fn a_new_instruction_needs_an_opcode_that_the_compiler_has() {
    let with_added = |name| {
        with_function(1, 0, 3, |raw| {
            let mut heard = Heard::default();
            let compiler = compiler(&mut heard);
            let input = read::function(raw, &compiler).unwrap().0;
            let mut function = input.clone();
            let (opcode, operands) = (Opcode::from_name(name), vec![Operand::Immediate(112)]);
            function.blocks.raw[0].instructions.push(Instruction {
                opcode,
                operands,
                ..Instruction::default()
            });
            Changes::between(&input, &function, &compiler)
        })
    };
    let changes = with_added("S_WAITCNT_soft").unwrap();
    assert_eq!(changes.lend().placements.items(), [0, NONE, 1]);
    assert_eq!(changes.lend().additions.items(), [Addition { immediate: 112, opcode: 3 }]);
    assert!(changes.changes_anything && with_added("S_NOP").is_err());
}

/// Why the change from the lines `before` to the lines `after` cannot be stated, if it cannot.
fn refusal(before: &str, after: &str) -> Option<String> {
    let [before, after] = [before, after].map(|lines| {
        let text =
            format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n  bb.1:\n", lines.replace("; ", "\n    "));
        let mut function = Module::parse(&text).unwrap().functions.remove(0);
        let mut origins = (0..).map(Origin::new);
        for head in &mut function.blocks.raw[0].instructions {
            head.origin = origins.next();
            head.bundled.iter_mut().for_each(|member| member.origin = origins.next());
        }
        function
    });
    let changes = Changes::between(&before, &after, &compiler(&mut Heard::default()));
    changes.err().map(|refusal| refusal.to_string())
}

#[test]
fn a_change_that_cannot_be_stated_is_refused() {
    let bundle = "BUNDLE {; S_NOP 0; }; S_NOP 0";
    for (before, old, new, cause) in [
        ("$vgpr0 = COPY $vgpr1", "vgpr1", "vgpr2", "a physical register"),
        ("$vgpr0 = COPY %0:vgpr_32; KILL %0", "KILL %0", "KILL $vgpr1", "a physical register"),
        ("KILL %0.sub0:vreg_64", "sub0", "sub1", "a subregister"),
        ("KILL %0.sub0:vreg_64", "64", "96", "class"),
        ("KILL $vgpr0", "$", "implicit $", "a flag"),
        ("$vgpr0 = COPY $vgpr1", "$vgpr0", "early-clobber $vgpr0", "a flag"),
        ("KILL $vgpr0", "$vgpr0", "$noreg", "not a register"),
        ("KILL $noreg", "$noreg", "$vgpr0", "not a register"),
        ("S_NOP 0", "0", "1", "not a register"),
        ("S_NOP 0, %bb.0, %bb.1, %bb.0", "1, %bb.0", "1, %bb.1", "not a register"),
        ("successors: %bb.0; S_NOP 0", "bb.0", "bb.1", "control flow"),
        ("S_NOP 0", "0", "0, implicit $exec", "gained or lost"),
        ("S_WAITCNT_soft 0", "_soft", "", "more than its operands"),
        ("S_NOP 0", "S_", "nofpexcept S_", "more than its operands"),
        ("S_NOP 0 :: (load (s32))", "load", "volatile load", "more than its operands"),
        ("INLINEASM &\"a\", 0", "0", "1", "not a register"),
        (bundle, "}; S_NOP 0", "S_NOP 0; }", "members"),
    ] {
        assert_eq!(refusal(before, before), None, "{before}");
        let refusal = refusal(before, &before.replace(old, new));
        assert!(refusal.as_ref().is_some_and(|text| text.contains(cause)), "{before}: {refusal:?}");
    }
    assert_eq!(refusal("$vgpr0 = COPY $vgpr1", "dead $vgpr0 = COPY killed $vgpr1"), None);
    assert_eq!(refusal("DBG_VALUE $vgpr0, $noreg", "DBG_VALUE $noreg, $noreg"), None);
}

/// One block of LDS accesses, each a store or a load.
fn accesses(stores: &[bool]) -> Function {
    let access = |(index, &stores): (usize, &bool)| Instruction {
        opcode: Opcode::from_name(if stores { "DS_WRITE_B32_gfx9" } else { "DS_READ_B32_gfx9" }),
        memory: vec![(if stores { MemoryAccess::store } else { MemoryAccess::load })(AddressSpace::LDS, 4)],
        origin: Some(Origin::new(index)),
        ..Instruction::default()
    };
    let block = Block { instructions: stores.iter().enumerate().map(access).collect(), ..Block::default() };
    Function { blocks: [block].into_iter().collect(), ..Function::default() }
}

#[test]
fn conflicting_stores_cost_one_question_each() {
    let mut questions = 0;
    aliases::memory_orders(&accesses(&[true; 500]), |_, _| {
        questions += 1;
        true
    });
    assert_eq!(questions, 499);
}

#[test]
fn questions_grow_with_the_code_and_what_is_not_asked_keeps_its_order() {
    let (mut function, mut questions) = (accesses(&[true; 4096]), 0);
    function.memory_orders = Some(aliases::memory_orders(&function, |_, _| {
        questions += 1;
        false
    }));
    assert_eq!(questions, 4 * (1024 * 1023 / 2));
    let code = &function.blocks.raw[0].instructions;
    assert!(!function.may_conflict(&code[0], &code[1023]) && function.may_conflict(&code[1023], &code[1024]));
}

#[test]
fn a_load_from_another_block_conflicts_with_the_stores_that_it_joins() {
    let mut function = accesses(&[false, true]);
    let instructions = function.blocks.raw[0].instructions.split_off(1);
    function.blocks.push(Block { instructions, ..Block::default() });
    function.memory_orders = Some(aliases::memory_orders(&function, |_, _| unreachable!()));
    let [load, store] = [0, 1].map(|block| &function.blocks.raw[block].instructions[0]);
    assert!(function.may_conflict(load, store));
}

#[test]
fn skipped_questions_leave_the_closure_whole() {
    const SIZE: usize = 24;
    let closure = |ordered: &dyn Fn(usize, usize) -> bool| {
        let mut above = [0_u32; SIZE];
        for later in 0..SIZE {
            for earlier in (0..later).filter(|&earlier| ordered(earlier, later)) {
                above[later] |= above[earlier] | 1 << earlier;
            }
        }
        above
    };
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..200 {
        let stores: [bool; SIZE] = std::array::from_fn(|_| random.bool());
        let answers: [u32; SIZE] = std::array::from_fn(|_| random.u32(..) & random.u32(..));
        let may_alias = |earlier: usize, later: usize| answers[later] >> earlier & 1 == 1;
        let orders = aliases::memory_orders(&accesses(&stores), |a, b| may_alias(a as usize, b as usize));
        assert_eq!(
            closure(&|a, b| orders.pairs.binary_search(&(Origin::new(a), Origin::new(b))).is_ok()),
            closure(&|a, b| (stores[a] || stores[b]) && may_alias(a, b)),
        );
    }
}

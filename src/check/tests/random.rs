//! Random functions, changed at random. Whatever the checker accepts must run as the input does.

use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{copy, faults, function, object, registers, sink};
use crate::check::Fault;
use crate::ir::{BlockId, Function, OperandFlags, Register};

const BLOCKS: usize = 4;
const OBJECTS: usize = 2;

fn random_function(rng: &mut Rng) -> Function {
    let mut values = 0;
    let mut line = |rng: &mut Rng| {
        // Mostly a new register, since only those may move.
        values += 1;
        let to = if rng.u8(..5) == 0 { rng.usize(..values) } else { values };
        let [to, a, b] =
            [to, rng.usize(..values), rng.usize(..values)].map(|number| format!("%{number}:vgpr_32"));
        let (object, lane) = (rng.usize(..OBJECTS), rng.u8(..2));
        match rng.u8(..14) {
            0 | 1 => format!("{to} = DS_READ_B32_gfx9 {a}, {object}, 0, implicit $exec"),
            2 | 3 => format!("DS_WRITE_B32_gfx9 {a}, {b}, {object}, 0, implicit $exec"),
            4 => "S_BARRIER".into(),
            5 => format!("$exec = V_CMP_EQ_U32_e64 {a}, {b}, implicit $exec"),
            6 => format!("%99.sub{lane}:vreg_64 = COPY {a}"),
            7 => format!("{to} = V_MOV_B32_e32 %99.sub{lane}:vreg_64, implicit $exec"),
            8 => format!("V_CMP_EQ_U32_e32 {a}, {b}, implicit-def $vcc, implicit $exec"),
            9 => format!("{to} = V_CNDMASK_B32_e32 {a}, {b}, implicit $vcc, implicit $exec"),
            _ => format!("{to} = V_ADD_U32_e32 {a}, {b}, implicit $exec"),
        }
    };
    let lines: Vec<Vec<_>> = (0..BLOCKS).map(|_| (0..rng.usize(2..6)).map(|_| line(rng)).collect()).collect();
    let lines: Vec<Vec<_>> = lines.iter().map(|block| block.iter().map(String::as_str).collect()).collect();
    let successors: Vec<_> = (1..=BLOCKS).map(|next| [next % BLOCKS, rng.usize(..BLOCKS)]).collect();
    function(&successors.iter().zip(&lines).map(|(next, lines)| (&next[..], &lines[..])).collect::<Vec<_>>())
}

/// Runs along one random path. Returns a digest of what each instruction that writes no virtual register was given.
fn run(function: &Function, path: u64) -> u64 {
    const POISON: u64 = 1;
    let halves = |register| -> Vec<(usize, usize)> {
        match register {
            Register::Virtual { id, lanes, .. } => {
                (0..4).filter(|lane| lanes >> lane & 1 == 1).map(|lane| (id.index() + 1, lane)).collect()
            }
            Register::Physical(register) => register.units().map(|unit| (0, unit)).collect(),
        }
    };
    let (mut rng, mut block) = (Rng::with_seed(path), BlockId::new(0));
    let (mut state, mut memory, mut digest) = (FxHashMap::default(), [0; OBJECTS], 0_u64);
    for _ in 0..12 {
        for instruction in &function.blocks[block].instructions {
            let reads = instruction.registers().filter(|operand| operand.reads());
            let inputs: Vec<_> =
                reads.flat_map(|read| halves(read.register)).map(|at| state.get(&at).copied()).collect();
            let touched = object(instruction)
                .map_or(0..OBJECTS * usize::from(instruction.is_ordered()), |at| at..at + 1);
            let result = FxBuildHasher.hash_one((instruction.origin, inputs, &memory[touched.clone()]));
            if instruction.may_store() || instruction.is_ordered() {
                memory[touched].fill(result);
            }
            for operand in
                instruction.registers().filter(|operand| operand.flags.contains(OperandFlags::KILLED))
            {
                state.extend(halves(operand.register).into_iter().map(|at| (at, POISON)));
            }
            for write in instruction.registers().filter(|operand| operand.is_def()) {
                if let Register::Virtual { id, bank, .. } = write.register
                    && write.flags.contains(OperandFlags::UNDEF)
                {
                    let whole = Register::Virtual { id, bank, lanes: function.registers[id].lanes };
                    state.extend(halves(whole).into_iter().map(|at| (at, POISON)));
                }
                let value = if write.flags.contains(OperandFlags::DEAD) { POISON } else { result };
                state.extend(halves(write.register).into_iter().map(|at| (at, value)));
            }
            if !instruction
                .registers()
                .any(|each| each.is_def() && matches!(each.register, Register::Virtual { .. }))
            {
                digest = digest.wrapping_add(result);
            }
        }
        block = *rng.choice(&function.blocks[block].successors).unwrap();
    }
    digest
}

fn change(rng: &mut Rng, before: &Function) -> Function {
    let from = rng.usize(..BLOCKS);
    let count = |block: usize| before.blocks[block].instructions.len();
    if count(from) == 0 {
        return before.clone();
    }
    let (index, to) = (rng.usize(..count(from)), rng.usize(..BLOCKS));
    match rng.u8(..4) {
        0 => sink(before, (from, index), (from, rng.usize(..count(from)))),
        1 => sink(before, (from, index), (to, rng.usize(..count(to).max(1)))),
        2 => copy(before, (from, index), (to, rng.usize(..=count(to)))),
        _ => {
            let mut after = before.clone();
            if let Some(operand) = registers(&mut after.blocks[from].instructions[index]).nth(rng.usize(..2))
            {
                let on_write = if rng.bool() { OperandFlags::DEAD } else { OperandFlags::UNDEF };
                operand.flags |= if operand.is_def() { on_write } else { OperandFlags::KILLED };
            }
            after
        }
    }
}

#[test]
fn accepted_changes_run_the_same() {
    let mut rng = Rng::with_seed(1);
    let (mut found, mut accepted_copies) = (Vec::new(), 0);
    for case in 0..400 {
        let before = random_function(&mut rng);
        let expected = [0, 1, 2].map(|path| run(&before, path));
        // Accepted changes pile up, so that each kind meets the others.
        let mut legal = before.clone();
        for _ in 0..40 {
            let after = change(&mut rng, &legal);
            let faults = faults(&before, &after);
            if faults.is_empty() {
                assert_eq!(
                    [0, 1, 2].map(|path| run(&after, path)),
                    expected,
                    "case {case}: {before:#?}\n{after:#?}"
                );
                accepted_copies += after.registers.len() - legal.registers.len();
                legal = after;
            }
            found.extend(faults);
        }
    }
    assert!(accepted_copies > 200, "only {accepted_copies} copies were accepted");
    use Fault::*;
    for fault in
        [Boundary, OrderedMemory, Memory, Value, FinalValue, EndedEarly, Immovable, Misplaced, InputChanged]
    {
        assert!(found.contains(&fault), "no change caused {fault:?}");
    }
}

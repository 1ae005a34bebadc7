//! What the input had completed at a barrier or a wait, every order that the graph allows has completed too.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::{cpu, mir, parsed, random_order};
use crate::check::{self, Fault};
use crate::ir::{BlockId, Function, Instruction, Operand, Origin};
use crate::schedule::regions::regions;
use crate::schedule::{apply, prepare};

const READ: &str = "%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec :: (load (s32), addrspace 3)";
const WRITE: &str = "DS_WRITE_B32_gfx9 %0, %0, 8, 0, implicit $exec :: (store (s32), addrspace 3)";
const LOAD: &str = "%1:vgpr_32 = GLOBAL_LOAD_DWORD %9, 0, 0, implicit $exec :: (load (s32), addrspace 1)";
const FILL: &str = "GLOBAL_LOAD_LDS_DWORD %9, 0, 0, implicit $m0, implicit $exec :: \
                    (load (s32), addrspace 1), (store (s32), addrspace 3)";
const PERMUTE: &str = "%1:vgpr_32 = DS_BPERMUTE_B32 %0, %0, 0, implicit $exec";
const USE: &str = "%2:vgpr_32 = V_MOV_B32_e32 %1, implicit $exec";
const UNSEEN: &str = "INLINEASM &\"ds_read_b32 $0, $1\", 0, 10, def %1:vgpr_32, 9, %0";
const WAIT: &str = "INLINEASM &\"s_waitcnt lgkmcnt(0)\", 1";
const START: &str = "bb.0:\n%0:vgpr_32 = IMPLICIT_DEF\n%9:vreg_64_align2 = IMPLICIT_DEF\n";

fn prepared(text: &str) -> Function {
    let mut function = parsed(text);
    prepare(&mut function, cpu()).unwrap();
    function
}

/// Whether the lines `first` and the one after it must keep their order. The graph and the checker agree on it.
fn is_kept(lines: &[&str], first: usize) -> bool {
    let before = prepared(&mir(&format!("{START}{}\nS_ENDPGM 0", lines.join("\n"))));
    let is_label = |line: &&&str| line.starts_with("bb.");
    let block = lines[..first].iter().filter(is_label).count();
    let index = lines[..first].iter().rev().take_while(|line| !is_label(line)).count()
        + if block == 0 { 2 } else { 0 };
    let region = regions(&before, cpu()).0.into_iter().find(|region| region.block == block).unwrap();
    let has_edge = region.problem.graph.successors(index.into()).contains(&(index + 1).into());
    let mut after = before.clone();
    after.blocks[block].instructions.swap(index, index + 1);
    let faults = check::function(&before, &after, cpu()).err().unwrap_or_default();
    assert!(faults.iter().all(|violation| violation.fault == Fault::InFlight), "{faults:?}");
    assert_eq!(has_edge, !faults.is_empty(), "{lines:#?}");
    has_edge
}

#[test]
fn a_use_stays_above_a_barrier_that_has_no_fence() {
    assert!(is_kept(&[READ, USE, "S_BARRIER"], 1));
    assert!(is_kept(&[READ, "bb.1:", USE, "S_BARRIER"], 2));
    assert!(is_kept(&[READ, USE, "INLINEASM &\"s_waitcnt vmcnt(0)\\0As_barrier\", 1"], 1));
    assert!(!is_kept(&[READ, USE, "INLINEASM &\"s_waitcnt lgkmcnt(0)\\0As_barrier\", 1"], 1));
    assert!(!is_kept(&[READ, USE, "ATOMIC_FENCE 5, 3", "S_BARRIER"], 1));
    assert!(
        is_kept(&[READ, USE, "ATOMIC_FENCE 5, 4", "S_BARRIER"], 1),
        "a fence within the wave waits for nothing"
    );
}

#[test]
fn a_write_stays_above_the_read_that_completes_it() {
    assert!(is_kept(&[WRITE, READ, USE, "S_BARRIER"], 0));
    assert!(is_kept(&[WRITE, READ, USE, "bb.1:", "S_BARRIER"], 0));
    assert!(!is_kept(&[WRITE, READ, "S_BARRIER", USE], 0));
    assert!(!is_kept(&[WRITE, READ, USE, "bb.1:", "ATOMIC_FENCE 5, 3", "S_BARRIER"], 0));
}

#[test]
fn a_lane_permute_matters_to_a_wait_only_by_being_counted() {
    let lgkmcnt_1 = "S_WAITCNT 49535";
    assert!(!is_kept(&[lgkmcnt_1, PERMUTE], 0));
    assert!(!is_kept(&["S_BARRIER", PERMUTE], 0));
    assert!(is_kept(&[WRITE, PERMUTE, lgkmcnt_1], 0));
    assert!(is_kept(&[WRITE, PERMUTE, lgkmcnt_1], 1));
}

#[test]
fn a_counted_wait_completes_the_same_accesses() {
    let other = LOAD.replace("%1:", "%3:");
    let (vmcnt_0, vmcnt_1) = ("S_WAITCNT 3952", "S_WAITCNT 3953");
    assert!(is_kept(&[LOAD, &other, vmcnt_1], 0));
    assert!(is_kept(&[LOAD, &other, "bb.1:", vmcnt_1], 0));
    assert!(!is_kept(&[LOAD, &other, vmcnt_0], 0));
    let constant = other.replace("(load", "(dereferenceable invariant load");
    assert!(is_kept(&[FILL, &constant, vmcnt_1], 1));
}

#[test]
fn a_read_is_complete_before_a_load_to_lds_overwrites_it() {
    assert!(is_kept(&[READ, USE, FILL], 1));
    assert!(!is_kept(&[READ, USE, WRITE], 1));
}

#[test]
fn what_assembly_loads_is_touched_only_below_its_wait() {
    assert!(is_kept(&[UNSEEN, WAIT, USE], 1));
    assert!(is_kept(&[UNSEEN, "bb.1:", WAIT, USE], 2));
    assert!(is_kept(&[UNSEEN, WAIT, "%1 = V_MOV_B32_e32 0, implicit $exec"], 1));
    assert!(!is_kept(&[READ, WAIT, USE], 1));
}

/// A loop with a conditional block, of accesses, uses, waits and barriers.
fn random_function(rng: &mut Rng) -> String {
    let mut text = String::from(START);
    let mut values = vec![0];
    let mut next = 10;
    for ending in [
        "bb.1:",
        "S_CBRANCH_SCC1 %bb.3, implicit undef $scc\nbb.2:",
        "bb.3:",
        "S_CBRANCH_SCC1 %bb.1, implicit undef $scc\nbb.4:",
        "S_ENDPGM 0",
    ] {
        for _ in 0..rng.usize(..14) {
            next += 1;
            let (result, value) = (
                format!("%{next}:"),
                format!("%{}", values[rng.usize(values.len().saturating_sub(5)..values.len())]),
            );
            let line = match rng.u8(..24) {
                0..=3 => READ.replace("%1:", &result),
                4..=6 => LOAD.replace("%1:", &result),
                7 => LOAD.replace("%1:", &result).replace("(load", "(dereferenceable invariant load"),
                8 => UNSEEN.replace("%1:", &result),
                9..=10 => WRITE.replace("%0, 8", &format!("{value}, {}", 4 * next)),
                11 => FILL.into(),
                12..=13 => "S_BARRIER".into(),
                14 => format!("S_WAITCNT {}", 3952 + rng.u32(..3)),
                15 => WAIT.replace("(0)", &format!("({})", rng.u8(..3))),
                16 => format!("SCHED_BARRIER {}", rng.u8(..2)),
                17 => PERMUTE.replace("%1:", &result),
                _ => USE.replace("%1,", &format!("{value},")).replace("%2:", &result),
            };
            values.extend(line.contains(&result).then_some(next));
            text += &(line + "\n");
        }
        text += &format!("{ending}\n");
    }
    mir(&text)
}

/// An instruction, and how often it has run.
type Run = (Option<Origin>, usize);

/// Follows one path with a queue for each counter, and gives what is in flight at each barrier and wait.
fn in_flight_on(function: &Function, mut taken: impl Iterator<Item = bool>) -> BTreeSet<(Run, Run)> {
    let (mut queues, mut seen) = ([VecDeque::<(Run, &Instruction)>::new(), VecDeque::new()], BTreeSet::new());
    let (mut runs, mut block) = (BTreeMap::new(), BlockId::new(0));
    while let Some(body) = function.blocks.get(block) {
        block += 1;
        for one in &body.instructions {
            let run = (one.origin, *runs.entry(one.origin).and_modify(|count| *count += 1).or_default());
            // LLVM waits for the loads that it knows.
            let is_read = |load: &Instruction| {
                load.inline_asm.is_none()
                    && one.registers().any(|own| own.reads() && Some(own.register) == load.loaded())
            };
            for queue in &mut queues {
                queue
                    .drain(..queue.iter().rposition(|entry| is_read(entry.1)).map_or(0, |newest| newest + 1));
            }
            one.for_each_issued(|issued, _| {
                for (counter, count) in issued.waits(cpu()).into_iter().flatten() {
                    let queue = &mut queues[counter as usize];
                    queue.drain(..queue.len().saturating_sub(count as usize));
                }
                if issued.signals_barrier() || issued.waits(cpu()).is_some() {
                    let open = queues.iter().flatten().filter(|entry| entry.1.touches_mutable_memory());
                    seen.extend(open.map(|entry| (run, entry.0)));
                }
                issued
                    .counters(cpu())
                    .iter()
                    .for_each(|&counter| queues[counter as usize].push_back((run, one)));
            });
            if let Some(Operand::Block(target)) = one.operands.first()
                && taken.next() == Some(true)
            {
                block = *target;
            }
        }
    }
    seen
}

#[test]
fn no_legal_order_leaves_more_in_flight() {
    let mut reordered = 0;
    // The last two have a permute below inline assembly, and an access from the trip before.
    for seed in (0..600).chain([17_552, 49_011]) {
        let mut rng = Rng::with_seed(seed);
        let text = random_function(&mut rng);
        let before = prepared(&text);
        let regions = regions(&before, cpu()).0;
        let orders: Vec<_> =
            regions.iter().map(|region| random_order(&region.problem.graph, &mut rng)).collect();
        let after = apply::reordered(&before, &regions, orders.iter());
        reordered += usize::from(!orders.iter().all(|order| order.is_sorted()));
        assert_eq!(check::function(&before, &after, cpu()), Ok(()), "seed {seed}, {orders:?}:\n{text}");
        for _ in 0..4 {
            let path: Vec<bool> = (0..6).map(|_| rng.bool()).collect();
            let [before, after] =
                [&before, &after].map(|function| in_flight_on(function, path.iter().copied()));
            assert_eq!(after.difference(&before).next(), None, "seed {seed}, {path:?}, {orders:?}:\n{text}");
        }
    }
    assert!(reordered > 590);
}

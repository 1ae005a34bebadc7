mod aliasing;
mod llvm;
mod random;

use fixedbitset::FixedBitSet;

use super::Dependence::{Anti, Data, Ordered, Output, SchedBarrier};
use super::{Dependence, Edge, Graph, build};
use crate::ir::{Function, Instruction, MemoryOrders};
use crate::isa::{Opcode, barred_classes};
use crate::mir::Module;

const MOVE: &str = "V_MOV_B32_e32 0, implicit $exec";
const DEAD_SCC: &str = "S_CMP_EQ_U32 0, 0, implicit-def dead $scc";
const LDS_READ: &str =
    "dead $vgpr0 = DS_READ_B32_gfx9 $vgpr9, 0, 0, implicit $exec :: (load (s32), addrspace 3)";

fn lds_write(offset: usize) -> String {
    format!("DS_WRITE_B32_gfx9 $vgpr8, $vgpr7, {offset}, 0, implicit $exec :: (store (s32), addrspace 3)")
}

fn function_of<T: AsRef<str>>(lines: &[T]) -> String {
    lines.iter().fold("---\nname: f\nbody: |\n  bb.0:\n".to_owned(), |text, line| {
        text + "    " + line.as_ref() + "\n"
    })
}

fn graph_of(text: &str) -> (Vec<Instruction>, Graph) {
    let module = Module::parse(text).unwrap();
    let instructions = &module.functions[0].blocks.raw[0].instructions;
    (instructions.clone(), build(&module.functions[0], &instructions.iter().collect::<Vec<_>>(), Vec::new()))
}

fn edges(lines: &[&str]) -> Vec<(usize, usize, Dependence)> {
    let mut edges: Vec<_> = graph_of(&function_of(lines)).1.edges().collect();
    edges.sort();
    edges.iter().map(|edge| (edge.from.index(), edge.to.index(), edge.kind)).collect()
}

/// For each node, those from which a path of chosen edges leads to it.
fn ancestors(graph: &Graph, chosen: impl Fn(&Edge) -> bool) -> Vec<FixedBitSet> {
    let mut sets = Vec::<FixedBitSet>::new();
    for node in graph.nodes() {
        let mut set = FixedBitSet::with_capacity(graph.len());
        for edge in graph.edges_into(node).filter(&chosen) {
            set.union_with(&sets[edge.from.index()]);
            set.insert(edge.from.index());
        }
        sets.push(set);
    }
    sets
}

#[test]
fn lanes_of_a_virtual_register_are_independent() {
    let found = edges(&[
        &format!("undef %0.sub0:vreg_64 = {MOVE}"),
        &format!("%0.sub1 = {MOVE}"),
        "%1:vgpr_32 = COPY %0.sub1",
        "%2:vreg_64 = COPY %0",
        &format!("%0.sub0 = {MOVE}"),
        "%3:vreg_64 = COPY undef %0",
    ]);
    assert_eq!(found, [(0, 3, Data), (0, 4, Output), (1, 2, Data), (1, 3, Data), (3, 4, Anti)]);
}

#[test]
fn physical_registers_overlap_by_halves() {
    let found = edges(&[
        "$vgpr21_vgpr22 = IMPLICIT_DEF",
        "$vgpr23 = COPY $vgpr22",
        "$vgpr21_lo16 = IMPLICIT_DEF",
        "$vgpr40_lo16 = COPY $vgpr21_hi16",
        "$vcc = IMPLICIT_DEF",
        "$sgpr_null = COPY undef $vcc_lo",
        "$sgpr0 = COPY $sgpr_null",
    ]);
    assert_eq!(found, [(0, 1, Data), (0, 2, Output), (0, 3, Data), (4, 5, Data)]);
}

#[test]
fn dead_writes_stay_between_live_values_in_any_order() {
    let (live, read) =
        ("S_CMP_EQ_U32 0, 0, implicit-def $scc", "%0:sreg_32 = S_CSELECT_B32 0, 1, implicit $scc");
    let expected = [
        (0, 1, Data),
        (0, 2, Output),
        (0, 3, Output),
        (0, 4, Output),
        (1, 2, Anti),
        (1, 3, Anti),
        (1, 4, Anti),
        (2, 4, Output),
        (3, 4, Output),
    ];
    assert_eq!(edges(&[live, read, DEAD_SCC, DEAD_SCC, live]), expected);
}

#[test]
fn a_bundle_has_the_operands_of_its_members() {
    let found =
        edges(&["$vgpr0 = IMPLICIT_DEF", "BUNDLE {", "$vgpr1 = COPY $vgpr0", "}", "$vgpr2 = COPY $vgpr1"]);
    assert_eq!(found, [(0, 1, Data), (1, 2, Data)]);
}

#[test]
fn ordered_instructions_hold_accesses_and_exceptions_but_not_invariant_loads() {
    let add = "V_ADD_F32_e32 0, $vgpr9, implicit $mode, implicit $exec";
    let found = edges(&[
        LDS_READ,
        "$sgpr0 = S_LOAD_DWORD_IMM $sgpr2_sgpr3, 0, 0 :: (dereferenceable invariant load (s32), addrspace 4)",
        &format!("$vgpr1 = {add}"),
        &format!("$vgpr2 = nofpexcept {add}"),
        "ATOMIC_FENCE 5, 2",
        &LDS_READ.replace("(load", "(volatile load"),
        LDS_READ.split(" ::").next().unwrap(),
        LDS_READ,
    ]);
    assert_eq!(found, [(0, 4, Ordered), (2, 4, Ordered), (4, 5, Ordered), (5, 6, Ordered), (6, 7, Ordered)]);
}

#[test]
fn a_sched_barrier_holds_only_the_classes_that_it_bars() {
    let found = edges(&[LDS_READ, DEAD_SCC, "SCHED_BARRIER 1", DEAD_SCC, LDS_READ]);
    assert_eq!(found, [(0, 2, SchedBarrier), (2, 4, SchedBarrier)]);
}

#[test]
fn the_compilers_own_memory_orders_stand_in_for_ours_within_a_span() {
    let text = function_of(&[lds_write(0), lds_write(0), lds_write(4), lds_write(4)]);
    let mut function = Module::parse(&text).unwrap().functions.remove(0);
    function.memory_orders =
        Some(MemoryOrders { spans: vec![0.into(), 3.into()], pairs: vec![(0.into(), 2.into())] });
    let graph = build(&function, &function.blocks.raw[0].instructions.iter().collect::<Vec<_>>(), Vec::new());
    let pairs: Vec<_> = graph.edges().map(|edge| (edge.from.index(), edge.to.index())).collect();
    assert_eq!(pairs, [(0, 2), (2, 3)]);
}

/// Whether the rules, applied to just these two, keep them in order.
fn must_precede(function: &Function, a: &Instruction, b: &Instruction) -> bool {
    let is_access = |x: &Instruction| x.is_ordered() || x.may_load() || x.may_store();
    let bars = |barrier: &Instruction, other: &Instruction| {
        barrier.opcode == Some(Opcode::SCHED_BARRIER)
            && barred_classes(barrier.immediate(0).unwrap() as u32) & other.classes() != 0
    };
    let is_ordered = (a.is_ordered() || b.is_ordered()) && is_access(a) && is_access(b);
    is_ordered || function.may_conflict(a, b) || bars(a, b) || bars(b, a)
}

#[test]
fn thinning_keeps_exactly_the_orders_of_all_pairs() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let line = |_| match rng.u32(..40) {
            0 => "ATOMIC_FENCE 5, 2".to_owned(),
            1..7 => format!("SCHED_BARRIER {}", rng.choice([1, 4, 128, 256, 512, 130]).unwrap()),
            7..14 => DEAD_SCC.to_owned(),
            14..22 => LDS_READ.to_owned(),
            _ => lds_write(4 * rng.usize(..6)),
        };
        let text = function_of(&(0..100).map(line).collect::<Vec<_>>());
        let ((instructions, graph), function) = (graph_of(&text), Default::default());
        let pairs = graph
            .nodes()
            .flat_map(|to| graph.nodes().take(to.index()).map(move |from| Edge { from, to, kind: Data }));
        let required = pairs.filter(|edge| {
            must_precede(&function, &instructions[edge.from.index()], &instructions[edge.to.index()])
        });
        let (ours, all) =
            (ancestors(&graph, |_| true), ancestors(&Graph::new(graph.len(), required.collect()), |_| true));
        let is_real = |node: usize| instructions[node].opcode != Some(Opcode::SCHED_BARRIER);
        for (node, (ours, all)) in ours.iter().zip(&all).enumerate() {
            assert!(all.is_subset(ours), "{text}");
            assert!(ours.difference(all).all(|extra| !is_real(extra) && !is_real(node)), "{text}");
        }
    }
}

#[test]
fn huge_regions_keep_their_orders_with_few_edges() {
    let repeat = |line: &str, count| vec![line.to_owned(); count];
    let reads_of_scc =
        (0..2500).map(|number| format!("%{number}:sreg_32 = S_CSELECT_B32 0, 1, implicit $scc"));
    let lines = [
        (0..2500).map(|index| lds_write(4 * index)).collect(),
        repeat(LDS_READ, 2500),
        reads_of_scc.collect(),
        repeat(DEAD_SCC, 2500),
        repeat("SCHED_BARRIER 2", 500),
        repeat(LDS_READ, 2500),
    ];
    let (_, graph) = graph_of(&function_of(&lines.concat()));
    assert!(graph.edges().count() < 8 * graph.len(), "{}", graph.edges().count());
    let orders = ancestors(&graph, |_| true);
    for (earlier, later) in [(0..2500, 2500..5000), (5000..7500, 7500..10_000), (0..10_000, 10_000..13_000)] {
        assert!(orders[later].iter().all(|set| set.contains_all_in_range(earlier.clone())));
    }
}

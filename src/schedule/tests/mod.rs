//! Whole functions, scheduled and then run on a symbolic machine.

mod completion;
mod generate;
mod inline;
mod machine;
mod relocation;
mod repairs;

use std::cmp::Reverse;

use fastrand::Rng;

use super::{Analysis, Attempt, Planner, commit, schedule};
use crate::graph::{Graph, NodeId};
use crate::ir::Function;
use crate::isa::Cpu;
use crate::mir::Module;
use crate::options::{Objective, Options};
use crate::pipeline::Effort;

fn cpu() -> Cpu {
    "gfx942".parse().unwrap()
}

/// A function of these lines, which may hold block labels.
fn mir(body: &str) -> String {
    let indent = |line: &str| format!("{}{}\n", if line.starts_with("bb.") { "  " } else { "    " }, line);
    format!(
        "---\nname: f\nbody: |\n{}...\n",
        body.trim().lines().map(str::trim).map(indent).collect::<String>()
    )
}

fn parsed(text: &str) -> Function {
    Module::parse(text).unwrap().functions.remove(0)
}

fn random_order(graph: &Graph, rng: &mut Rng) -> Vec<NodeId> {
    let mut order = Vec::new();
    while order.len() < graph.len() {
        let is_ready = |node: &NodeId| graph.predecessors(*node).iter().all(|before| order.contains(before));
        let ready: Vec<_> = graph.nodes().filter(|node| !order.contains(node)).filter(is_ready).collect();
        order.push(ready[rng.usize(..ready.len())]);
    }
    order
}

/// `text` with the order that `choose` gives each region, and the warnings of the commit.
fn committed(text: &str, mut choose: impl FnMut(&Graph) -> Vec<NodeId>) -> (String, Vec<String>) {
    let mut module = Module::parse(text).unwrap();
    let (function, options) = (&module.functions[0], Options { ignore_pressure: true, ..Options::default() });
    let analysis = Analysis::new(function, cpu(), &options);
    let mut plans = Planner::usual(&analysis).attempt(analysis.goal.limit).plans;
    plans
        .iter_mut()
        .zip(&analysis.regions)
        .for_each(|(plan, region)| plan.order = choose(&region.problem.graph));
    let (scheduled, report) = commit(function, &analysis, Attempt::new(&analysis, plans)).unwrap();
    module.functions[0] = scheduled;
    (module.write(), report.warnings.into_iter().map(|warning| warning.message).collect())
}

#[test]
fn a_random_legal_order_computes_the_same_values() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let text = generate::function(&mut rng);
        let (shuffled, warnings) = committed(&text, |graph| random_order(graph, &mut rng));
        assert_eq!(warnings, [""; 0], "seed {seed}:\n{text}");
        assert_eq!(
            machine::run(&parsed(&shuffled)),
            machine::run(&parsed(&text)),
            "seed {seed}:\n{shuffled}"
        );
    }
}

#[test]
fn our_order_computes_the_same_values_and_keeps_its_bounds() {
    let mut relocated = 0;
    for seed in 0..200 {
        let text = generate::function(&mut Rng::with_seed(seed));
        let objective = if seed % 4 == 0 { Objective::Cycles } else { Objective::Hints };
        let mut module = Module::parse(&text).unwrap();
        // With no AGPRs to overflow into, gfx908 has more to gain from moves.
        let cpu = [cpu(), "gfx908".parse().unwrap()][seed as usize % 2];
        let report = schedule(&mut module.functions[0], cpu, &Options { objective, ..Options::default() });
        let scheduled = module.write();
        assert_eq!(report.warnings, [], "seed {seed}:\n{text}");
        assert_eq!(
            machine::run(&parsed(&scheduled)),
            machine::run(&parsed(&text)),
            "seed {seed}:\n{scheduled}"
        );
        for region in &report.regions {
            assert!(region.after.filled <= region.bound, "seed {seed}");
            assert!(
                region.cycles_bound <= region.after.cycles.min(region.before.cycles),
                "seed {seed}: {region:?}"
            );
        }
        relocated += report.functions[0].relocated;
    }
    assert!(relocated > 100, "the generator no longer exercises moves between blocks");
}

#[test]
fn an_illegal_order_is_written_as_it_came_with_a_warning() {
    let mut rejected = 0;
    for seed in 0..60 {
        let text = generate::function(&mut Rng::with_seed(seed));
        let (written, warnings) = committed(&text, |graph| graph.nodes().rev().collect());
        assert_eq!(machine::run(&parsed(&written)), machine::run(&parsed(&text)), "seed {seed}:\n{written}");
        rejected += warnings.iter().filter(|warning| warning.contains("stays as it came")).count();
    }
    assert!(rejected >= 60);
}

#[test]
fn the_machine_tells_orders_apart() {
    let (store, load) = (
        "DS_WRITE_B32_gfx9 %0, %0, 0, 0, implicit $exec",
        "%1:vgpr_32 = DS_READ_B32_gfx9 %0, 0, 0, implicit $exec",
    );
    let run = |first, second| {
        machine::run(&parsed(&mir(&format!(
            "bb.0:\n%0:vgpr_32 = COPY $vgpr0\n{first}\n{second}\nS_ENDPGM 0, implicit %1"
        ))))
    };
    assert_ne!(run(store, load), run(load, store));
}

#[test]
fn more_effort_is_never_worse() {
    for seed in 0..8 {
        let input = parsed(&generate::function(&mut Rng::with_seed(seed)));
        let [usual, thorough] = [Effort::Default, Effort::Max].map(|effort| {
            let report = schedule(&mut input.clone(), cpu(), &Options { effort, ..Options::default() });
            let loops = report.regions.iter().filter(|region| region.in_loop);
            let cycles: u32 = loops.map(|region| region.after.cycles).sum();
            (Reverse(report.functions[0].occupancy), report.empty_slots(), cycles)
        });
        assert!(thorough <= usual, "seed {seed}: {thorough:?} against {usual:?}");
    }
}

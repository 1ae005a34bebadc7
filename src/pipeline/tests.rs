//! Seeded random regions, held against references that share nothing with the solver.

use std::sync::Mutex;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::conjecture::Prover;
use super::counts::{Outlook, Relaxation};
use super::ladder::{Allowance, Ladder};
use super::program::Window;
use super::solve::tracks;
use super::track::Direction;
use super::*;
use crate::graph::{Dependence, Edge, Graph, NodeId};
use crate::ilp::Budget;

struct Region {
    graph: Graph,
    pipelines: Vec<Pipeline>,
}

fn graph(len: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let edge = |(from, to): (usize, usize)| Edge { from: from.into(), to: to.into(), kind: Dependence::Data };
    Graph::new(len, edges.into_iter().map(edge).collect())
}

/// By turns: plain masks, overlapping masks, barriers amid the code, and candidates picked at will.
fn random_region(seed: u64, len: usize, groups: usize, sync_ids: i64) -> Region {
    let mut random = Rng::with_seed(seed);
    let density = random.usize(2..7);
    let pairs = (0..len).flat_map(|to| (0..to).map(move |from| (from, to)));
    let graph = graph(len, pairs.filter(|_| random.usize(..len) < density));
    let kinds = random.u32(2..5);
    let classes: Vec<u32> = (0..len).map(|_| 1 << random.u32(..=kinds)).collect();
    let mut barriers: Vec<Barrier> = (0..groups)
        .map(|_| Barrier {
            above: if seed % 4 == 2 { random.usize(..=len + 2).min(len) } else { len },
            mask: if seed % 4 == 1 { random.u32(1..1 << kinds) } else { 1 << random.u32(..kinds) },
            size: [0, 1, 1, 1, 1, 1, 2, 2, 3, 1 << 31][random.usize(..10)],
            sync_id: random.i64(0..sync_ids),
        })
        .collect();
    barriers.sort_by_key(|barrier| barrier.above);
    let mut pipelines = from_barriers(&classes, &barriers);
    if seed % 4 == 3 {
        for group in pipelines.iter_mut().flat_map(|pipeline| &mut pipeline.groups) {
            group.candidates = FixedBitSet::with_capacity(len);
            group.candidates.extend((0..len).filter(|_| random.u8(..4) == 0));
        }
    }
    Region { graph, pipelines }
}

/// Like a real loop: two classes feed a third, which shares its inputs and runs in chains.
fn feeding_region(seed: u64) -> Region {
    let mut random = Rng::with_seed(seed);
    let classes: Vec<u32> = (0..16).map(|node| if node < 10 { 1 + node / 7 } else { 4 }).collect();
    let mut edges = Vec::new();
    for consumer in 10..16 {
        edges.extend((0..3).map(|_| (random.usize(..10), consumer)));
        edges.extend((consumer >= 13 && random.bool()).then_some((consumer - 3, consumer)));
    }
    let masks = [1, 4, 2, 4, 1, 4].repeat(2).into_iter();
    let barriers: Vec<_> = masks
        .map(|mask| Barrier {
            above: 16,
            mask,
            size: if mask == 1 { random.u32(1..3) } else { 1 },
            sync_id: 0,
        })
        .collect();
    Region { graph: graph(16, edges), pipelines: from_barriers(&classes, &barriers) }
}

fn slots(pipeline: &Pipeline) -> Vec<&FixedBitSet> {
    let of = |group: &'_ Group| (group.size as usize).min(group.candidates.count_ones(..));
    pipeline.groups.iter().flat_map(|group| vec![&group.candidates; of(group)]).collect()
}

/// The textbook table's next row.
fn next_row(row: &[u32], slots: &[&FixedBitSet], node: NodeId) -> Vec<u32> {
    let mut next = vec![0];
    for (at, slot) in slots.iter().enumerate() {
        next.push(next[at].max(row[at + 1]).max(row[at] + u32::from(slot.contains(node.index()))));
    }
    next
}

impl Region {
    fn input(&self) -> Vec<NodeId> {
        self.graph.nodes().collect()
    }

    fn plain_fit(&self, order: &[NodeId]) -> u32 {
        let one = |slots: Vec<_>| {
            order.iter().fold(vec![0; slots.len() + 1], |row, &node| next_row(&row, &slots, node))
                [slots.len()]
        };
        self.pipelines.iter().map(slots).map(one).sum()
    }

    fn ready(&self, placed: u64) -> impl Iterator<Item = NodeId> {
        let is_placed = move |node: &NodeId| placed >> node.index() & 1 != 0;
        self.graph
            .nodes()
            .filter(move |node| !is_placed(node) && self.graph.predecessors(*node).iter().all(is_placed))
    }

    /// The best fit over every legal order that begins with `order`.
    fn brute_force(&self, order: &mut Vec<NodeId>) -> u32 {
        let placed = order.iter().map(|node| 1 << node.index()).sum();
        let ways = self.ready(placed).map(|node| {
            order.push(node);
            (self.brute_force(order), order.pop()).0
        });
        ways.max().unwrap_or_else(|| self.plain_fit(order))
    }

    /// The best fit of a lone pipeline, by the table over every set of nodes that can begin an order.
    fn optimum(&self) -> u32 {
        let slots = slots(&self.pipelines[0]);
        let mut rows = FxHashMap::from_iter([(0u64, vec![0; slots.len() + 1])]);
        for _ in self.graph.nodes() {
            for (placed, row) in std::mem::take(&mut rows) {
                for node in self.ready(placed) {
                    let best = rows.entry(placed | 1 << node.index()).or_insert_with(|| row.clone());
                    best.iter_mut()
                        .zip(next_row(&row, &slots, node))
                        .for_each(|(best, new)| *best = new.max(*best));
                }
            }
        }
        rows.values().map(|row| row[slots.len()]).sum()
    }

    fn assert_legal(&self, order: &[NodeId]) {
        let mut places = vec![None; self.graph.len()];
        order.iter().enumerate().for_each(|(place, node)| places[node.index()] = Some(place));
        assert!(order.len() == places.len() && places.iter().all(Option::is_some));
        assert!(self.graph.edges().all(|edge| places[edge.from.index()] < places[edge.to.index()]));
    }

    fn solve(&self, solver: Solver) -> Solution {
        let solution = solve(&self.graph, &self.pipelines, &Settings { solver, ..Settings::default() });
        self.assert_legal(&solution.order);
        assert_eq!(solution.filled, self.plain_fit(&solution.order));
        assert!(self.plain_fit(&self.input()) <= solution.filled && solution.filled <= solution.bound);
        solution
    }
}

fn ample() -> Budget<'static> {
    Budget::new(10_000_000_000, None)
}

#[test]
fn fit_and_assignment_match_the_textbook_table() {
    for seed in 0..300 {
        let region = random_region(seed, [1, 9, 63, 64, 65, 200][seed as usize % 6], 30, 2);
        let mut order = region.input();
        Rng::with_seed(seed).shuffle(&mut order);
        assert_eq!(fit(&region.pipelines, &order), region.plain_fit(&order), "seed {seed}");
        let mut assigned = 0;
        for pipeline in &region.pipelines {
            let groups = assign(pipeline, &order);
            let filled: Vec<_> =
                order.iter().filter_map(|node| Some((groups[node.index()]?, node.index()))).collect();
            assert!(filled.is_sorted_by_key(|&(group, _)| group), "seed {seed}");
            for takers in filled.chunk_by(|one, other| one.0 == other.0) {
                let group = &pipeline.groups[takers[0].0 as usize];
                assert!(takers.len() <= group.size as usize);
                assert!(takers.iter().all(|&(_, node)| group.candidates.contains(node)));
            }
            assigned += filled.len() as u32;
        }
        assert_eq!(assigned, region.plain_fit(&order), "seed {seed}");
    }
}

#[test]
fn exact_equals_brute_force_and_greedy_is_never_better() {
    let mut greedy_short = 0;
    for seed in 0..900 {
        let region = random_region(seed, 3 + seed as usize % 5, 8, 1 + seed as i64 % 3);
        let (best, exact, greedy) =
            (region.brute_force(&mut Vec::new()), region.solve(Solver::Exact), region.solve(Solver::Greedy));
        assert_eq!((exact.filled, exact.bound), (best, best), "seed {seed}");
        assert!(greedy.filled <= best && best <= greedy.bound, "seed {seed}");
        greedy_short += u32::from(greedy.filled < best);
    }
    assert!(greedy_short > 0, "the regions are too easy to test the exact solver");
}

#[test]
fn the_whole_program_alone_equals_brute_force() {
    for seed in 0..300 {
        let region = random_region(seed, 6, 7, 1 + seed as i64 % 3);
        let (graph, order) = (&region.graph, &region.input());
        let window = Window {
            graph,
            tracks: &tracks(graph, &region.pipelines),
            order,
            ends: usize::MAX,
            places: 0..6,
        };
        let outcome = window.solve(&mut ample()).expect("the program is small");
        let best = region.brute_force(&mut Vec::new());
        region.assert_legal(&outcome.order);
        assert_eq!((region.plain_fit(&outcome.order), outcome.bound), (best, Some(best)), "seed {seed}");
    }
}

#[test]
fn a_window_moves_only_its_own_nodes_and_loses_nothing() {
    let mut gains = 0;
    for seed in 0..200 {
        let region = random_region(seed, 24, 16, 1 + seed as i64 % 3);
        let (graph, order, start) = (&region.graph, &region.input(), seed as usize % 17);
        let window = Window {
            graph,
            tracks: &tracks(graph, &region.pipelines),
            order,
            ends: usize::MAX,
            places: start..start + 8,
        };
        let Some(outcome) = window.solve(&mut Budget::new(20_000_000, None)) else { continue };
        region.assert_legal(&outcome.order);
        assert_eq!(
            (&outcome.order[..start], &outcome.order[start + 8..]),
            (&order[..start], &order[start + 8..])
        );
        assert!(region.plain_fit(&outcome.order) >= region.plain_fit(order), "seed {seed}");
        gains += u32::from(region.plain_fit(&outcome.order) > region.plain_fit(order));
    }
    assert!(gains > 20, "only {gains} windows gained");
}

#[test]
fn the_pooled_program_bounds_all_sync_ids_together() {
    let mut gains = 0;
    for seed in 0..200 {
        let region = random_region(seed, 7, 10, 1 + seed as i64 % 2);
        let (graph, order) = (&region.graph, &region.input());
        let window =
            Window { graph, tracks: &tracks(graph, &region.pipelines), order, places: 0..7, ends: 1 };
        let outcome = window.solve(&mut ample()).expect("the program is small");
        region.assert_legal(&outcome.order);
        assert!(outcome.bound >= Some(region.brute_force(&mut Vec::new())), "seed {seed}");
        gains += u32::from(outcome.bound < Some(region.solve(Solver::Greedy).bound));
    }
    assert!(gains > 20, "it beat the flow bound only {gains} times");
}

#[test]
fn each_bound_alone_holds_on_mid_sized_regions() {
    let (mut counts_gains, mut program_gains, mut ladder_gains) = (0, 0, 0);
    for seed in 0..500 {
        let region = if seed % 2 == 0 { random_region(seed / 2, 16, 14, 1) } else { feeding_region(seed) };
        let (graph, best, tracks) =
            (&region.graph, region.optimum(), tracks(&region.graph, &region.pipelines));
        let track = &tracks[0];
        let by_flow = flow::bound(&track.slots, graph.len());
        let outlook = Outlook::new(graph, track, &mut ample());
        let finer = track.with(track.families.refined(&track.slots, graph, Direction::Forward), &mut ample());
        let (mut plain, mut finer) =
            (Prover::new(graph, track.clone(), &mut ample()), Prover::new(graph, finer, &mut ample()));
        for (floor, width) in [(0, 1), (0, 3), (best - 1, 2), (best - 1, 1000)] {
            assert!(
                plain.bound(Relaxation { floor, width, outlook: None }, None, &mut ample()) >= Some(best),
                "seed {seed}"
            );
            let relaxation = Relaxation { floor, width, outlook: outlook.as_ref() };
            assert!(finer.bound(relaxation, None, &mut ample()) >= Some(best), "seed {seed}");
        }
        let relaxation = Relaxation { floor: 0, width: 1000, outlook: None };
        let [by_counts, by_programs] =
            [None, Some(100_000_000)].map(|share| plain.bound(relaxation, share, &mut ample()).unwrap());

        let (mut ladder, allowance) =
            (Ladder::new(graph, track, by_flow), Allowance { record: 0, width: 200 });
        ladder.refine(allowance, &mut ample());
        ladder.explore(allowance, &mut Rng::with_seed(seed), &mut Budget::new(1_000_000, None));
        assert!(
            [by_flow, by_counts, by_programs, ladder.bound].iter().all(|&bound| bound >= best),
            "seed {seed}"
        );
        counts_gains += u32::from(by_counts < by_flow);
        program_gains += u32::from(by_programs < by_counts);
        ladder_gains += u32::from(ladder.bound < by_counts);
    }
    let gains = [counts_gains, program_gains, ladder_gains];
    assert!(counts_gains > 100 && program_gains > 5 && ladder_gains > 5, "{gains:?}");
}

#[test]
fn every_need_holds_in_every_prefix() {
    for seed in 0..150 {
        let region = if seed % 2 == 0 { random_region(seed / 2, 14, 14, 1) } else { feeding_region(seed) };
        let track = tracks(&region.graph, &region.pipelines).remove(0);
        let mut prover = Prover::new(&region.graph, track, &mut ample());
        prover.bound(Relaxation { floor: 0, width: 100, outlook: None }, Some(100_000_000), &mut ample());
        let (mut prefixes, families) = (vec![0u64], &prover.track.families);
        while !prefixes.is_empty() {
            for &prefix in &prefixes {
                let mut counts = families::Counts::default();
                let placed = families.of_node.iter().enumerate().filter(|(node, _)| prefix >> node & 1 != 0);
                placed
                    .filter_map(|(_, family)| *family)
                    .for_each(|family| counts.0[usize::from(family)] += 1);
                for family in (0..families.len).filter(|&family| counts.0[family] > 0) {
                    assert_eq!(
                        prover.needs.of(family)[counts.0[family] as usize - 1].excess(counts),
                        0,
                        "seed {seed}"
                    );
                }
            }
            let longer = |&prefix: &u64| region.ready(prefix).map(move |node| prefix | 1 << node.index());
            prefixes = prefixes.iter().flat_map(longer).collect();
            prefixes.sort_unstable();
            prefixes.dedup();
        }
    }
}

/// With the `highs` feature, the whole program on HiGHS checks the sweeps and the relaxations.
#[cfg(feature = "highs")]
#[test]
fn highs_agrees_on_mid_sized_regions() {
    for seed in 0..60 {
        let region = random_region(seed, 22, 10, 1 + seed as i64 % 2);
        let (graph, order) = (&region.graph, &region.input());
        let window = Window {
            graph,
            tracks: &tracks(graph, &region.pipelines),
            order,
            places: 0..22,
            ends: usize::MAX,
        };
        let outcome = window.solve(&mut ample()).expect("the program is within the limit");
        let (best, exact) = (region.plain_fit(&outcome.order), region.solve(Solver::Exact));
        assert!(outcome.bound == Some(best) && exact.filled <= best && best <= exact.bound, "seed {seed}");
    }
}

#[test]
fn a_region_too_large_to_search_keeps_its_order_and_a_true_bound() {
    let classes: Vec<u32> = (0..40_000).map(|node| 1 + node / 20_000).collect();
    let barriers = [2, 1].map(|mask| Barrier { above: 40_000, mask, size: 3, sync_id: 0 });
    let region = Region { graph: graph(40_000, []), pipelines: from_barriers(&classes, &barriers) };
    let solution = region.solve(Solver::Exact);
    assert_eq!((solution.filled, solution.bound, solution.found_by), (3, 6, Method::Input));
}

#[test]
fn exact_finds_the_optimum_of_mid_sized_regions() {
    for seed in 0..120 {
        let region = random_region(seed, 18, 14, 1);
        let (best, exact) = (region.optimum(), region.solve(Solver::Exact));
        assert!(exact.filled == best && best <= exact.bound, "seed {seed}: {best}, {exact:?}");
    }
}

#[test]
fn sync_ids_that_contradict_each_other_are_proved_together() {
    let barrier = |mask, sync_id| Barrier { above: 2, mask, size: 1, sync_id };
    let pipelines = from_barriers(&[1, 2], &[barrier(1, 0), barrier(2, 0), barrier(2, 1), barrier(1, 1)]);
    let solution = Region { graph: graph(2, []), pipelines }.solve(Solver::Exact);
    assert_eq!((solution.filled, solution.bound, solution.bounded_by), (3, 3, Method::IntegerProgram));
}

#[test]
fn like_nodes_keep_their_input_order() {
    let barriers = [1, 2, 1, 2, 1, 2].map(|mask| Barrier { above: 7, mask, size: 1, sync_id: 0 });
    let pipelines = from_barriers(&[1, 1, 1, 0, 2, 2, 2], &barriers);
    let solution = Region { graph: graph(7, [(0, 4), (1, 5), (2, 6)]), pipelines }.solve(Solver::Exact);
    assert_eq!(solution.order, [0, 3, 4, 1, 5, 2, 6]);
}

#[test]
fn nothing_to_fill_keeps_the_input() {
    for len in [0, 3] {
        let barriers = [(0, 1, 1), (len, 1, 0), (len, 2, 5)];
        let barriers = barriers.map(|(above, mask, size)| Barrier { above, mask, size, sync_id: -1 });
        let region = Region { graph: graph(len, []), pipelines: from_barriers(&vec![1; len], &barriers) };
        let solution = region.solve(Solver::Exact);
        assert_eq!((solution.order, solution.bound, solution.found_by), (region.input(), 0, Method::Input));
        assert_eq!(improve(&region.graph, &region.pipelines, &region.input(), 1, 1000), region.input());
        assert_eq!(assign(&region.pipelines[0], &region.input()), vec![None; len]);
    }
}

#[test]
fn improve_is_legal_and_gains_with_work() {
    let mut gains = 0;
    for seed in 0..60 {
        let region = random_region(seed, 40, 30, 1 + seed as i64 % 3);
        let start = region.solve(Solver::Greedy).order;
        assert_eq!(improve(&region.graph, &region.pipelines, &start, u32::MAX, 0), start);
        let order = improve(&region.graph, &region.pipelines, &start, u32::MAX, 1_000_000);
        region.assert_legal(&order);
        assert!(region.plain_fit(&order) >= region.plain_fit(&start), "seed {seed}");
        gains += region.plain_fit(&order) - region.plain_fit(&start);
    }
    assert!(gains > 20, "only {gains} slots gained");
}

#[test]
fn an_unproved_search_repeats_itself_and_reports_progress() {
    let region = random_region(0, 120, 160, 3);
    let shares = Mutex::new(Vec::new());
    let note = |share| shares.lock().unwrap().push(share);
    let watched =
        solve(&region.graph, &region.pipelines, &Settings { progress: Some(&note), ..Settings::default() });
    assert!(watched.filled < watched.bound);
    assert_eq!(watched.order, region.solve(Solver::Exact).order);
    let shares = shares.into_inner().unwrap();
    assert!(shares.is_sorted() && shares[0] < 0.5 && shares.last() == Some(&1.0), "{shares:?}");
}

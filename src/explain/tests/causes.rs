//! Each cause names a number of slots. Brute force over all orders says what each constraint really costs.

use std::cmp::Ordering;

use fastrand::Rng;

use crate::explain::causes::{Case, Cause, Finding};
use crate::explain::chain::{self, Chain};
use crate::explain::pattern::Call;
use crate::explain::recount::{rescaled, trimmed};
use crate::graph::{Dependence, Edge, Graph, NodeId};
use crate::isa::class::{ALU, DS, DS_READ, DS_WRITE, MFMA, VALU};
use crate::pipeline::{self, Barrier, Pipeline, Settings, Solver};
use crate::schedule::supply::{COUNTED, Leftovers};

const NODES: usize = 6;
const SEEDS: u64 = 400;

struct Sample {
    graph: Graph,
    classes: Vec<u32>,
    barriers: Vec<Barrier>,
    pipelines: Vec<Pipeline>,
}

impl Sample {
    /// By turns: one sync id or three, narrow masks or any, barriers at the end or anywhere.
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let pairs = (0..NODES).flat_map(|to| (0..to).map(move |from| (from.into(), to.into())));
        let edges =
            pairs.filter(|_| random.u8(..4) == 0).map(|(from, to)| Edge { from, to, kind: Dependence::Data });
        let graph = Graph::new(NODES, edges.collect());
        let kinds = [ALU | MFMA, DS | DS_READ, DS | DS_WRITE, ALU | VALU];
        let classes: Vec<_> = (0..NODES).map(|_| kinds[random.usize(..kinds.len())]).collect();
        let masks = [MFMA, DS_READ, DS_WRITE, VALU, DS, ALU, MFMA | DS_READ];
        let barrier = |_| Barrier {
            above: if seed & 1 == 0 { NODES } else { random.usize(..=NODES) },
            mask: masks[random.usize(..if seed & 2 == 0 { 3 } else { masks.len() })],
            size: [0, 1, 1, 1, 1, 1, 1, 2, 2, u32::MAX][random.usize(..10)],
            sync_id: if seed & 4 == 0 { 0 } else { random.i64(0..3) },
        };
        let mut barriers: Vec<_> = (0..4 + (seed & 4)).map(barrier).collect();
        barriers.sort_by_key(|barrier| barrier.above);
        Self { pipelines: pipeline::from_barriers(&classes, &barriers), graph, classes, barriers }
    }

    fn findings(&self, solver: Solver) -> (Vec<NodeId>, Vec<Finding>) {
        let settings = Settings { solver, ..Settings::default() };
        let solution = pipeline::solve(&self.graph, &self.pipelines, &settings);
        let Self { graph, classes, barriers, pipelines } = self;
        let (order, bound) = (&solution.order, solution.bound);
        let case = Case {
            graph,
            pipelines,
            classes,
            barriers,
            order,
            bound,
            settings: Some(settings),
            fuller: None,
        };
        (order.clone(), case.findings())
    }
}

fn all_orders(graph: &Graph) -> Vec<Vec<NodeId>> {
    let longer = |order: Vec<NodeId>| {
        let is_ready = |node: &NodeId| {
            !order.contains(node) && graph.predecessors(*node).iter().all(|earlier| order.contains(earlier))
        };
        graph.nodes().filter(is_ready).map(|node| [&order[..], &[node]].concat()).collect::<Vec<_>>()
    };
    graph.nodes().fold(vec![Vec::new()], |orders, _| orders.into_iter().flat_map(longer).collect())
}

fn best(pipelines: &[Pipeline], orders: &[Vec<NodeId>]) -> u64 {
    let scorer = pipeline::Scorer::new(pipelines);
    orders.iter().map(|order| scorer.fit(order)).max().unwrap().into()
}

fn asked(pipelines: &[Pipeline]) -> u64 {
    pipelines.iter().flat_map(|pipeline| &pipeline.groups).map(|group| u64::from(group.size)).sum()
}

fn slots(findings: &[Finding], is_counted: impl Fn(&Finding) -> bool) -> u64 {
    findings.iter().filter(|finding| is_counted(finding)).map(|finding| finding.slots).sum()
}

/// The chain is a path of the graph from a candidate to a member of a group on the wrong side.
fn check_chain(sample: &Sample, pipeline: &Pipeline, chain: &Chain) {
    assert!(chain.edges.iter().all(|edge| sample.graph.edges().any(|real| real == *edge)));
    assert!(chain.edges.windows(2).all(|pair| pair[0].to == pair[1].from));
    let (first, last) = (chain.edges[0].from, chain.edges[chain.edges.len() - 1].to);
    let (candidate, blocker) = if chain.blocker > chain.group { (last, first) } else { (first, last) };
    assert_ne!(chain.blocker, chain.group);
    assert!(pipeline.groups[chain.group].candidates.contains(candidate.index()));
    assert!(pipeline.groups[chain.blocker].candidates.contains(blocker.index()));
}

#[test]
fn each_cause_costs_the_slots_that_it_is_charged_with() {
    let any_order = all_orders(&Graph::new(NODES, Vec::new()));
    let mut seen = [0; 5];
    for seed in 0..SEEDS {
        let sample = Sample::new(seed);
        let (legal, (order, findings)) = (all_orders(&sample.graph), sample.findings(Solver::Exact));
        let at_end: Vec<_> =
            sample.barriers.iter().map(|barrier| Barrier { above: NODES, ..*barrier }).collect();
        let mut apart = 0;
        for (index, unplaced) in pipeline::from_barriers(&sample.classes, &at_end).chunks(1).enumerate() {
            let own = &sample.pipelines[index..=index];
            let steps = [asked(own), best(unplaced, &any_order), best(own, &any_order), best(own, &legal)];
            let kinds: [fn(&Cause) -> bool; 3] = [
                |cause| matches!(cause, Cause::TooFew(_)),
                |cause| matches!(cause, Cause::BelowBarrier),
                |cause| matches!(cause, Cause::Dependence(_)),
            ];
            for (step, is_kind) in kinds.into_iter().enumerate() {
                let charged = slots(&findings, |finding| finding.place.0 == index && is_kind(&finding.cause));
                assert_eq!(charged, steps[step] - steps[step + 1], "seed {seed}, step {step}");
                seen[step] += u32::from(charged > 0);
            }
            apart += steps[3];
        }
        let conflict = slots(&findings, |finding| matches!(finding.cause, Cause::Conflict { .. }));
        assert_eq!(conflict, apart - best(&sample.pipelines, &legal), "seed {seed}");
        let empty = asked(&sample.pipelines) - u64::from(pipeline::fit(&sample.pipelines, &order));
        assert_eq!(slots(&findings, |_| true), empty, "seed {seed}");
        for finding in &findings {
            match &finding.cause {
                Cause::Dependence(chains) => {
                    chains
                        .iter()
                        .for_each(|chain| check_chain(&sample, &sample.pipelines[finding.place.0], chain));
                    seen[3] += chains.len() as u32;
                }
                Cause::Conflict { pair: Some((one, other)), .. } => {
                    let both = [sample.pipelines[*one].clone(), sample.pipelines[*other].clone()];
                    assert!(
                        best(&both, &legal) < best(&both[..1], &legal) + best(&both[1..], &legal),
                        "seed {seed}"
                    );
                    seen[4] += 1;
                }
                _ => {}
            }
        }
    }
    assert!(seen.iter().all(|&count| count >= 3), "every cause is exercised: {seen:?}");
}

#[test]
fn a_weak_search_blames_nothing_that_it_has_not_proved() {
    let mut unproved = 0;
    for seed in 0..SEEDS {
        let sample = Sample::new(seed);
        let (order, findings) = sample.findings(Solver::Greedy);
        let open = slots(&findings, |finding| matches!(finding.cause, Cause::Unproved { .. }));
        let (asked, filled) = (asked(&sample.pipelines), u64::from(pipeline::fit(&sample.pipelines, &order)));
        assert_eq!(slots(&findings, |_| true), asked - filled, "seed {seed}");
        assert!(best(&sample.pipelines, &all_orders(&sample.graph)) <= filled + open, "seed {seed}");
        unproved += open;
    }
    assert!(unproved > 0);
}

#[test]
fn leftovers_are_left_over_in_every_order() {
    let any_order = all_orders(&Graph::new(NODES, Vec::new()));
    let mut seen = 0;
    for seed in 0..SEEDS {
        let Sample { classes, mut barriers, .. } = Sample::new(seed);
        let leftovers = u64::from(Leftovers::new(&classes, &barriers).count());
        let is_asked =
            |own: u32| own & COUNTED != 0 && barriers.iter().any(|barrier| barrier.mask & own != 0);
        let counted: Vec<_> = classes.iter().map(|&own| if is_asked(own) { own } else { 0 }).collect();
        barriers.iter_mut().for_each(|barrier| barrier.sync_id = 0);
        let taken = best(&pipeline::from_barriers(&counted, &barriers), &any_order);
        let least = counted.iter().filter(|&&own| own != 0).count() as u64 - taken;
        let is_exact = barriers.iter().all(|barrier| barrier.above == NODES);
        assert!(if is_exact { leftovers == least } else { leftovers <= least }, "seed {seed}");
        seen += leftovers;
    }
    assert!(seen > 0);
}

#[test]
fn corrected_groups_can_all_be_filled() {
    for seed in 0..SEEDS {
        let sample = Sample::new(seed);
        let at_end = |calls: &[Call]| {
            calls
                .iter()
                .map(|&Call { mask, size, sync_id }| Barrier { above: NODES, mask, size, sync_id })
                .collect::<Vec<_>>()
        };
        let mut calls: Vec<_> = sample.barriers.iter().map(Call::of).collect();
        calls.sort_by_key(|call| call.sync_id);
        let pipelines = pipeline::from_barriers(&sample.classes, &at_end(&rescaled(&calls, &sample.classes)));
        let order = pipeline::solve(&sample.graph, &pipelines, &Settings::default()).order;
        let barriers = at_end(&trimmed(&pipelines, &sample.classes, &order));
        let corrected = pipeline::from_barriers(&sample.classes, &barriers);
        assert_eq!(u64::from(pipeline::fit(&corrected, &order)), asked(&corrected), "seed {seed}");
        assert_eq!(Leftovers::new(&sample.classes, &barriers).count(), 0, "seed {seed}");
    }
}

/// Whether some legal order has every node that `groups` names in the order of its group.
fn is_possible(legal: &[Vec<NodeId>], groups: &[Option<u32>]) -> bool {
    legal.iter().any(|order| order.iter().filter_map(|node| groups[node.index()]).is_sorted())
}

/// The fewest edges on a path, by trying all.
fn distance(graph: &Graph, from: NodeId, to: NodeId) -> Option<usize> {
    let onward = graph.successors(from).iter().filter_map(|&next| Some(distance(graph, next, to)? + 1));
    if from == to { Some(0) } else { onward.min() }
}

#[test]
fn a_chain_is_the_shortest_and_all_that_it_speaks_of_are_held() {
    let mut seen = [0; 2];
    for seed in 0..4 * SEEDS {
        let Sample { graph, pipelines, .. } = Sample::new(seed);
        let (pipeline, legal) = (&pipelines[0], all_orders(&graph));
        let assigned = pipeline::assign(pipeline, &graph.nodes().collect::<Vec<_>>());
        for group in 0..pipeline.groups.len() {
            let Some(chain) = chain::find(&graph, pipeline, &assigned, &[group]) else { continue };
            let (own, candidates) = (Some(group as u32), &pipeline.groups[group].candidates);
            let is_held =
                |&node: &usize| if chain.is_every { assigned[node] != own } else { assigned[node].is_none() };
            let held: Vec<_> = candidates.ones().filter(is_held).collect();
            let mut others = assigned.clone();
            held.iter().for_each(|&node| others[node] = None);
            let mut lengths = Vec::new();
            for &node in &held {
                let mut joined = others.clone();
                joined[node] = own;
                assert!(!is_possible(&legal, &joined), "seed {seed}");
                lengths.extend(graph.nodes().filter_map(|other| {
                    match others[other.index()]?.cmp(&(group as u32)) {
                        Ordering::Less => distance(&graph, node.into(), other),
                        Ordering::Greater => distance(&graph, other, node.into()),
                        Ordering::Equal => None,
                    }
                }));
            }
            assert_eq!(
                (chain.held, Some(chain.edges.len())),
                (held.len(), lengths.into_iter().min()),
                "seed {seed}"
            );
            seen[usize::from(chain.is_every)] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count > 0), "both kinds are exercised: {seen:?}");
}

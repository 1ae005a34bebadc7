//! Random graphs, against the definitions.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{BlockId, Cfg};

type Graph = Vec<Vec<BlockId>>;

fn cfg(graph: &Graph) -> Cfg {
    Cfg::new(&graph.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

/// The blocks that paths of at least one edge lead to from `start`, without entering `barred`.
fn reached(graph: &Graph, start: usize, barred: Option<usize>) -> BTreeSet<usize> {
    let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(block) = open.pop() {
        let onward = graph[block].iter().map(|next| next.index());
        open.extend(onward.filter(|&next| Some(next) != barred && seen.insert(next)));
    }
    seen
}

#[test]
fn dominators_loops_and_blocks_between_match_their_definitions() {
    let (mut loops_found, mut nests) = (0, 0);
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let len = rng.usize(1..9);
        let graph: Graph =
            (0..len).map(|_| (0..rng.usize(..3)).map(|_| rng.usize(..len).into()).collect()).collect();
        let (cfg, mut runs) = (cfg(&graph), reached(&graph, 0, None));
        runs.insert(0);
        let dominates = |one: usize, other: usize| {
            one == 0 || other != 0 && !reached(&graph, 0, Some(one)).contains(&other)
        };
        for (&from, &to) in runs.iter().flat_map(|from| runs.iter().map(move |to| (from, to))) {
            assert_eq!(cfg.dominates(from.into(), to.into()), dominates(from, to), "{graph:?}");
            let mut between = reached(&graph, from, Some(from));
            between.retain(|&block| reached(&graph, block, Some(from)).contains(&to));
            let found = cfg.between(from.into(), to.into()).map(|set| set.ones().collect());
            assert!(from == to || found == dominates(from, to).then_some(between), "{graph:?}");
        }
        let body = |header: usize| {
            let is_latch = |&block: &usize| dominates(header, block) && graph[block].contains(&header.into());
            let latches: BTreeSet<_> = runs.iter().copied().filter(is_latch).collect();
            let is_inside = |&block: &usize| {
                block == header
                    || latches.contains(&block)
                    || !reached(&graph, block, Some(header)).is_disjoint(&latches)
            };
            (!latches.is_empty()).then(|| (header, runs.iter().copied().filter(is_inside).collect()))
        };
        let all: BTreeSet<(usize, BTreeSet<usize>)> =
            runs.iter().filter_map(|&header| body(header)).collect();
        let mut innermost = all.clone();
        innermost
            .retain(|(own, blocks)| all.iter().all(|(header, _)| header == own || !blocks.contains(header)));
        let found = cfg.innermost_loops().into_iter();
        let found =
            found.map(|blocks| (blocks[0].index(), blocks.iter().map(|block| block.index()).collect()));
        assert_eq!(found.collect::<BTreeSet<_>>(), innermost, "{graph:?}");
        loops_found += innermost.len();
        nests += all.len() - innermost.len();
    }
    assert!(loops_found > 1000 && nests > 200, "{loops_found}, {nests}");
}

#[test]
fn a_loop_runs_in_the_order_of_its_edges_and_not_of_its_layout() {
    let graph =
        [&[2][..], &[0, 3], &[1], &[]].map(|own| own.iter().map(|&next| BlockId::new(next)).collect());
    assert_eq!(cfg(&graph.into()).innermost_loops(), [[0, 2, 1]]);
}

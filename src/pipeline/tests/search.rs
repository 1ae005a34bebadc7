//! The solver as its callers see it.

use std::sync::Mutex;

use super::Region;
use super::generate::{graph, random_region};
use crate::pipeline::{Barrier, MOST_NODES, Method, Settings, Solver, assign, from_barriers, solve};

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
        assert_eq!(assign(&region.pipelines[0], &region.input()), vec![None; len]);
    }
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

#[test]
fn no_count_overflows_in_the_largest_region() {
    let classes: Vec<u32> = (0..MOST_NODES).map(|node| if node < MOST_NODES - 3 { 1 } else { 2 }).collect();
    let barriers = [2, 1].map(|mask| Barrier { above: MOST_NODES, mask, size: u32::MAX, sync_id: 0 });
    let pipelines = from_barriers(&classes, &barriers);
    let solution = solve(&graph(MOST_NODES, []), &pipelines, &Settings::default());
    assert_eq!([solution.filled, solution.bound], [MOST_NODES as u32; 2]);
}

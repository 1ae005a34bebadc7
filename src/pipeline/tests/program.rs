//! The integer program: whole, on a window, and pooled.

use super::ample;
use super::generate::random_region;
use crate::ilp::Budget;
use crate::pipeline::Solver;

#[test]
fn the_whole_program_alone_equals_brute_force() {
    for seed in 0..300 {
        let region = random_region(seed, 6, 7, 1 + seed as i64 % 3);
        let outcome = region.solve_window(0..6, usize::MAX, ample()).expect("the program is small");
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
        let (order, start) = (&region.input(), seed as usize % 17);
        let Some(outcome) = region.solve_window(start..start + 8, usize::MAX, Budget::new(20_000_000, None))
        else {
            continue;
        };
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
        let outcome = region.solve_window(0..7, 1, ample()).expect("the program is small");
        region.assert_legal(&outcome.order);
        assert!(outcome.bound >= Some(region.brute_force(&mut Vec::new())), "seed {seed}");
        gains += u32::from(outcome.bound < Some(region.solve(Solver::Greedy).bound));
    }
    assert!(gains > 20, "it beat the flow bound only {gains} times");
}

/// With the `highs` feature, the whole program on HiGHS checks the sweeps and the relaxations.
#[cfg(feature = "highs")]
#[test]
fn highs_agrees_on_mid_sized_regions() {
    for seed in 0..60 {
        let region = random_region(seed, 22, 10, 1 + seed as i64 % 2);
        let outcome =
            region.solve_window(0..22, usize::MAX, ample()).expect("the program is within the limit");
        let (best, exact) = (region.plain_fit(&outcome.order), region.solve(Solver::Exact));
        assert_eq!(outcome.bound, Some(best), "seed {seed}");
        assert!(exact.filled <= best && best <= exact.bound, "seed {seed}: {best}, {exact:?}");
    }
}

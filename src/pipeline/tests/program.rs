//! The integer program alone.

use super::generate::random_region;
use crate::pipeline::{Method, Solver};

#[test]
fn it_equals_brute_force_and_proves_that() {
    let mut beyond_flow = 0;
    for seed in 0..300 {
        let region = random_region(seed, 6, 7, 1 + seed as i64 % 3);
        let (solution, best) = (region.solve(Solver::Ilp), region.brute_force(&mut Vec::new()));
        assert_eq!((solution.filled, solution.bound), (best, best), "seed {seed}");
        assert!(matches!(solution.found_by, Method::Input | Method::IntegerProgram), "seed {seed}");
        assert!(best == 0 || solution.bounded_by == Method::IntegerProgram, "seed {seed}");
        beyond_flow += u32::from(best < region.solve(Solver::Greedy).bound);
    }
    assert!(beyond_flow > 20, "it beat the flow bound only {beyond_flow} times");
}

#[test]
fn it_agrees_with_the_exact_solver_on_mid_sized_regions() {
    for seed in 0..30 {
        let region = random_region(seed, 16, 10, 1);
        let (program, best) = (region.solve(Solver::Ilp), region.optimum());
        assert_eq!(
            [program.filled, program.bound, region.solve(Solver::Exact).filled],
            [best; 3],
            "seed {seed}"
        );
    }
}

#[test]
fn a_program_too_large_to_solve_leaves_the_greedy_order() {
    let region = random_region(0, 400, 300, 1);
    let (program, greedy) = (region.solve(Solver::Ilp), region.solve(Solver::Greedy));
    assert!(program.program_too_large);
    assert_eq!(
        (program.order, program.bound, program.found_by),
        (greedy.order, greedy.bound, Method::Greedy)
    );
}

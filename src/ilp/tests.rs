use fastrand::Rng;

use super::model::Claim;
use super::{Budget, Model, microlp};

fn ample() -> Budget<'static> {
    Budget::new(10_000_000_000, None)
}

/// Three variables worth 2, 3 and 4, of which two may be set. The start is worth 2.
fn two_of_three() -> Model {
    let mut model = Model::default();
    let terms = [2, 3, 4].map(|gain| (1, model.binary(gain, gain == 2)));
    model.at_most(terms, 2);
    model
}

/// Knapsacks, and the best objective by trying every choice. The start is a best choice if `warm`.
fn knapsacks(seed: u64, warm: bool) -> (Model, i32) {
    let mut random = Rng::with_seed(seed);
    let [gains, rows @ ..]: [[i32; 12]; 4] =
        std::array::from_fn(|_| std::array::from_fn(|_| random.i32(1..30)));
    let sum = |row: &[i32; 12], choice: u32| {
        (0..12).filter(|at| choice >> at & 1 != 0).map(|at| row[at]).sum::<i32>()
    };
    let allowed = (0..1 << 12).filter(|&choice| rows.iter().all(|row| sum(row, choice) <= 80));
    let best = allowed.max_by_key(|&choice| sum(&gains, choice)).unwrap();
    let mut model = Model::default();
    let variables: Vec<_> = (0..12).map(|at| model.binary(gains[at], warm && best >> at & 1 != 0)).collect();
    rows.iter().for_each(|row| model.at_most(row.iter().copied().zip(variables.iter().copied()), 80));
    (model, sum(&gains, best))
}

#[test]
fn solves_to_the_optimum_and_bounds_it_when_cut_short() {
    let mut cut_short = 0;
    for seed in 0..60 {
        let (model, best) = knapsacks(seed, false);
        let answer = model.solve(&mut ample());
        assert_eq!((answer.objective, answer.bound), (best, Some(best)));
        let brief = model.setup_work() + 20 * model.pivot_work();
        let answer = model.solve_with(microlp::solve, &mut Budget::new(brief as u64, None));
        assert!(answer.bound.unwrap() >= best);
        cut_short += u32::from(answer.bound > Some(answer.objective));
    }
    assert!(cut_short > 10);
}

/// Pins the two things taken from under good_lp: the handles, and a warm start that is accepted.
#[test]
fn microlp_holds_the_warm_start_after_its_first_slice() {
    for seed in 0..30 {
        let (model, best) = knapsacks(seed, true);
        let values = microlp::solve(&model, &mut Budget::new(0, None)).unwrap().values.unwrap();
        let objective: f64 =
            model.gains.iter().zip(values).map(|(&gain, value)| f64::from(gain) * value).sum();
        assert_eq!(objective.round() as i32, best);
    }
}

#[test]
fn a_failing_solver_leaves_the_start_and_no_bound() {
    let solvers: [fn(&Model, &mut Budget) -> Option<Claim>; 5] = [
        |_, _| None,
        |_, _| panic!("a broken invariant"),
        |_, _| Some(Claim { values: Some(vec![1.0; 3]), bound: Some(9.0) }),
        |_, _| Some(Claim { values: None, bound: Some(1.0) }),
        |_, _| Some(Claim { values: None, bound: Some(f64::NAN) }),
    ];
    for solver in solvers {
        let answer = two_of_three().solve_with(solver, &mut ample());
        assert_eq!((answer.objective, answer.bound), (2, None));
    }
}

#[test]
fn a_bound_just_under_a_whole_number_is_rounded_up() {
    let solver = |_: &Model, _: &mut Budget| Some(Claim { values: None, bound: Some(6.9999) });
    assert_eq!(two_of_three().solve_with(solver, &mut ample()).bound, Some(7));
}

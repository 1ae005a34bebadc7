use fastrand::Rng;

use super::model::Claim;
use super::{Budget, Model, Variable, microlp, proof};

fn ample() -> Budget<'static> {
    Budget::new(10_000_000_000, None)
}

/// Three variables worth 2, 3 and 4, of which two may be set. The start is worth 2.
fn two_of_three() -> Model {
    let mut model = Model::default();
    let terms = [2, 3, 4].map(|gain| (1, model.binary(("x", &[gain as usize]), gain, gain == 2)));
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
    let variables: Vec<_> =
        (0..12).map(|at| model.binary(("x", &[at]), gains[at], warm && best >> at & 1 != 0)).collect();
    rows.iter().for_each(|row| model.at_most(row.iter().copied().zip(variables.iter().copied()), 80));
    (model, sum(&gains, best))
}

/// The objective of the values that a solve ends with, and its bound.
fn solved(
    model: &Model,
    solver: fn(&Model, &mut Budget) -> Option<Claim>,
    mut budget: Budget,
) -> (i32, Option<i32>) {
    let answer = model.solve_with(solver, &mut budget);
    let values: Vec<bool> = (0..model.gains().len()).map(|at| answer.is_set(Variable::new(at))).collect();
    (model.objective(&values), answer.bound)
}

#[test]
fn solves_to_the_optimum_and_bounds_it_when_cut_short() {
    let mut cut_short = 0;
    for seed in 0..60 {
        let (model, best) = knapsacks(seed, false);
        assert_eq!(solved(&model, microlp::solve, ample()), (best, Some(best)));
        let brief = model.setup_work() + 40 * model.pivot_work();
        let (objective, bound) = solved(&model, microlp::solve, Budget::new(brief as u64, None));
        assert!(objective <= best && bound.unwrap() >= best);
        cut_short += u32::from(bound > Some(objective));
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
            model.gains().iter().zip(values).map(|(&gain, value)| f64::from(gain) * value).sum();
        assert_eq!(objective.round() as i32, best);
    }
}

#[test]
fn a_failing_solver_leaves_the_start_and_no_bound() {
    let solvers: [fn(&Model, &mut Budget) -> Option<Claim>; 3] = [
        |_, _| None,
        |_, _| panic!("a broken invariant"),
        |_, _| Some(Claim { values: Some(vec![1.0; 3]), bound: None }),
    ];
    solvers.into_iter().for_each(|solver| assert_eq!(solved(&two_of_three(), solver, ample()), (2, None)));
}

#[test]
fn a_solvers_false_bound_is_not_believed() {
    let solvers: [fn(&Model, &mut Budget) -> Option<Claim>; 2] = [
        |_, _| Some(Claim { values: None, bound: Some(0.0) }),
        |_, _| Some(Claim { values: None, bound: Some(f64::NAN) }),
    ];
    for (seed, solver) in (0..30).zip(solvers.into_iter().cycle()) {
        let (model, best) = knapsacks(seed, false);
        assert!(solved(&model, solver, ample()).1 >= Some(best), "seed {seed}");
    }
}

#[test]
fn any_multipliers_give_a_valid_bound() {
    for seed in 0..60 {
        let ((model, best), mut random) = (knapsacks(seed, false), Rng::with_seed(seed));
        let odd = [f64::NAN, f64::INFINITY, -1.0, 1e-300, 0.0];
        let mut draw = || if random.u8(..4) == 0 { odd[random.usize(..5)] } else { random.f64() };
        assert!(
            (0..50).all(|_| proof::by_multipliers(&model, &[draw(), draw(), draw()], &[None; 12]) >= best)
        );
    }
}

#[test]
fn a_model_is_written_in_the_lp_format() {
    let mut model = two_of_three();
    model.implies(Variable::new(0), Variable::new(2));
    let expected = "Maximize\n objective: +2 x_2 +3 x_3 +4 x_4\nSubject To\n + x_2 + x_3 + x_4 <= 2\n + x_2 - x_4 <= 0\n\
                    Binary\n x_2\n x_3\n x_4\nEnd\n";
    assert_eq!(model.to_string(), expected);
}

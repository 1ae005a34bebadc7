//! A program over binary variables: maximise a sum, subject to rows of the form `sum <= limit`.

use std::fmt;

use good_lp::{Expression, ProblemVariables, Solver, SolverModel, variable};
use smallvec::SmallVec;

/// Terms on one line of an LP file, whose readers limit a line's length.
const TERMS_PER_LINE: usize = 8;

index_vec::define_index_type! {
    /// A binary variable of one model.
    pub struct Variable = u32;
}

/// A coefficient and its variable.
pub type Term = (i32, Variable);

/// `Display` gives it in the LP file format.
#[derive(Default)]
pub struct Model {
    /// By variable: a word and its subscripts.
    names: Vec<(&'static str, SmallVec<[u32; 4]>)>,
    gains: Vec<i32>,
    pub(super) start: Vec<bool>,
    terms: Vec<Term>,
    /// Where each row's terms end, and its limit.
    rows: Vec<(u32, i32)>,
}

/// What a solver says, before it is checked.
pub(super) struct Claim {
    pub values: Option<Vec<f64>>,
    pub bound: Option<f64>,
}

impl Model {
    /// Adds a variable that is worth `gain` when set, with its value in the starting solution.
    pub fn binary(
        &mut self,
        (word, subscripts): (&'static str, &[usize]),
        gain: i32,
        start: bool,
    ) -> Variable {
        self.names.push((word, subscripts.iter().map(|&subscript| subscript as u32).collect()));
        self.gains.push(gain);
        self.start.push(start);
        Variable::from_usize(self.gains.len() - 1)
    }

    pub fn at_most(&mut self, terms: impl IntoIterator<Item = Term>, limit: i32) {
        self.terms.extend(terms);
        self.rows.push((self.terms.len() as u32, limit));
    }

    pub fn implies(&mut self, cause: Variable, effect: Variable) {
        self.at_most([(1, cause), (-1, effect)], 0);
    }

    /// By variable: what it is worth when set.
    pub fn gains(&self) -> &[i32] {
        &self.gains
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&[Term], i32)> {
        let mut start = 0;
        let terms = move |&(end, limit): &(u32, i32)| {
            (&self.terms[std::mem::replace(&mut start, end as usize)..end as usize], limit)
        };
        self.rows.iter().map(terms)
    }

    /// The work of one simplex iteration.
    pub(super) fn pivot_work(&self) -> usize {
        3000 + 28 * (self.rows.len() + self.gains.len())
    }

    /// The work of building the model and handing it to the solver.
    pub(super) fn setup_work(&self) -> usize {
        30_000 + 700 * self.terms.len()
    }

    /// The model in `solver`'s terms, with its variables in order.
    pub(super) fn build<S: Solver>(&self, solver: S) -> (S::Model, Vec<good_lp::Variable>) {
        let mut problem = ProblemVariables::new();
        let variables: Vec<_> = self
            .start
            .iter()
            .map(|&start| problem.add(variable().binary().initial(u8::from(start))))
            .collect();
        let mut objective = Expression::with_capacity(variables.len());
        self.gains.iter().zip(&variables).for_each(|(&gain, &variable)| objective.add_mul(gain, variable));
        let mut model = problem.maximise(objective).using(solver);
        for (terms, limit) in self.rows() {
            let mut sum = Expression::with_capacity(terms.len());
            terms.iter().for_each(|&(factor, variable)| sum.add_mul(factor, variables[variable.index()]));
            model.add_constraint(sum.leq(limit));
        }
        (model, variables)
    }

    pub(super) fn is_feasible(&self, values: &[bool]) -> bool {
        let term = |&(factor, variable): &Term| factor * i32::from(values[variable.index()]);
        self.rows().all(|(terms, limit)| terms.iter().map(term).sum::<i32>() <= limit)
    }

    pub(super) fn objective(&self, values: &[bool]) -> i32 {
        self.gains.iter().zip(values).map(|(gain, &value)| gain * i32::from(value)).sum()
    }

    fn write_name(&self, variable: Variable, out: &mut fmt::Formatter) -> fmt::Result {
        let (word, subscripts) = &self.names[variable.index()];
        write!(out, " {word}")?;
        subscripts.iter().try_for_each(|subscript| write!(out, "_{subscript}"))
    }

    fn write_sum(&self, terms: impl Iterator<Item = Term>, out: &mut fmt::Formatter) -> fmt::Result {
        for (index, (factor, variable)) in terms.enumerate() {
            out.write_str(if index > 0 && index % TERMS_PER_LINE == 0 { "\n  " } else { " " })?;
            match factor {
                1 => out.write_str("+")?,
                -1 => out.write_str("-")?,
                _ => write!(out, "{factor:+}")?,
            }
            self.write_name(variable, out)?;
        }
        Ok(())
    }
}

impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let variables = || (0..self.gains.len()).map(Variable::from_usize);
        out.write_str("Maximize\n objective:")?;
        self.write_sum(self.gains.iter().copied().zip(variables()).filter(|term| term.0 != 0), out)?;
        out.write_str("\nSubject To\n")?;
        for (terms, limit) in self.rows() {
            self.write_sum(terms.iter().copied(), out)?;
            writeln!(out, " <= {limit}")?;
        }
        out.write_str("Binary\n")?;
        variables().try_for_each(|variable| self.write_name(variable, out).and_then(|()| writeln!(out)))?;
        out.write_str("End\n")
    }
}

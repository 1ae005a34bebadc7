//! Tightens the count relaxation with integer programs.
//!
//! The orders seen so far show how few nodes of one family *can* go with `i` of another. The conjecture is that
//! no order does with fewer. If the conjectures together would lower the bound, those that the lower bound rests
//! on are put to the integer program, one small program each. Only what it proves enters [`Needs`], and a
//! refutation is a new order to learn from.

use rustc_hash::FxHashMap;

use super::closure::{Closure, direct_edges, unite};
use super::counts::Relaxation;
use super::families::{Counts, Families};
use super::needs::{Need, Needs};
use super::orders::Orders;
use super::track::Direction;
use crate::graph::{Graph, NodeId};
use crate::ilp::{Budget, Model, Variable};

/// The most undecided nodes that one program is built for.
const MOST_NODES: usize = 600;

pub struct Prover<'a> {
    families: &'a Families,
    closures: [Closure; 2],
    /// What is known to hold.
    pub needs: Needs,
    /// Like `needs`, but the least that has been seen or that is still worth an attempt to prove.
    seen: Vec<Vec<Counts>>,
    /// Whether an integer program has raised `needs`.
    pub has_proved: bool,
}

impl<'a> Prover<'a> {
    pub fn new(graph: &Graph, families: &'a Families, budget: &mut Budget) -> Self {
        let input: Vec<NodeId> = graph.nodes().collect();
        let closures = Direction::BOTH
            .map(|direction| Closure::new(&Orders::new(graph), families, &input, direction, budget));
        let needs = Needs::new(families, &closures);
        budget.spend(families.sizes.total() as usize * (60 * families.len + 8 * closures[0].words));
        let seen = (0..families.len).map(|family| vec![families.sizes; needs.of(family).len()]).collect();
        Self { families, closures, needs, seen, has_proved: false }
    }

    /// Learns from the sequence in which a legal order takes each family.
    pub fn observe(&mut self, order: &[NodeId], budget: &mut Budget) {
        for family in 0..self.families.len {
            let is_member = |node: &NodeId| self.families.of_node[node.index()] == Some(family as u8);
            self.observe_family(family, order.iter().copied().filter(is_member), budget);
        }
    }

    fn observe_family(&mut self, family: usize, sequence: impl Iterator<Item = NodeId>, budget: &mut Budget) {
        let closure = &self.closures[Direction::Forward as usize];
        let (mut placed, mut counts) = (vec![0; closure.words], Counts::default());
        for (node, seen) in sequence.zip(&mut self.seen[family]) {
            counts = counts.combine(closure.added(node, &placed), |count, added| count + added);
            unite(&mut placed, closure.row(node));
            *seen = seen.combine(counts, i32::min);
            budget.spend(30 + 2 * closure.words);
        }
    }

    /// Lowers `bound` for as long as conjectures promise to and the budget lasts.
    pub fn tighten(&mut self, relaxation: Relaxation, mut bound: u32, budget: &mut Budget) -> u32 {
        while bound > relaxation.floor {
            let mut open = self.conjectures();
            let Some(hope) = self.bound_if(&open, relaxation, budget).filter(|&hope| hope < bound) else {
                break;
            };
            self.drop_idle(&mut open, Relaxation { floor: hope, ..relaxation }, budget);
            for need in open {
                if !self.settle(need, budget) {
                    break;
                }
            }
            // What has been proved is worth one more run, whatever is left.
            let mut last = Budget::new(budget.spent().max(budget.left()), None);
            bound = bound.min(relaxation.bound(&self.needs, &mut last).unwrap_or(bound));
            budget.spend(last.spent() as usize);
        }
        bound
    }

    /// Where what has been seen exceeds what is known, at the first rank of each level.
    fn conjectures(&self) -> Vec<Need> {
        let mut open = Vec::new();
        for (family, seen) in self.seen.iter().enumerate() {
            for other in 0..self.families.len {
                let mut level = 0;
                for (rank, (seen, known)) in seen.iter().zip(self.needs.of(family)).enumerate() {
                    if seen.0[other] > level.max(known.0[other]) {
                        level = seen.0[other];
                        open.push(Need { family, rank, other, least: level });
                    }
                }
            }
        }
        open
    }

    fn bound_if(&self, assumed: &[Need], relaxation: Relaxation, budget: &mut Budget) -> Option<u32> {
        let mut needs = self.needs.clone();
        needs.raise(assumed.iter().copied());
        budget.spend(30 * self.families.sizes.total() as usize + 4 * assumed.len());
        relaxation.bound(&needs, budget)
    }

    /// Drops runs of conjectures, halving their length, while the rest still hold the bound at the floor.
    fn drop_idle(&self, open: &mut Vec<Need>, relaxation: Relaxation, budget: &mut Budget) {
        let mut run = open.len();
        while run > 1 && !budget.is_spent() {
            run = run.div_ceil(2);
            let mut end = open.len();
            while end > 0 && !budget.is_spent() {
                let start = end.saturating_sub(run);
                let rest = [&open[..start], &open[end..]].concat();
                if self.bound_if(&rest, relaxation, budget) == Some(relaxation.floor) {
                    *open = rest;
                }
                end = start;
            }
        }
    }

    /// Puts one conjecture to the integer program, and returns whether it holds. It is not raised again.
    fn settle(&mut self, need: Need, budget: &mut Budget) -> bool {
        let Need { family, rank, other, least } = need;
        if self.needs.of(family)[rank].0[other] >= least {
            return true;
        }
        if budget.is_spent() {
            return false;
        }
        let outcome = Union::new(&self.closures, need, budget).map(|union| union.solve(budget));
        let (proved, chosen) = outcome.unwrap_or_default();
        if proved > self.needs.of(family)[rank].0[other] {
            self.needs.raise([Need { least: proved, ..need }]);
            self.has_proved = true;
        }
        self.observe_family(family, chosen.into_iter(), budget);
        // If the budget ended first, a larger one may still do it.
        if !budget.is_spent() {
            self.seen[family][rank].0[other] = self.needs.of(family)[rank].0[other];
        }
        proved >= least
    }
}

/// The program for one need: choose `rank + 1` nodes of a family, with their ancestors, so that they need the
/// fewest of the other family.
struct Union {
    model: Model,
    /// The family's nodes that may be chosen, each with its variable unless it must be.
    choices: Vec<(NodeId, Option<Variable>)>,
    /// The nodes of the other family that every choice needs.
    certain: i32,
}

impl Union {
    fn new(
        [up, down]: &[Closure; 2],
        Need { family, rank, other, .. }: Need,
        budget: &mut Budget,
    ) -> Option<Self> {
        let members = up.members(family);
        let nothing = vec![0; up.words];
        let within = |closure: &Closure, node| closure.added(node, &nothing).0[family] as usize;
        let (mut model, mut choices, mut free) = (Model::default(), Vec::new(), Vec::new());
        let mut forced = nothing.clone();
        for (member, &node) in members.iter().enumerate() {
            // Without it and its descendants too few are left, or with its ancestors there are too many.
            if members.len() - within(down, node) <= rank {
                unite(&mut forced, up.row(node));
                choices.push((node, None));
            } else if within(up, node) <= rank + 1 {
                let variable = model.binary(0, member <= rank);
                choices.push((node, Some(variable)));
                free.push((member, node, variable));
            }
        }
        budget.spend(members.len() * 12 * up.words);
        if free.len() > MOST_NODES {
            return None;
        }
        budget.spend(2 * free.len() * (free.len() + 2 * up.members(other).len()));
        let wanted = rank + 1 - (choices.len() - free.len());
        model.at_most(free.iter().map(|&(.., variable)| (-1, variable)), -(wanted as i32));
        let edges =
            direct_edges(free.len(), |earlier, later| up.needs(free[later].1, family, free[earlier].0));
        edges.iter().for_each(|&(earlier, later)| model.implies(free[later].2, free[earlier].2));

        // Nodes of the other family that the same choices need are one variable.
        let (mut lots, mut known, mut certain) = (Vec::<(Vec<usize>, i32)>::new(), FxHashMap::default(), 0);
        for index in 0..up.members(other).len() {
            if forced[up.words_of(other).start + index / 64] >> (index % 64) & 1 != 0 {
                certain += 1;
                continue;
            }
            let users: Vec<usize> =
                (0..free.len()).filter(|&at| up.needs(free[at].1, other, index)).collect();
            if !users.is_empty() {
                let lot = *known.entry(users.clone()).or_insert(lots.len());
                lots.resize_with(lots.len().max(lot + 1), || (users.clone(), 0));
                lots[lot].1 += 1;
            }
        }
        for (users, size) in lots {
            let needed = model.binary(-size, free[users[0]].0 <= rank);
            let mut implied = vec![false; free.len()];
            for &(earlier, later) in &edges {
                implied[later] |= users.binary_search(&earlier).is_ok();
            }
            users
                .iter()
                .filter(|&&user| !implied[user])
                .for_each(|&user| model.implies(free[user].2, needed));
            budget.spend(6 * edges.len());
        }
        Some(Self { model, choices, certain })
    }

    /// The least that is proved, and the best choice found.
    fn solve(&self, budget: &mut Budget) -> (i32, Vec<NodeId>) {
        let answer = self.model.solve(budget);
        let chosen = self.choices.iter().filter(|(_, variable)| variable.is_none_or(|at| answer.is_set(at)));
        (answer.bound.map_or(0, |bound| self.certain - bound), chosen.map(|&(node, _)| node).collect())
    }
}

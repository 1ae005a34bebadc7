//! The integer program for cycles, against brute force.

use fastrand::Rng;

use super::window::Window;
use crate::graph::NodeId;
use crate::ilp::Budget;
use crate::timing::{Kind, Slot, Step};

struct Case {
    steps: Vec<Step>,
    delays: Vec<(usize, usize, Slot)>,
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        let mut steps = vec![Step::default(); rng.usize(3..8)];
        for step in &mut steps {
            (step.kind, step.issue, step.busy) =
                if rng.bool() { (Kind::Matrix, 1, 3) } else { (Kind::Valu, rng.i32(1..3), 0) };
        }
        let pairs = (0..steps.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
        let mut delays: Vec<_> = pairs.map(|(from, to)| (from, to, rng.i32(2..6))).collect();
        delays.retain(|_| rng.u8(..4) == 0);
        Self { steps, delays }
    }

    /// `None` if the order breaks a dependence.
    fn slots(&self, order: &[usize]) -> Option<Slot> {
        let (mut times, mut now, mut matrix_free) = (vec![None; self.steps.len()], 0, 0);
        for &node in order {
            let step = &self.steps[node];
            for &(from, _, delay) in self.delays.iter().filter(|delay| delay.1 == node) {
                now = now.max(times[from]? + delay);
            }
            if step.busy > 0 {
                now = now.max(matrix_free);
                matrix_free = now + step.busy;
            }
            times[node] = Some(now);
            now += step.issue;
        }
        Some(now)
    }

    fn fewest_slots(&self, order: &[usize]) -> Option<Slot> {
        let slots = self.slots(order)?;
        let rest = (0..self.steps.len()).filter(|node| !order.contains(node));
        rest.filter_map(|node| self.fewest_slots(&[order, &[node]].concat())).min().or(Some(slots))
    }
}

#[test]
fn the_cycle_program_finds_and_proves_the_fewest_slots() {
    let mut improved = 0;
    for seed in 0..150 {
        let case = Case::new(&mut Rng::with_seed(seed));
        let (nodes, fewest) = (0..case.steps.len(), case.fewest_slots(&[]));
        let input: Vec<NodeId> = nodes.clone().map(NodeId::from_usize).collect();
        let window =
            Window::new(&input, nodes, &case.steps, case.delays.iter().copied(), &vec![0; input.len()]);
        let proposal = window.solve(&mut Budget::new(1 << 32, None));
        improved += usize::from(proposal.order.is_some());
        let order: Vec<usize> = proposal.order.unwrap_or(input).iter().map(|node| node.index()).collect();
        assert_eq!((case.slots(&order), Some(proposal.floor)), (fewest, fewest), "seed {seed}");
    }
    assert!(improved > 50);
}

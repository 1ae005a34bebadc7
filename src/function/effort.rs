//! How much work each effort allows the stages after the pipeline solver. All of it is counted, none timed.

use crate::options::Options;
use crate::order::WINDOW;
use crate::pipeline::{Effort, Solver};

/// What a region's share depends on.
#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: usize,
    /// Those of its whole loop, or block, which shares one allowance.
    pub nodes_in_trace: usize,
    /// In an innermost loop, or in a function that has none. Other code runs too seldom to be worth much.
    pub is_hot: bool,
}

/// Rounds of the search for fit under the register limit.
pub fn rounds(options: &Options) -> usize {
    match (options.solver, options.effort) {
        (Solver::Greedy, _) => 0,
        (Solver::Exact, Effort::Default) => 4,
        (Solver::Exact, Effort::Max) => 200,
    }
}

/// Passes of the list scheduler. After allocation, reused registers leave it little to choose.
pub fn passes(options: &Options, Size { nodes, nodes_in_trace, is_hot }: Size, is_allocated: bool) -> usize {
    let (least, most, nodes_visited) = match (options.effort, is_hot) {
        (Effort::Default, _) if options.solver == Solver::Greedy => return 1,
        (Effort::Default, false) => return if is_allocated { 1 } else { 2 },
        (Effort::Default, true) if is_allocated => (2, 10, 4000),
        (Effort::Default, true) => (4, 48, 16_000),
        (Effort::Max, false) => (4, 32, 100_000),
        (Effort::Max, true) => (4, 4000, 2_000_000),
    };
    (nodes_visited / nodes_in_trace).min(most).min(nodes * nodes).max(least)
}

/// The work of the integer program for cycles. By default it gets only the regions that it can take whole.
pub fn cycle_program_work(options: &Options, Size { nodes, nodes_in_trace, is_hot }: Size) -> u64 {
    /// A longer trace shares the work of this many nodes.
    const MOST_NODES_PAID: usize = 1000;
    let share = |for_each_node: u64| {
        for_each_node * (nodes * nodes_in_trace.min(MOST_NODES_PAID) / nodes_in_trace) as u64
    };
    match (options.solver, options.effort, is_hot) {
        (Solver::Exact, Effort::Default, true) if nodes <= WINDOW => share(50_000),
        (Solver::Exact, Effort::Max, true) => share(2_000_000),
        _ => 0,
    }
}

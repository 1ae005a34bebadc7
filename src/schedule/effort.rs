//! How much work each effort allows the stages after the pipeline solver. All of it is counted, none timed.

use crate::options::Options;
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

/// Rounds of the search for fit under the register limit. Two lose a slot on generated shapes, and eight gain none.
pub fn rounds(options: &Options) -> usize {
    match options.effort {
        _ if options.solver == Solver::Greedy => 0,
        Effort::Default => 4,
        Effort::Max => 200,
    }
}

/// Passes of the list scheduler. After allocation, reused registers leave it little to choose.
///
/// These are most of the time that scheduling takes. On the corpus, half the default saves a quarter of that time and
/// makes loops 0.7% slower. Twice as many take 60% longer, for 0.5%.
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

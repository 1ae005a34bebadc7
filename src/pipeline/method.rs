//! The methods, as reports name them.

use serde::Serialize;

/// What found an order, or what proved a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The order that came in.
    Input,
    /// A greedy pass over the slots.
    Greedy,
    /// Beam search over the slots, restarted from the best order.
    LocalSearch,
    /// The integer program on the whole region.
    IntegerProgram,
    /// A maximum flow of instructions into groups, with dependences ignored.
    Flow,
    /// Dynamic programming over how many instructions of each class have been placed.
    CountRelaxation,
}

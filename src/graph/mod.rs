//! The dependence graph of a region.

mod barriers;
mod build;
mod dag;
mod edges;
mod memory;
mod registers;
#[cfg(test)]
mod tests;

pub use build::build;
pub use dag::{Dependence, Edge, Graph, NodeId};

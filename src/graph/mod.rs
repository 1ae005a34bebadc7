//! The dependence graph of a region.

mod barriers;
mod build;
mod dag;
#[cfg(test)]
mod llvm_tests;
mod memory;
mod registers;

pub use build::build;
pub use dag::{Dependence, Edge, Graph, NodeId};

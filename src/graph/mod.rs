//! The dependence graph of a region.

mod dag;

pub use dag::{Dependence, Edge, Graph, NodeId};

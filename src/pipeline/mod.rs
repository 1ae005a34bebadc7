//! Pipelines: what an author asks for, and the search for the order that fills most of it.

mod request;

pub use request::{Group, Pipeline};

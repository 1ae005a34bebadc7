//! The ilp module.

//! The mir module.

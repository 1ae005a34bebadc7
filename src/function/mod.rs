//! The function module.

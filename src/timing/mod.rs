//! The timing module.

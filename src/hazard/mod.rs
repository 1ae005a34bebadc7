//! The hazard module.

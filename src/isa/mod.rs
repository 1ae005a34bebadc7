//! The isa module.

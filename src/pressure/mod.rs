//! The pressure module.

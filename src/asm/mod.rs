//! The asm module.

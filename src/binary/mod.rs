//! Code objects, and the host files, bundles and archives that hold them.
//!
//! This finds the device code, its CPU and its functions. llvm-objdump decodes it, and `asm/` reads the result.
//! A container that is damaged is an error, so that code is never passed over in silence.

mod bundle;
mod code_object;
mod container;
mod disassembler;
mod elf;
mod fields;
mod functions;
mod pieces;
mod target;
#[cfg(test)]
mod tests;

pub use code_object::CodeObject;
pub use container::{code_objects, is_binary};
pub use disassembler::Disassembler;

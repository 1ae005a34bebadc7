//! LLVM's machine IR as text: read into [`Function`]s, and written back with only what passes changed.
//!
//! Reading never panics, and takes time and memory in proportion to the text. What it cannot understand
//! about memory it leaves unknown, which can only add dependences.

mod body;
mod cursor;
mod document;
mod error;
mod header;
mod instruction;
mod layout;
mod limits;
mod llvm_ir;
mod memory;
mod module;
mod operand;
mod patch;
mod registers;
#[cfg(test)]
mod tests;
mod write;

pub use document::{is_llvm_ir, is_mir};
pub use error::ParseError;
pub use llvm_ir::{FIXED_SCOPES, numbered_scopes, read_attributes, scope_names};
pub use module::Module;

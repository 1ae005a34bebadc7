//! Opcodes.

/// One of LLVM's AMDGPU opcodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(u16);

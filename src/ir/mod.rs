//! The one representation of code. MIR, assembly, the plugin and a user's program all fill it, and no
//! pass knows which of them did.

mod function;
mod instruction;
mod memory;
mod operand;
mod properties;

pub use function::{Attributes, Block, BlockId, Function, VirtualRegister};
pub use instruction::{InlineAsm, Instruction, Origin, SourceLocation};
pub use memory::{AliasFacts, MemoryAccess};
pub use operand::{Operand, OperandFlags, Register, RegisterOperand, VirtualId};

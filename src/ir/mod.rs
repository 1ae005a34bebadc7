//! The one representation of code. MIR, assembly, the plugin and a user's program all fill it, and no
//! pass knows which of them did.

mod address;
mod alias;
mod cfg;
mod counters;
mod function;
mod inline;
mod insertion;
mod instruction;
mod memory;
mod operand;
mod pointer;
mod properties;

pub use alias::{AliasFacts, PointerId, TagsId};
pub(crate) use alias::{Scope, Tags, TypeTag};
pub use cfg::Cfg;
pub use counters::{LdsEffect, releases_lds};
pub use function::{Attributes, Block, BlockId, Function, VirtualRegister};
pub use inline::{InlineAsm, InlineCode};
pub use insertion::{Insertion, Site};
pub use instruction::{Instruction, Origin, SourceLocation};
pub(crate) use memory::Footprint;
pub use memory::{AddressSpace, MemoryAccess, MemoryFlags, MemoryOrders, Place};
pub use operand::{Operand, OperandFlags, Register, RegisterOperand, VirtualId};
pub(crate) use pointer::{Extension, Linear, Pointer, Root, Term, sign_extend};

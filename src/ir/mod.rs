//! The one representation of code. MIR, assembly, the plugin and a user's program all fill it, and no
//! pass knows which of them did.

mod access;
mod address;
mod alias;
mod cfg;
mod counters;
mod dataflow;
mod function;
mod ids;
mod inline;
mod insertion;
mod instruction;
mod issued;
mod memory;
mod operand;
mod pointer;
mod properties;

pub use access::{AccessBase, AddressSpace, MemoryAccess, MemoryFlags};
pub use alias::{AliasFacts, MemoryOrders};
pub(crate) use alias::{AliasScope, AliasTags, TypeTag};
pub use cfg::Cfg;
pub use counters::{LdsEffect, releases_lds};
pub use dataflow::FlowState;
pub use function::{Attributes, Block, Function, ProgramPoint, VirtualRegister};
pub use ids::{BlockId, Origin, PointerId, TagsId, VirtualId};
pub use inline::{InlineAsm, InlineCode};
pub use insertion::{Insertion, Site};
pub use instruction::{Instruction, SourceLocation};
pub use issued::Issued;
pub(crate) use memory::Footprint;
pub use operand::{Operand, OperandFlags, Register, RegisterOperand};
pub(crate) use pointer::{Extension, Linear, Pointer, Root, Term, sign_extend};

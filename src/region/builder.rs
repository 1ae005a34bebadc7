//! Builds a region in code, with no text.

use std::ops::Range;

use super::{Region, enclose};
use crate::Error;
use crate::ir::{
    self, Function, Instruction, MemoryAccess, Operand, OperandFlags, Origin, Register, RegisterOperand,
};
use crate::isa::{Bank, Lanes, Opcode};
use crate::schedule::limits;
use crate::schedule::spans::takes_part;

/// The widest register class has this many 32-bit words.
const MAX_WORDS: u32 = 32;

/// A register of a region being built, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualRegister {
    id: ir::VirtualId,
    /// Its 32-bit words.
    first: u32,
    end: u32,
}

impl VirtualRegister {
    /// These 32-bit words of it: `words(2..4)` is MIR's `.sub2_sub3`.
    #[must_use]
    pub fn words(self, words: Range<u32>) -> Self {
        Self {
            first: self.first.saturating_add(words.start),
            end: self.first.saturating_add(words.end),
            ..self
        }
    }

    fn lanes(self) -> Option<Lanes> {
        (self.first < self.end && self.end <= MAX_WORDS)
            .then(|| Lanes::MAX >> (Lanes::BITS - 2 * (self.end - self.first)) << (2 * self.first))
    }
}

/// Collects instructions and hints in their input order. The first mistake is reported by
/// [`build`](Self::build).
///
/// ```
/// use wavesched::{AddressSpace, MemoryAccess, RegionBuilder, class};
///
/// let mut code = RegionBuilder::new();
/// let (address, loaded, sum) = (code.vgpr(1), code.vgpr(1), code.vgpr(1));
/// code.instruction("V_ADD_U32_e32").writes(sum).reads(address).reads(address);
/// code.instruction("DS_READ_B32_gfx9").writes(loaded).reads(address)
///     .accesses(MemoryAccess::load(AddressSpace::LDS, 4));
/// code.group(class::DS_READ, 1, 0).group(class::VALU, 1, 0).live_out(loaded).live_out(sum);
///
/// let schedule = wavesched::solve(&code.build()?, "gfx942".parse()?);
/// assert_eq!((schedule.order, schedule.cost, schedule.proved), (vec![1, 0], 0, true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct RegionBuilder {
    function: Function,
    instructions: Vec<Instruction>,
    live_out: Vec<Register>,
    repeats: bool,
    mistake: Option<String>,
}

impl RegionBuilder {
    /// An empty region.
    pub fn new() -> Self {
        Self::default()
    }

    /// A new vector register of this many 32-bit words.
    pub fn vgpr(&mut self, words: u32) -> VirtualRegister {
        self.register(Bank::Vgpr, words)
    }

    /// A new accumulation register.
    pub fn agpr(&mut self, words: u32) -> VirtualRegister {
        self.register(Bank::Agpr, words)
    }

    /// A new scalar register.
    pub fn sgpr(&mut self, words: u32) -> VirtualRegister {
        self.register(Bank::Sgpr, words)
    }

    /// Appends an instruction, by its opcode's name in MIR. Give its explicit operands in MIR's order; its
    /// implicit ones, such as EXEC and SCC, are added for you.
    pub fn instruction(&mut self, opcode: &str) -> InstructionBuilder<'_> {
        let known = Opcode::from_name(opcode);
        if known.is_none() {
            self.mistake.get_or_insert(format!("unknown opcode {opcode}"));
        }
        self.push(known, &[]);
        InstructionBuilder(self)
    }

    /// Appends a `sched_group_barrier`: `size` slots for instructions above it that answer to `mask`.
    pub fn group(&mut self, mask: u32, size: u32, sync_id: i64) -> &mut Self {
        self.push(Some(Opcode::SCHED_GROUP_BARRIER), &[mask.into(), size.into(), sync_id])
    }

    /// Appends a `sched_barrier` that only the classes in `may_cross` may cross. It has a number, like an
    /// instruction. A mask of 0 would end the region, and is a mistake.
    pub fn barrier(&mut self, may_cross: u32) -> &mut Self {
        self.push(Some(Opcode::SCHED_BARRIER), &[may_cross.into()])
    }

    /// Says that code after the region reads this register.
    pub fn live_out(&mut self, register: VirtualRegister) -> &mut Self {
        let operand = self.operand(register, OperandFlags::empty());
        self.live_out.extend(operand.map(|operand| operand.register));
        self
    }

    /// Says that the region is the body of a loop.
    pub fn repeats(&mut self) -> &mut Self {
        self.repeats = true;
        self
    }

    /// Sets the range of waves for each SIMD, as `amdgpu-waves-per-eu` does. No register is saved beyond what
    /// `most` needs.
    pub fn waves(&mut self, least: u32, most: u32) -> &mut Self {
        self.function.attributes.waves_per_eu = Some((least, Some(most)));
        self
    }

    /// The region.
    ///
    /// # Errors
    /// If an opcode is unknown, a register has no such words, an instruction is a scheduling boundary, or the
    /// region is over the limits.
    pub fn build(&self) -> Result<Region, Error> {
        if let Some(mistake) = &self.mistake {
            return Err(Error::new(mistake));
        }
        let instructions: Vec<_> = self.instructions.iter().map(with_implicit_operands).collect();
        let name = |instruction: &Instruction| instruction.opcode.map_or("", Opcode::name).to_owned();
        if let Some(boundary) = instructions.iter().find(|instruction| instruction.is_boundary()) {
            return Err(Error::new(format!(
                "this {} ends a region: build each side on its own",
                name(boundary)
            )));
        }
        let texts = instructions.iter().filter(|instruction| takes_part(instruction)).map(name).collect();
        let blocks = enclose(0, instructions, self.repeats, self.live_out.iter().copied());
        let mut function = Function { blocks, ..self.function.clone() };
        // The builder's user has chosen each register's file, so none is set aside for AGPRs.
        function.attributes.agprs = Some(0);
        function.attributes.work_group_size = Some((1, 256));
        limits::check(&function).map_err(|refusal| Error::new(refusal.message))?;
        Ok(Region { function, texts, context: None })
    }

    fn register(&mut self, bank: Bank, words: u32) -> VirtualRegister {
        let register = VirtualRegister { id: self.function.registers.next_idx(), first: 0, end: words };
        let lanes = register.lanes().unwrap_or_else(|| {
            self.mistake.get_or_insert(format!("a register has 1 to {MAX_WORDS} words, not {words}"));
            0
        });
        self.function.registers.push(ir::VirtualRegister { bank, lanes, copy_of: None });
        register
    }

    fn push(&mut self, opcode: Option<Opcode>, immediates: &[i64]) -> &mut Self {
        let operands = immediates.iter().copied().map(Operand::Immediate).collect();
        let origin = Some(Origin::new(self.instructions.len()));
        self.instructions.push(Instruction { opcode, operands, origin, ..Instruction::default() });
        self
    }

    fn operand(&mut self, part: VirtualRegister, mut flags: OperandFlags) -> Option<RegisterOperand> {
        let found = self.function.registers.get(part.id).zip(part.lanes());
        let Some((whole, lanes)) = found.filter(|(whole, lanes)| lanes & !whole.lanes == 0) else {
            self.mistake.get_or_insert(format!(
                "register {} has no words {:?}",
                part.id.index(),
                part.first..part.end
            ));
            return None;
        };
        flags.set(OperandFlags::SUBREGISTER, lanes != whole.lanes);
        Some(RegisterOperand { register: Register::Virtual { id: part.id, bank: whole.bank, lanes }, flags })
    }
}

/// The instruction with its opcode's implicit operands. Whether SCC or VCC is dead is not worked out, so
/// their writers keep their order.
fn with_implicit_operands(instruction: &Instruction) -> Instruction {
    let mut complete = instruction.clone();
    let Some(opcode) = instruction.opcode else { return complete };
    let writes = opcode.implicit_defs().iter().map(|register| (register, OperandFlags::DEF));
    let reads = opcode.implicit_uses().iter().map(|register| (register, OperandFlags::empty()));
    complete.operands.extend(writes.chain(reads).map(|(&register, flags)| {
        Operand::Register(RegisterOperand {
            register: Register::Physical(register),
            flags: flags | OperandFlags::IMPLICIT,
        })
    }));
    complete
}

/// Adds operands to the instruction that was just appended.
#[derive(Debug)]
pub struct InstructionBuilder<'a>(&'a mut RegionBuilder);

impl InstructionBuilder<'_> {
    /// A result.
    pub fn writes(self, register: VirtualRegister) -> Self {
        self.register(register, OperandFlags::DEF)
    }

    /// An input.
    pub fn reads(self, register: VirtualRegister) -> Self {
        self.register(register, OperandFlags::empty())
    }

    /// An integer operand.
    pub fn immediate(self, value: i64) -> Self {
        self.change(|instruction| instruction.operands.push(Operand::Immediate(value)))
    }

    /// What memory it touches. A load or store without this stays in order with every other access.
    pub fn accesses(self, access: MemoryAccess) -> Self {
        self.change(|instruction| instruction.memory.push(access))
    }

    fn register(self, register: VirtualRegister, flags: OperandFlags) -> Self {
        let operand = self.0.operand(register, flags);
        self.change(|instruction| instruction.operands.extend(operand.map(Operand::Register)))
    }

    fn change(self, change: impl FnOnce(&mut Instruction)) -> Self {
        self.0.instructions.last_mut().map(change);
        self
    }
}

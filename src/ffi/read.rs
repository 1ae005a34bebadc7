//! Fills a [`Function`] from the compiler's description, as the MIR reader would from its text.

use rustc_hash::FxHashMap;

use super::Refusal;
use super::types::{
    Compiler, NONE, NameKind, RawAccess, RawFunction, RawInstruction, RawOperand, operand_kind,
};
use crate::ir::{
    self, AccessBase, AddressSpace, Attributes, Block, BlockId, Function, InlineAsm, Instruction,
    MemoryAccess, MemoryFlags, Operand, OperandFlags, Origin, Register, RegisterOperand, VirtualId,
    VirtualRegister,
};
use crate::isa::{self, Bank, Lanes, Opcode, PhysicalRegister};
use crate::mir;
use crate::report::Warning;

/// The low 16 bits of a descriptor in inline assembly hold a kind in so many bits, and above it a count.
const DESCRIPTOR_KIND_BITS: u32 = 3;

/// The function, and a warning for each opcode that the models lack.
pub fn function(raw: &RawFunction, compiler: &Compiler) -> Result<(Function, Vec<Warning>), Refusal> {
    let numbers = raw.blocks.items().iter().map(|block| block.number);
    let mut reader = Reader {
        compiler,
        function: Function {
            name: raw.name.text().into_owned(),
            attributes: attributes(raw),
            ..Function::default()
        },
        blocks: numbers.zip((0..).map(BlockId::new)).collect(),
        opcodes: FxHashMap::default(),
        physical: FxHashMap::default(),
        subregisters: FxHashMap::default(),
        warnings: Vec::new(),
    };
    reader.read_classes(raw.classes.items())?;
    reader.read_blocks(raw)?;
    Ok((reader.function, reader.warnings))
}

/// Takes the next `count` items of a list that several owners share.
fn take<'a, T>(rest: &mut &'a [T], count: u32) -> &'a [T] {
    rest.split_off(..count as usize).expect("the counts agree with the lists")
}

fn attributes(raw: &RawFunction) -> Attributes {
    Attributes {
        cpu: Some(raw.target.cpu.text().into_owned()),
        features: Some(raw.target.features.text().into_owned()),
        strategy: Some(raw.target.strategy.text().into_owned()).filter(|name| !name.is_empty()),
        lds_bytes: raw.lds_bytes,
        occupancy: Some(raw.occupancy).filter(|&waves| waves != 0),
        ..mir::read_attributes(&raw.attributes.text())
    }
}

/// The maps hold what each of the compiler's numbers means, so that a name is looked up once.
struct Reader<'a> {
    compiler: &'a Compiler<'a>,
    function: Function,
    blocks: FxHashMap<u32, BlockId>,
    opcodes: FxHashMap<u32, Option<Opcode>>,
    physical: FxHashMap<u32, PhysicalRegister>,
    subregisters: FxHashMap<u32, Lanes>,
    warnings: Vec<Warning>,
}

impl Reader<'_> {
    fn read_classes(&mut self, classes: &[u32]) -> Result<(), Refusal> {
        let mut known = FxHashMap::from_iter([(NONE, (Bank::Sgpr, 0))]);
        for &class in classes {
            let (bank, lanes) =
                look_up(self.compiler, &mut known, NameKind::Class, class, isa::register_class)?;
            self.function.registers.push(VirtualRegister { bank, lanes, copy_of: None });
        }
        Ok(())
    }

    fn read_blocks(&mut self, raw: &RawFunction) -> Result<(), Refusal> {
        let (mut successors, mut instructions) = (raw.successors.items(), raw.instructions.items());
        let (mut operands, mut accesses) = (raw.operands.items(), raw.accesses.items());
        let mut origins = (0..).map(Origin::new);
        for block in raw.blocks.items() {
            let mut read: Vec<Instruction> = Vec::with_capacity(block.instructions as usize);
            for (one, origin) in take(&mut instructions, block.instructions).iter().zip(&mut origins) {
                let (operands, accesses) =
                    (take(&mut operands, one.operands), take(&mut accesses, one.accesses));
                let instruction = self.instruction(one, operands, accesses, origin)?;
                match read.last_mut().filter(|_| one.is_bundled) {
                    Some(head) => head.bundled.push(instruction),
                    None => read.push(instruction),
                }
            }
            let successors = take(&mut successors, block.successors).iter().map(|number| self.blocks[number]);
            let block = Block { number: block.number, instructions: read, successors: successors.collect() };
            self.function.blocks.push(block);
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        raw: &RawInstruction,
        raw_operands: &[RawOperand],
        accesses: &[RawAccess],
        origin: Origin,
    ) -> Result<Instruction, Refusal> {
        let mut operands = Vec::with_capacity(raw_operands.len());
        for operand in raw_operands {
            operands.push(self.operand(operand)?);
        }
        let mut instruction = Instruction {
            opcode: self.opcode(raw.opcode, origin),
            inline_asm: raw.assembly.get().map(|_| Box::new(inline_asm(&raw.assembly.text(), &operands))),
            operands,
            memory: accesses.iter().map(access).collect(),
            no_fp_exception: raw.no_fp_exception,
            origin: Some(origin),
            ..Instruction::default()
        };
        instruction.widen_transfer();
        if let (Some(_), Some(ordering)) = (raw.fence.get(), instruction.immediate(0)) {
            let fence = raw.fence.text();
            let words: Vec<&str> = fence.split(' ').collect();
            instruction.releases_lds = ir::releases_lds(ordering, words[0], &words[1..]);
        }
        // Another LLVM may know of boundaries that the models do not. Nothing passes an unknown opcode.
        if raw.is_boundary && !instruction.is_boundary() && instruction.opcode != Some(Opcode::BUNDLE) {
            instruction.opcode = None;
        }
        Ok(instruction)
    }

    fn opcode(&mut self, number: u32, origin: Origin) -> Option<Opcode> {
        *self.opcodes.entry(number).or_insert_with(|| {
            let name = (self.compiler.name)(self.compiler.context, NameKind::Opcode, number).text();
            let opcode = Opcode::from_name(&name);
            if opcode.is_none() {
                self.warnings.push(Warning::unknown_opcode(Some(origin), &name));
            }
            opcode
        })
    }

    fn operand(&mut self, raw: &RawOperand) -> Result<Operand, Refusal> {
        let mut flags = OperandFlags::from_bits_truncate(raw.flags);
        let number = raw.value as u32;
        let register = match raw.kind {
            operand_kind::IMMEDIATE => return Ok(Operand::Immediate(raw.value)),
            operand_kind::BLOCK => return Ok(Operand::Block(self.blocks[&number])),
            operand_kind::PHYSICAL => {
                let known = &mut self.physical;
                Register::Physical(look_up(
                    self.compiler,
                    known,
                    NameKind::Register,
                    number,
                    PhysicalRegister::from_name,
                )?)
            }
            operand_kind::VIRTUAL => {
                let id = VirtualId::from_raw(number);
                let VirtualRegister { bank, mut lanes, .. } = self.function.registers[id];
                if raw.subregister != 0 {
                    flags.insert(OperandFlags::SUBREGISTER);
                    let known = &mut self.subregisters;
                    lanes = look_up(
                        self.compiler,
                        known,
                        NameKind::Subregister,
                        raw.subregister,
                        isa::subregister,
                    )?;
                }
                Register::Virtual { id, bank, lanes }
            }
            _ => return Ok(Operand::Other),
        };
        Ok(Operand::Register(RegisterOperand { register, flags }))
    }
}

/// What a number stands for, by its name as MIR spells it.
fn look_up<T: Copy>(
    compiler: &Compiler,
    known: &mut FxHashMap<u32, T>,
    kind: NameKind,
    number: u32,
    parse: fn(&str) -> Option<T>,
) -> Result<T, Refusal> {
    if let Some(&meaning) = known.get(&number) {
        return Ok(meaning);
    }
    let name = (compiler.name)(compiler.context, kind, number).text().to_ascii_lowercase();
    let what = match kind {
        NameKind::Opcode => "opcode",
        NameKind::Register => "register",
        NameKind::Class => "register class",
        NameKind::Subregister => "subregister index",
    };
    let meaning = parse(&name).ok_or(Refusal::Unknown(what, name))?;
    known.insert(number, meaning);
    Ok(meaning)
}

fn access(raw: &RawAccess) -> MemoryAccess {
    MemoryAccess {
        flags: MemoryFlags::from_bits_truncate(raw.flags),
        address_space: AddressSpace(raw.address_space),
        size: Some(raw.bytes).filter(|&bytes| bytes != 0),
        place: if raw.is_constant { AccessBase::Constant } else { AccessBase::Unknown },
        ..MemoryAccess::default()
    }
}

/// After the text and the properties come groups: a descriptor, then as many operands as it counts.
fn inline_asm(text: &str, operands: &[Operand]) -> InlineAsm {
    let properties = match operands.get(1) {
        Some(&Operand::Immediate(properties)) => properties,
        _ => InlineAsm::SIDE_EFFECTS | InlineAsm::LOADS | InlineAsm::STORES,
    };
    let (mut arguments, mut next) = (Vec::new(), 2);
    while let Some(&Operand::Immediate(descriptor)) = operands.get(next) {
        arguments.push(next + 1);
        next += 1 + usize::from(descriptor as u16 >> DESCRIPTOR_KIND_BITS);
    }
    InlineAsm { arguments, ..InlineAsm::new(text.to_owned(), properties) }
}

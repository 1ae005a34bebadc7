//! The accesses that may be in flight at a point, on any path.

use index_vec::IndexVec;

use crate::ir::{BlockId, Function, Instruction, Operand, OperandFlags, Register};
use crate::isa::{Bank, Counter, Cpu, OpcodeFlags};

/// An access that one counter still counts.
#[derive(Clone, Copy)]
pub struct Pending<'f> {
    pub access: &'f Instruction,
    /// The caller's number for it.
    pub id: usize,
    /// It stands in inline assembly, so LLVM knows nothing of it.
    pub is_inline: bool,
    pub counter: Counter,
    pub result: Option<Register>,
    /// The weakest wait that completes it: the accesses that have followed it in order, on the path with fewest.
    /// It is 0 for one that may complete at any time.
    pub count: u32,
    pub in_order: bool,
}

impl Pending<'_> {
    /// Whether a wait for `count` on `counter` completes it.
    pub fn is_completed_by(&self, counter: Counter, count: u32) -> bool {
        self.counter == counter && self.count >= count
    }

    fn is_same(&self, other: &Self) -> bool {
        self.id == other.id && self.counter == other.counter && std::ptr::eq(self.access, other.access)
    }
}

/// Those issued since the start of the block come last, in their order.
#[derive(Clone, Default)]
pub struct InFlight<'f>(Vec<Pending<'f>>);

impl<'f> InFlight<'f> {
    pub fn iter(&self) -> std::slice::Iter<'_, Pending<'f>> {
        self.0.iter()
    }

    /// Counts `access`, which is one instruction of the hardware.
    pub fn raise(&mut self, access: &'f Instruction, id: usize, is_inline: bool, cpu: Cpu) {
        let Some(opcode) = access.opcode else { return };
        for &counter in opcode.counters(cpu) {
            let in_order = opcode.completes_in_order(cpu);
            let new = Pending { access, id, is_inline, counter, result: access.loaded(), count: 0, in_order };
            let most = counter.limit(cpu) - 1;
            self.0.retain_mut(|old| {
                if in_order && old.in_order && old.counter == counter {
                    // Later stores stand for one that no count tells from them, which keeps long runs short.
                    if old.count == most && old.result.is_none() && old.access.lds_effect().is_none() {
                        return false;
                    }
                    old.count = most.min(old.count + 1);
                }
                !old.is_same(&new)
            });
            self.0.push(new);
        }
    }

    /// Adds an entry that no access stands behind, or puts it in the place of its like.
    pub fn set(&mut self, new: Pending<'f>) {
        self.0.retain(|old| old.id != new.id);
        self.0.push(new);
    }

    pub fn wait(&mut self, counter: Counter, count: u32) {
        self.0.retain(|pending| !pending.is_completed_by(counter, count));
    }

    /// Takes out those that pass the test.
    pub fn take(&mut self, test: impl Fn(&Pending) -> bool) -> Vec<Pending<'f>> {
        self.0.extract_if(.., |pending| test(pending)).collect()
    }

    /// Those whose results `user` must wait for, since it reads or overwrites them.
    pub fn awaited_by(&self, user: &Instruction, cpu: Cpu) -> impl Iterator<Item = &Pending<'f>> {
        let touched: smallvec::SmallVec<[_; 8]> =
            if self.0.is_empty() { Default::default() } else { touched(user).collect() };
        let follows = move |pending: &Pending| {
            pending.in_order
                && user.opcode.is_some_and(|opcode| opcode.completes_in_order(cpu))
                && user.counters(cpu).contains(&pending.counter)
                && pending.counter.writes_in_order(cpu)
        };
        let any = touched.iter().fold(0, |all, &(register, _)| all | hashed(register));
        self.0.iter().filter(move |pending| {
            pending.result.is_some_and(|result| {
                hashed(result) & any != 0
                    && touched.iter().any(|&(register, is_result)| {
                        register.overlaps(result) && !(is_result && follows(pending))
                    })
            })
        })
    }

    /// Returns whether that changed anything.
    fn join(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for theirs in &other.0 {
            match self.0.iter_mut().find(|own| own.is_same(theirs)) {
                Some(own) if own.count <= theirs.count => continue,
                Some(own) => own.count = theirs.count,
                None => self.0.push(*theirs),
            }
            changed = true;
        }
        changed
    }
}

/// Bits of which two registers that overlap share one. It spares most comparisons of virtual registers.
fn hashed(register: Register) -> u64 {
    register.virtual_id().map_or(u64::MAX, |id| 1 << (id.index() % 64))
}

/// The registers that the hardware reads or writes for it, each with whether it is only its result. Implicit
/// operands outside the special registers tell the compiler what is live, and no more.
fn touched(user: &Instruction) -> impl Iterator<Item = (Register, bool)> {
    let flags = user.own_flags();
    let is_plain_load = flags.contains(OpcodeFlags::MAY_LOAD) && !flags.contains(OpcodeFlags::MAY_STORE);
    let operands = if flags.contains(OpcodeFlags::META) { &[] } else { &user.operands[..] };
    operands.iter().enumerate().filter_map(move |(index, operand)| match *operand {
        Operand::Register(operand)
            if (operand.is_def() || !operand.flags.contains(OperandFlags::UNDEF))
                && (!operand.flags.contains(OperandFlags::IMPLICIT)
                    || operand.register.bank() == Bank::Special) =>
        {
            // A load of half a register names the other half as an input, and does not read it.
            let is_kept = is_plain_load && user.opcode.is_some_and(|opcode| opcode.tied_to(index).is_some());
            Some((operand.register, operand.is_def() || is_kept))
        }
        _ => None,
    })
}

/// What may be in flight as each block starts; `None` for one that nothing reaches. `run` takes a state through
/// a block.
pub fn at_block_starts<'f>(
    function: &'f Function,
    mut run: impl FnMut(BlockId, &mut InFlight<'f>),
) -> IndexVec<BlockId, Option<InFlight<'f>>> {
    let mut starts: IndexVec<BlockId, _> = function.blocks.iter().map(|_| None).collect();
    let mut stale = std::collections::BTreeSet::new();
    if let Some(entry) = starts.first_mut() {
        *entry = Some(InFlight::default());
        stale.insert(BlockId::new(0));
    }
    while let Some(block) = stale.pop_first() {
        let successors = &function.blocks[block].successors;
        let Some(mut state) = starts[block].clone().filter(|_| !successors.is_empty()) else { continue };
        run(block, &mut state);
        for &next in successors {
            if starts[next].is_none() | starts[next].get_or_insert_default().join(&state) {
                stale.insert(next);
            }
        }
    }
    starts
}

//! The accesses that may be in flight at a point, on any path.

use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::ir::{BlockId, FlowState, Instruction, Operand, OperandFlags, Register};
use crate::isa::{Bank, Counter, Cpu, Opcode, OpcodeFlags, PhysicalRegister};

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
    /// The same on the path with most, unless it stands for its kind.
    pub(super) most: u32,
    pub in_order: bool,
    /// Present if it is complete on every path, though LLVM would wait for it.
    pub(super) doubt: Option<Doubt>,
    /// How often its instruction has been issued again, as far as [`InFlight::age`] has told.
    pub(super) trips: u8,
    /// Whether it stands for all others of its opcode and result, which any wait for it completes too. That bounds
    /// the state in code with few waits.
    pub(super) is_for_kind: bool,
    trail: Trail,
}

/// Why LLVM takes a complete access to be in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// More accesses have followed it than its counter holds.
    Overflow,
    /// It was awaited by a count above 0, while an access that keeps no order was in flight.
    OutOfOrder,
}

/// The way by which an access came to the block in hand. The default is for one that was issued there.
#[derive(Clone, Copy, Default)]
struct Trail {
    /// Its place in the state at the start of this block.
    place: Option<u16>,
    /// The block before, and its place at the start of that.
    from: Option<(BlockId, Option<u16>)>,
}

impl<'f> Pending<'f> {
    pub(super) fn new(access: &'f Instruction, id: usize, counter: Counter, in_order: bool) -> Self {
        let (is_inline, result, count, most, doubt, trips, is_for_kind, trail) = Default::default();
        Self {
            access,
            id,
            is_inline,
            counter,
            result,
            count,
            most,
            in_order,
            doubt,
            trips,
            is_for_kind,
            trail,
        }
    }

    pub(super) fn for_kind(self, result: Option<Register>) -> Self {
        Self { is_for_kind: true, result, ..self }
    }

    /// The same access under another id, which only a wait for `count` completes.
    pub(super) fn renamed(self, id: usize, count: u32) -> Self {
        Self { id, count, is_for_kind: false, ..self }
    }

    /// Whether a wait for `count` on `counter` completes it.
    pub fn is_completed_by(&self, counter: Counter, count: u32) -> bool {
        self.counter == counter && self.count >= count
    }

    pub(super) fn is_from_other_block(&self) -> bool {
        self.trail.from.is_some()
    }

    /// The last edges, up to `most` of them and in order, of a path on which it comes to `block` with its count.
    pub(super) fn path_to(
        &self,
        block: BlockId,
        starts: &IndexVec<BlockId, InFlight>,
        most: usize,
    ) -> Vec<(BlockId, BlockId)> {
        let first = self.trail.from.map(|from| (from, block));
        let edges = std::iter::successors(first, |&((from, place), _)| {
            Some((starts[from].0.get(usize::from(place?))?.trail.from?, from))
        });
        let mut path: Vec<_> = edges.take(most).map(|((from, _), to)| (from, to)).collect();
        path.reverse();
        path
    }

    fn is_same(&self, other: &Self) -> bool {
        self.result == other.result
            && self.counter == other.counter
            && if self.is_for_kind && other.is_for_kind {
                (self.access.opcode, self.in_order) == (other.access.opcode, other.in_order)
            } else {
                (self.id, self.trips) == (other.id, other.trips) && std::ptr::eq(self.access, other.access)
            }
    }

    fn arriving(self, place: usize, from: BlockId) -> Self {
        Self { trail: Trail { place: place.try_into().ok(), from: Some((from, self.trail.place)) }, ..self }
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
        self.raise_as(access, id, cpu, |new| Pending { is_inline, ..new });
    }

    pub(super) fn raise_as(
        &mut self,
        access: &'f Instruction,
        id: usize,
        cpu: Cpu,
        entry: impl Fn(Pending<'f>) -> Pending<'f>,
    ) {
        for &counter in access.counters(cpu) {
            let in_order = access.completes_in_order(cpu);
            let new =
                entry(Pending { result: access.loaded(), ..Pending::new(access, id, counter, in_order) });
            let last = counter.limit(cpu) - 1;
            self.0.retain_mut(|old| {
                if in_order && old.in_order && old.counter == counter {
                    if old.count == last {
                        // Later accesses stand for one that no count tells from them, which keeps long runs short.
                        if old.trips > 0 || old.result.is_none() && old.access.lds_effect().is_none() {
                            return false;
                        }
                        old.doubt.get_or_insert(Doubt::Overflow);
                    }
                    (old.count, old.most) =
                        (last.min(old.count + 1), last.min(old.most + u32::from(!old.is_for_kind)));
                }
                !old.is_same(&new)
            });
            self.0.push(new);
        }
    }

    /// Keeps apart the earlier issues of an access that is about to be raised. They are otherwise forgotten, as any
    /// wait for the new one completes them too.
    pub(super) fn age(&mut self, id: usize) {
        self.0.iter_mut().filter(|old| old.id == id && old.in_order).for_each(|old| old.trips += 1);
    }

    /// Adds an entry that no access stands behind, or puts it in the place of its like.
    pub(super) fn set(&mut self, new: Pending<'f>) {
        self.0.retain(|old| old.id != new.id);
        self.0.push(new);
    }

    pub fn wait(&mut self, counter: Counter, count: u32) {
        self.0.retain_mut(|pending| {
            if pending.counter == counter {
                pending.most = pending.most.min(count.saturating_sub(1));
            }
            !pending.is_completed_by(counter, count)
        });
    }

    /// The same, except that what LLVM would not trust the wait to complete stays, with a doubt.
    pub(super) fn wait_as_llvm(&mut self, counter: Counter, count: u32) {
        if count == 0 || !self.is_out_of_order(counter) {
            return self.wait(counter, count);
        }
        for pending in self.0.iter_mut().filter(|pending| pending.is_completed_by(counter, count)) {
            pending.doubt = Some(Doubt::OutOfOrder);
        }
    }

    /// Whether LLVM trusts only a count of 0 on this counter.
    pub(super) fn is_out_of_order(&self, counter: Counter) -> bool {
        self.0.iter().any(|pending| {
            !pending.in_order
                && (pending.counter == counter
                    || pending.access.opcode.is_some_and(Opcode::is_generic_access))
        })
    }

    /// The weakest wait that completes an access by every source.
    pub(super) fn wait_for(&self, pending: &Pending) -> (Counter, u32) {
        (pending.counter, if self.is_out_of_order(pending.counter) { 0 } else { pending.count })
    }

    /// Takes out those that pass the test.
    pub fn take(&mut self, test: impl Fn(&Pending) -> bool) -> Vec<Pending<'f>> {
        self.0.extract_if(.., |pending| test(pending)).collect()
    }

    /// Those whose results `user` must wait for, since it reads or overwrites them.
    pub fn awaited_by(&self, user: &Instruction, cpu: Cpu) -> impl Iterator<Item = &Pending<'f>> {
        self.touched_by(user, cpu).filter_map(|(pending, follows)| (!follows).then_some(pending))
    }

    /// Those whose results `user` reads or overwrites, each with whether it only overwrites it, and in order.
    pub(super) fn touched_by(
        &self,
        user: &Instruction,
        cpu: Cpu,
    ) -> impl Iterator<Item = (&Pending<'f>, bool)> {
        let touched: SmallVec<[_; 8]> =
            if self.0.is_empty() { SmallVec::new() } else { touched(user).collect() };
        let any = touched.iter().fold(0, |all, &(register, _)| all | hashed(register));
        self.0.iter().filter_map(move |pending| {
            let result = pending.result.filter(|&result| hashed(result) & any != 0)?;
            let uses = touched.iter().filter(|(register, _)| register.overlaps(result));
            let follows = uses.map(|&(_, is_result)| is_result).min()?
                && pending.in_order
                && user.completes_in_order(cpu)
                && user.counters(cpu).contains(&pending.counter)
                && is_sample(user) == is_sample(pending.access)
                && pending.counter.writes_in_order(cpu);
            Some((pending, follows))
        })
    }
}

impl FlowState for InFlight<'_> {
    fn arriving(&self, (from, _): (BlockId, BlockId)) -> Self {
        Self(self.0.iter().enumerate().map(|(place, pending)| pending.arriving(place, from)).collect())
    }

    fn join(&mut self, other: &Self, (from, _): (BlockId, BlockId)) -> bool {
        // Two states mostly have their entries in one order, so each search starts where the last one ended.
        let (mut changed, mut next) = (false, 0);
        for theirs in &other.0 {
            let Some(place) =
                (next..self.0.len()).chain(0..next).find(|&place| self.0[place].is_same(theirs))
            else {
                self.0.push(theirs.arriving(self.0.len(), from));
                changed = true;
                continue;
            };
            next = place + 1;
            let own = &mut self.0[place];
            let was = (own.doubt, own.count, own.most);
            if (theirs.doubt, theirs.count) < (own.doubt, own.count) {
                *own = theirs.arriving(place, from);
            }
            (own.count, own.most) = (theirs.count.min(was.1), theirs.most.max(was.2));
            changed |= was != (own.doubt, own.count, own.most);
        }
        changed
    }
}

/// Samples are counted in order with loads, but may write their results out of order with them.
fn is_sample(access: &Instruction) -> bool {
    access.opcode.is_some_and(|opcode| {
        opcode.is(OpcodeFlags::IMAGE) && ["SAMPLE", "GATHER"].iter().any(|part| opcode.name().contains(part))
    })
}

/// Bits of which two registers that overlap share one. It spares most comparisons.
fn hashed(register: Register) -> u64 {
    match register {
        Register::Virtual { id, .. } => 1 << (id.index() % 64),
        Register::Physical(register) => {
            let units = register.units();
            let quads = (units.end.saturating_sub(1) / 8).saturating_sub(units.start / 8) + 1;
            (u64::MAX >> (64 - quads.min(64))).rotate_left(units.start as u32 / 8)
        }
    }
}

/// The registers that the hardware reads or writes for it, each with whether it is only its result. Implicit
/// operands outside the special registers tell the compiler what is live, and no more.
pub(super) fn touched(user: &Instruction) -> impl Iterator<Item = (Register, bool)> {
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
            let register = match operand.register {
                Register::Physical(PhysicalRegister::VCCZ) => Register::Physical(PhysicalRegister::VCC),
                other => other,
            };
            Some((register, operand.is_def() || is_kept))
        }
        _ => None,
    })
}

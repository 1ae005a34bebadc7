//! The orders that keep what the input had completed.
//!
//! Kernels rely on waits that no dependence shows. Using a loaded value waits for that load, and for the accesses
//! before it on its counter, so a barrier below needs no fence. An author's wait for N completes all but the last N
//! accesses, whichever those are. And LLVM never waits for what inline assembly loads. So the input order is run
//! against the counters, and whatever was complete at a *checkpoint* is tied to what completed it. Checkpoints are
//! barriers, waits, fences, ordered stores, and stores that could overtake an access to the same memory.
//!
//! A fence that releases LDS needs none of this: LLVM's memory model gives it the waits that it promises.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, Instruction, Register};
use crate::isa::{Counter, Cpu, Opcode, OpcodeFlags};
use crate::wait::{InFlight, Pending};

/// Pairs of indices in one block, sorted. The first instruction stays above the second.
pub type Pairs = Vec<(usize, usize)>;

/// By counter.
type Exposed = [bool; Counter::COUNT];

/// The orders of each block. Inline assembly must have been read.
pub fn orders(function: &Function, cpu: Cpu) -> IndexVec<BlockId, Pairs> {
    let mut firsts = IndexVec::<BlockId, usize>::new();
    function.blocks.iter().fold(0, |first, block| {
        firsts.push(first);
        first + block.instructions.len()
    });
    let run = |block: BlockId, state: &mut _, exposed| {
        let walk = CompletionPass {
            function,
            cpu,
            first: firsts[block],
            orders: Pairs::new(),
            debts: Vec::new(),
            unseen: Vec::new(),
            last_wait: None,
            at: 0,
        };
        walk.through(&function.blocks[block].instructions, state, exposed)
    };
    let starts = function
        .at_block_starts(InFlight::default(), |block, state| _ = run(block, state, Exposed::default()));
    let blocks = starts.into_iter_enumerated().zip(exposed_at_ends(function, cpu));
    blocks.map(|((block, mut start), exposed)| run(block, &mut start, exposed)).collect()
}

fn is_checkpoint(instruction: &Instruction, cpu: Cpu) -> bool {
    instruction.is(OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::MAY_STORE)
        && instruction.is_ordered()
        && instruction.issues_any(|one| {
            one.may_store()
                || one.signals_barrier()
                || one.opcode == Some(Opcode::ATOMIC_FENCE)
                || one.waits(cpu).is_some()
        })
}

/// For the end of each block: the counters on which a checkpoint may come before everything is awaited.
fn exposed_at_ends(function: &Function, cpu: Cpu) -> IndexVec<BlockId, Exposed> {
    // What the first instruction of a block that has a say says.
    let verdict = |one: &Instruction, counter: usize| {
        let mut drains = one.releases_lds || one.is(OpcodeFlags::CALL);
        drains |= one
            .waits(cpu)
            .is_some_and(|waits| waits.iter().any(|wait| (wait.0 as usize, wait.1) == (counter, 0)));
        let overtakes = counter == Counter::Lds as usize && one.is(OpcodeFlags::LDS_DMA);
        (drains || overtakes || is_checkpoint(one, cpu)).then_some(!drains)
    };
    let verdicts: IndexVec<BlockId, [Option<bool>; Counter::COUNT]> = (function.blocks.iter())
        .map(|block| {
            let matters = OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::MAY_STORE | OpcodeFlags::CALL;
            let candidates: Vec<_> = block.instructions.iter().filter(|one| one.is(matters)).collect();
            std::array::from_fn(|counter| candidates.iter().find_map(|one| verdict(one, counter)))
        })
        .collect();
    let mut ends: IndexVec<BlockId, Exposed> = function.blocks.iter().map(|_| Exposed::default()).collect();
    let mut growing = true;
    while std::mem::take(&mut growing) {
        for (block, body) in function.blocks.iter_enumerated().rev() {
            let at_start =
                |next: BlockId, counter: usize| verdicts[next][counter].unwrap_or(ends[next][counter]);
            let end =
                std::array::from_fn(|counter| body.successors.iter().any(|&next| at_start(next, counter)));
            growing |= std::mem::replace(&mut ends[block], end) != end;
        }
    }
    ends
}

/// Accesses that are complete only because `user` waits for `load`, since the last checkpoint.
struct Debt<'f> {
    user: usize,
    load: Pending<'f>,
    /// Those before the load on its counter.
    covered: Vec<Pending<'f>>,
}

/// One pass through one block. An access's id is its index, plus the instructions of all the blocks before.
struct CompletionPass<'f> {
    function: &'f Function,
    cpu: Cpu,
    /// The id of the block's first instruction.
    first: usize,
    /// The index of the instruction in hand.
    at: usize,
    debts: Vec<Debt<'f>>,
    /// What inline assembly has loaded, each with the first index at which a wait may be meant for it.
    unseen: Vec<(Register, usize)>,
    last_wait: Option<usize>,
    orders: Pairs,
}

impl<'f> CompletionPass<'f> {
    fn through(
        mut self,
        instructions: &'f [Instruction],
        state: &mut InFlight<'f>,
        exposed: Exposed,
    ) -> Pairs {
        self.unseen.extend(state.iter().filter(|one| one.is_inline).filter_map(|one| Some((one.result?, 0))));
        for (index, instruction) in instructions.iter().enumerate().filter(|(_, one)| !one.is_debug()) {
            self.at = index;
            self.use_results(index, instruction, state);
            self.use_unseen(index, instruction);
            if instruction.releases_lds || instruction.is(OpcodeFlags::CALL) {
                self.drain(index, instruction, state);
            } else if is_checkpoint(instruction, self.cpu) {
                self.checkpoint(index, instruction, state);
            } else if instruction.may_store() {
                self.store(index, instruction);
            }
            self.issue(index, instruction, state);
        }
        self.at = instructions.len();
        self.leave(state, exposed);
        if !self.function.outer_orders.is_empty() {
            let indices: FxHashMap<_, _> = instructions.iter().map(|one| one.origin).zip(0..).collect();
            let index = |origin| indices.get(&Some(origin)).copied();
            let outer =
                self.function.outer_orders.iter().filter_map(|&(from, to)| index(from).zip(index(to)));
            self.orders.extend(outer.filter(|pair| pair.0 < pair.1));
        }
        self.orders.sort_unstable();
        self.orders
    }

    /// Its index, if it was issued on this pass through the block.
    fn index_of(&self, access: &Pending) -> Option<usize> {
        access.id.checked_sub(self.first).filter(|&index| index < self.at)
    }

    fn order(&mut self, earlier: &Pending, later: Option<usize>) {
        self.orders.extend(self.index_of(earlier).zip(later).filter(|pair| pair.0 < pair.1));
    }

    /// LLVM will wait for each load that it knows, and whose result this touches.
    fn use_results(&mut self, user: usize, instruction: &Instruction, state: &mut InFlight<'f>) {
        let members = instruction.members().flat_map(|member| state.awaited_by(member, self.cpu));
        let loads: Vec<Pending> = members.filter(|load| !load.is_inline).copied().collect();
        for load in loads {
            // Of the accesses before a load in another block, that block keeps the order.
            let covers = load.in_order && self.index_of(&load).is_some();
            let is_earlier = |other: &Pending| match self.index_of(other) {
                Some(_) => other.id <= load.id,
                None => true,
            };
            let is_done = |other: &Pending| {
                other.counter == load.counter
                    && (other.id == load.id || covers && other.in_order && is_earlier(other))
            };
            // Its author's own wait may be meant for what inline assembly started, and may count these. So that
            // stays listed, and stays above them.
            let inline: Vec<Pending> =
                state.iter().filter(|one| one.is_inline && is_done(one)).copied().collect();
            let covered = state.take(|other| !other.is_inline && is_done(other));
            for free in covered.iter().filter(|one| !one.access.touches_mutable_memory()) {
                inline.iter().for_each(|earlier| self.order(earlier, self.index_of(free)));
            }
            let is_outside = load.in_order && !covers;
            // A later access stands for its like from the trip before, which is covered too.
            let later = state.iter().filter(|one| load.in_order && one.counter == load.counter);
            let matters = |one: &Pending| one.is_inline || one.access.touches_mutable_memory();
            if is_outside || covered.iter().chain(later).any(matters) {
                self.debts.push(Debt { user, load, covered });
            }
        }
    }

    fn use_unseen(&mut self, user: usize, instruction: &Instruction) {
        if self.unseen.is_empty() {
            return;
        }
        let touches =
            |loaded: Register| instruction.all_registers().any(|operand| operand.register.overlaps(loaded));
        let Some(since) = self.unseen.iter().filter(|loaded| touches(loaded.0)).map(|loaded| loaded.1).min()
        else {
            return;
        };
        self.orders.extend(self.last_wait.filter(|&wait| wait >= since).map(|wait| (wait, user)));
        for result in
            instruction.all_registers().filter(|operand| operand.is_def()).map(|operand| operand.register)
        {
            // A tied operand passes the value on, and the allocator may make a copy vanish.
            if instruction.opcode == Some(Opcode::COPY) {
                self.unseen.push((result, since));
            } else if instruction.inline_asm.is_none() {
                self.unseen.retain(|loaded| loaded.0 != result);
            }
        }
    }

    /// A callee waits on entry. A fence waits for LDS, and keeps no promise that rests on other waits. What inline
    /// assembly started stays in flight, and so do the constant loads that a later wait may count.
    fn drain(&mut self, index: usize, instruction: &Instruction, state: &mut InFlight<'f>) {
        state.take(|one| {
            !instruction.releases_lds
                || one.counter == Counter::Lds
                || !one.is_inline && !one.access.is_invariant_load()
        });
        self.debts.clear();
        self.last_wait = Some(index);
    }

    fn checkpoint(&mut self, index: usize, instruction: &Instruction, state: &InFlight<'f>) {
        let mut first_waits = Vec::new();
        let mut is_first = true;
        instruction.for_each_issued(|issued, _| match issued.waits(self.cpu) {
            Some(waits) => {
                self.last_wait = Some(index);
                first_waits.extend(waits.into_iter().filter(|_| is_first));
            }
            None => is_first = false,
        });
        if instruction.opcode == Some(Opcode::ATOMIC_FENCE) {
            self.last_wait = Some(index);
        }
        for debt in std::mem::take(&mut self.debts) {
            if !first_waits.contains(&(debt.load.counter, 0)) {
                self.pay(&debt, index);
            }
        }
        for counted in state.iter().filter(|one| one.in_order && !one.access.touches_mutable_memory()) {
            self.order(counted, Some(index).filter(|_| self.last_wait == Some(index)));
        }
    }

    /// A load to LDS may overtake an LDS access, and a vector store a scalar load.
    fn store(&mut self, index: usize, store: &Instruction) {
        let overtaken = match (store.is(OpcodeFlags::LDS_DMA), store.is(OpcodeFlags::VMEM)) {
            (true, _) => OpcodeFlags::DS,
            (_, true) => OpcodeFlags::SMRD,
            _ => return,
        };
        let function = self.function;
        let conflicts = |one: &Pending| one.access.is(overtaken) && function.may_conflict(one.access, store);
        let debts: Vec<_> = self
            .debts
            .extract_if(.., |debt| debt.load.access.is(overtaken) && debt.covered.iter().any(conflicts))
            .collect();
        debts.iter().for_each(|debt| self.pay(debt, index));
    }

    fn pay(&mut self, debt: &Debt, checkpoint: usize) {
        self.orders.extend((debt.user < checkpoint).then_some((debt.user, checkpoint)));
        self.keep_covered(debt);
    }

    fn keep_covered(&mut self, debt: &Debt) {
        debt.covered.iter().for_each(|covered| self.order(covered, self.index_of(&debt.load)));
    }

    fn issue(&mut self, index: usize, instruction: &'f Instruction, state: &mut InFlight<'f>) {
        instruction.for_each_issued(|issued, member| {
            let is_inline = member.inline_asm.is_some();
            for (counter, count) in issued.waits(self.cpu).into_iter().flatten() {
                let done = state.take(|one| one.is_completed_by(counter, count));
                for left in state.iter().filter(|one| one.counter == counter && one.in_order) {
                    done.iter().for_each(|done| self.order(done, self.index_of(left)));
                }
            }
            state.raise(issued, self.first + index, is_inline, self.cpu);
            let loaded = issued.loaded().filter(|_| is_inline && !issued.counters(self.cpu).is_empty());
            self.unseen.extend(loaded.map(|loaded| (loaded, index)));
        });
    }

    /// Where a later block may count on them, the accesses still in flight keep their order.
    fn leave(&mut self, state: &InFlight<'f>, exposed: Exposed) {
        for debt in std::mem::take(&mut self.debts).iter().filter(|debt| exposed[debt.load.counter as usize])
        {
            self.keep_covered(debt);
        }
        let mut last: [Option<Pending>; Counter::COUNT] = Default::default();
        for pending in state.iter().filter(|one| one.in_order && exposed[one.counter as usize]) {
            if let Some(earlier) = last[pending.counter as usize].replace(*pending) {
                self.order(&earlier, self.index_of(pending));
            }
        }
    }
}

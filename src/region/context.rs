//! What the rest of its function asks of a region that has been cut out of it. A wait or a barrier in another block
//! may count on the order of this one's accesses.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::ir::{Function, Origin};
use crate::isa::Cpu;
use crate::report::Warning;
use crate::schedule::{self, completion};

/// Sorted pairs, of which the first instruction stays above the second; or why nothing may move.
type Demanded = Result<Arc<[(Origin, Origin)]>, Warning>;

/// A whole function, which all of its regions share.
#[derive(Debug)]
pub struct Context {
    function: Function,
    /// What completes when depends on the CPU, which only `solve` is told.
    by_cpu: Mutex<FxHashMap<Cpu, Demanded>>,
}

impl Context {
    pub fn new(function: Function) -> Self {
        Self { function, by_cpu: Mutex::default() }
    }

    /// The orders that the instructions from `first` to `last` must keep, beside their own dependences.
    pub fn orders(&self, [first, last]: [Origin; 2], cpu: Cpu) -> Result<Vec<(Origin, Origin)>, Warning> {
        let mut known = self.by_cpu.lock().unwrap_or_else(PoisonError::into_inner);
        let all = known.entry(cpu).or_insert_with(|| self.analyse(cpu)).clone()?;
        let onward = all[all.partition_point(|pair| pair.0 < first)..].iter().copied();
        Ok(onward.take_while(|pair| pair.0 <= last).filter(|pair| pair.1 <= last).collect())
    }

    fn analyse(&self, cpu: Cpu) -> Demanded {
        let mut function = self.function.clone();
        schedule::prepare(&mut function, cpu)
            .map_err(|(origin, objection)| Warning::leaving(&function.name, origin, objection))?;
        let by_block = function.blocks.iter().zip(completion::orders(&function, cpu));
        let pairs = by_block.flat_map(|(block, pairs)| {
            pairs
                .into_iter()
                .filter_map(|(from, to)| block.instructions[from].origin.zip(block.instructions[to].origin))
        });
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        Ok(pairs.into())
    }
}

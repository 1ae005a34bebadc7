//! A run of code, ready to be timed in any legal order.

use super::parameters::Parameters;
use super::producers::{Producer, ProducerFinder};
use super::step::Step;
use super::unit::Cycle;
use crate::ir::Instruction;
use crate::isa::Cpu;

/// Straight-line code or a loop's body. Step `i` is the `i`th instruction given.
pub struct Program {
    pub steps: Vec<Step>,
    /// A loop's body: the first step follows the last.
    pub repeats: bool,
    producers: Vec<Producer>,
    first_producer: Vec<u32>,
}

impl Program {
    pub fn new(instructions: &[&Instruction], repeats: bool, cpu: Cpu, parameters: &Parameters) -> Self {
        let steps: Vec<Step> = instructions.iter().map(|one| Step::new(one, cpu, parameters)).collect();
        let mut finder = ProducerFinder::new(instructions, &steps, cpu, parameters);
        if repeats {
            (0..steps.len()).for_each(|index| finder.pass(index, None));
        }
        let (mut producers, mut first_producer) = (Vec::new(), vec![0]);
        for index in 0..steps.len() {
            finder.pass(index, Some(&mut producers));
            first_producer.push(producers.len() as u32);
        }
        drop(finder);
        Self { steps, repeats, producers, first_producer }
    }

    pub fn producers(&self, step: usize) -> &[Producer] {
        &self.producers[self.first_producer[step] as usize..self.first_producer[step + 1] as usize]
    }

    /// The fewest cycles from the issue of a producer to the issue of the step that has it.
    pub fn delay(&self, producer: Producer) -> Cycle {
        let from = &self.steps[producer.from as usize];
        let padded = from.issue + Cycle::from(producer.wait_states.max(producer.valu));
        if producer.completed { padded.max(from.latency + Cycle::from(producer.early)) } else { padded }
    }
}
